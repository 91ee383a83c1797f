"""When the units of an NWB file were observed, from its tables of intervals."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from olmcore._storage.mapped import extremes, in_turn
from olmcore.data._spikes.trains import Window, span
from olmcore.measures._observed import (
    ALWAYS,
    Intervals,
    closed,
    complement,
    duration,
    intersection,
    observed_in,
    union,
)

Cells = Sequence[NDArray[np.float64]]

TABLES = ("epochs", "trials", "invalid_times")
# A pause in which so many spikes were due, and no cell has one, was not recorded.
_SPIKES_DUE = 20


def with_observed_time(
    cells: Cells, own: Sequence[Intervals], tables: Mapping[str, Intervals], seconds: float
) -> tuple[Cells, Window | None, list[str]]:
    """Return the cells with their observed time, the recording's span if it is known, and notes.

    `own` has each unit's obs_intervals, which may be empty. The spike times were stored in units of
    so many `seconds`, and any intervals may be in that unit too.
    """
    fired = [cell for cell in cells if len(cell)]
    first, last = extremes(fired) if fired else (np.inf, -np.inf)
    scale = _scale(own, last, seconds)
    own = [union(_ended(each * scale, last)) for each in own]
    scale = _scale([tables["epochs"], tables["trials"]], last, seconds)
    unended = _ended(tables["invalid_times"] * scale, np.inf)
    tables = {name: union(_ended(each * scale, last)) for name, each in tables.items()}

    window, notes = span(np.concatenate([np.empty((0, 2)), *own]), "obs_intervals")
    lost = {"invalid_times": union(unended)}
    for name in () if window else ("epochs", "trials"):
        if len(intervals := tables[name]):
            lost[f"the pauses between {name}"] = _unrecorded(intervals, fired, last - first)
            # Epochs may cover only a part of the recording.
            if not window and intervals[0, 0] <= first and last <= intervals[-1, 1]:
                window, notes = span(intervals, f"its {name}")
    notes += [f"{_extent(gaps)} left out, by {by}" for by, gaps in lost.items() if len(gaps)]
    valid = intersection([complement(gaps) for gaps in lost.values()])
    marked = [
        observed_in(cell, intersection([closed(each, cell) if len(each) else ALWAYS, valid]))
        for cell, each in zip(in_turn(cells), own, strict=True)
    ]
    return marked, window, notes


def _extent(gaps: Intervals) -> str:
    if gaps[-1, 1] < np.inf:
        return f"{duration(gaps):g} s"
    return f"{duration(gaps[:-1]):g} s and " * (len(gaps) > 1) + f"all from {gaps[-1, 0]:g} s"


def _ended(intervals: Intervals, stop: float) -> Intervals:
    """Give that `stop` to each interval that has none."""
    return np.where(np.isnan(intervals) & [False, True], stop, intervals)


def _scale(several: Sequence[Intervals], last_spike: float, seconds: float) -> float:
    """Return the unit, of a second and the spikes' own, in which these end nearer to the spikes."""
    stop = max((np.nanmax(each, initial=0) for each in several), default=0)
    return seconds if 0 < last_spike < stop * seconds**0.5 else 1.0


def _unrecorded(intervals: Intervals, cells: Cells, length: float) -> Intervals:
    """Return those pauses between `intervals` that are too empty to have been recorded."""
    pauses = intervals.ravel()[1:-1].reshape(-1, 2)
    if not len(pauses) or not length > 0:
        return pauses[:0]
    inside, on_edge = np.zeros(len(pauses)), np.zeros(len(pauses), bool)
    for times in map(np.sort, in_turn(cells)):
        after = times.searchsorted(pauses[:, 0], side="right")
        inside += times.searchsorted(pauses[:, 1]) - after
        on_edge |= after > times.searchsorted(pauses[:, 0])
    due = sum(map(len, cells)) / length * np.diff(pauses)[:, 0]
    is_empty = (inside == 0) & ((due if inside.any() else due.sum()) > _SPIKES_DUE)
    # A spike at the very stop of an interval is still inside it.
    starts = np.where(on_edge, np.nextafter(pauses[:, 0], np.inf), pauses[:, 0])
    return np.c_[starts, pauses[:, 1]][is_empty]
