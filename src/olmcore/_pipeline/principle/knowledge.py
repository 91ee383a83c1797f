"""What a small machine's hidden state tells about the hidden feature of rows that it never saw."""

import numpy as np
from numpy.typing import NDArray

from olmcore._numerics import Array, entropy
from olmcore._pipeline.principle.datasets import Labelled
from olmcore.imax._contingency import table_information
from olmcore.measures._features import feature_bound
from olmcore.rbm._exact.enumeration import hidden_log_weights, subset_sums
from olmcore.rbm._exact.spectrum import exact_spectrum
from olmcore.rbm._model.observables import hidden_probabilities
from olmcore.rbm._model.parameters import RBMParameters


def knowledge(model: RBMParameters, held_out: Labelled, delta: float) -> dict[str, float | None]:
    """Return the machine's own measures, and those of the states that the rows put it in."""
    spectrum = exact_spectrum(model, delta, data=held_out.bits, threads=1)
    n_labels = int(held_out.labels.max()) + 1
    halves = np.array([joint(model, held_out.take(np.s_[i::2]), n_labels) for i in (0, 1)])
    level = np.rint((spectrum.log_z - hidden_log_weights(model)) / delta).astype(np.intp)
    by_level = np.array([[np.bincount(level, row) for row in half] for half in halves])
    # ln Z p(s) is the sum of these features: b.s, and a term for each visible unit (Eq. 27).
    terms = np.logaddexp(0, subset_sums(model.weights) + model.visible_bias)
    features = np.column_stack([subset_sums(model.hidden_bias[:, None]), terms])
    own = feature_bound(features, np.ones(features.shape[1]))
    return {
        "resolution": spectrum.resolution,
        "relevance": spectrum.relevance,
        "ideal_relevance": spectrum.ideal_relevance,
        "held_out_log_likelihood": spectrum.log_likelihood,
        "information": information(halves),
        "energy_information": information(by_level),
        "feature_entropy": entropy(halves.mean(axis=0).sum(axis=1)),
        "clamped_resolution": entropy(halves.mean(axis=0).sum(axis=0)),
        "clamped_relevance": entropy(by_level.mean(axis=0).sum(axis=0)),
        "own_information": own.information,
        "unbinned_relevance": own.relevance,
    }


def joint(model: RBMParameters, rows: Labelled, n_labels: int) -> Array:
    """Return p(y, s): the mean of p(s|x) over the rows, apart for each label y."""
    on, middle = hidden_probabilities(model, rows.bits), model.n_hidden // 2
    table = []
    for label in range(n_labels):
        own = on[rows.labels == label].T
        table.append((_state_chances(own[middle:]) @ _state_chances(own[:middle]).T).ravel())
    return np.array(table) / len(on)


def information(halves: Array) -> float:
    """Return the mutual information of the mean of two tables, each from half of the rows.

    Its bias falls as 1/rows, so the halves have twice as much, and that takes it away.
    """
    whole, *parts = map(table_information, (halves.mean(axis=0), *halves))
    return 2 * whole - float(np.mean(parts))


def _state_chances(on: NDArray[np.float64]) -> Array:
    """Return the probability of each state of independent units, with a column for each row."""
    chances = np.ones((1, on.shape[1]))
    for unit in on:
        chances = np.concatenate([chances * (1 - unit), chances * unit])
    return chances
