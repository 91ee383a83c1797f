"""Tell a table that is sorted by class from a series in time.

Neighbours are alike in both. But a sorted table changes in a few sharp steps, in all its parts at
once, and never comes back to a class. Inside a class its rows are independent. Many such steps look
the same as a state that switches slowly, and blocks are the safe reading of both.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.dependence import (
    POINTS,
    Array,
    Index,
    Series,
    brief_memory,
    dependence_of,
    principal_components,
    standardised,
)
from olmcore._numerics import number_rows

_MAX_CLASSES, _FEWEST_IN_A_CLASS, _AXES = 256, 5, 24
# Neighbouring classes lie this far apart, squared, in units of the spread inside them.
_SEPARATION = 1.0
# If rows drift inside the classes too, it takes this much.
_WIDE_SEPARATION = 12.0
_MAX_LEVELS, _FEW_CLASSES, _MEMORIES_IN_A_CLASS = 32, 16, 15
# The most classes that are recognised without a column that names them: enough for an alphabet.
_MAX_UNNAMED = 32
# Short classes hide as much memory as this.
_LEAST_MEMORY = 4


def is_sorted(series: Series) -> bool:
    """Tell rows that were sorted by their own values, gathered with their equals, or tiled."""
    values = series.read(series.stretch())
    steps = np.diff(values, axis=0)
    steps = steps[changed := steps.any(axis=1)]
    runs, moved = values[np.append(True, changed)], steps != 0
    never_returns = len(runs) < len(values) / 2 and number_rows(runs).max() == len(runs) - 1
    # A slow chain changes a column or two at a time, and unrelated tables one table at a time.
    are_labels = values.shape[1] == 1 and series.tables[0].dtype.kind != "f"
    is_global = are_labels or moved.sum(axis=1).min(initial=3) >= 3
    if never_returns and 1 < len(runs) <= _FEW_CLASSES and is_global:
        parts = (moved[:, series.owners == table] for table in np.unique(series.owners))
        if all(part.any(axis=1).all() for part in parts):
            return True
    # A few steps of different columns are in some order by chance.
    if not len(steps) or (len(steps) < 4 and number_rows(moved).any()):
        return False
    returns = 1 + np.flatnonzero((values[1 : len(values) // 2 + 1] == values[0]).all(axis=1))
    if any(np.array_equal(values[period:], values[:-period]) for period in returns[:64]):
        return True
    levels = [np.unique(column, return_counts=True)[1] for column in values.T[:64]]
    # A first column of times would put any table in order.
    if len(levels) > 1 and max(map(len, levels)) > _MAX_LEVELS:
        return False
    for each in (steps, steps[:, ::-1]):
        first = each[np.arange(len(each)), (each != 0).argmax(axis=1)]
        if (first > 0).all() or (first < 0).all():
            return True
    seen = (np.unique(column, return_counts=True)[1] for column in runs.T[:64])
    pairs = len(runs) * (len(runs) - 1)
    log_chance = sum(math.log(max((each * (each - 1)).sum() / pairs, 1e-300)) for each in seen)
    would_return = log_chance + math.log(len(runs) ** 2 / 2) > math.log(8)
    return would_return and never_returns


def find_classes(series: Series) -> tuple[Index, float] | None:
    """Return the places at which new classes begin, and the memory that is left inside them."""
    step = -(-series.n_rows // POINTS)
    values = series.read(np.arange(0, series.n_rows, step))
    found = None
    for starts in _candidates(values, series.owners):
        if starts is None:
            continue
        inside = _inside(values, np.arange(len(values)), starts, 0)
        # A class of equal rows has no spread, which is no drift of the others'.
        memory = dependence_of(inside, sized=bool(inside.any(axis=1).all())).memory
        memory = step * (memory or brief_memory(inside, starts))
        if step > 1:
            places = series.stretch()
            near = dependence_of(_inside(series.read(places), places, starts * step, step))
            memory = max(memory, near.memory)
        sizes = np.diff(starts, prepend=0, append=len(values)) * step
        # Cutting a series into many or tiny pieces also leaves it a short memory.
        least = _MEMORIES_IN_A_CLASS * max(memory, _LEAST_MEMORY)
        is_brief = len(sizes) <= _FEW_CLASSES and sizes.mean() >= least
        is_class = not memory or (is_brief and np.median(sizes) >= sizes.mean() / 3)
        if is_class and (found is None or memory < found[1]):
            found = starts * step, memory
        if found and not found[1]:
            break
    return found


def _named_classes(values: NDArray[Any]) -> Index | None:
    """Return the steps of the column that has most, among those that never return to a value."""
    changes = values[1:] != values[:-1]
    counts = changes.sum(axis=0)
    most = min(_MAX_CLASSES, len(values) // _FEWEST_IN_A_CLASS)
    # Without a column that varies freely, these are the states of a slow chain.
    if counts.max() < most:
        return None
    for column in np.argsort(-counts, kind="stable"):
        if 0 < counts[column] < most and len(np.unique(values[:, column])) > counts[column]:
            return np.flatnonzero(changes[:, column]) + 1
    return None


def _sorting_key(values: NDArray[Any]) -> Index | None:
    """Return the steps of the rows' total, or of several columns in turn, if those are in order."""
    totals = np.diff(values.sum(axis=1))
    if np.count_nonzero(totals) > 1 and totals.min() * totals.max() >= 0:
        is_tied = totals == 0
    else:
        steps, depth = np.diff(values, axis=0), 0
        is_tied = np.ones(len(steps), np.bool_)
        while is_tied.any():
            rising, falling = (steps[is_tied] > 0).sum(axis=0), (steps[is_tied] < 0).sum(axis=0)
            if not (counts := (rising + falling) * (rising * falling == 0)).any():
                break
            is_tied, depth = is_tied & (steps[:, counts.argmax()] == 0), depth + 1
        if depth < 2:
            return None
    # Without a column that varies freely, these are the states of a slow chain.
    changes = (values[1:] != values[:-1])[is_tied].sum(axis=0)
    starts = np.flatnonzero(~is_tied) + 1
    is_free = changes.max() >= is_tied.sum() / 10
    return starts if is_free and 0 < len(starts) < len(values) / _FEWEST_IN_A_CLASS else None


def _candidates(values: NDArray[Any], owners: Index) -> Iterator[Index | None]:
    """Yield the steps of a column or a key, all steps in the rows' mean, and only its largest."""
    yield _named_classes(values)
    yield _sorting_key(values)
    if not (scaled := standardised(values)).size:
        return
    axes = principal_components(scaled, _AXES).astype(np.float64)
    # Differences of neighbours show the spread inside the classes, wherever those begin.
    steps = np.diff(axes, axis=0)
    spread, turn = np.linalg.eigh(steps.T @ steps / (2 * len(steps)))
    points = axes @ (turn / np.sqrt(spread.clip(min=1e-3)))
    log_rows, width = math.log(len(points)), points.shape[1]
    bound = 1.5 * (width + 2 * math.sqrt(width * log_rows) + 2 * log_rows)
    # Rows that mostly repeat the last are a state that is held, and no draws from a class.
    changed = (values[1:] != values[:-1]).any(axis=1)
    is_held = changed.mean() < 0.5
    # Noise within a class is undone in the next row, and a step of a slow chain is not.
    if is_held and 4 * (changed[1:] & changed[:-1]).sum() < changed.sum():
        return
    most = _FEW_CLASSES if is_held else _MAX_UNNAMED
    for share in (0, 0.25):
        starts = _segment(points, bound, share)
        if starts is not None and len(starts) < most and _are_classes(points, starts, bound):
            yield starts if _all_move(values, owners, starts) else None


def _are_classes(points: Array, starts: Index, bound: float) -> bool:
    """Tell whether these steps look like those between classes. The noise has variance 1."""
    width = points.shape[1]
    means, sizes = _means(points, starts)
    apart = ((means[:, None] - means) ** 2).sum(axis=2)
    noise = 1 / sizes[:, None] + 1 / sizes
    distinct = np.triu(apart > bound / 2 * noise, 2).sum() >= 0.95 * math.comb(len(starts), 2)
    gaps = np.diagonal(apart - width * noise, 1)
    # The regimes of a slow process each resemble the last, and classes need not.
    wanders = len(starts) > 2 and gaps.mean() < 0.4 * apart.sum() / (len(starts) * len(sizes))
    # Classes along a line wander too, but always the same way.
    moves = np.diff(means, axis=0)
    in_line = (moves[1:] * moves[:-1]).sum() > 0.5 * (moves[1:] ** 2).sum()
    is_flat, is_wide = not _halves_differ(points, starts), np.median(gaps) >= _WIDE_SEPARATION
    if not distinct or np.median(gaps) < _SEPARATION:
        return False
    if is_flat:
        return (in_line or not wanders) and (is_wide or width > 1)
    reach = _FEWEST_IN_A_CLASS
    jumps = [
        points[at : at + reach].mean(0) - points[max(at - reach, 0) : at].mean(0) for at in starts
    ]
    is_sharp = (moves * jumps).sum() > 0.6 * (moves**2).sum()
    inside = points - means.repeat(sizes, axis=0)
    along = np.einsum("ij,jk,ik->i", moves, inside.T @ inside / len(points), moves)
    is_wide = np.median((moves**2).sum(axis=1) ** 2 / (along + 1e-30)) >= _WIDE_SEPARATION
    return bool(is_wide and is_sharp and width > 1 and not wanders)


def _all_move(values: NDArray[Any], owners: Index, starts: Index) -> bool:
    """Tell whether every table whose order matters changes at most of these steps."""
    for table in np.unique(owners) if owners[-1] > owners[0] else ():
        part = standardised(values[:, owners == table])
        if part.size and dependence_of(part).memory:
            means, sizes = _means(part, starts)
            spread = (part - means.repeat(sizes, axis=0)).var()
            noise = spread * (1 / sizes[1:] + 1 / sizes[:-1])
            if np.mean((np.diff(means, axis=0) ** 2).mean(axis=1) > 5 * noise) < 0.8:
                return False
    return True


def _segment(points: Array, bound: float, share: float) -> Index | None:
    """Cut where the mean changes most, again and again, while a cut gains more than `bound`.

    It must also gain this `share` of what the first did.
    """
    sums = np.vstack([np.zeros(points.shape[1]), np.cumsum(points, axis=0)])

    def best_cut(low: int, high: int) -> int | None:
        nonlocal bound
        if high - low < 2 * _FEWEST_IN_A_CLASS:
            return None
        left = np.arange(1, high - low)
        part = left / (high - low)
        excess = sums[low + 1 : high] - sums[low] - part[:, None] * (sums[high] - sums[low])
        gain = np.einsum("ij,ij->i", excess, excess) / (left * (1 - part))
        if high - low == len(points):
            bound = max(bound, share * gain.max())
        return low + 1 + int(gain.argmax()) if gain.max() > bound else None

    cuts, pending = [0, len(points)], [(0, len(points))]
    while pending:
        low, high = pending.pop()
        if (cut := best_cut(low, high)) is not None:
            if len(cuts) > _MAX_CLASSES:
                return None
            cuts.append(cut)
            pending += [(low, cut), (cut, high)]
    # An early cut was placed among several steps, so each is placed again between its neighbours.
    kept = [0]
    for high in sorted(cuts)[2:]:
        if (cut := best_cut(kept[-1], high)) is not None:
            kept.append(cut)
    return np.array(kept[1:]) if len(kept) > 1 else None


def _halves_differ(points: Array, starts: Index) -> bool:
    """Tell whether the mean moves inside the classes, as it does in a series that was cut up."""
    edges = np.concatenate([[0], starts, [len(points)]])
    middles = ((edges[:-1] + edges[1:]) // 2)[np.diff(edges) > 1]
    means, sizes = _means(points, cuts := np.union1d(starts, middles))
    second = np.searchsorted(cuts, middles) + 1
    gains = (means[second] - means[second - 1]) ** 2 / (1 / sizes[second] + 1 / sizes[second - 1])[
        :, None
    ]
    return bool(gains.mean() > 1 + 4 * math.sqrt(2 / gains.size))


def _means(values: NDArray[Any], starts: Index) -> tuple[Array, Index]:
    edges = np.append(0, starts)
    sizes = np.diff(edges, append=len(values))
    return np.add.reduceat(values, edges, dtype=np.float64) / sizes[:, None], sizes


def _inside(values: NDArray[Any], places: Index, starts: Index, margin: int) -> NDArray[np.float32]:
    """Return the rows less their class's mean, in units of its spread.

    Those up to `margin` before a step, whose class is not known, are left out.
    """
    classes = np.searchsorted(starts, places, side="right")
    sure = classes == np.searchsorted(starts, places + margin, side="right")
    parts = np.split(values[sure], np.flatnonzero(np.diff(classes[sure])) + 1)
    scale = values.std(axis=0) + np.float32(1e-30)
    centred = [(part - part[0] - (part - part[0]).mean(axis=0)) / scale for part in parts]
    return np.vstack([part / (part.std(axis=0) + np.float32(1e-3)) for part in centred])
