"""The stretches of time in which a cell was observed. Outside them, silence says nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Intervals = NDArray[np.float64]
"""A row [start, stop) for each stretch. They are in order and apart, and may be endless."""

ALWAYS: Intervals = np.array([[-np.inf, np.inf]])


class ObservedTimes(NDArray[np.float64]):
    """Spike times in seconds that know when they were `observed`, as pynapple's know their support.

    A part or a copy of them still knows. The results of arithmetic are plain.
    """

    observed: Intervals

    def __array_finalize__(self, source: object) -> None:
        self.observed = getattr(source, "observed", ALWAYS)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __reduce__(self) -> Any:
        return observed_in, (np.asarray(self), self.observed)


def observed_in(times: NDArray[np.float64], intervals: Intervals) -> NDArray[np.float64]:
    """Return a view of `times` that carries its `intervals`, unless those are all of time."""
    if np.array_equal(intervals, ALWAYS):
        return times
    marked = times.view(ObservedTimes)
    marked.observed = intervals
    return marked


def when_observed(times: Any) -> Intervals:
    """Return the intervals that our readers, or pynapple, gave to a cell's times."""
    if isinstance(times, ObservedTimes):
        return times.observed
    support = getattr(times, "time_support", None)
    if support is None:
        return ALWAYS
    seconds = times.times("s")
    return closed(stated_support(np.c_[support.start, support.end], seconds), seconds)


def stated_support(rows: ArrayLike, times: NDArray[np.float64]) -> Intervals:
    """Return pynapple's time support. Unless told, it takes that from the first and last spike."""
    support = union(rows)
    is_default = len(support) == 1 and len(times) and (support == [times.min(), times.max()]).any()
    return ALWAYS if is_default or not len(support) else support


def union(rows: ArrayLike) -> Intervals:
    """Return the time that lies in any of these rows of a start and a stop."""
    given = np.asarray(rows, np.float64).reshape(-1, 2)
    return _covered(given[given[:, 0] < given[:, 1]], 1)


def intersection(several: Sequence[Intervals]) -> Intervals:
    """Return the time that lies in all of these."""
    distinct = list({each.tobytes(): each for each in several}.values())
    return _covered(np.concatenate(distinct), len(distinct))


def complement(intervals: Intervals) -> Intervals:
    """Return all other time."""
    return union(np.r_[-np.inf, intervals.ravel(), np.inf])


def closed(intervals: Intervals, times: NDArray[np.float64]) -> Intervals:
    """Let in a spike at the very stop of an interval, which files count as inside it."""
    starts, stops = intervals.T
    return union(np.c_[starts, np.where(np.isin(stops, times), np.nextafter(stops, np.inf), stops)])


def duration(intervals: Intervals) -> float:
    """Return their whole length."""
    return float(np.diff(intervals).sum())


def select(times: NDArray[np.float64], intervals: Intervals) -> tuple[NDArray[np.float64], Any]:
    """Return those of the rising `times` that lie in `intervals`, and each one's row there."""
    if len(intervals) == 1:
        return times[slice(*np.searchsorted(times, intervals[0]))], 0
    place = np.searchsorted(intervals.ravel(), times, side="right")
    inside = place % 2 == 1
    return times[inside], place[inside] // 2


def _covered(rows: Intervals, depth: int) -> Intervals:
    """Return the time that lies in at least `depth` rows."""
    edges, place = np.unique(rows.ravel(), return_inverse=True)
    inside = np.bincount(place, np.tile([1, -1], len(rows))).cumsum() >= depth
    return edges[np.diff(inside, prepend=False)].reshape(-1, 2)
