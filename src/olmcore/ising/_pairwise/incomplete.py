"""Rows with missing cells: sums over what those could hold, and the exact fit that uses them.

Given its known spins, the m missing spins of a row form an Ising model of their own. Its ln Z is
what they add to the row's weight, and its moments stand in for them in the gradient.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._native.blas import lbfgs
from olmcore._numerics import distinct_rows
from olmcore.ising._model import Array, spin_states
from olmcore.ising._pairwise.exact import Enumeration
from olmcore.ising._pairwise.terms import Terms

Mask = NDArray[np.bool_]

# Up to this many missing spins, the rows that lack equally many are summed together.
_MAX_BATCHED = 12
_BATCH_VALUES = 2**20
_MATCHED = 1e-5


class Completed(NamedTuple):
    """ln of each row's summed weight, and the weighted sums of <s_i> and <s_i s_j> over rows."""

    log_weights: Array
    singles: Array
    pairs: Array


def complete(
    couplings: Array, fields: Array, spins: Array, weights: Array | None = None
) -> Completed:
    """Sum over the cells of `spins` that are 0 and not +-1. Moments need the rows' `weights`."""
    felt = spins @ couplings + fields
    log_weights = ((felt + fields) * spins).sum(axis=1) / 2
    means, pairs = spins.copy(), np.zeros_like(couplings)
    for rows, places in batches(spins == 0):
        first, second = np.triu_indices(places.shape[1], 1)
        i, j = places[:, first], places[:, second]
        own = np.hstack([felt[rows[:, None], places], couplings[i, j]])
        log_z, moments = _solve(own, places.shape[1], weights is not None)
        log_weights[rows] += log_z
        if weights is not None:
            singles, products = np.split(moments, [places.shape[1]], axis=1)
            means[rows[:, None], places] = singles
            covariances = products - singles[:, first] * singles[:, second]
            np.add.at(pairs, (i, j), weights[rows, None] * covariances)
    if weights is None:
        return Completed(log_weights, np.empty(0), np.empty(0))
    return Completed(log_weights, weights @ means, pairs + pairs.T + (means.T * weights) @ means)


def batches(missing: Mask) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Yield a few rows that lack equally many cells, and for each the columns that it lacks."""
    counts = missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]).tolist():
        alike, step = np.flatnonzero(counts == count), max(_BATCH_VALUES >> count, 1)
        for rows in np.split(alike, range(step, len(alike), step)):
            yield rows, np.nonzero(missing[rows])[1].reshape(len(rows), count)


def fit_incomplete(
    spins: Array, weights: Array, l2: Array | float, threads: int, start: Array | None = None
) -> tuple[Array, str]:
    """Maximise the mean of ln p(known spins), less the sum of l2 parameters^2 / 2.

    Return the parameters as `Terms` lays them out, and why they are not the optimum, if so.
    """
    terms, states = Terms(spins.shape[1]), Enumeration(spins.shape[1], threads)
    spins, which = distinct_rows(spins)
    shares = np.bincount(which, weights) / weights.sum()

    def loss(parameters: Array) -> tuple[float, Array]:
        model = terms.model(parameters)
        sums, seen = states(*model), complete(*model, spins, shares)
        gaps = states.moments(sums, terms.masks) - terms.vector(seen.singles, seen.pairs)
        value = sums.log_z - shares @ seen.log_weights + (l2 * parameters) @ parameters / 2
        return float(value), gaps + l2 * parameters

    start = np.zeros(terms.size) if start is None else start
    found = lbfgs(loss, start, gtol=_MATCHED, ftol=0.0, maxiter=2000, maxcor=30)
    left = float(np.abs(found.jac).max())
    return found.x, f"The fit stalled with a moment off by {left:.2g}." * (left > 100 * _MATCHED)


def _solve(parameters: Array, n_spins: int, with_moments: bool) -> tuple[Array, Array]:
    """Return ln Z and the moments of small models, whose parameters are a row each."""
    terms = Terms(n_spins)
    if n_spins > _MAX_BATCHED:
        large, masks = Enumeration(n_spins, 1), terms.masks[: None if with_moments else 0]
        every = [large(*terms.model(row)) for row in parameters]
        moments = [large.moments(sums, masks) for sums in every]
        return np.array([sums.log_z for sums in every]), np.array(moments)
    states = spin_states(n_spins)
    features = np.hstack([states, states[:, terms.first] * states[:, terms.second]])
    logs = parameters @ features.T
    top = logs.max(axis=1, keepdims=True)
    odds = np.exp(logs - top)
    total = odds.sum(axis=1, keepdims=True)
    return (top + np.log(total))[:, 0], odds @ features[:, : None if with_moments else 0] / total
