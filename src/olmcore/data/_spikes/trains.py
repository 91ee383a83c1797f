"""Spike trains as read from a file, and what the caller says about that file."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, argument, listing, require_positive
from olmcore._result import Result
from olmcore._storage.mapped import in_turn, map_of, release_pages, spooled
from olmcore.data._source import row_blocks, warn
from olmcore.data._spikes.names import unit_in
from olmcore.data._tables.cells import count, quote
from olmcore.data._tables.request import Request
from olmcore.measures._observed import duration, union
from olmcore.measures._times import as_doubles

if TYPE_CHECKING:
    import pandas as pd

TIME_UNITS = ("s", "ms", "us", "samples")
MAX_CELLS = 10**6

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6}
# A temporary file pays for so many spikes in all, and for so many in the average cell.
_SPOOLED_SPIKES, _SPOOLED_PER_CELL = 2**21, 1000

Trains = dict[str, NDArray[np.float64]]
Found = tuple[Trains, list[str]]
Window = tuple[float, float]
Layout = Literal["rows", "columns"]


class SpikeTrains(Result):
    """The cells of one file or folder.

    Attributes
    ----------
    times : dict of str to ndarray
        Each cell's spike times in seconds, in the file's order. A cell is named by its unit, column
        or array. The only cell of a file takes the file's name. If the file says when a cell was
        observed, its array has those starts and stops as `observed`, and the measures keep to them.
    description : str
        An account of what was read, and of what was left.
    window : (float, float) or None
        The start and the stop of the recording in seconds, if the file states them.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.data import SpikeTrains
    >>> SpikeTrains({"a": np.array([0.5, 2.0])}, "").to_frame()
      unit  time_s
    0    a     0.5
    1    a     2.0
    """

    times: Trains
    description: str
    window: tuple[float, float] | None = None

    def __repr__(self) -> str:
        return f"SpikeTrains({_summary(self.times)})"

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each spike, with its `unit` and its `time_s`."""
        import pandas as pd

        units = np.repeat(list(self.times), [len(times) for times in self.times.values()])
        return pd.DataFrame({"unit": units, "time_s": np.concatenate([[], *self.times.values()])})


@dataclass(frozen=True)
class Clock:
    """What the caller says of the times. A `sample_rate` in Hz means that they count samples."""

    unit: str | None = None
    sample_rate: float | None = None

    def __post_init__(self) -> None:
        if self.unit not in (None, *TIME_UNITS):
            raise InputError(f"time_unit must be {', '.join(TIME_UNITS)}, not {self.unit!r}.")
        if self.sample_rate is not None:
            require_positive("sample_rate", self.sample_rate)
            if self.unit not in (None, "samples"):
                raise InputError(
                    f"{argument('sample_rate')} is for times in samples, not in {self.unit}."
                )
            object.__setattr__(self, "unit", "samples")

    def per_second(self, name: str, values: NDArray[Any], heading: str = "") -> tuple[float, str]:
        """Return the units in a second, and words for the unit, which `heading` may name."""
        stated = unit_in(heading)
        if stated == "other":
            raise InputError(
                f"{name}: {quote(heading)} is not in s, ms, us or samples. Convert it."
            )
        if stated and self.unit and stated != self.unit:
            raise InputError(
                f"{name}: {quote(heading)} says that the times are in {stated}, not in "
                f"{self.unit}. Correct the name, or leave out {argument('time_unit')} and "
                f"{argument('sample_rate')}."
            )
        unit = self.unit or stated
        if unit is None:
            if len(values) > 9 and is_whole(values):
                warn(
                    f"{name}: every time is a whole number, yet is taken to be in seconds. Give "
                    f"{argument('time_unit')} or {argument('sample_rate')}."
                )
            return 1.0, "times taken to be in s"
        if unit != "samples":
            return _PER_SECOND[unit], f"times in {unit}"
        if self.sample_rate is None:
            raise InputError(
                f"{name}: its times count samples. Give {argument('sample_rate')} in Hz."
            )
        return self.sample_rate, f"times in samples at {self.sample_rate:,.10g} Hz"

    def require(self, name: str, program: str, unit: Literal["s", "samples"]) -> None:
        """Refuse another unit than the one that a format fixes."""
        if self.unit not in (None, unit):
            how = "count samples" if unit == "samples" else "are in seconds"
            rate = "" if unit == "samples" else f" and {argument('sample_rate')}"
            raise InputError(
                f"{name}: {program}'s times {how}. Leave out {argument('time_unit')}{rate}."
            )

    def sampled(self, rate: float, source: str) -> tuple[float, str]:
        """Return the caller's rate, or else the `rate` that `source` gives, and words for it."""
        rate = self.sample_rate or rate
        origin = "as given" if self.sample_rate else f"from {source}"
        return rate, f"times in samples at {rate:,.10g} Hz, {origin}"


@dataclass(frozen=True)
class Reading:
    """The options of `read_spikes`."""

    request: Request
    clock: Clock
    groups: Sequence[str] = ()
    layout: Layout | None = None
    one_clock: bool = False
    mapped: bool = False

    @property
    def name(self) -> str:
        """The file, as messages name it."""
        return self.request.name

    def spools(self, n_spikes: int, n_cells: int) -> bool:
        """Whether to keep these times in a temporary file."""
        return self.mapped and n_spikes > max(_SPOOLED_SPIKES, _SPOOLED_PER_CELL * n_cells)

    def seconds(self, times: NDArray[Any], per_second: float) -> NDArray[np.float64]:
        """Return one cell's times, which need no copy if they may be read-only."""
        doubles = as_doubles(times)
        # Each map keeps its file open, and a recording may be thousands of files.
        is_kept = self.mapped and per_second == 1 and not map_of(doubles)
        return doubles if is_kept else doubles / per_second

    def refuse_table_options(self, kind: str) -> None:
        """Refuse the options that would have no effect on a format that is no table."""
        if self.request.chooses or self.layout:
            raise InputError(
                f"{self.name} is {kind}. Leave out {argument('columns')}, {argument('drop')} and "
                f"{argument('layout')}."
            )

    def refuse_clocks(self, part: str) -> None:
        """Refuse times that start again in each `part`, if the cells are to be set side by side."""
        if self.one_clock:
            raise InputError(
                f"{self.name}: the times start again in each {part}, so equal times are not one "
                "moment. Save each of those apart, or add its start to its times."
            )

    def refuse_groups(self) -> None:
        """Refuse to choose among cells that have no labels."""
        if self.groups:
            raise InputError(
                f"{self.name}: only a Kilosort or Phy folder, Neuroscope's clusters and NWB units "
                f"with a column 'quality' have groups. Leave out {argument('groups')}."
            )

    def in_groups(self, trains: Trains, labels: Mapping[str, str], by: str) -> tuple[Trains, str]:
        """Keep the cells whose label is among the groups, and say how many were left out."""
        found = {name: labels.get(name, "unsorted").casefold() for name in trains}
        wanted = {group.casefold() for group in self.groups}
        kept = {name: times for name, times in trains.items() if found[name] in wanted}
        if not kept:
            raise InputError(
                f"{self.name}: by {by}, no cluster is {' or '.join(map(quote, self.groups))}. "
                f"Choose {argument('groups')} from "
                f"{listing(map(quote, sorted(set(found.values()))), 12)}."
            )
        return kept, f"{count(len(trains) - len(kept), 'cluster')} left out by {by}"


def is_whole(values: NDArray[Any]) -> bool:
    """Whether every value that is not NaN is a whole number."""
    return values.dtype.kind != "f" or not any((x > np.floor(x)).any() for x in _blocks(values))


def looks_like_labels(values: NDArray[Any]) -> bool:
    """Whether these are whole numbers that repeat far more than a cell's times could."""
    return values.size > 3 and is_whole(values) and 2 * len(np.unique(values)) <= values.size


def refuse_raster(name: str, values: NDArray[Any]) -> None:
    """Refuse one cell's counts of spikes in bins, which would pass for times."""
    if values.size > 9 and is_whole(values):
        n_zeros = np.count_nonzero(values == 0)
        if 2 * n_zeros > values.size or n_zeros + np.count_nonzero(values == 1) == values.size:
            raise InputError(
                f"{name} holds mostly zeros and ones, so these are counts of spikes in bins, not "
                "their times. Save the time of each spike."
            )


def require_cells(name: str, n_cells: int) -> None:
    """Refuse more cells than the limit."""
    if n_cells > MAX_CELLS:
        raise InputError(
            f"{name} holds {n_cells:,} cells, and the limit is {MAX_CELLS:,}. Split it."
        )


def vector(name: str, values: NDArray[Any], *, whole: bool = False) -> NDArray[Any]:
    """Return a row or a column of finite numbers as a vector."""
    if (
        values.dtype.kind not in "iuf"
        or values.size not in (0, max(values.shape, default=1))
        or not all(np.isfinite(block).all() for block in _blocks(values))
        or (whole and not is_whole(values))
    ):
        raise InputError(
            f"{name} must hold a {'whole' if whole else 'finite'} number for each spike."
        )
    return values.reshape(-1)


def split_by_unit(
    name: str,
    units: NDArray[Any],
    times: NDArray[Any],
    per_second: float,
    reading: Reading | None = None,
) -> Trains:
    """Return the seconds of each whole number in `units`, which names them, in rising order.

    It goes a block at a time, so that it needs little more memory than its result, which the
    `reading` may put in a file.
    """
    if len(units) != len(times):
        raise InputError(
            f"{name} has {count(len(times), 'time')}, but {count(len(units), 'label')}."
        )
    blocks = [np.unique(block, return_counts=True) for block in _blocks(units)]
    labels = np.unique(np.concatenate([units[:0], *(found for found, _ in blocks)]))
    require_cells(name, len(labels))
    sizes = np.zeros(len(labels), np.intp)
    for found, counts in blocks:
        sizes[labels.searchsorted(found)] += counts
    ends = sizes.cumsum()

    def runs() -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]]:
        """Yield where each cell of a block goes, its number of spikes, and their seconds."""
        filled = ends - sizes
        for rows, (found, counts) in zip(row_blocks(units), blocks, strict=True):
            order, cells = _order(units[rows], found), labels.searchsorted(found)
            yield filled[cells], counts, as_doubles(times[rows])[order] / per_second
            filled[cells] += counts
            release_pages(times)

    if reading and reading.spools(len(times), len(labels)):
        split = spooled(
            piece
            for places, counts, seconds in runs()
            for piece in zip(places.tolist(), np.split(seconds, counts.cumsum()), strict=False)
        )
    else:
        split = np.empty(len(times))
        for places, counts, seconds in runs():
            shifts = np.repeat(places - counts.cumsum() + counts, counts)
            split[shifts + np.arange(len(seconds))] = seconds
    return dict(zip((str(int(x)) for x in labels.tolist()), np.split(split, ends), strict=False))


def _order(units: NDArray[Any], distinct: NDArray[Any]) -> NDArray[np.intp]:
    """Return the stable order of whole numbers. NumPy sorts those of 16 bits in linear time."""
    if 0 <= int(distinct[0]) <= int(distinct[-1]) < 2**16:
        return units.astype(np.uint16).argsort(kind="stable")
    ranks = distinct.searchsorted(units).astype(np.min_scalar_type(len(distinct)))
    return ranks.argsort(kind="stable")


def describe(
    times: Trains, notes: Sequence[str], window: tuple[float, float] | None = None
) -> SpikeTrains:
    """Return the trains with their account. A file's own `window` includes its last instant."""
    if window and any((train == window[1]).any() for train in in_turn(times.values())):
        window = window[0], math.nextafter(window[1], math.inf)
    return SpikeTrains(times, "; ".join([_summary(times), *dict.fromkeys(notes)]), window)


def span(rows: NDArray[Any], source: str) -> tuple[Window | None, list[str]]:
    """Return the window around rows of a start and a stop, or None, and a note on it."""
    intervals = union(rows)
    if not len(intervals) or not np.isfinite(rows).all():
        return None, []
    start, stop = float(intervals[0, 0]), float(intervals[-1, 1])
    gaps = f", less gaps of {stop - start - duration(intervals):g} s" * (len(intervals) > 1)
    return (start, stop), [f"recorded from {start:g} to {stop:g} s{gaps}, by {source}"]


def _blocks(values: NDArray[Any]) -> Iterator[NDArray[Any]]:
    values = np.atleast_1d(values)
    return (values[rows] for rows in row_blocks(values))


def _summary(times: Trains) -> str:
    return f"{count(len(times), 'cell')}, {count(sum(map(len, times.values())), 'spike')}"
