"""Spike times from a grid: one cell's times, or a row for each spike with its labels."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, argument, listing
from olmcore._storage.mapped import release_pages
from olmcore.data._source import row_blocks, warn
from olmcore.data._spikes import names, nest
from olmcore.data._spikes.per_cell import cells_of_grid
from olmcore.data._spikes.trains import (
    Found,
    Reading,
    Trains,
    is_whole,
    looks_like_labels,
    refuse_raster,
    split_by_unit,
)
from olmcore.data._tables.cells import count, quote
from olmcore.data._tables.coding import as_numbers, settle_missing
from olmcore.data._tables.grid import (
    EXACT_INTEGERS,
    FIRST_WORD,
    MISSING,
    NUMBER,
    Grid,
    first_cell,
)
from olmcore.data._tables.slips import refuse_stray_words, warn_of_spellings

Splitter = Callable[[list[Grid], NDArray[Any], float], Trains]
"""From the columns of labels, the times and their units in a second, to the cells."""

# More values than this are a measure of each spike, such as its height.
_MOST_PLACES = 100
_FIRST_ROWS = 2**17


def trains_of_grid(grid: Grid, key: str, reading: Reading, split: Splitter | None = None) -> Found:
    """Return a table's trains by cell, or one under the empty name, and notes on the reading."""
    chosen = bool(reading.request.columns)
    if not reading.request.chooses and len(set(index := grid.row_names or ())) < len(index):
        raise InputError(
            f"{grid.name}: its index repeats, so it may tell the cells apart. Name the columns to "
            f"read, the index among them, as in {argument('columns', 'UNIT,TIME')}."
        )
    if not reading.layout and _lies_on_its_side(grid, chosen):
        marks = None if grid.marks is None else grid.marks.T
        grid = replace(grid, numbers=grid.numbers.T, marks=marks, lines=None, unit="value")
        grid.columns = range(grid.numbers.shape[1])
    if found := cells_of_grid(grid, key, reading):
        return found
    *labels, time = _choose_columns(grid, chosen)
    left = [j for j in range(len(grid.columns)) if j not in (*labels, time)]
    columns = [grid.take([j]) for j in (*labels, time)]
    trains, notes = labelled_trains(columns, (grid.take([j]) for j in left), key, reading, split)
    _check_what_is_left(grid, labels, time, left)
    if labels:
        units = " and ".join(map(grid.column_label, labels))
        notes.insert(0, f"units in {units}, times in {grid.column_label(time)}")
    return trains, notes + ([f"left out: {listing(map(grid.column_label, left))}"] if left else [])


def labelled_trains(
    columns: list[Grid],
    others: Iterable[Grid],
    key: str,
    reading: Reading,
    split: Splitter | None = None,
) -> Found:
    """Split the last column, of times, by those before it. `key` names the array of the times."""
    is_nest = any(map(nest.is_sender, columns[:-1]))
    if reading.one_clock:
        others, times = list(others), columns[-1].numbers[:, 0]
        for part in (*columns[:-1], *others):
            if names.may_reset_clock(part.heading) and _starts_again(part, times):
                reading.refuse_clocks(quote(part.heading))
    recorded = list(others) if is_nest else []
    nest.refuse_multimeter(recorded)
    offsets = list(filter(nest.is_offset, recorded))
    columns, notes = _without_gaps([*offsets, *columns], reading)
    offsets, (*labels, column) = columns[: len(offsets)], columns[len(offsets) :]
    if column.marks is not None:
        words = (column.marks >= FIRST_WORD) & ~np.isin(column.marks, list(column.numerals))
        if words.any():
            raise column.error(*first_cell(words), "{cell} is not a time. Write it as a number.")
    heading = column.names[0] if column.names else key
    if names.unit_in(heading) == "other" and not names.is_time(heading):
        heading = ""  # such as the cell `unit_h`
    as_numbers(column)
    if not labels:
        refuse_raster(column.name, column.numbers)
    if is_nest:
        values, rate, unit_note = nest.read_times(column, heading, offsets, reading.clock)
        notes.insert(0, "NEST's senders")
    else:
        values = column.numbers.reshape(-1)
        rate, unit_note = reading.clock.per_second(column.name, values, heading)
    trains = split(labels, values, rate) if split else _by_labels(labels, values, rate, reading)
    return trains, [unit_note, *notes]


def _without_gaps(columns: list[Grid], reading: Reading) -> tuple[list[Grid], list[str]]:
    gaps = np.zeros(len(columns[0].numbers), bool)
    for column in columns:
        if column.marks is not None and (own := column.marks == MISSING).any():
            if reading.request.missing != "drop":
                raise InputError(
                    f"{column.name}: {count(int(own.sum()), 'missing cell')}, the first at "
                    f"{column.place(*first_cell(own))}. Give {argument('missing', 'drop')} to "
                    "leave those spikes out."
                )
            gaps |= own[:, 0]
    if gaps.any():
        for column in columns:
            marks = NUMBER if column.marks is None else column.marks
            column.marks = np.where(gaps[:, None], MISSING, marks)
    columns = [settle_missing(column, reading.request.missing) for column in columns]
    return columns, list(columns[-1].notes)


def _lies_on_its_side(grid: Grid, chosen: bool) -> bool:
    """Tell a row of times, perhaps beside a row of units, from a table with few spikes in it."""
    n_rows, width = grid.numbers.shape
    if n_rows > 2 or width == 1 or grid.names:
        return False
    if n_rows == 2:
        return not chosen and grid.marks is None and sum(map(looks_like_labels, grid.numbers)) == 1
    if width > 2:
        return True
    if chosen or (grid.marks is not None and grid.marks.max() >= FIRST_WORD):
        return False
    if grid.is_text and float(grid.numbers[0, 0]).is_integer():
        raise InputError(
            f"{grid.name}: its only line may be two times, or a unit and a time. Put each time on "
            f"a line of its own, or give {argument('columns', '1,2')}."
        )
    return True


def _choose_columns(grid: Grid, chosen: bool) -> list[int]:
    """Return the columns that tell the cells apart, if any, and then the column of times."""
    width = len(grid.columns)

    def named(test: Any) -> list[int]:
        return [j for j, name in enumerate(grid.names or ()) if test(name)]

    units, times = named(names.is_unit), named(names.is_time)
    places = sorted(named(names.is_site) + named(names.is_channel))
    if width == 1:
        if (units or places) and not chosen and not _has_fractions(grid, 0):
            raise InputError(f"{grid.name}: {grid.column_label(0)} holds units. Add their times.")
        return [0]
    vague = [j for j in named(names.may_be_unit) if not _is_index(grid, j)]
    units = units or vague
    if chosen and units == [width - 2]:
        # The caller has listed whatever tells the cells apart, under any name.
        places = [j for j in range(units[0]) if j not in times and not _has_fractions(grid, j)]
    if len(times) == 1 and (len(units) == 1 or (places and not units)):
        columns = [grid.take([j]) for j in places]
        needed = telling_places(columns, grid.take(units), chosen) if units else [True] * width
        return [*(j for j, tells in zip(places, needed, strict=False) if tells), *units, times[0]]
    if width == 2 and len(units) == 1 and (chosen or not places):
        return [units[0], 1 - units[0]]
    if chosen:
        time = times[0] if len(times) == 1 else width - 1
        return [*(j for j in range(width) if j != time), time]
    if width == 2:
        times = times or [j for j in (0, 1) if _has_fractions(grid, j)]
        if len(times) == 1 and _may_be_units(grid, 1 - times[0]):
            return [1 - times[0], times[0]]
    raise InputError(
        f"{grid.name}: cannot tell the units and the times among its {width:,} columns. Give "
        f"{argument('columns', 'UNIT,TIME')} or CHANNEL,UNIT,TIME, or for one cell "
        f"{argument('columns', 'TIME')}. With a row or a column for each cell, give "
        f"{argument('layout')}."
    )


def telling_places(places: list[Grid], unit: Grid, chosen: bool) -> list[bool]:
    """Return whether each column of channels or sites tells apart cells of one number."""
    if not places:
        return []
    unit, *places = _thinned([unit, *places])[0]
    units, n_units = _codes(unit)
    tells = []
    for place in places:
        codes, n_places = _codes(place)
        pairs = np.unique(codes * n_units + units)
        tells.append(len(pairs) > n_units)
        heading = place.heading
        if tells[-1] and names.is_channel(heading) and unit.marks is None and not chosen:
            # Numbers that start afresh on each channel are low on each, unlike a whole probe's.
            lowest = np.full(n_places, np.inf)
            np.minimum.at(lowest, codes, unit.numbers[:, 0])
            if np.median(lowest) > 1:
                raise InputError(
                    f"{unit.name}: a unit appears on several channels of {quote(heading)}. If "
                    f"those are different cells give {argument('columns', 'CHANNEL,UNIT,TIME')}, "
                    f"and if not {argument('columns', 'UNIT,TIME')}. For arrays, give the same "
                    f"list as {argument('array')}."
                )
    return tells


def _check_what_is_left(grid: Grid, labels: list[int], time: int, left: list[int]) -> None:
    for j in left:
        heading = grid.names[j] if grid.names else ""
        if names.is_trial(heading):
            if _starts_again(grid.take([j]), grid.numbers[:, time]):
                warn(
                    f"{grid.name}: the times start again in each {quote(heading)}, and the trials "
                    "are laid over each other. Add each trial's start to its times, or score "
                    f"each apart with {argument('columns', 'TRIAL,UNIT,TIME')}."
                )
        elif labels and divides_cells(grid.take([j]), [grid.take([k]) for k in labels]):
            warn(
                f"{grid.name}: a cell has spikes with several values of {grid.column_label(j)}, "
                "which is left out. If those are different cells, put it first in "
                f"{argument('columns', 'PLACE,UNIT,TIME')}. If not, {argument('drop')} it."
            )


def _starts_again(parts: Grid, times: NDArray[Any]) -> bool:
    """Whether the times of the trials or the sessions in a column overlap."""
    codes, n_parts = _codes(parts)
    first, last = np.full(n_parts, np.inf), np.full(n_parts, -np.inf)
    np.fmin.at(first, codes, times)
    np.fmax.at(last, codes, times)
    return bool((np.sort(first)[1:] < np.sort(last)[:-1]).any())


def divides_cells(column: Grid, labels: list[Grid]) -> bool:
    """Whether a column has few words or whole numbers, and one cell has several of them."""
    if not is_whole(column.numbers):
        return False
    n_rows = len(column.numbers)
    if len(np.unique(column.numbers[:_FIRST_ROWS])) > _MOST_PLACES:
        return False
    column, *labels = _thinned([column, *labels])[0]
    codes, n_values = _codes(column)
    if not 1 < n_values <= min(_MOST_PLACES, n_rows // 4):
        return False
    cells = np.zeros(len(codes), np.intp)
    for own, n_own in map(_codes, labels):
        cells = np.unique(cells * n_own + own, return_inverse=True)[1]
    return len(np.unique(cells * n_values + codes)) > cells.max() + 1


def _has_fractions(grid: Grid, column: int) -> bool:
    return grid.take([column]).find_number(lambda x: x != np.floor(x)) is not None


def _is_index(grid: Grid, column: int) -> bool:
    values = grid.take([column])
    if values.marks is None and looks_like_labels(values.numbers[:_FIRST_ROWS, 0]):
        return False
    codes, n_values = _codes(values)
    return len(codes) > 4 and n_values == len(codes)


def _may_be_units(grid: Grid, column: int) -> bool:
    """Judge a column that has no unit's name. It could as well be an index, a trial or a size."""
    values = grid.take([column])
    if values.marks is not None and (values.marks >= FIRST_WORD).any():
        return not _is_index(grid, column)
    return grid.names is None and not _is_index(grid, column) and not _has_fractions(grid, column)


def _codes(column: Grid) -> tuple[NDArray[np.intp], int]:
    """Number the distinct values of a column, and count them."""
    numbers = column.numbers[:, 0]
    if column.marks is not None:
        numbers = np.where(column.marks[:, 0] == NUMBER, numbers, 0) + 1j * column.marks[:, 0]
    distinct, codes = np.unique(numbers, return_inverse=True)
    return codes, len(distinct)


def _thinned(columns: list[Grid]) -> tuple[list[Grid], NDArray[np.int32]]:
    """Return long columns of labels without most of their repeated rows, and each row's twin."""
    twins = np.arange(len(columns[0].numbers), dtype=np.int32)
    if any(column.marks is not None for column in columns):
        return columns, twins
    kept, firsts, done = [], [], 0
    for rows in row_blocks(columns[0].numbers):
        block = np.hstack([column.numbers[rows] for column in columns])
        keys = np.zeros(len(block), np.intp)
        for values in block.T:
            distinct, codes = np.unique(values, return_inverse=True)
            keys = np.unique(keys * len(distinct) + codes, return_inverse=True)[1]
        first = np.unique(keys, return_index=True)[1]
        twins[rows], done = done + keys, done + len(first)
        kept.append(block[first])
        firsts.append(rows.start + first)
        for column in columns:
            release_pages(column.numbers)
    numbers, places = np.vstack(kept), np.concatenate(firsts)
    return [
        replace(
            column,
            numbers=numbers[:, [j]],
            lines=places + 1 if column.lines is None else column.lines[places],
        )
        for j, column in enumerate(columns)
    ], twins


def _by_labels(labels: list[Grid], times: NDArray[Any], rate: float, reading: Reading) -> Trains:
    """Name a cell by its labels, as `3:1` for unit 1 of channel 3."""
    if not labels:
        return {"": reading.seconds(times, rate)}
    if len(labels) == 1:
        return _by_unit(labels[0], times, rate, reading)
    labels, twins = _thinned(labels)
    cells, parts = np.zeros(len(labels[0].numbers), np.intp), []
    for column in labels:
        rows = _by_unit(column, np.arange(len(cells)), 1)
        codes = np.empty(len(cells), np.intp)
        for code, places in enumerate(rows.values()):
            codes[places.astype(np.intp)] = code
        parts.append((list(rows), codes))
        _, first, cells = np.unique(
            cells * len(rows) + codes, return_index=True, return_inverse=True
        )
    for block in row_blocks(twins):
        twins[block] = cells[twins[block]]
    trains = split_by_unit(labels[0].name, twins, times, rate, reading).values()
    titles = (":".join(words[codes[row]] for words, codes in parts) for row in first)
    return dict(zip(titles, trains, strict=True))


def _by_unit(
    grid: Grid, values: NDArray[Any], rate: float, reading: Reading | None = None
) -> Trains:
    if cell := grid.find_number(
        lambda x: (x != np.floor(x)) | (np.abs(x) >= float(EXACT_INTEGERS))
    ):
        # As numbers, units 1.1 and 1.10 would be one.
        raise grid.error(
            *cell,
            f"{{cell}} is not a unit, which is a whole number or a word. Check "
            f"{argument('columns')}.",
        )
    if grid.marks is None:
        return split_by_unit(grid.name, grid.numbers[:, 0], values, rate, reading)
    warn_of_spellings(grid)
    refuse_stray_words(grid)
    marks, numbered = grid.marks[:, 0], grid.marks[:, 0] == NUMBER
    named = split_by_unit(grid.name, marks[~numbered], values[~numbered], rate)
    return split_by_unit(grid.name, grid.numbers[numbered, 0], values[numbered], rate) | {
        grid.words[int(mark)]: named[mark]
        for mark in sorted(named, key=lambda mark: names.natural(grid.words[int(mark)]))
    }
