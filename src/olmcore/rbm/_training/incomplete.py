"""Rows with missing cells, whose weight is the sum over all that those cells could hold."""

import math

import numpy as np
from numpy.typing import NDArray

from olmcore.rbm._training.matrix import Matrix, VisibleLayer
from olmcore.rbm._training.moments import Array, all_states, machine_moments, row_moments

# A row that can be filled in more ways is summed as a machine of its own.
_MOST_FILLINGS = 2**10
# Hidden states are listed up to this many states x indicators, and so many cost about one filling.
_MOST_LISTED, _STATES_PER_FILLING = 2**21, 8


class IncompleteRows:
    """Rows of bits or codes, each with its share, in which the cells that are `missing` are not.

    Each row is summed over whichever are fewer: its fillings, or the machine's hidden states.
    """

    def __init__(
        self,
        layer: VisibleLayer,
        states: NDArray[np.uint8],
        missing: NDArray[np.bool_],
        shares: Array,
    ) -> None:
        self._layer, self._rows = layer, (states, missing, shares)
        self._plans: dict[int, tuple[NDArray[np.intp], _Fillings]] = {}

    def moments(self, matrix: Matrix, threads: int) -> tuple[float, Matrix]:
        """Return the sum over rows of share x ln Z p(known cells), and its gradient."""
        n_states = 2 ** (matrix.shape[1] - 1)
        if n_states not in self._plans:
            most = math.log(min(n_states / _STATES_PER_FILLING, _MOST_FILLINGS))
            many = self._rows[1] @ np.log(self._layer.sizes) > most
            many &= n_states * len(matrix) <= _MOST_LISTED
            states, missing, shares = self._rows
            rest = _Fillings(self._layer, states[~many], missing[~many], shares[~many])
            self._plans[n_states] = np.flatnonzero(many), rest
        listed, rest = self._plans[n_states]
        total, moments = rest.moments(matrix, threads)
        if not len(listed):
            return total, moments
        more, own = self._over_hidden_states(matrix.astype(np.float64), listed)
        return total + more, moments + own.astype(moments.dtype)

    def _over_hidden_states(self, matrix: Array, rows: NDArray[np.intp]) -> tuple[float, Array]:
        """Given s, a known cell adds its field to ln of the weight, and a missing one its sum."""
        layer, (states, missing, shares) = self._layer, self._rows
        hidden = np.pad(
            all_states(np.full(matrix.shape[1] - 1, 2)), ((0, 0), (0, 1)), constant_values=1
        )
        fields, width = hidden @ matrix.T, layer.n_letters or 1
        sites = fields[:, :-1].reshape(len(hidden), -1, width)
        if layer.n_letters:
            sites = np.where(layer.present, sites, -np.inf)
        sums = np.logaddexp.reduce(sites, axis=2, initial=-np.inf if layer.n_letters else 0)
        total, known_part = 0.0, np.zeros_like(matrix)
        lacked = np.zeros_like(sums)
        step = _MOST_LISTED // max(fields.shape)
        for part in np.split(rows, range(step, len(rows), step)):
            lacks = missing[part].astype(np.float64)
            known = layer.indicators(states[part]) * (1 - lacks).repeat(width, axis=1)
            known = np.pad(known, ((0, 0), (0, 1)), constant_values=1)
            logs = known @ matrix @ hidden.T + lacks @ sums.T
            top = logs.max(axis=1, keepdims=True)
            # The floor keeps the products away from subnormal numbers, which are slow.
            odds = np.exp(np.maximum(logs - top, -200))
            mass = odds.sum(axis=1)
            total += float(shares[part] @ (top[:, 0] + np.log(mass)))
            odds *= (shares[part] / mass)[:, None]
            known_part += known.T @ (odds @ hidden)
            lacked += odds.T @ lacks
        expected = np.exp(sites - sums[..., None]) * lacked[..., None]
        known_part[:-1] += expected.reshape(len(hidden), -1).T @ hidden
        return total, known_part


class _Fillings:
    """Such rows, summed over their missing cells."""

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
