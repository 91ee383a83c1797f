"""What the training loop asks of a kind of visible unit, and the order in which it takes rows."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import as_real
from olmcore._errors import InputError
from olmcore._native import seeds
from olmcore.rbm._training.checkpoint import TrainingState
from olmcore.rbm._training.settings import TrainingSettings

# Terms of Z that take a fraction of a second.
INSTANT_SUM = 2**31
# A machine must fall this many nats, and this share of their entropy, below independent units.
# Data with no structure leave any machine a little below them, through the noise of its updates.
CLEAR_NATS, CLEAR_SHARE = 0.01, 0.01
# Weights that add up to more than this make an epoch no longer.
_LONGEST_WEIGHTED_EPOCH = 1_000_000


class Rows(Protocol):
    """A checked table, with the kernel and the formulas of its kind of visible unit.

    `chosen` holds numbers of rows, and `model` is what the method of that name returns.
    """

    @property
    def kernel(self) -> str:
        """The kernel's .pyx, from the family's folder. With `values`, it keys the checkpoint."""

    @property
    def values(self) -> NDArray[Any]:
        """The table, a row for each sample."""

    def independent_units(
        self, weights: NDArray[np.float64] | None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the visible biases and means of independent units, if rows count this often."""

    def descend(
        self,
        state: TrainingState,
        chosen: NDArray[np.int64],
        rates: NDArray[np.float64],
        batch_size: int,
        settings: TrainingSettings,
        threads: int,
    ) -> None:
        """Update `state`, its count of updates too, once for each batch of `chosen`."""

    def model(self, state: TrainingState) -> Any:
        """Return a copy of the current parameters."""

    def log_weights(self, model: Any, chosen: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return ln Z p(x) of each chosen row."""

    def pseudo_likelihood(self, model: Any, chosen: NDArray[np.int64]) -> float:
        """Return the chosen rows' mean of sum_j ln p(x_j | other units), or an estimate of it."""

    def log_z(self, model: Any) -> float:
        """Return ln Z if it takes a fraction of a second, and otherwise NaN."""

    def shortfall(self, model: Any, chosen: NDArray[np.int64]) -> float:
        """Return the nats a row by which `model` is clearly worse than independent units, or 0."""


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
            given = as_weights(weights, n_rows)
            fewest = int(np.count_nonzero(given))
            self.size = max(fewest, round(min(given.sum(), _LONGEST_WEIGHTED_EPOCH)))
            self.weights = given / (given.sum() / self.size)

    def order(self, epoch: int) -> NDArray[np.int64]:
        """Return the numbers of this epoch's rows."""
        rng = seeds.stream(self._seed, "order", epoch)
        places = rng.permutation(self.size) if self._shuffle else np.arange(self.size)
        return self._rows_at(places, rng.random())

    def sample(self, most: int) -> NDArray[np.int64]:
        """Return at most this many rows of an epoch, always the same."""
        rng = seeds.stream(self._seed, "scored rows")
        places = rng.choice(self.size, min(most, self.size), replace=False)
        return self._rows_at(np.sort(places), rng.random())

    def _rows_at(self, places: NDArray[np.int64], shift: float) -> NDArray[np.int64]:
        if self.weights is None:
            return places
        rows = np.flatnonzero(self.weights)
        ends = np.cumsum(self.weights[rows])[:-1]
        return rows[np.searchsorted(ends, np.arange(self.size) + shift, side="right")[places]]


def as_weights(weights: ArrayLike, n_rows: int) -> NDArray[np.float64]:
    """Return a checked weight for each row."""
    given = as_real("weights", weights, 1)
    if len(given) != n_rows:
        raise InputError(f"There are {len(given):,} weights for {n_rows:,} rows.")
    if given.min() < 0:
        row = given.argmin()
        raise InputError(f"Weights cannot be negative, but row {row + 1} has {given[row]:g}.")
    if not 1e-300 < given.max() < 1e300 / n_rows:
        raise InputError(f"The largest weight is {given.max():g}. Give weights nearer to 1.")
    return given
