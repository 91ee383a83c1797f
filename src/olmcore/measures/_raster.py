"""Spike trains as a table, with a row for each bin of time and a column for each cell."""

import csv
import io
import math
import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, OlmcoreWarning, argument, require_positive
from olmcore._result import Result, Seconds, frame
from olmcore._storage.atomic import StrPath, atomic_write
from olmcore._storage.mapped import in_turn
from olmcore.measures._observed import Intervals, duration, intersection, select, when_observed
from olmcore.measures._times import as_window, in_seconds, sorted_times, ticks_of

SUFFIXES = (".csv", ".npy")
MAX_BINS = 2**31 - 1
MAX_ENTRIES = 2**34
# No table reader takes a longer text.
MAX_CSV_BYTES = 2**31

_BLOCK_ENTRIES = 2**22
# As a column's name, each of these would be read as a value.
_VALUES = {"na", "n/a", "nan", "null", "inf", "infinity", "y", "yes", "n", "no"}
_VALUES |= {"t", "true", "f", "false"}
# Less of a cell's observed time than this share is worth a warning.
_SHARED_TIME = 0.9


class Raster(Result):
    """Which cells fired in each bin of time. A frame has a row for each bin, indexed by its start.

    Attributes
    ----------
    names : tuple of str
        The cells, one for each column. A name such as 7, which could be read as data, is `cell_7`.
    n_samples : int
        The number of bins.
    dt : float
        Their width.
    counts : bool
        Whether `values` counts the spikes, or only says whether there was one.
    intervals : ndarray
        The start and the stop of each unbroken run of bins.
    n_spikes, n_outside : int
        The spikes that lie in a bin, and the others.

    Examples
    --------
    >>> from olmcore.measures import bin_spikes
    >>> raster = bin_spikes({"a": [0.1, 0.2, 2.5], "7": [1.5]}, dt=1)
    >>> raster.names, raster.starts.tolist()
    (('a', 'cell_7'), [0.0, 1.0, 2.0])
    """

    names: tuple[str, ...]
    n_samples: int
    dt: Seconds
    counts: bool
    intervals: Intervals
    n_spikes: int
    n_outside: int
    # For each cell the rising rows of its spikes, as int32, or if that is smaller its column, with
    # eight bits to a byte.
    _cells: tuple[NDArray[np.integer], ...]
    _largest: int

    _shown = ("n_samples", "n_variables", "dt")

    @property
    def n_variables(self) -> int:
        """The number of cells."""
        return len(self.names)

    @cached_property
    def values(self) -> NDArray[np.unsignedinteger]:
        """The table, of the smallest type that holds it."""
        return self.rows(0, self.n_samples)

    @property
    def starts(self) -> NDArray[np.float64]:
        """The time at which each bin starts."""
        lengths = np.rint(np.diff(self.intervals)[:, 0] / self.dt).astype(np.int64)
        within = np.arange(self.n_samples) - np.repeat(lengths.cumsum() - lengths, lengths)
        return np.repeat(self.intervals[:, 0], lengths) + within * self.dt

    @property
    def means(self) -> NDArray[np.float64]:
        """The mean of each column."""
        sums = (
            len(cell) if cell.dtype == np.int32 else self._part(cell, 0, self.n_samples).sum()
            for cell in self._cells
        )
        return np.fromiter(sums, np.float64) / self.n_samples

    def rows(self, first: int, stop: int) -> NDArray[np.unsignedinteger]:
        """Return `values[first:stop]`, without making the whole table."""
        first, stop, _ = slice(first, stop).indices(self.n_samples)
        ends = np.array([first, stop], np.int32)
        block = np.zeros((max(0, stop - first), len(self.names)), np.min_scalar_type(self._largest))
        one = block.dtype.type(1)
        for column, cell in zip(block.T, self._cells, strict=True):
            if cell.dtype == np.int32:
                np.add.at(column, cell[slice(*cell.searchsorted(ends))] - first, one)
            else:
                column[:] = self._part(cell, first, stop)
        return block

    def _part(self, cell: NDArray[np.integer], first: int, stop: int) -> NDArray[np.integer]:
        if self.counts:
            return cell[first:stop]
        whole = np.unpackbits(cell[first // 8 : (stop + 7) // 8].view(np.uint8))
        return whole[first % 8 :][: max(stop - first, 0)]

    def save(self, path: StrPath) -> None:
        """Write the table to `path`: as .csv under the cells' names, or as .npy without them."""
        suffix = table_format(self, path)
        with atomic_write(path) as file:
            if suffix == ".csv":
                header = io.StringIO()
                csv.writer(header, lineterminator="\n").writerow(self.names)
                file.write(header.getvalue().encode("utf-8", "backslashreplace"))
            else:
                layout = np.lib.format.header_data_from_array_1_0(self.rows(0, 0))
                shape = self.n_samples, self.n_variables
                np.lib.format.write_array_header_1_0(file, layout | {"shape": shape})
            for block in self._blocks():
                file.write((_as_text(block) if suffix == ".csv" else block).data)

    def _blocks(self) -> Iterator[NDArray[np.unsignedinteger]]:
        # With fewer rows, the loop over the cells would take most of the time.
        step = max(4096, _BLOCK_ENTRIES // self.n_variables)
        return (self.rows(first, first + step) for first in range(0, self.n_samples, step))

    def _table(self) -> Any:
        table = frame(self.values, columns=self.names, index=self.starts, copy=True)
        return table.rename_axis("start")


def bin_spikes(
    cells: Mapping[Any, ArrayLike],
    dt: float,
    window: ArrayLike | None = None,
    *,
    counts: bool = False,
) -> Raster:
    """Turn spike trains into a table of bits or counts, with a row for each bin of time.

    Only time in which every cell was observed is used. Bins begin afresh in each stretch of it, and
    what is left at its end is dropped. A spike on the edge of two bins belongs to the later.

    Parameters
    ----------
    cells : mapping of array_like
        Each cell's spike times by its name, such as `read_spikes(path).times` or a pynapple group.
        Both of those know when each cell was observed.
    dt : float
        The width of a bin. Units of time are as for `multiscale_relevance`.
    window : (float, float), or rows of them, optional
        The start and the stop of the time to use. By default it is all that was observed or, where
        that is not known, from the bin of the first spike to that of the last.
    counts : bool
        Give the number of spikes in each bin, in place of 1 for any spike.

    Returns
    -------
    Raster
        The table, with the cells' names and the bins' times.

    Examples
    --------
    >>> from olmcore.measures import bin_spikes
    >>> bin_spikes({"a": [0.1, 0.2, 2.5], "b": [1.5]}, 1, (0, 3), counts=True).values.tolist()
    [[2, 0], [0, 1], [1, 0]]
    """
    if not hasattr(cells, "items") or not len(cells):
        raise InputError("Give a mapping from each cell's name to its times, with a cell or more.")
    dt = require_positive("dt", in_seconds("dt", dt))
    observed = {name: when_observed(times) for name, times in cells.items()}
    given = {name: in_seconds("times", times) for name, times in cells.items()}
    wanted = _whole_span(given, observed, dt) if window is None else as_window(window)
    shared, kept = _shared_time(observed, wanted)
    starts = shared[:, 0]
    lengths = ticks_of(shared[:, 1], starts, dt, "exact")
    _require_fit(lengths.sum(), len(kept), dt)
    ahead = lengths.cumsum() - lengths

    columns: list[NDArray[np.integer]] = []
    n_bins, n_all, n_spikes, largest, taken = int(lengths.sum()), 0, 0, 1, set(kept)
    for name, train in zip(given, map(sorted_times, in_turn(given.values())), strict=True):
        n_all += len(train)
        if name not in taken:
            continue
        times, stretch = select(train, shared)
        ticks = ticks_of(times, starts[stretch], dt, "exact")
        rows = (ticks + ahead[stretch])[ticks < lengths[stretch]].astype(np.int32)
        firsts = np.flatnonzero(np.diff(rows, prepend=-1))
        n_spikes += len(rows)
        if counts:
            largest = max(largest, int(np.diff(firsts, append=len(rows)).max(initial=0)))
        rows, small = rows if counts else rows[firsts], np.min_scalar_type(largest)
        if rows.nbytes > n_bins * (small.itemsize if counts else 1 / 8):
            rows = np.bincount(rows, minlength=n_bins).astype(small)
            rows = rows if counts else np.packbits(rows)
        columns.append(rows)
    return Raster(
        names=_column_names(kept),
        n_samples=n_bins,
        dt=dt,
        counts=bool(counts),
        intervals=np.c_[starts, starts + lengths * dt][lengths > 0],
        n_spikes=n_spikes,
        n_outside=n_all - n_spikes,
        _cells=tuple(columns),
        _largest=largest,
    )


def table_format(raster: Raster, path: StrPath) -> str:
    """Return the suffix of `path`, if the table can be read back from such a file."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path}: cannot tell the table's format. End it in .csv or .npy.")
    size = 2 * raster.n_samples * raster.n_variables
    if suffix == ".csv" and size > MAX_CSV_BYTES:
        raise InputError(
            f"{path}: as text the table takes {size / 2**30:.1f} GiB, and only "
            f"{MAX_CSV_BYTES >> 30} can be read back. Write it as .npy."
        )
    return suffix


def _whole_span(
    cells: Mapping[Any, ArrayLike], observed: Mapping[Any, Intervals], dt: float
) -> Intervals:
    """Return the span of the observations, with that of the spikes' bins where it has no end."""
    stated = np.concatenate([each.ravel() for each in observed.values()])
    ends = np.array([stated.min(initial=np.inf), stated.max(initial=-np.inf)])
    if not np.isfinite(ends).all():
        trains = map(sorted_times, in_turn(cells.values()))
        spikes = np.concatenate([np.r_[times[:1], times[-1:]] for times in trains])
        if not len(spikes):
            raise InputError(f"No cell has a spike. Give the recording's {argument('window')}.")
        bins = ticks_of(np.array([spikes.min(), spikes.max()]), 0.0, dt, "exact")
        around = min(bins[0] * dt, spikes.min()), (bins[1] + 1) * dt
        ends = np.where(np.isfinite(ends), ends, around)
    return ends[None]


def _shared_time(
    observed: Mapping[Any, Intervals], window: Intervals
) -> tuple[Intervals, list[Any]]:
    """Return the time that the cells share, and the cells: those that were observed at all."""
    distinct = {each.tobytes(): each for each in observed.values()}
    parts = {key: intersection([each, window]) for key, each in distinct.items()}
    own = {name: part for name, each in observed.items() if len(part := parts[each.tobytes()])}
    remedy = f"Choose the {argument('window')} of a stretch in which your cells were recorded."
    if not own:
        raise InputError(f"No cell was observed in the window. {remedy}")
    shared = intersection(list(own.values()))
    if not len(shared):
        raise InputError(f"There is no time at which all the cells were observed. {remedy}")
    doubts = []
    if absent := [name for name in observed if name not in own]:
        doubts.append(
            f"{len(absent):,} of the cells, such as {str(absent[0])[:40]!r}, were not observed in "
            "the window, and are left out."
        )
    if duration(shared) < _SHARED_TIME * (longest := max(map(duration, own.values()))):
        doubts.append(
            f"Some cells were observed for {longest:g} s, but all of them only for "
            f"{duration(shared):g} s, to which the table keeps."
        )
    for doubt in doubts:
        warnings.warn(doubt, OlmcoreWarning, stacklevel=3)
    return shared, list(own)


def _require_fit(n_bins: float, n_cells: int, dt: float) -> None:
    units = "check that it and the times are in the same unit."
    if n_bins < 1:
        raise InputError(f"No whole bin of dt = {dt:g} was observed. Lower dt, and {units}")
    if not math.isfinite(n_bins) or n_bins > min(MAX_BINS, MAX_ENTRIES / n_cells):
        raise InputError(
            f"The table would have {n_bins:.3g} rows of {n_cells:,} cells, and the limits are "
            f"{MAX_BINS:.3g} rows and {MAX_ENTRIES:.3g} entries. Raise dt, and {units}"
        )


def _column_names(cells: list[Any]) -> tuple[str, ...]:
    """Return distinct names on one line, which neither a reader nor a spreadsheet misreads."""
    names: dict[str, str] = {}
    for place, cell in enumerate(cells, 1):
        name = "_".join("".join(c if c.isprintable() else " " for c in str(cell)).split())
        if not name[:1].isalpha() or name.casefold() in _VALUES:
            name = f"cell_{name or place}"
        while name.casefold() in names:
            name += f"_{place}"
        names[name.casefold()] = name
    return tuple(names.values())


def _as_text(block: NDArray[np.unsignedinteger]) -> NDArray[np.uint8]:
    """Return the lines of a CSV file. The csv module would take a hundred times as long."""
    powers = [10**k for k in reversed(range(len(str(block.max()))))]
    text = np.full((*block.shape, len(powers) + 1), ord(","), np.uint8)
    text[:, -1, -1] = ord("\n")
    if len(powers) == 1:
        text[..., 0] = block + ord("0")
        return text
    for place, power in enumerate(powers):
        text[..., place] = (block // power % 10 + ord("0")) * ((block >= power) | (power == 1))
    return text[text > 0]
