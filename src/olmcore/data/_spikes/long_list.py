"""A long text or Parquet file with a row for each spike, moved to a temporary file of numbers.

Its first rows are read as any table is, which settles the layout. If a later row is unlike them, or
anything is amiss, the whole file is left to the reader of tables, which can say what is wrong.
"""

import gzip
import io
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count, filterfalse, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from olmcore._storage.mapped import spooled
from olmcore.data._limits import require_size
from olmcore.data._source import parsing, require_library
from olmcore.data._spikes import names
from olmcore.data._spikes.tables import trains_of_grid
from olmcore.data._spikes.trains import Found, Reading, Trains, split_by_unit
from olmcore.data._tables.cells import Kind, clean, kind
from olmcore.data._tables.frames import read_parquet
from olmcore.data._tables.grid import EXACT_INTEGERS, Grid
from olmcore.data._tables.rows import DECIMAL_COMMAS, LEADING_ZERO, marks_a_sum, read_text
from olmcore.data._tables.slips import have_twins
from olmcore.data._tables.text import is_remark
from olmcore.measures._times import as_doubles

Array = NDArray[np.float64]
Blocks = Callable[[Mapping[int, Callable[[str], int]]], Iterator[Array]]
"""Yields all of a file's rows and columns as numbers, given what numbers the words of some."""

_LONG, _FIRST_LINES, _BLOCK_LINES, _LONGEST_LINE = 2**23, 5000, 2**16, 2**10
_UNLIKE = (ValueError, EOFError, gzip.BadGzipFile, zlib.error)


def read_long_list(file: Path, reading: Reading) -> Found | None:
    """Return the cells, or None if they cannot be read so."""
    with suppress(*_UNLIKE):
        grid, worded, codes = _read(file, reading)
        found: Trains = {}

        def split(labels: list[Grid], times: NDArray[Any], rate: float) -> Trains:
            (label,) = labels
            if list(label.columns) != worded:
                raise ValueError("words elsewhere than in the units")
            trains = split_by_unit(reading.name, label.numbers[:, 0], times, rate, reading)
            found.update({x: trains[str(codes[x])] for x in sorted(codes, key=names.natural)})
            return found

        trains, notes = trains_of_grid(grid, "", reading, split if codes else None)
        return None if codes and not found else (trains, notes)
    return None


def read_long_numbers(file: Path, reading: Reading) -> Array | None:
    """Return the table, or None if it cannot be read so."""
    with suppress(*_UNLIKE):
        grid, worded, _ = _read(file, reading)
        return None if worded else grid.numbers
    return None


def _read(file: Path, reading: Reading) -> tuple[Grid, list[int], dict[str, int]]:
    """Return the table, the place of any column of words, and the number that stands for each."""
    request = reading.request
    if not (reading.mapped and file.is_file() and file.stat().st_size > _LONG):
        raise ValueError("short, or not to be mapped")
    if request.encoding or request.array or reading.layout or ".gdf" in file.suffixes:
        raise ValueError("not a plain list")
    head, blocks = (_open_parquet if file.suffix == ".parquet" else _open_text)(file, reading)
    is_marked = np.zeros(len(head.columns), bool) if head.marks is None else head.marks.any(axis=0)
    worded = np.array(head.columns)[is_marked].tolist()
    codes = defaultdict[str, int](count().__next__)
    table = _spool(reading.name, blocks(dict.fromkeys(worded, codes.__getitem__)))
    whole = Grid(reading.name, table, range(table.shape[1]))
    # Only the first lines were counted.
    head.notes[:] = [note for note in head.notes if "blank or comment" not in note]
    grid = replace(head, numbers=whole.take(head.columns).numbers, marks=None, lines=None)
    first = grid.numbers[: len(head.numbers), ~is_marked]
    if not np.array_equal(first, as_doubles(head.numbers[:, ~is_marked])):
        raise ValueError("not the numbers that the table's reader found")
    if (
        have_twins(codes)
        or any(
            kind(x) is not Kind.WORD or x != clean(x) or "#" in x or marks_a_sum(x) for x in codes
        )
        or (DECIMAL_COMMAS in head.notes and "." in "".join(codes))
    ):
        raise ValueError("not plain names")
    if head.row_names and not request.chooses:
        (index,) = set(whole.columns) - set(head.columns)
        labels = whole.take([index]).convert(lambda block: block % 2**32, np.uint32).ravel()
        labels.sort()
        if (labels[1:] == labels[:-1]).any():
            raise ValueError("the index repeats")
    return replace(grid, row_names=None), worded, codes


def _spool(name: str, blocks: Iterator[Array]) -> Array:
    widths = set()

    def pieces() -> Iterator[tuple[int, Array]]:
        done = 0
        for block in blocks:
            widths.add(block.shape[1])
            if len(widths) > 1 or not np.abs(block).max() < EXACT_INTEGERS:
                raise ValueError("not plain numbers")
            require_size(name, 8 * done, mapped=True)
            yield done, block
            done += block.size

    return spooled(pieces()).reshape(-1, *widths)


def _open_text(file: Path, reading: Reading) -> tuple[Grid, Blocks]:
    def opened() -> IO[str]:
        return (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8-sig")

    with opened() as text:
        first = [text.readline(_LONGEST_LINE) for _ in range(_FIRST_LINES)]
    if not all(line.endswith("\n") for line in first):
        raise ValueError("long lines")
    head = read_text(reading.request, "".join(first))
    assert head.lines is not None
    skipped = int(head.lines[0]) - 1
    has_commas = DECIMAL_COMMAS in head.notes
    marks = "\t;|" if has_commas else "\t;|,"
    delimiter = next((mark for mark in marks if mark in first[skipped]), None)
    has_points = reading.request.decimal != "," and not has_commas
    has_points &= any("." in x and not is_remark(x) for x in first[skipped:])

    def blocks(coders: Any) -> Iterator[Array]:
        options: dict[str, Any] = {"delimiter": delimiter, "converters": coders or None}
        with opened() as text:
            rest = islice(iter(lambda: text.readline(_LONGEST_LINE), ""), skipped, None)
            while lines := list(islice(rest, _BLOCK_LINES)):
                if max(map(len, lines)) == _LONGEST_LINE:
                    raise ValueError("long lines")
                if "#" in (joined := "".join(lines)):
                    joined = "".join(lines := list(filterfalse(is_remark, lines)))
                if ("." in joined and not has_points) or (has_commas and '"' in joined):
                    raise ValueError("a point that may part thousands, or quoted commas")
                if has_commas:
                    lines = (joined := joined.replace(",", ".")).split("\n")
                if not coders and LEADING_ZERO.search(joined.replace("e-0", "e-")):
                    raise ValueError("a label such as 03")
                if joined.strip():
                    yield np.loadtxt(lines, comments=None, quotechar='"', ndmin=2, **options)

    return head, blocks


def _open_parquet(file: Path, reading: Reading) -> tuple[Grid, Blocks]:
    require_library(reading.name, "a Parquet file", "pyarrow", "pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    def batches(size: int) -> Iterator[Any]:
        with parsing(reading.name, "Parquet"), pq.ParquetFile(file, pre_buffer=False) as table:
            yield from table.iter_batches(size, use_threads=False)

    def numbers(column: Any, coder: Callable[[str], int] | None) -> Array:
        if column.null_count:
            raise ValueError("missing cells")
        values = np.array([coder(str(x)) for x in column.to_pylist()] if coder else column)
        if values.dtype.kind not in "biuf":
            raise ValueError("not numbers")
        return as_doubles(values)

    def blocks(coders: Any) -> Iterator[Array]:
        for batch in batches(_BLOCK_LINES):
            yield np.column_stack([numbers(x, coders.get(j)) for j, x in enumerate(batch.columns)])

    first = io.BytesIO()
    pq.write_table(pa.Table.from_batches(islice(batches(_FIRST_LINES), 1)), first)
    return read_parquet(reading.request, first), blocks
