"""The order in which CD and PCD take the rows."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import row_weights
from olmcore._native import seeds

# Weights that add up to more than this make an epoch no longer.
_LONGEST_WEIGHTED_EPOCH = 1_000_000


class Epochs:
    """The rows that each epoch takes.

    A weighted row is taken as often as its weight says, so that no kernel needs to know of weights
    and a heavy row makes no large step. Systematic resampling gets that right to within one visit.
    """

    def __init__(
        self, n_rows: int, weights: ArrayLike | None, seed: int = 0, shuffle: bool = False
    ) -> None:
        self._seed, self._shuffle = seed, shuffle
        self.size, self.weights = n_rows, None
        if weights is not None:
            given = row_weights(weights, n_rows)
            fewest = int(np.count_nonzero(given))
            self.size = max(fewest, round(min(given.sum(), _LONGEST_WEIGHTED_EPOCH)))
            self.weights = given / (given.sum() / self.size)

    def order(self, epoch: int) -> NDArray[np.int64]:
        """Return the numbers of this epoch's rows."""
        rng = seeds.stream(self._seed, "order", epoch)
        places = rng.permutation(self.size) if self._shuffle else np.arange(self.size)
        if self.weights is None:
            return places
        rows = np.flatnonzero(self.weights)
        ends = np.cumsum(self.weights[rows])[:-1]
        return rows[np.searchsorted(ends, places + rng.random(), side="right")]
