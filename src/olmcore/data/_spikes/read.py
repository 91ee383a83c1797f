"""Spike times from any table: one cell's times, or a unit and a time for each spike."""

import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, OlmcoreWarning
from olmcore._storage.atomic import StrPath
from olmcore.data._source import EmptyTableError
from olmcore.data._spikes.phy import CLUSTERS, TIMES, read_phy
from olmcore.data._spikes.trains import (
    Clock,
    SpikeTrains,
    Trains,
    describe,
    split_by_unit,
    unit_in,
    words_of,
)
from olmcore.data._tables.cells import count, quote
from olmcore.data._tables.coding import Missing, as_numbers, settle_missing
from olmcore.data._tables.formats import Contents, choose_table, open_contents
from olmcore.data._tables.grid import EXACT_INTEGERS, FIRST_WORD, MISSING, NUMBER, Grid, first_cell
from olmcore.data._tables.request import Columns, Request
from olmcore.data._tables.slips import refuse_stray_words, warn_of_spellings

# The Kavli Institute's files keep the spikes under this name, beside positions and other vectors.
_USUAL_VARIABLE = "cellTS"
_TIME = re.compile(r"(spike)?(t|ts|times?|timestamps?)|spikes?|")
_UNIT = re.compile(r"(spike)?(unit|cluster|cell|neuron)s?(ids?|names?|no|number|index)?")


def read_spikes(
    path: StrPath,
    *,
    time_unit: str | None = None,
    sample_rate: float | None = None,
    groups: str | Sequence[str] = (),
    header: bool | None = None,
    columns: Columns = None,
    drop: Columns = None,
    array: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Missing = "error",
) -> SpikeTrains:
    """Read spike times, in seconds, from a table in any format or from a Kilosort or Phy folder.

    One column or one row holds a cell's times. Wider tables have a unit and a time for each
    spike, which `columns` names in that order if the header does not. Each array of an .npz is a
    cell. An empty table is a cell that never fired.

    time_unit: "s", "ms", "us" or "samples". By default, what the column's name says, or else "s".
    sample_rate: in Hz, for times in samples. A folder's params.py gives it, and is never run.
    groups: in a folder, read only the clusters with these labels, such as "good".
    The other options are those of `read_table`; missing cells cannot be kept.
    """
    clock, file = Clock(time_unit, sample_rate), Path(path)
    request = Request(os.fspath(path), header, columns, drop, array, separator, decimal, encoding)
    if file.is_dir():
        return read_phy(file, clock, [groups] if isinstance(groups, str) else groups)
    if groups:
        raise InputError(f"{file}: only a Kilosort or Phy folder has groups. Leave out --group.")
    if file.name == TIMES and any((file.parent / name).is_file() for name in CLUSTERS):
        raise InputError(f"{file} holds the spikes of every cluster. Name its folder instead.")

    trains: Trains = {}
    notes: list[str] = []
    stem = Path(file.name.removesuffix(".gz")).stem
    chosen_from_several = False
    try:
        with open_contents(path, request.name) as contents:
            chosen_from_several = bool(array) and len(contents.tables) > 1
            grids = _read_grids(request, contents, is_npz=".npz" in file.name.lower())
    except EmptyTableError:
        grids = {"": None}
    if not any(grids.values()):
        warnings.warn(
            f"{request.name} holds no spikes. Save it again, unless the cell never fired.",
            OlmcoreWarning,
            stacklevel=2,
        )
    for key, grid in grids.items():
        found = {"": np.empty(0)} if grid is None else _trains(grid, key, request, clock, missing)
        notes += [] if grid is None else grid.notes
        if key and len(grids) == 1:
            notes.insert(0, f"from {quote(key)}")
        # Several cells of one file are told apart by their arrays.
        prefix = key if len(grids) > 1 or chosen_from_several else ""
        for unit, times in found.items():
            trains[":".join(filter(None, (prefix, unit))) or stem] = times
    return describe(trains, notes)


def _read_grids(request: Request, contents: Contents, is_npz: bool) -> dict[str, Grid | None]:
    """Return the chosen tables by name, with None for an empty one."""
    names = (*contents.tables, *contents.scalars)
    if request.array is None and _USUAL_VARIABLE in names:
        keys: Sequence[str] = [_USUAL_VARIABLE]
    elif request.array is None and is_npz and names:
        keys = [*contents.tables, *filter(_may_be_a_cell, contents.scalars)]
    else:
        keys = [choose_table(request, contents)]
    grids: dict[str, Grid | None] = {}
    for key in keys:
        name = f"{request.name}[{quote(key)}]" if key else request.name
        try:
            grids[key] = contents.read(replace(request, name=name), key)
        except EmptyTableError:
            grids[key] = None
    units = [key for key in keys if _is_unit(key)]
    if len(keys) > 1 and units:
        return _join(request.name, grids, units[0])
    return grids


def _may_be_a_cell(key: str) -> bool:
    """Tell a cell with one spike from a setting that is stored beside the cells."""
    settings = {"rate", "fs", "sr", "hz", "frequency", "dt", "start", "stop", "end", "duration"}
    return not {*settings, "version"} & set(words_of(key))


def _join(name: str, grids: dict[str, Grid | None], unit_key: str) -> dict[str, Grid | None]:
    """Make one table of two arrays, such as `units` and `times`."""
    time_keys = [key for key in grids if _is_time(key)]
    units, times = grids[unit_key], grids[time_keys[0]] if len(time_keys) == 1 else None
    if not units or not times or units.numbers.shape != times.numbers.shape:
        raise InputError(
            f"{name}: {quote(unit_key)} needs one array of as many times, named 'times'. "
            "Save that, or choose one cell with --array."
        )
    as_numbers(times)
    numbers = np.column_stack([grid.numbers.ravel() for grid in (units, times)])
    marks = np.zeros(numbers.shape, np.uint32)
    for column, grid in enumerate((units, times)):
        marks[:, column] = NUMBER if grid.marks is None else grid.marks.ravel()
    names = (unit_key, time_keys[0])
    return {
        "": replace(units, name=name, numbers=numbers, marks=marks, columns=(0, 1), names=names)
    }


def _trains(grid: Grid, key: str, request: Request, clock: Clock, missing: Missing) -> Trains:
    """Return a table's trains by unit, or one under the empty name. Add to the grid's notes."""
    notes = grid.notes
    if _is_row_of_times(grid, bool(request.columns)):
        marks = None if grid.marks is None else grid.marks.T
        grid = replace(grid, numbers=grid.numbers.T, marks=marks, columns=[0], lines=None)
        grid.unit = "value"
    grid = _take(grid, _choose_columns(grid, bool(request.columns)))
    if missing != "drop" and grid.marks is not None and (gaps := grid.marks == MISSING).any():
        raise InputError(
            f"{grid.name}: {count(int(gaps.sum()), 'missing cell')}, the first at "
            f"{grid.place(*first_cell(gaps))}. Give --missing drop to leave those spikes out."
        )
    grid = settle_missing(grid, missing)
    column = _take(grid, [len(grid.columns) - 1])
    if column.marks is not None:
        words = (column.marks >= FIRST_WORD) & ~np.isin(column.marks, list(column.numerals))
        if words.any():
            raise column.error(*first_cell(words), "{cell} is not a time. Write it as a number.")
    values = as_numbers(column).values.reshape(-1)
    heading = column.names[0] if column.names else key if len(words_of(key)) > 1 else ""
    if unit_in(heading) == "other" and not _is_time(heading):
        heading = ""  # such as the cell `unit_h`
    per_second, unit_note = clock.settle(grid.name, heading)
    if clock.unit is None and not unit_in(heading) and len(values) > 9 and not (values % 1).any():
        warnings.warn(
            f"{grid.name}: every time is a whole number, yet is taken to be in seconds. "
            "Give --time-unit or --sample-rate.",
            OlmcoreWarning,
            stacklevel=3,
        )
    times = values / per_second
    notes[:] = [unit_note, *grid.notes]
    if len(grid.columns) == 1:
        return {"": times}
    notes.insert(0, f"units in {grid.column_label(0)}, times in {grid.column_label(1)}")
    return _by_unit(_take(grid, [0]), times)


def _is_row_of_times(grid: Grid, chosen: bool) -> bool:
    """Tell a row of times from a table with one spike in it."""
    n_rows, width = grid.numbers.shape
    if n_rows > 1 or width == 1 or grid.names:
        return False
    if width > 2:
        return True
    if chosen or (grid.marks is not None and grid.marks.max() >= FIRST_WORD):
        return False
    if grid.is_text and float(grid.numbers[0, 0]).is_integer():
        raise InputError(
            f"{grid.name}: its only line may be two times, or a unit and a time. Put each time on "
            "a line of its own, or give --columns 1,2."
        )
    return True


def _choose_columns(grid: Grid, chosen: bool) -> list[int]:
    """Return the column of times, after that of units if there is one."""
    width = len(grid.columns)
    units = [j for j, name in enumerate(grid.names or ()) if _is_unit(name)]
    times = [j for j, name in enumerate(grid.names or ()) if _is_time(name)]
    if width == 1:
        if units and not chosen and not _has_fractions(grid, 0):
            raise InputError(f"{grid.name}: {grid.column_label(0)} holds units. Add their times.")
        return [0]
    if len(units) == len(times) == 1:
        return [units[0], times[0]]
    if width == 2:
        units = units or [j for j, name in enumerate(grid.names or ()) if name.casefold() == "id"]
        if len(units) == 1:
            return [units[0], 1 - units[0]]
        if chosen:
            return [1, 0] if times == [0] else [0, 1]
        times = times or [j for j in (0, 1) if _has_fractions(grid, j)]
        if len(times) == 1 and _may_be_units(grid, 1 - times[0]):
            return [1 - times[0], times[0]]
    raise InputError(
        f"{grid.name}: cannot tell the units and the times among its {width:,} columns. Name them "
        "'unit' and 'time', or give --columns UNIT,TIME, or for one cell --columns TIME."
    )


def _has_fractions(grid: Grid, column: int) -> bool:
    return _take(grid, [column]).find_number(lambda x: x != np.floor(x)) is not None


def _may_be_units(grid: Grid, column: int) -> bool:
    """Judge a column that has no unit's name. It could as well be an index, a trial or a size."""
    values = _take(grid, [column])
    if values.marks is not None and (values.marks >= FIRST_WORD).any():
        return True
    is_index = len(values.numbers) > 4 and len(np.unique(values.numbers)) == len(values.numbers)
    return grid.names is None and not is_index and not _has_fractions(grid, column)


def _by_unit(grid: Grid, times: NDArray[np.float64]) -> Trains:
    if cell := grid.find_number(
        lambda x: (x != np.floor(x)) | (np.abs(x) >= float(EXACT_INTEGERS))
    ):
        # As numbers, units 1.1 and 1.10 would be one.
        raise grid.error(
            *cell, "{cell} is not a unit, which is a whole number or a word. Check --columns."
        )
    if grid.marks is None:
        return split_by_unit(grid.numbers[:, 0], times)
    warn_of_spellings(grid)
    refuse_stray_words(grid)
    marks, numbered = grid.marks[:, 0], grid.marks[:, 0] == NUMBER
    named = split_by_unit(marks[~numbered], times[~numbered])
    return split_by_unit(grid.numbers[numbered, 0], times[numbered]) | {
        grid.words[int(mark)]: named[mark]
        for mark in sorted(named, key=lambda mark: _natural(grid.words[int(mark)]))
    }


def _natural(name: str) -> str:
    """Return a key under which `unit2` sorts before `unit10`."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold())


def _take(grid: Grid, columns: list[int]) -> Grid:
    marks = None if grid.marks is None else grid.marks[:, columns]
    return replace(
        grid,
        numbers=grid.numbers[:, columns],
        marks=marks if marks is not None and marks.any() else None,
        columns=[grid.columns[j] for j in columns],
        names=grid.names and tuple(grid.names[j] for j in columns),
    )


def _is_unit(name: str) -> bool:
    return bool(_UNIT.fullmatch("".join(words_of(name))))


def _is_time(name: str) -> bool:
    words = words_of(name)
    return bool(words and _TIME.fullmatch("".join(words[:-1] if unit_in(name) else words)))
