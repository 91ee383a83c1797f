"""The null of a machine: independent hidden units, each on as often as in the machine."""

import math

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.jackknife import Groups
from olmcore._numerics import Array, entropy, entropy_terms
from olmcore._result import Nats, Result
from olmcore.measures._energies import summarise
from olmcore.rbm._sampling.indicators import unpack

_NULL_DRAWS = 20_000
_REPLICATES = 16


class IndependentNull(Result, eq=True):
    """H[s] and H_Delta[E] of independent units with a machine's mean activities, in nats.

    A frame has one row.

    Attributes
    ----------
    resolution, resolution_error : float
        The sum of the units' own entropies, which is never below the machine's H[s].
    relevance, relevance_error : float
        H_Delta[E] at the first delta. Unless the machine's is higher, its relevance owes nothing
        to what ties its units together.
    converged : bool
        False if the bins are too narrow for `relevance` to be estimated. The values are then NaN.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.rbm import RBMParameters, measure_spectrum
    >>> coins = RBMParameters(np.zeros((3, 2)), np.zeros(3), np.zeros(2))
    >>> round(measure_spectrum(coins).null.resolution, 2)  # 3 ln 2
    2.08
    """

    resolution: Nats
    resolution_error: float
    relevance: Nats
    relevance_error: float
    converged: bool

    _shown = ("resolution", "relevance")


def independent_null(
    states: NDArray[np.uint8], n_hidden: int, groups: Groups, delta: float, rng: np.random.Generator
) -> IndependentNull:
    """Measure the null of these packed states."""
    order = np.argsort(groups.labels, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(groups.labels))[:-1])
    sums = np.array(
        [
            np.einsum("r,ri->i", groups.weights[rows], unpack(states[rows], n_hidden))
            for rows in members
        ]
    )
    means = sums.sum(axis=0).clip(0, 1)
    plain = float(_independent_resolution(means))
    correction, error = groups.jackknife(
        plain, _independent_resolution((means - sums) / (1 - groups.shares)[:, None])
    )
    error = math.hypot(error, correction / 2)

    # An error in the means can move a likely state into another bin. So the same random numbers
    # also draw from means that are off by as much, in the directions in which the groups differ.
    signs = rng.choice([-1.0, 1.0], (_REPLICATES, groups.count))
    others = means + np.einsum("rg,gi->ri", signs, sums - groups.shares[:, None] * means)
    energies, *moved = _independent_energies(np.vstack([means, others]), rng)
    found = summarise(energies, Groups(np.arange(_NULL_DRAWS), np.ones(_NULL_DRAWS)), delta, 0.0)
    misses = np.array([_binned_entropy(each, delta) for each in moved])
    misses = np.abs(misses - _binned_entropy(energies, delta))
    spread = max(math.sqrt((misses**2).mean()), misses.max() / 2)
    return IndependentNull(
        resolution=min(plain + correction, n_hidden * math.log(2)),
        resolution_error=error,
        relevance=found.relevance,
        relevance_error=math.hypot(found.relevance_error, spread),
        converged=found.converged,
    )


def _independent_energies(means: Array, rng: np.random.Generator) -> Array:
    """Return -ln p(s) of draws of independent units, for each row of `means`."""
    means = means.clip(1e-15, 1 - 1e-15)
    energies = np.zeros((len(means), _NULL_DRAWS), np.float32)
    chances, logits = np.array([means.T, np.log(means / (1 - means)).T], np.float32)[..., None]
    for chance, logit in zip(chances, logits, strict=True):
        energies -= (rng.random(_NULL_DRAWS, np.float32) < chance) * logit
    return np.asarray(energies - np.log1p(-means).sum(axis=1, keepdims=True))


def _binned_entropy(energies: Array, delta: float) -> float:
    counts = np.unique(np.rint(energies / delta), return_counts=True)[1]
    return entropy(counts / len(energies))


def _independent_resolution(means: Array) -> Array:
    return np.asarray((entropy_terms(means) + entropy_terms(1 - means)).sum(axis=-1))
