"""Means and histograms of weighted draws, with errors from the spread between groups of them.

Draws in one group, such as a Markov chain, may be correlated. Different groups are independent.
The jackknife leaves out each group in turn, and finds from what changes both the error of an
estimate and the leading term of its bias.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._montecarlo.units import widening
from olmcore._numerics import entropy_terms

Array = NDArray[np.float64]
Index = NDArray[np.intp]


class Groups:
    """Draws with positive `weights`, in groups numbered from 0, of which none is empty."""

    def __init__(self, labels: Index, weights: Array) -> None:
        self.labels, self.weights = labels, weights / weights.sum()
        self.shares = _sums(labels, self.weights)
        self.count = len(self.shares)

    def mean(self, values: Array) -> tuple[float, Array]:
        """Return the mean, and each group's share of its miss, from which `error` follows."""
        mean = float((self.weights * values).sum())
        return mean, _sums(self.labels, self.weights * (values - mean))

    def error(self, influence: Array) -> float:
        """Return the standard error of an estimate that each group moves by so much."""
        return math.sqrt(float((influence**2).sum()) * self.count / (self.count - 1))

    def histogram(self, bins: Index, values: Array | float = 1.0) -> tuple[Array, Array]:
        """Return for each bin the mean of `values` there and 0 elsewhere, and its error."""
        group, place, mass = self._cells(bins, self.weights * values)
        mean = _sums(place, mass)
        crossed = _sums(place, mass * (mass - 2 * mean[place] * self.shares[group]))
        variance = (crossed + mean**2 * (self.shares**2).sum()) * self.count / (self.count - 1)
        return mean, np.sqrt(variance.clip(min=0))

    def entropy(self, bins: Index) -> tuple[float, float, float]:
        """Return the entropy of the histogram as it stands, what it lacks, and the error."""
        group, place, mass = self._cells(bins, self.weights)
        total = _sums(place, mass)
        change = _sums(group, entropy_terms(total[place] - mass) - entropy_terms(total)[place])
        whole, rest = float(entropy_terms(total).sum()), 1 - self.shares
        return whole, *self.jackknife(whole, np.log(rest) + (whole + change) / rest)

    def jackknife(self, whole: float, without: Array) -> tuple[float, float]:
        """Return what to add to an estimate, and its error, from its values without each group."""
        factor = self.count - 1
        return factor * float((whole - without).mean()), math.sqrt(factor * float(without.var()))

    def _cells(self, bins: Index, masses: Array) -> tuple[Index, Index, Array]:
        """Return the group, the bin and the mass of each pair of them that holds a draw."""
        n_bins = int(bins.max()) + 1
        cells, inverse = np.unique(self.labels * n_bins + bins, return_inverse=True)
        return cells // n_bins, cells % n_bins, _sums(inverse, masses)


def balanced_halves(count: int) -> list[list[int]]:
    """Return `count` - 1 halves of that many groups, a power of 2: the rows of a Hadamard matrix.

    Any two groups share as many halves as any other two.
    """
    groups = range(count)
    return [[each for each in groups if (row & each).bit_count() % 2 == 0] for row in groups[1:]]


def halves_error(whole: ArrayLike, halves: ArrayLike) -> Array:
    """Return the standard error of an estimate, given its value in each balanced half as well.

    Unlike the jackknife, this holds where the estimate is not smooth, as a maximum is not. It also
    takes in a bias that falls as 1 / draws. With Student's factor, two errors cover 95%.
    """
    squares = np.subtract(halves, whole) ** 2
    return np.asarray(np.sqrt(squares.mean(axis=0)) * widening(len(squares) + 1))


def _sums(places: Index, values: Array) -> Array:
    return np.asarray(np.bincount(places, values), np.float64)
