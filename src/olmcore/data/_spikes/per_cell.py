"""A line or a column for each cell. Unless told, it is known by times that rise along each."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, argument
from olmcore.data._limits import require_size
from olmcore.data._source import row_blocks
from olmcore.data._spikes import names
from olmcore.data._spikes.trains import (
    Found,
    Reading,
    Trains,
    is_whole,
    refuse_raster,
    require_cells,
)
from olmcore.data._tables.cells import clean, quote, readings
from olmcore.data._tables.coding import as_numbers
from olmcore.data._tables.grid import MISSING, Grid
from olmcore.data._tables.request import Request
from olmcore.data._tables.samples import holds_labels, without_columns
from olmcore.data._tables.separator import declared_separator
from olmcore.data._tables.text import CHARACTERS, is_remark, line_blocks

# A few numbers may rise by chance, as a channel, a unit and a time do.
_LEAST_SPIKES = 4
_LINES_JUDGED, _HEAD = 1000, 2**18
_INTERVALS = {"start", "stop", "end", "onset", "offset", "begin"}


def cells_of_grid(grid: Grid, key: str, reading: Reading) -> Found | None:
    """Return the cells of a table whose shorter ones are padded, or None if it is no such table."""
    layout = reading.layout
    if not layout and (min(grid.numbers.shape) < 2 or _has_telling_names(grid, reading)):
        return None
    if layout == "rows" and len(grid.columns) > 1:
        is_named = holds_labels(grid, 0) or names.is_unit(grid.heading)
        grid = without_columns(grid, [0] if is_named else [])
    has_words = grid.marks is not None and grid.marks.max() > MISSING
    if has_words and not layout:
        return None
    numbers = grid.numbers
    if grid.marks is not None:
        # Single precision is kept, since such times are later rounded to the digits that they have.
        numbers = np.where(np.isnan(as_numbers(grid).values), np.nan, numbers)
    sides = {"columns": numbers.T, "rows": numbers}
    if not layout:
        fitting = [
            side
            for side in (["columns"] if grid.names and not grid.row_names else sides)
            if sides[side].shape[1] >= _LEAST_SPIKES and _are_trains(sides[side], reading)
        ]
        if len(fitting) > 1:
            raise InputError(
                f"{grid.name}: a row or a column may be each cell. Give {argument('layout')}."
            )
        if not fitting:
            return None
    side = layout or fitting[0]
    require_cells(grid.name, len(sides[side]))
    titles: Sequence[str] = grid.row_names or [f"row {i + 1}" for i in range(len(numbers))]
    if side == "columns":
        titles = grid.names or [f"column {j + 1}" for j in grid.columns]
    trains = [_unpadded(values) for values in sides[side]]
    notes = [f"a {side[:-1]} for each cell", *grid.notes]
    if any(np.any(all_[len(own) :] == 0) for all_, own in zip(sides[side], trains, strict=True)):
        notes.append("trailing zeros taken for padding")
    return _in_seconds(titles, trains, key, notes, reading)


def cells_of_lines(text: str, reading: Reading) -> Found | None:
    """Return the cells of lines that differ in length or begin with names, or else None.

    They make no grid, which would pad every cell to the length of the busiest.
    """
    told, request = reading.layout == "rows", reading.request
    if request.chooses or request.header or reading.layout == "columns":
        return None
    places, firsts, lines, gaps, padding = [], [], list[NDArray[Any]](), [], []
    for place, cells in _split_lines(text, request):
        if not cells:
            gaps.append(place)
            continue
        try:
            rest = _unpadded(np.array(cells[1:], dtype=np.float64))
        except ValueError:
            return None
        # A long table with a row for each spike shows itself early.
        is_narrow = len(lines) == _LINES_JUDGED and max(map(len, lines)) < _LEAST_SPIKES - 1
        if not told and (is_narrow or not _rises(rest)):
            return None
        if len(cells) > 1 and not len(rest) and readings(cells[0]).point == 0:
            padding.append(place)
        places.append(place)
        firsts.append(cells[0].removesuffix(":"))
        lines.append(rest)
        require_cells(reading.name, len(lines) + len(gaps))
    if len(lines) < 2 or (not told and max(map(len, lines)) < _LEAST_SPIKES - 1):
        return None
    numbers = np.array([readings(cell).point for cell in firsts], np.float64)
    has_fractions = not all(map(is_whole, lines))
    # A first line that counts the columns, as pandas' does, may be their header.
    top = lines[0] if np.isnan(numbers[0]) else np.append(numbers[0], lines[0])
    counts = len(top) > 2 and top[0] in (0, int(has_fractions)) and (np.diff(top) == 1).all()
    if counts and request.header is None and len(top) >= max(map(len, lines)):
        return None
    is_numbered = is_whole(numbers) and has_fractions
    is_numbered |= len(numbers) > 2 and bool((np.diff(numbers) == 1).all())
    if (np.isnan(numbers).all() or is_numbered) and len(set(firsts)) == len(firsts):
        titles, note = firsts, "a line for each cell, after its name"
        # Words without times are a title, unless some cell that fired has as wordy a name.
        wordiness = [(name.count(" "), " " in name and name[-1].isalpha()) for name in firsts]
        if not max(zip(wordiness, map(len, lines), strict=True))[1]:
            return None
    else:
        # Empty rows at either end only frame a sheet.
        found = {place: np.empty(0) for place in gaps if places[0] < place < places[-1]}
        if (len(set(map(len, lines))) == 1 and not found) or np.isnan(numbers).any():
            return None
        found |= zip(places, map(np.append, numbers, lines), strict=True)
        found |= {place: np.empty(0) for place in padding}
        titles, note = [f"line {place}" for place in sorted(found)], "a line for each cell"
        lines = [found[place] for place in sorted(found)]
    if not told and not _are_trains(lines, reading):
        return None
    return _in_seconds(titles, lines, "", [note], reading)


def _split_lines(text: str, request: Request) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the filled cells of each line that is neither blank nor a remark."""
    head = "\n".join(
        line for line in text[:_HEAD].split("\n") if line.strip() and not is_remark(line)
    )
    has_commas = request.decimal != "," and ("." in head or not re.search(r",\d+ +\d", head))
    mark = CHARACTERS.get(request.separator or "")
    mark = mark or next((c for c in ";|\t" + "," * has_commas if c in head), " ")
    # A name ends at a quote or a colon, and at the separator unless any time follows a mere space.
    spaced = re.findall(rf"(?m)^([^{mark}\n]*[^:\s{mark}]) +[-+]?(\d*\.)?\d", head)
    # Among whole times, the 1 of "unit 1" is no time, since "unit" alone would name several cells.
    are_distinct = "." not in head and len(set(spaced)) == len(spaced) > 1
    is_spaced = are_distinct or any(point for _, point in spaced)
    is_parted = mark != " " and re.search(rf"[{mark}] *\S", head) and not is_spaced
    ends = rf"|\s*([\t{mark}]|$)" if is_parted else ""
    name = re.compile(rf'\s*"?([^\W\d][^"\t{mark.strip(" ")}]*?):?(?="|(?<=:)\s{ends})')
    for first, block in line_blocks(request.name, text):
        for place, line in enumerate(block, first):
            line = line if line.isascii() else clean(line)
            if (
                (mark in line.strip(" ") or line.strip())
                and not is_remark(line)
                and not declared_separator(line)
            ):
                named = name.match(line)
                rest = line[named.end() :] if named else line
                rest = rest.replace('"', " ").replace(mark, " ")
                rest = rest.replace(",", ".") if mark == ";" or request.decimal == "," else rest
                yield place, ([named[1]] if named else []) + rest.split()


def with_full_rows(name: str, text: str) -> str:
    """Give back the separators that some programs leave off the ends of short rows."""
    lines = text.splitlines()
    mark = next((c for c in "\t;," if c in text), "\t")
    width = max((line.count(mark) for line in lines if not is_remark(line)), default=0)
    require_size(name, 8 * width * len(lines))
    return "".join(f"{line}{mark * (width - line.count(mark))}\n" for line in lines)


def _has_telling_names(grid: Grid, reading: Reading) -> bool:
    """Whether the header, or a choice of columns without one, speaks for a row for each spike."""
    tests = names.is_unit, names.is_time, names.may_be_unit, names.is_channel, names.is_site
    return any(
        _INTERVALS.intersection(names.words_of(name)) or any(test(name) for test in tests)
        for name in grid.names or ()
    ) or (bool(reading.request.columns) and is_whole(grid.numbers[:, 0]))


def _are_trains(lines: Any, reading: Reading) -> bool:
    for values in lines:
        times = _unpadded(values)
        if not _rises(times):
            return False
        # Whole numbers may count rows or cells, which rise by 0 or 1, and are no times in seconds.
        if (
            len(times) >= _LEAST_SPIKES
            and is_whole(times)
            and (not reading.clock.unit or np.median(np.diff(times)) <= 1)
        ):
            return False
    return True


def _rises(times: NDArray[Any]) -> bool:
    parts = (times[rows.start : rows.stop + 1] for rows in row_blocks(times))
    return all((part[1:] >= part[:-1]).all() for part in parts)


def _unpadded(values: NDArray[Any]) -> NDArray[Any]:
    """Drop the NaN or zeros at the end."""
    if not len(values) or abs(values[-1]) > 0:
        return values
    filled = np.flatnonzero((values != 0) & ~np.isnan(values))
    return values[: filled[-1] + 1 if len(filled) else 0]


def _in_seconds(
    titles: Sequence[str], trains: list[NDArray[Any]], key: str, notes: list[str], reading: Reading
) -> Found:
    found: Trains = {}
    for title, values in zip(titles, trains, strict=True):
        if title in found:
            raise InputError(f"{reading.name}: two cells are named {quote(title)}. Rename one.")
        values = values[~np.isnan(values)]
        if np.isinf(values).any():
            raise InputError(f"{reading.name}: {quote(title)} has a time that is not finite.")
        refuse_raster(reading.name, values)
        stated = (h for h in (title, key) if len(names.words_of(h)) > 1)
        heading = next((h for h in stated if names.unit_in(h) not in (None, "other")), "")
        rate, note = reading.clock.per_second(reading.name, values, heading)
        found[title] = reading.seconds(values, rate)
        notes.append(note)
    return found, notes
