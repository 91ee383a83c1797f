"""Newton's method on the exact likelihood, whose Hessian needs moments of up to four spins.

States form a matrix, with the high spins along its rows and the low ones along its columns. Any
four spins have at most two among the low, or at most one among the high. So two thin products with
that matrix hold every moment, and it is only ever in memory a block at a time.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import listing
from olmcore._native.threads import Progress, ordered_map
from olmcore.ising._model import Array, spin_states
from olmcore.ising._pairwise.problem import Problem, Solution
from olmcore.ising._pairwise.terms import Predictions

_BLOCK_BITS, _TASK_BITS = 17, 22
_MAX_STEPS, _MAX_HALVINGS = 100, 30
# No parameter moves further in one step, since the Hessian may be nearly singular far from the top.
_MAX_MOVE = 1.0
_MATCHED, _PROMISED = 1e-11, 1e-8
# Where the top is at infinity, steps stay about this long however well the moments match.
_RUNAWAY = 0.02


class Sums(NamedTuple):
    """ln Z, and the transforms of the two products from which `Enumeration.moments` reads."""

    log_z: float
    by_high: Array
    by_low: Array


class Enumeration:
    """Sums over every state of some spins. A set of spins is a mask, with a bit for each."""

    def __init__(self, n_spins: int, threads: int) -> None:
        # Fewer low spins keep their features in the cache, and fewer high ones save memory.
        self._n_low, self._threads = max(min(n_spins // 2, 10), n_spins - 15), threads
        self._n_high = n_spins - self._n_low
        self._low, self._high = spin_states(self._n_low), spin_states(self._n_high)
        low = np.arange(len(self._low))
        self._few_low = low[np.bitwise_count(low) <= 2]
        self._few_high = np.append(0, 1 << np.arange(self._n_high))
        products = 1.0 - 2 * (np.bitwise_count(low[:, None] & self._few_low) & 1)
        n_on = self._n_low - np.bitwise_count(low)
        self._low_features = np.hstack([products, n_on[:, None] == np.arange(self._n_low + 1)])
        self._high_features = np.hstack([np.ones((len(self._high), 1)), self._high])

    def __call__(self, couplings: Array, fields: Array) -> Sums:
        """Weigh every state of this model."""
        k, low, high = self._n_low, self._low, self._high
        own_low = ((low @ couplings[:k, :k] / 2 + fields[:k]) * low).sum(axis=1)
        own_high = ((high @ couplings[k:, k:] / 2 + fields[k:]) * high).sum(axis=1)
        left = np.column_stack([high @ couplings[k:, :k], own_high, np.ones(len(high))])
        right = np.vstack([low.T, np.ones(len(low)), own_low])
        block, task = (min(len(high), 1 << bits - k) for bits in (_BLOCK_BITS, _TASK_BITS))

        def run(start: int) -> tuple[Array, Array, Array]:
            by_high, tops = np.empty((task, self._low_features.shape[1])), np.empty(task)
            by_low, top = np.zeros((self._n_high + 1, len(low))), -np.inf
            weights = np.empty((block, len(low)))
            for first in range(0, task, block):
                own, rows = slice(first, first + block), slice(start + first, start + first + block)
                np.matmul(left[rows], right, out=weights)
                if (highest := weights.max()) > top:
                    by_low *= np.exp(top - highest)
                    top = highest
                weights -= top
                # The floor keeps the products away from subnormal numbers, which are slow.
                np.exp(np.maximum(weights, -300, out=weights), out=weights)
                by_high[own], tops[own] = weights @ self._low_features, top
                by_low += self._high_features[rows].T @ weights
            return by_high, tops, by_low

        parts = list(ordered_map(run, range(0, len(high), task), self._threads))
        top = max(tops[-1] for _, tops, _ in parts)
        by_high = np.vstack([part * np.exp(tops - top)[:, None] for part, tops, _ in parts])
        by_low = np.sum([part.T * np.exp(tops[-1] - top) for _, tops, part in parts], axis=0)
        total, n_few = by_low[:, 0].sum(), len(self._few_low)
        by_high[:, :n_few] = _walsh(by_high[:, :n_few])
        return Sums(float(top + np.log(total)), by_high / total, _walsh(by_low) / total)

    def moments(self, sums: Sums, masks: NDArray[np.int64]) -> Array:
        """Return the mean product of each set of at most four spins."""
        low, high = masks & (len(self._low) - 1), masks >> self._n_low
        is_few, found = np.bitwise_count(low) <= 2, np.empty(masks.shape)
        found[is_few] = sums.by_high[high[is_few], np.searchsorted(self._few_low, low[is_few])]
        found[~is_few] = sums.by_low[low[~is_few], np.searchsorted(self._few_high, high[~is_few])]
        return found

    def activity(self, sums: Sums) -> Array:
        """Return the probability that 0, 1, ... spins are up."""
        n_high = (self._high > 0).sum(axis=1)
        n_on = n_high[:, None] + np.arange(self._n_low + 1)
        shares = sums.by_high[:, len(self._few_low) :]
        return np.bincount(n_on.ravel(), shares.ravel()).astype(np.float64)


def fit_exactly(problem: Problem, threads: int, progress: Progress | None) -> Solution:
    """Climb the likelihood, which is concave, until the moments match to rounding."""
    terms, target, penalty = problem.terms, problem.target, problem.penalty
    states = Enumeration(terms.n_spins, threads)
    masks = terms.masks
    singles = masks[: terms.n_spins]

    def height(parameters: Array) -> tuple[float, Sums]:
        sums = states(*terms.model(parameters))
        return float(parameters @ (target - penalty / 2 * parameters)) - sums.log_z, sums

    parameters = problem.independent()
    value, sums = height(parameters)
    for _ in range(_MAX_STEPS):
        moments = states.moments(sums, masks)
        gradient = problem.gradient(parameters, moments)
        # A spin that is in both sets drops out, since its square is 1.
        covariance = states.moments(sums, masks[:, None] ^ masks) - np.outer(moments, moments)
        curvatures, axes = np.linalg.eigh(terms.free(terms.free(covariance).T) + np.diag(penalty))
        step = axes @ (gradient @ axes / np.maximum(curvatures, 1e-14))
        misfit = np.abs(gradient).max()
        if progress:
            progress(int(np.clip(np.log(misfit + 1e-300) / np.log(_MATCHED), 0, 1) * 100), 100)
        if misfit < _MATCHED:
            break
        move = step * min(1, _MAX_MOVE / np.abs(step).max())
        for _ in range(_MAX_HALVINGS):
            tried, tried_sums = height(parameters + move)
            if tried >= value + 1e-4 * (gradient @ move) - 1e-12:
                parameters, value, sums = parameters + move, tried, tried_sums
                break
            move /= 2
        else:
            break

    if (moving := np.abs(step) > max(_RUNAWAY, np.abs(step).max() / 4)).any():
        involved = np.flatnonzero(np.bitwise_or.reduce(masks[-terms.size :][moving]) & singles)
        columns = listing(problem.labels[i] for i in involved.tolist())
        raise problem.unbounded(f"Columns {columns} lack some patterns that pairs can forbid")
    moments = states.moments(sums, masks)
    triplets = states.moments(sums, singles[problem.triplets].sum(axis=1))
    left = np.abs(problem.gradient(parameters, moments)).max()
    reason = f"Newton's method stalled with a moment off by {left:.2g}. Raise the penalty."
    predictions = Predictions(moments, triplets, states.activity(sums))
    return Solution(parameters, predictions, reason if left > _PROMISED else "", sums.log_z)


def _walsh(table: Array) -> Array:
    """Turn a row for each state into a row for each set of spins: the sum times their product."""
    result, half = table.copy(), 1
    while half < len(result):
        up, down = result.reshape(-1, 2, half * result.shape[1]).swapaxes(0, 1)
        up[:], down[:] = up + down, up - down
        half *= 2
    return result
