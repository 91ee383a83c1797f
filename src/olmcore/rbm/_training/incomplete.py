"""Rows with missing cells, whose weight is the sum over all that those cells could hold."""

import math

import numpy as np
from numpy.typing import NDArray

from olmcore.rbm._training.matrix import Matrix, VisibleLayer
from olmcore.rbm._training.moments import Array, all_states, machine_moments, row_moments

# A row that can be filled in more ways is summed as a machine of its own.
_MOST_FILLINGS = 2**10


class IncompleteRows:
    """Rows of bits or codes, each with its share, in which the cells that are `missing` are not."""

    def __init__(
        self,
        layer: VisibleLayer,
        states: NDArray[np.uint8],
        missing: NDArray[np.bool_],
        shares: Array,
    ) -> None:
        self._layer = layer
        sizes = layer.sizes
        few = missing @ np.log(sizes) <= math.log(_MOST_FILLINGS + 0.5)
        self._others = list(zip(states[~few], missing[~few], shares[~few], strict=True))
        filled = []
        for row, lacks in zip(states[few], missing[few], strict=True):
            fillings = all_states(sizes[lacks])
            rows = np.tile(row, (len(fillings), 1))
            rows[:, lacks] = fillings
            filled.append(layer.packed(rows))
        self._shares, self._counts = shares[few], np.array(list(map(len, filled)), np.intp)
        self._packed = np.concatenate(filled) if filled else None

    def moments(self, matrix: Matrix, threads: int) -> tuple[float, Matrix]:
        """Return the sum over rows of share x ln Z p(known cells), and its gradient."""
        layer, total, moments = self._layer, 0.0, np.zeros_like(matrix)
        if self._packed is not None:
            logs = row_moments(layer, matrix, self._packed, None, threads)[0]
            sums = np.logaddexp.reduceat(logs, np.cumsum(self._counts) - self._counts)
            given = np.exp(logs - sums.repeat(self._counts)) * self._shares.repeat(self._counts)
            total = float(sums @ self._shares)
            moments = row_moments(layer, matrix, self._packed, given, threads)[1]
        for row, lacks, share in self._others:
            # The known cells join the constant, and the others are the visible layer of a machine.
            unknown = np.append(lacks.repeat(layer.n_letters or 1), False)
            known = np.append(layer.indicators(row[None])[0], 1) * ~unknown
            small = np.vstack([matrix[unknown], known @ matrix])
            log_z, own = machine_moments(layer.only(lacks), small, threads)
            total += share * (log_z + small[-1, -1])
            moments[unknown] += share * own[:-1]
            moments += share * np.outer(known, own[-1])
        return total, moments
