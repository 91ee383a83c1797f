"""A long text or Parquet file with a row for each spike, read without holding it in memory.

Its first rows are read as any table is, which settles the layout and the unit of time. If a later
row is unlike them, the whole file is left to the reader of tables, which can say what is wrong.
"""

import gzip
import io
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from olmcore._storage.mapped import spooled
from olmcore.data._limits import require_size
from olmcore.data._source import parsing, require_library
from olmcore.data._spikes import names
from olmcore.data._spikes.tables import Found, trains_of_grid
from olmcore.data._spikes.trains import Reading, Trains, split_by_unit, vector
from olmcore.data._tables.cells import Kind, clean, kind
from olmcore.data._tables.frames import read_parquet
from olmcore.data._tables.grid import Grid
from olmcore.data._tables.rows import read_text
from olmcore.data._tables.slips import have_twins

Array = NDArray[np.float64]
Blocks = Callable[[Mapping[int, Callable[[str], int]]], Iterator[Array]]
"""Yields all of a file's rows as numbers, given what numbers the words of some columns."""

_LONG, _FIRST_LINES, _BLOCK_LINES = 2**23, 5000, 2**16
_UNLIKE = (ValueError, EOFError, gzip.BadGzipFile, zlib.error)


def read_long_list(file: Path, reading: Reading) -> Found | None:
    """Return the cells of a unit and a time on each row, or None if they cannot be read so."""
    found: Trains = {}

    def split(labels: list[Grid], times: NDArray[Any], rate: float) -> Trains:
        (label,), name = labels, reading.name
        (place,), codes = label.columns, defaultdict[str, int](count().__next__)
        table = _spool(
            name, head, blocks({} if label.marks is None else {place: codes.__getitem__})
        )
        if not np.array_equal(table[: len(times), 1 - place], times):
            raise ValueError("not the times that the table's reader found")
        if have_twins(codes) or any(
            kind(x) is not Kind.WORD or x != clean(x) or "#" in x for x in codes
        ):
            raise ValueError("not plain names")
        units = vector(name, table[:, place], whole=True)
        trains = split_by_unit(name, units, vector(name, table[:, 1 - place]), rate, reading)
        named = {word: trains[str(codes[word])] for word in sorted(codes, key=names.natural)}
        found.update(named or trains)
        return found

    with suppress(*_UNLIKE):
        head, blocks = _open(file, reading, 2)
        notes = trains_of_grid(head, "", reading, split)[1]
        return (found, notes) if found else None
    return None


def read_long_vector(file: Path, reading: Reading) -> Array | None:
    """Return the one number on each row, or None if they cannot be read so."""
    with suppress(*_UNLIKE):
        head, blocks = _open(file, reading, 1)
        table = _spool(reading.name, head, blocks({}))
        if head.marks is None and np.array_equal(table[: len(head.numbers)], head.numbers):
            return table
    return None


def _open(file: Path, reading: Reading, width: int) -> tuple[Grid, Blocks]:
    request = reading.request
    if not (reading.mapped and file.is_file() and file.stat().st_size > _LONG):
        raise ValueError("short, or not to be mapped")
    if request.encoding or request.array or ".gdf" in file.suffixes:
        raise ValueError("not a plain list")
    head, blocks = (_open_parquet if file.suffix == ".parquet" else _open_text)(file, reading)
    if len(head.columns) != width or head.row_names:
        raise ValueError("other columns")
    return head, blocks


def _spool(name: str, head: Grid, blocks: Iterator[Array]) -> Array:
    def pieces() -> Iterator[tuple[int, Array]]:
        done = 0
        for block in blocks:
            if block.shape[1] != len(head.columns) or not np.abs(block).max() < 2**53:
                raise ValueError("not plain numbers")
            require_size(name, 8 * done, mapped=True)
            yield done, block
            done += block.size

    return spooled(pieces()).reshape(-1, len(head.columns))


def _open_text(file: Path, reading: Reading) -> tuple[Grid, Blocks]:
    def opened() -> IO[str]:
        return (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8-sig")

    with opened() as text:
        first = [text.readline(200) for _ in range(_FIRST_LINES)]
    if not all(line.endswith("\n") for line in first):
        raise ValueError("long lines")
    head = read_text(reading.request, "".join(first))
    assert head.lines is not None
    skipped = int(head.lines[0]) - 1
    delimiter = next((mark for mark in "\t;|," if mark in first[skipped]), None)

    def blocks(coders: Any) -> Iterator[Array]:
        options: dict[str, Any] = {"delimiter": delimiter, "converters": coders or None}
        with opened() as text:
            rest = islice(iter(lambda: text.readline(2**12), ""), skipped, None)
            while lines := list(islice(rest, _BLOCK_LINES)):
                if max(map(len, lines)) == 2**12:
                    raise ValueError("long lines")
                if any(map(str.strip, lines)):
                    yield np.loadtxt(lines, comments=None, quotechar='"', ndmin=2, **options)

    return head, blocks


def _open_parquet(file: Path, reading: Reading) -> tuple[Grid, Blocks]:
    require_library(reading.name, "a Parquet file", "pyarrow", "pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    def batches(size: int) -> Iterator[Any]:
        with parsing(reading.name, "Parquet"), pq.ParquetFile(file, pre_buffer=False) as table:
            yield from table.iter_batches(size, use_threads=False)

    def blocks(coders: Any) -> Iterator[Array]:
        for batch in batches(_BLOCK_LINES):
            if any(column.null_count for column in batch.columns):
                raise ValueError("missing cells")
            yield np.column_stack(
                [
                    list(map(coders[j], map(str, each.to_pylist()))) if j in coders else each
                    for j, each in enumerate(batch.columns)
                ]
            ).astype(np.float64)

    first = io.BytesIO()
    pq.write_table(pa.Table.from_batches(islice(batches(_FIRST_LINES), 1)), first)
    return read_parquet(reading.request, first), blocks
