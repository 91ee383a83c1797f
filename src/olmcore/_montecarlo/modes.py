"""Modes of a distribution over rows of bits: where to look, which to keep, and how to weigh them.

A mode is a group of states that chains seldom leave. It is described by a product law: independent
bits with the mode's means. Sums use einsum, whose last bits do not depend on any threads.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._numerics import Array, principal_axes

Bits = NDArray[np.uint8]
Index = NDArray[np.intp]

# In standard errors: of the bit that differs most, and on average over those that vary.
_ONE_BIT_APART, _ALL_BITS_APART = 5.0, 1.6
_OUT_OF_REACH = 1e9


def scatter(rng: np.random.Generator, n_rows: int, width: int) -> Bits:
    """Return random rows, from nearly all off to nearly all on."""
    return (rng.random((n_rows, width)) < rng.random((n_rows, 1))).view(np.uint8)


def smoothed_means(bits: Bits) -> Array:
    """Return how often each bit is on, with half a count added to either side."""
    return np.asarray((bits.sum(axis=0) + 0.5) / (len(bits) + 1))


def representatives(bits: Bits, heights: Array, limit: int) -> Index:
    """Return at most `limit` distinct rows that stand for all: the high ones and the far ones.

    They are chosen in turn as the row farthest from those so far, and as the highest that is at
    least a quarter as far. So neither a narrow peak nor a wide, low basin is passed over.
    """
    words = np.packbits(bits, axis=1)
    chosen: list[int] = []
    distance = np.full(len(bits), bits.shape[1] + 1)
    while len(chosen) < limit and distance.any():
        is_apart = 4 * distance >= distance.max()
        best = (
            distance.argmax() if len(chosen) % 2 else np.where(is_apart, heights, -np.inf).argmax()
        )
        chosen.append(int(best))
        distance = np.minimum(
            distance, np.bitwise_count(words ^ words[best]).sum(axis=1, dtype=int)
        )
    return np.array(chosen, np.intp)


def same_law(first: Array, second: Array, n_copies: int) -> bool:
    """Tell whether two sets of mean bits, each over that many chains, differ only by chance."""
    # On the arcsine scale, the error of a mean is the same whatever the mean.
    squares = 2 * n_copies * (np.arcsin(np.sqrt(first)) - np.arcsin(np.sqrt(second))) ** 2
    if squares.max() >= _ONE_BIT_APART**2:
        return False
    n_varying = (np.maximum(first * (1 - first), second * (1 - second)) > 1 / n_copies).sum()
    return bool(squares[squares > 1].sum() < _ALL_BITS_APART**2 * n_varying + _ONE_BIT_APART**2)


@dataclass(frozen=True, eq=False)
class Mixture:
    """A product law for each row of `means`, which lie strictly between 0 and 1.

    A law claims no row whose ln q is below its entry of `floors`, unless no other law does.
    """

    means: Array
    floors: Array | float = -np.inf

    def log_laws(self, bits: Bits) -> Array:
        """Return ln q_k of each row, with a column for each law k."""
        off = np.log1p(-self.means)
        return np.asarray(np.einsum("ri,ki->rk", bits, np.log(self.means) - off) + off.sum(axis=1))

    def log_claims(self, bits: Bits) -> Array:
        """Return `log_laws`, with next to nothing where a row is below a law's floor."""
        laws = self.log_laws(bits)
        return laws - _OUT_OF_REACH * (laws < self.floors)

    def log_membership(self, bits: Bits) -> Array:
        """Return each claim's share of all. These add up to 1, so they cut any sum into strata."""
        claims = self.log_claims(bits)
        return np.asarray(claims - np.logaddexp.reduce(claims, axis=1, keepdims=True))


def floor_of(means: Array, members: Bits) -> float:
    """Return a ln q that the states of a mode very seldom fall below, given some fresh ones."""
    laws = Mixture(means[None]).log_laws(members)
    # In a sharp mode, one rare flip costs about as much as this least spread.
    return float(laws.mean() - 6 * max(laws.std(), 5))


def scaled_axes(
    centred: NDArray[np.float32], count: int, rng: np.random.Generator
) -> NDArray[np.floating[Any]]:
    """Return as columns the leading axes of rows of bits, each over the rows' spread along it."""
    variances, axes = principal_axes(centred, count, rng)
    # No axis counts as narrower than a single bit that is on once in ten times.
    return np.asarray(axes / np.sqrt(np.maximum(variances, np.float32(0.09))))
