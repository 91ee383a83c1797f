"""A long text with a unit and a time on each line, read without holding it in memory.

Its first lines are read as any table is, which settles the layout and the unit of time. If a later
line is unlike them, the whole text is left to the reader of tables, which can say what is wrong.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._storage.mapped import spooled
from olmcore.data._spikes import names
from olmcore.data._spikes.tables import Found, trains_of_grid
from olmcore.data._spikes.trains import Reading, Trains, split_by_unit, vector
from olmcore.data._tables.cells import Kind, clean, kind
from olmcore.data._tables.grid import Grid
from olmcore.data._tables.rows import read_text
from olmcore.data._tables.slips import have_twins

_LONG, _FIRST_LINES, _BLOCK_LINES = 2**23, 5000, 2**16


def read_long_list(file: Path, reading: Reading) -> Found | None:
    """Return the cells, or None if the file is no such text or is not to be mapped."""
    if not (reading.mapped and file.is_file() and file.stat().st_size > _LONG):
        return None
    if reading.request.encoding or reading.request.array or file.suffix == ".gdf":
        return None
    found: Trains = {}

    def split(labels: list[Grid], times: NDArray[Any], rate: float) -> Trains:
        (label,) = labels
        found.update(_read_all(file, reading, head, label, times, rate))
        return found

    try:
        with file.open(encoding="utf-8-sig") as text:
            head = [text.readline(200) for _ in range(_FIRST_LINES)]
        if not all(line.endswith("\n") for line in head):
            return None
        grid = read_text(reading.request, "".join(head))
        if len(grid.columns) != 2 or grid.row_names:
            return None
        notes = trains_of_grid(grid, "", reading, split)[1]
    except ValueError:
        return None
    return (found, notes) if found else None


def _read_all(
    file: Path, reading: Reading, head: list[str], label: Grid, times: NDArray[Any], rate: float
) -> Trains:
    """Raise ValueError for any line that is not a plain unit and time."""
    assert label.lines is not None
    (place,), skipped = label.columns, int(label.lines[0]) - 1
    codes: defaultdict[str, int] = defaultdict(count().__next__)
    options: dict[str, Any] = {
        "delimiter": next((mark for mark in "\t;|," if mark in head[skipped]), None),
        "converters": None if label.marks is None else {place: codes.__getitem__},
    }

    def blocks() -> Iterator[tuple[int, NDArray[np.float64]]]:
        done = 0
        with file.open(encoding="utf-8-sig") as text:
            rest = islice(text, skipped, None)
            while lines := list(islice(rest, _BLOCK_LINES)):
                if not any(map(str.strip, lines)):
                    continue
                block = np.loadtxt(lines, comments=None, quotechar='"', ndmin=2, **options)
                if block.shape[1] != 2 or np.abs(block[:, place]).max() >= 2**53:
                    raise ValueError("not a unit and a time")
                if not done and not np.array_equal(block[: len(times), 1 - place], times):
                    raise ValueError("not the times that the table's reader found")
                yield done, block
                done += block.size

    table, name = spooled(blocks()).reshape(-1, 2), reading.name
    units, seconds = vector(name, table[:, place], whole=True), vector(name, table[:, 1 - place])
    if have_twins(codes) or any(
        kind(x) is not Kind.WORD or x != clean(x) or "#" in x for x in codes
    ):
        raise ValueError("not plain names")
    trains = split_by_unit(name, units, seconds, rate, reading)
    return {word: trains[str(codes[word])] for word in sorted(codes, key=names.natural)} or trains
