"""Reading the rows of a text table, a block of lines at a time."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress, product
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, argument
from olmcore.data._source import warn
from olmcore.data._tables.cells import Kind, clean, count, kind, quote
from olmcore.data._tables.empty_rows import find_empty_rows
from olmcore.data._tables.grid import EXACT_INTEGERS, Grid, compact
from olmcore.data._tables.layout import Layout, find_layout, fits, ragged
from olmcore.data._tables.lexicon import Lexicon
from olmcore.data._tables.request import Request
from olmcore.data._tables.strings import fault_of
from olmcore.data._tables.text import (
    CHARACTERS,
    Row,
    decode,
    line_blocks,
    require_text,
    split_rows,
    without_counts,
)

DECIMAL_COMMAS = "decimal commas"
# A cell that begins like 007 may be a label rather than a number.
LEADING_ZERO = re.compile(r"0(?<![0-9.+-]0)[0-9]")


def read_text_file(request: Request, source: IO[bytes]) -> Grid:
    """Read a text table, and name an encoding that was guessed, since the guess may be wrong."""
    text, encoding = decode(request.name, source, request.encoding)
    guessed = not request.encoding and encoding.lower() not in ("ascii", "utf-8", "utf-8-sig")
    uncounted = without_counts(text)
    try:
        grid = read_text(request, uncounted or text)
    except InputError as error:
        if not guessed:
            raise
        raise type(error)(
            f"{error} It was read as {encoding}; if wrongly, give {argument('encoding')}."
        ) from None
    grid.notes += ["a line of counts skipped"] * bool(uncounted) + [f"text in {encoding}"] * guessed
    return grid


def read_text(request: Request, text: str, unit: str = "line") -> Grid:
    """Read delimited text, or lines of bits. `unit` is what messages call a line."""
    name, lexicon = request.name, Lexicon(request.decimal)
    layout = find_layout(request, line_blocks(name, text), unit)
    empty: set[int] = set()
    if layout.has_empty_rows:
        shape = layout.separator, layout.width, layout.start, bool(layout.header)
        empty = find_empty_rows(name, text, *shape)
        layout.start = min({layout.start, *empty})
    columns = layout.chosen
    parts: list[tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]] = []
    skipped: dict[int, str] = {}
    rows: list[Row] = []
    row_names: list[str] = []
    n_cells = 0
    for first, lines in line_blocks(name, text):
        if not (lines := lines[max(layout.start - first, 0) :]):
            continue
        first = max(first, layout.start)
        values, marks = _plain_numbers(layout, lines, lexicon.settled_sign), None
        if values is not None:
            places = np.arange(first, first + len(lines), dtype=np.uint32)
            if layout.index is not None:
                row_names += (f"{label:.16g}" for label in values[:, layout.index].tolist())
            values = values if isinstance(columns, range) else values[:, columns]
        elif found := _rows(name, layout, first, lines, empty, skipped):
            rows = found
            if layout.index is not None:
                row_names += (clean(row.cells[layout.index]) for row in rows)
            places = np.array([row.line for row in rows], np.uint32)
            values, marks = lexicon.encode(_chosen_cells(name, layout, rows), n_cells)
        else:
            continue
        parts.append((places, values.reshape(len(places), -1), marks))
        n_cells += values.size
    if rows and rows[-1].line == parts[-1][0][-1]:
        _refuse_total(name, layout, rows)
    grid = Grid(name, np.concatenate([part[1] for part in parts]), columns, unit=unit, is_text=True)
    grid.lines = np.concatenate([part[0] for part in parts])
    if any(part[2] is not None for part in parts):
        flat = [np.zeros(v.size, np.uint8) if m is None else m for _, v, m in parts]
        grid.marks = np.concatenate(flat).reshape(grid.numbers.shape)
    lexicon.label(grid)
    grid.has_sites, grid.head = layout.has_sites, layout.head
    grid.row_names = tuple(row_names) or None
    if layout.header:
        grid.names = tuple(layout.header[j] for j in columns)
    decimal = lexicon.decimal_sign(grid, semicolons=layout.separator == ";")
    if request.decimal is None and lexicon.unsure.keys() - {decimal}:
        return read_text(replace(request, decimal=decimal), text, unit)
    grid.notes += layout.notes
    grid.notes += [f"{count(len(skipped), 'blank or comment ' + unit)} skipped"] if skipped else []
    grid.notes += [DECIMAL_COMMAS] if decimal == "," else []
    if layout.width == 1 and not layout.n_bits:
        _warn_of_blanks(grid, [number for number, line in skipped.items() if "#" not in line])
    return grid


def _plain_numbers(layout: Layout, lines: list[str], decimal: str | None) -> NDArray[Any] | None:
    """Leave a block to NumPy if it holds nothing but numbers that can be read one way only."""
    text, character = "\n".join([*lines, ""]), CHARACTERS.get(layout.separator)
    if layout.spare or not text.isascii() or text.isspace():
        return None
    # Cells of one digit are taken straight from their bytes, which is ten times as fast.
    step, length = (1, layout.n_bits + 1) if layout.n_bits else (2, 2 * layout.width)
    if len(text) == length * len(lines):
        table = np.frombuffer(text.encode(), np.uint8).reshape(-1, length)
        digits = table[:, :-1:step] - np.uint8(ord("0"))
        parted = layout.n_bits or np.all(table[:, 1:-1:2] == ord(character or " "))
        if parted and digits.max() <= (1 if layout.n_bits and not layout.digits else 9):
            return digits
    if layout.n_bits or ("." in text and decimal != "."):
        return None
    dtype = np.float64 if any(sign in text for sign in ".eEnN") else np.int64
    try:
        delimiter = None if character == " " else character
        values = np.loadtxt(lines, dtype, delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return None
    if values.shape != (len(lines), layout.width):
        return None
    if not -EXACT_INTEGERS < values.min() <= values.max() < EXACT_INTEGERS:
        return None
    whole = (values == np.floor(values)).any(axis=1)
    if LEADING_ZERO.search(text if whole.all() else " ".join(compress(lines, whole))):
        return None
    return compact(values) if whole.all() else values


def _rows(
    name: str,
    layout: Layout,
    first: int,
    lines: list[str],
    empty: set[int],
    skipped: dict[int, str],
) -> list[Row]:
    """Return a block's rows of data, and add its blank lines and comments to `skipped`."""
    require_text(name, first, "\n".join(lines))
    rows, width = [], layout.width
    for row in split_rows(name, first, lines, layout.separator):
        line = lines[row.line - first]
        # This is how pandas writes a missing value in a table of one column.
        filled = any(map(clean, row.cells)) or (width == 1 and line == '""')
        is_hashed = "#" in line and filled and line.lstrip()[0] == "#"
        if is_hashed and not layout.hashed(clean(row.cells[0])):
            skipped[row.line] = line
        elif row.line in empty or (filled and (len(row.cells) == width or fits(row.cells, width))):
            rows.append(row)
        elif filled and not line.lstrip().startswith("#"):
            raise ragged(name, layout, row)
        else:
            skipped[row.line] = line
    return rows


def _chosen_cells(name: str, layout: Layout, rows: Sequence[Row]) -> list[str]:
    """Return the cells to read, row by row, having refused rows that are no samples."""

    def refuse(row: Row, problem: str) -> InputError:
        return InputError(f"{name}, {layout.unit} {row.line:,}{problem}")

    header, width, n_bits = layout.header, layout.width, layout.n_bits
    if header and width > 1 and kind(header[-1]) is Kind.WORD:
        for row in rows:
            if header[-1] in row.cells[width - 1] and list(map(clean, row.cells[:width])) == header:
                raise refuse(row, ": the header is repeated. Remove it.")
    for column, row in product(layout.spare, rows):
        if clean(row.cells[column]):
            raise refuse(
                row,
                f": {quote(row.cells[column])} is in column {column + 1}, which is empty above. "
                "Remove it, or give the column a name.",
            )
    if n_bits:
        strings = [clean(row.cells[0]) for row in rows]
        for row, string in zip(rows, strings, strict=True):
            if fault := fault_of(string, n_bits, layout.digits, row.line == layout.start):
                raise refuse(row, f": {fault}")
        strings = ["?" * n_bits if kind(x) is Kind.MISSING else x for x in strings]
        return [string[j] for string in strings for j in layout.chosen]
    if isinstance(layout.chosen, range):
        return list(chain.from_iterable(row.cells[:width] for row in rows))
    return [row.cells[j] for row in rows for j in layout.chosen]


def marks_a_sum(label: str) -> bool:
    """Tell the label of a closing sum."""
    return clean(label).casefold().rstrip(":") in ("total", "totals", "grand total", "sum")


def _refuse_total(name: str, layout: Layout, rows: Sequence[Row]) -> None:
    """Catch a closing sum, which would pass for data once its label's column is dropped."""
    *others, label = (row.cells[0] for row in rows)
    if marks_a_sum(label) and layout.width > 1 and label not in others:
        raise InputError(
            f"{name}, {layout.unit} {rows[-1].line:,}, column 1: {quote(label)} marks a sum, not a "
            f"sample. Remove the {layout.unit}, or rename it."
        )


def _warn_of_blanks(grid: Grid, blank_lines: list[int]) -> None:
    """Warn of blanks within a single column, which is how a spreadsheet saves its missing cells."""
    assert grid.lines is not None
    within = [line for line in blank_lines if grid.lines[0] < line < grid.lines[-1]]
    # A file that is double-spaced throughout has lost nothing.
    if within and not (len(grid.lines) > 2 and np.all(np.diff(grid.lines) > 1)):
        warn(
            f"{grid.name}: {count(len(within), 'blank ' + grid.unit)} skipped within its only "
            f"column, the first at {grid.unit} {within[0]:,}. Write NA for a cell that is missing."
        )
