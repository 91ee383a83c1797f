"""What a sample of one machine shows, and its likelihood. `_measure.py` has its own spectrum."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._native.seeds import stream
from olmcore.measures._bound import max_relevance
from olmcore.measures._null import shuffle_columns
from olmcore.measures._sample import SampleRelevance, sample_relevance
from olmcore.rbm._model.observables import visible_log_weight
from olmcore.rbm._model.parameters import RBMParameters


class CountedSample(NamedTuple):
    """The repeats among drawn states, and among the same once their units are made independent."""

    counted: SampleRelevance
    null: SampleRelevance

    @classmethod
    def of(cls, states: NDArray[np.uint8], seed: int) -> "CountedSample":
        """Count rows of hidden bits."""
        shuffled = shuffle_columns(states, stream(seed, "null"))
        return cls(sample_relevance(states), sample_relevance(shuffled))

    def entropies(self) -> dict[str, float]:
        """Return H[s], H[k] and the bound on H[k] in nats, and the same for the null."""
        return {
            f"{prefix}{name}": float(value)
            for prefix, each in (("", self.counted), ("null_", self.null))
            for name, value in (
                ("resolution", each.resolution),
                ("relevance", each.relevance),
                ("max_relevance", max_relevance(each.resolution, each.n_samples)),
            )
        }


def log_likelihoods(
    model: RBMParameters,
    log_z: float,
    data: NDArray[np.uint8] | None,
    held_out: NDArray[np.uint8] | None = None,
) -> dict[str, float]:
    """Return the mean of ln p(x) over each set of rows that is given."""
    sets = {"log_likelihood": data, "held_out_log_likelihood": held_out}
    return {
        name: float(visible_log_weight(model, rows).mean()) - log_z
        for name, rows in sets.items()
        if rows is not None
    }
