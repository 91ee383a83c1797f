"""Training data for Potts visible units: sequences, or rows of categories."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._native import cpu
from olmcore._numerics import entropy_terms, sigmoid
from olmcore.rbm._exact.enumeration import enumeration_cost
from olmcore.rbm._exact.spectrum import log_partition
from olmcore.rbm._kernels import _potts
from olmcore.rbm._model.letters import encode, learn_letters
from olmcore.rbm._model.observables import clamp, hidden_probabilities, potts_hidden_fields, softmax
from olmcore.rbm._model.parameters import ABSENT_BIAS, Alphabet, RBMParameters
from olmcore.rbm._training.checkpoint import TrainingState
from olmcore.rbm._training.rows import CLEAR_NATS, CLEAR_SHARE, INSTANT_SUM
from olmcore.rbm._training.settings import TrainingSettings

_MEAN_FIELD_STARTS, _MEAN_FIELD_SWEEPS = 8, 10


class PottsRows:
    """The `Rows` of Potts units. Without an `alphabet`, it is learnt from the data."""

    kernel = "_kernels/_potts.pyx"

    def __init__(self, data: ArrayLike, alphabet: Alphabet | None = None) -> None:
        if alphabet is None:
            self.values, self.alphabet = learn_letters(data)
        else:
            self.values, self.alphabet = encode(data, alphabet), alphabet
        sizes = np.array([[len(site)] for site in self.alphabet])
        self._present = np.arange(sizes.max()) < sizes

    def independent_units(
        self, weights: NDArray[np.float64] | None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the logarithms of the letters' frequencies at each site, and the frequencies."""
        counts = self._counts(self.values, weights)
        logs = np.log(
            self._smoothed(counts), out=np.full(counts.shape, ABSENT_BIAS), where=self._present
        )
        return logs, counts / counts[0].sum()

    def descend(
        self,
        state: TrainingState,
        chosen: NDArray[np.int64],
        rates: NDArray[np.float64],
        batch_size: int,
        settings: TrainingSettings,
        threads: int,
    ) -> None:
        """Update `state` once for each batch of `chosen`, on one thread."""
        # A penalty would shrink these until they were subnormal, and slow.
        state.weights[:, ~self._present] = 0
        _potts.descend(cpu.path_index(), state, self.values, chosen, rates, batch_size, settings)

    def model(self, state: TrainingState) -> RBMParameters:
        """Return the current parameters in the zero-sum gauge.

        A number added to all the letters of a site changes no probability, if for a weight the
        hidden bias makes up for it. Choosing a mean of zero makes the weights comparable.
        """
        weights, bias = state.weights.astype(np.float64), state.visible_bias.astype(np.float64)
        shift = weights.mean(axis=2, keepdims=True, where=self._present)
        bias -= bias.mean(axis=1, keepdims=True, where=self._present)
        hidden_bias = state.hidden_bias + shift.sum(axis=(1, 2))
        return RBMParameters(weights - shift, hidden_bias, bias, self.alphabet)

    def log_weights(self, model: RBMParameters, chosen: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return ln Z p(x) of each chosen row."""
        return clamp(model, self.values[chosen]).log_weights

    def pseudo_likelihood(self, model: RBMParameters, chosen: NDArray[np.int64]) -> float:
        """Try every letter at one site of each row, taking the sites in turn."""
        n_sites, total = model.n_visible, 0.0
        rows = self.values[np.resize(chosen, max(len(chosen), n_sites))]
        all_fields = potts_hidden_fields(model, rows)
        for site in range(n_sites):
            letters, weights = rows[site::n_sites, site], model.weights[:, site].T
            fields = (all_fields[site::n_sites] - weights[letters])[:, None] + weights
            logs = np.logaddexp(0, fields).sum(axis=2) + model.visible_bias[site]
            own = logs[np.arange(len(letters)), letters]
            total += float((own - np.logaddexp.reduce(logs, axis=1)).mean())
        return total

    def log_z(self, model: RBMParameters) -> float:
        """Return ln Z if it takes a fraction of a second, and otherwise NaN."""
        instant = enumeration_cost(model) <= INSTANT_SUM
        return log_partition(model, threads=1) if instant else math.nan

    def shortfall(self, model: RBMParameters, chosen: NDArray[np.int64]) -> float:
        """Return the nats a row by which `model` is clearly worse than independent sites, or 0."""
        rows = self.values[chosen]
        frequencies = self._smoothed(self._counts(rows, None))
        independent = np.log(frequencies[np.arange(model.n_visible), rows]).sum(axis=1)
        # A row's shortfall is ln Z less its level.
        levels = clamp(model, rows).log_weights - independent
        margin = CLEAR_NATS - CLEAR_SHARE * independent.mean()
        if len(chosen) < len(self.values):
            # A part of the rows is noisy, and flatters the sites that were fitted to it.
            margin += 3 * levels.std() / math.sqrt(len(rows)) + self._present.sum() / len(rows)
        starts = hidden_probabilities(model, rows[:: -(-len(rows) // _MEAN_FIELD_STARTS)])
        nats = np.fmax(_mean_field_log_z(model, starts), self.log_z(model)) - levels.mean()
        return float(nats) if nats > margin else 0.0

    def _counts(
        self, rows: NDArray[np.uint8], weights: NDArray[np.float64] | None
    ) -> NDArray[np.float64]:
        n_letters = self._present.shape[1]
        return np.array([np.bincount(site, weights, n_letters) for site in rows.T], np.float64)

    def _smoothed(self, counts: NDArray[np.float64]) -> NDArray[np.float64]:
        """One more count, shared among a site's letters, keeps an unseen letter's bias finite."""
        extra = self._present / self._present.sum(axis=1, keepdims=True)
        frequencies: NDArray[np.float64] = (counts + extra) / (counts[0].sum() + 1)
        return frequencies


def _mean_field_log_z(model: RBMParameters, starts: NDArray[np.float64]) -> float:
    """Return a lower bound on ln Z, by mean-field sweeps from hidden means and their opposites."""
    hidden = np.vstack([starts, 1 - starts])
    for _ in range(_MEAN_FIELD_SWEEPS):
        visible = softmax(np.tensordot(hidden, model.weights, 1) + model.visible_bias)
        fields = np.tensordot(visible, model.weights, ((1, 2), (1, 2))) + model.hidden_bias
        hidden = sigmoid(fields)
    own = (visible * model.visible_bias).sum(axis=2) + entropy_terms(visible).sum(axis=2)
    return float((own.sum(axis=1) + np.logaddexp(0, fields).sum(axis=1)).max())
