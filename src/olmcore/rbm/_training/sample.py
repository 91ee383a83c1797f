"""Weighted rows, and the data's half of the likelihood and of its gradient."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import row_weights
from olmcore._montecarlo.units import are_counts
from olmcore._montecarlo.weights import resample
from olmcore._native.seeds import stream
from olmcore._numerics import Array, distinct_rows
from olmcore.rbm._training.incomplete import IncompleteRows
from olmcore.rbm._training.matrix import Matrix
from olmcore.rbm._training.moments import row_moments
from olmcore.rbm._training.table import TrainingTable

# A sum over rows of probabilities takes each several times, with other bits, up to this many rows.
_DRAWN_ROWS, _MOST_COPIES = 20_000, 16
_CELLS_AT_ONCE = 2**22
_SOME_ROWS, _SOME_VALUES = 3000, 2**23


class Sample:
    """The rows of a `table`, with their `shares` of it. They are worth `size` equal rows."""

    def __init__(self, table: TrainingTable, weights: Array | None = None) -> None:
        self.table, self.layer = table, table.layer
        mass = np.ones(len(table)) if weights is None else weights
        self.shares = mass / mass.sum()
        self.size = float(mass.sum() if are_counts(mass) else 1 / (self.shares @ self.shares))
        self._mass = None if weights is None else self.shares * self.size
        self._total = len(table) if weights is None else self.size

    @classmethod
    def of(cls, table: TrainingTable, weights: ArrayLike | None) -> "Sample":
        """Return the rows of `table` with a user's weights, checked."""
        return cls(table, None if weights is None else row_weights(weights, len(table)))

    def part(self, chosen: NDArray[np.intp], weights: Array | None) -> "Sample":
        """Return these rows, with new weights."""
        return Sample(self.table.take(chosen), weights)

    def thinned(self, most: int, rng: np.random.Generator) -> "Sample":
        """Return a sample of at most this many distinct rows."""
        if len(self.table) <= most or (not self.table.is_drawn and len(self._complete[0]) <= most):
            return self
        chosen, counts = np.unique(self.choose(most, rng), return_counts=True)
        return self.part(chosen, counts.astype(np.float64))

    def choose(self, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
        """Return the numbers of `count` rows in random order, as evenly drawn as can be."""
        with np.errstate(divide="ignore"):
            return resample(np.log(self.shares), count, rng)

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.uint8]:
        """Return such rows as bits or codes."""
        return self.table.states(self.choose(count, rng), rng)

    def some(self, rng: np.random.Generator) -> NDArray[np.uint8]:
        """Draw `n_some` rows."""
        return self.draw(self.n_some, rng)

    @property
    def n_some(self) -> int:
        """Enough rows to show the main axes, and no more than there are."""
        most = min(_SOME_ROWS, max(_SOME_VALUES // self.layer.present.size, _SOME_ROWS // 10))
        return min(most, max(math.ceil(self.size), len(self.table)))

    @cached_property
    def independent_bias(self) -> Array:
        """The biases of independent units that are fitted to these rows."""
        return self.table.independent_units(self._mass)[0]

    @cached_property
    def independent_log_likelihood(self) -> float:
        """The mean of ln p(row) under those."""
        logs = self.layer.log_chances(self.independent_bias)
        return float((self.table.counts(self._mass) * logs).sum() / self._total)

    def log_weight(self, matrix: Matrix, threads: int) -> float:
        """Return the mean of ln Z p(x), summed over any missing cells."""
        return self.moments(matrix, threads, needed=False)[0]

    def moments(self, matrix: Matrix, threads: int, needed: bool = True) -> tuple[float, Matrix]:
        """Return `log_weight` and its gradient, <x s>_data, unless that is not `needed`."""
        (packed, shares), mean, moments = self._complete, 0.0, np.zeros_like(matrix)
        if len(packed):
            logs, moments = row_moments(
                self.layer, matrix, packed, shares if needed else None, threads
            )
            mean = float(logs @ shares)
        if self._incomplete:
            rest, more = self._incomplete.moments(matrix, threads)
            mean, moments = mean + rest, moments + more
        return mean, moments

    @cached_property
    def _has_gaps(self) -> NDArray[np.bool_]:
        missing = self.table.missing
        return np.zeros(len(self.table), bool) if missing is None else missing.sum(axis=1) > 0

    @cached_property
    def _complete(self) -> tuple[NDArray[np.uint8], Array]:
        """The distinct rows without a missing cell, packed, and their shares."""
        rows = np.flatnonzero(~self._has_gaps)
        if not len(rows):
            return np.zeros((0, 0), np.uint8), np.zeros(0)
        copies = min(math.ceil(_DRAWN_ROWS / len(rows)), _MOST_COPIES) if self.table.is_drawn else 1
        rows, rng = np.tile(rows, copies), stream(0, "bits")
        parts = np.array_split(rows, 1 + len(rows) * self.layer.shape[0] // _CELLS_AT_ONCE)
        packed, places = distinct_rows(
            np.vstack([self.layer.packed(self.table.states(part, rng)) for part in parts])
        )
        return packed, np.bincount(places, self.shares[rows]) / copies

    @cached_property
    def _incomplete(self) -> IncompleteRows | None:
        if self.table.missing is None or not len(rows := np.flatnonzero(self._has_gaps)):
            return None
        states = self.table.states(rows, stream(0, "bits"))
        return IncompleteRows(self.layer, states, self.table.missing[rows], self.shares[rows])
