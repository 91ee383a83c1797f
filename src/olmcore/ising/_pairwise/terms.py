"""The parameters of a pairwise model as one vector, and the statistics that they multiply.

A full vector holds h, and then J's upper triangle by rows, for spins of +-1. Moments are laid out
alike: each <s_i>, and then each <s_i s_j>.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore.ising._model import Array, Coding


class Terms:
    """Which parameters are free. A model without fields has only its couplings in the vector.

    Units of 0 and 1 that have no fields are spins with h_i = sum_j J_ij, so their `tie` is 1.
    """

    def __init__(self, n_spins: int, fields: bool = True, coding: Coding = "spin") -> None:
        self.n_spins, self.fields = n_spins, fields
        self.tie = float(not fields and coding == "binary")
        self.first, self.second = np.triu_indices(n_spins, 1)
        self.size = len(self.first) + fields * n_spins

    @property
    def masks(self) -> NDArray[np.int64]:
        """The spins of each moment, as the bits of a number."""
        singles = 1 << np.arange(self.n_spins)
        return np.concatenate([singles, singles[self.first] | singles[self.second]])

    def model(self, parameters: Array) -> tuple[Array, Array]:
        """Return the symmetric couplings and the fields of the spins."""
        couplings = self.matrix(parameters)
        h = parameters[: self.n_spins] if self.fields else self.tie * couplings.sum(axis=1)
        return couplings, h

    def matrix(self, vector: Array) -> Array:
        """Return the entries that belong to pairs, as a symmetric matrix."""
        upper = np.zeros((self.n_spins, self.n_spins))
        upper[self.first, self.second] = vector[-len(self.first) :]
        return upper + upper.T

    def vector(self, singles: NDArray[Any], pairs: NDArray[Any]) -> Array:
        """Return the full vector of an entry for each spin, and a matrix of those for pairs."""
        return np.concatenate([singles, pairs[self.first, self.second]], dtype=np.float64)

    def penalty(self, l2: float, l2_fields: float) -> Array:
        """Return the penalty on each free parameter."""
        return np.repeat([l2_fields, l2], [self.fields * self.n_spins, len(self.first)])

    def free(self, moments: Array) -> Array:
        """Return the statistics that the free parameters multiply, along the last axis."""
        if self.fields:
            return moments
        ends = moments[..., self.first] + moments[..., self.second]
        return moments[..., self.n_spins :] + self.tie * ends

    def variance(self, moments: Array) -> Array:
        """Return the variance over rows of each free statistic."""
        mean = self.free(moments)
        # With a tie, a statistic is 3 where both units are on, and else -1.
        return (3 - mean) * (1 + mean) if self.tie else 1 - mean**2


class Predictions(NamedTuple):
    """Moments, <s_i s_j s_k> of some triplets, and the probability that 0, 1, ... units are on."""

    moments: Array
    triplets: Array
    activity: Array


def summed(
    terms: Terms, spins: NDArray[Any], weights: NDArray[Any], triplets: NDArray[np.intp]
) -> Predictions:
    """Return the weighted sums over rows of +-1, in the precision of `weights`."""
    columns = np.ascontiguousarray(spins.T, np.int8)
    rows = spins.astype(weights.dtype)
    moments = terms.vector(weights @ rows, (rows.T * weights) @ rows)
    products = columns[triplets[:, 0]] * columns[triplets[:, 1]] * columns[triplets[:, 2]]
    activity = np.bincount((columns > 0).sum(axis=0), weights, terms.n_spins + 1)
    return Predictions(
        moments, (products @ weights).astype(np.float64), activity.astype(np.float64)
    )


def added(parts: Iterable[Predictions], scale: float = 1.0) -> Predictions:
    """Return the sum of `parts`, times `scale`."""
    rest = iter(parts)
    total = next(rest)
    for part in rest:
        total = Predictions(*(a + b for a, b in zip(total, part, strict=True)))
    return Predictions(*(scale * part for part in total))


def connected(terms: Terms, found: Predictions, triplets: NDArray[np.intp]) -> Array:
    """Return <(s_i - m_i)(s_j - m_j)(s_k - m_k)> of each triplet."""
    (i, j, k), m, pair = triplets.T, found.moments, terms.matrix(found.moments)
    lower = m[i] * pair[j, k] + m[j] * pair[i, k] + m[k] * pair[i, j]
    return np.asarray(found.triplets - lower + 2 * m[i] * m[j] * m[k])
