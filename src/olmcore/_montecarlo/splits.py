"""Dealing whole units, or counted observations, into parts of given shares."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._montecarlo.dependence import Array, Index


class Split(NamedTuple):
    """The rows on each side of a split, ascending, and their weights if the table has any.

    A row that was counted several times can be on both sides, with a part of its count on each.
    """

    train: Index
    held_out: Index
    train_weights: Array | None
    held_out_weights: Array | None


def deal_units(mass: Array, strata: Index, shares: Array, rng: np.random.Generator) -> Index:
    """Return each unit's part. Every part gets its share of the mass of each stratum."""
    count = len(mass)
    order = rng.permutation(count)
    if strata.any():
        place = (ranks(strata[order]) + 0.5) / np.bincount(strata)[strata[order]]
        order = order[np.argsort(place, kind="stable")]
    # Large units go first, each where there is most room. The small ones then even things out.
    parts, room = np.empty(count, np.intp), shares * mass.sum()
    is_large = mass[order] > max(room.min() / 4, 2 * float(np.median(mass)))
    for unit in sorted(order[is_large], key=lambda unit: -mass[unit]):
        parts[unit] = room.argmax()
        room[parts[unit]] -= mass[unit]
    small = order[~is_large]
    ends = np.cumsum(room.clip(min=0) + 1e-300)
    middles = (np.cumsum(mass[small]) - mass[small] / 2) / max(mass[small].sum(), 1e-300)
    parts[small] = np.searchsorted(ends[:-1] / ends[-1], middles)
    for empty in np.flatnonzero(np.bincount(parts, mass, len(shares)) == 0):
        spare = (np.bincount(parts, mass > 0)[parts] > 1) & (mass > 0)
        if not spare.any():
            raise InputError("Too few rows or groups have any weight to be split.")
        parts[order[np.where(spare, mass, np.inf)[order].argmin()]] = empty
    return parts


def deal_counts(
    counts: NDArray[np.int64], shares: Array, wanted: int, rng: np.random.Generator
) -> list[Array]:
    """Return how many of each row's observations fall in each of the first `wanted` parts."""
    total, parts = int(counts.sum()), []
    ends = np.rint(np.cumsum(shares) * total).clip(min=1).astype(np.int64)
    for size in np.diff(ends, prepend=0)[:wanted].clip(max=total - 1):
        drawn = rng.multivariate_hypergeometric(counts, size)
        counts = counts - drawn
        parts.append(drawn.astype(np.float64))
    return parts


def ranks(labels: Index) -> Index:
    """Return for each row how many earlier ones have its label."""
    sizes, places = np.bincount(labels), np.empty(len(labels), np.intp)
    places[np.argsort(labels, kind="stable")] = np.arange(len(labels))
    return places - (np.cumsum(sizes) - sizes)[labels]
