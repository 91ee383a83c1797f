"""Reading the rows of a text table, a block of lines at a time."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, OlmcoreWarning
from olmcore.data._tables.cells import BIT_STRING, Kind, clean, count, kind, quote
from olmcore.data._tables.grid import EXACT_INTEGERS, Grid, compact
from olmcore.data._tables.layout import Layout, find_layout, fits, ragged
from olmcore.data._tables.lexicon import Lexicon
from olmcore.data._tables.request import Request
from olmcore.data._tables.separator import CHARACTERS, is_remark, split_rows
from olmcore.data._tables.text import text_blocks


class _Block(NamedTuple):
    lines: NDArray[np.int64]
    numbers: NDArray[Any]
    marks: NDArray[Any] | None


def read_text(request: Request, source: IO[bytes], unit: str = "line") -> Grid:
    """Read delimited text, or lines of bits. `unit` is what messages call a line."""
    layout = find_layout(request, text_blocks(request.name, source), unit)
    reader = _RowReader(request, layout, unit)
    grid = reader.read(text_blocks(request.name, source))
    decimal = _decimal_sign(request, layout, reader.lexicon, grid)
    if request.decimal is None and reader.lexicon.unsure.keys() - {decimal}:
        return read_text(replace(request, decimal=decimal), source, unit)
    if decimal == ",":
        grid.notes.append("decimal commas")
    if layout.width == 1 and not layout.n_bits:
        _warn_of_blanks(grid, reader.blank_lines)
    return grid


def _warn_of_blanks(grid: Grid, blank_lines: list[int]) -> None:
    """Warn of blanks within a single column, which is how a spreadsheet saves its missing cells."""
    assert grid.lines is not None
    within = [line for line in blank_lines if grid.lines[0] < line < grid.lines[-1]]
    double_spaced = len(grid.lines) > 2 and np.all(np.diff(grid.lines) > 1)
    if within and not double_spaced:
        warnings.warn(
            f"{grid.name}: {count(len(within), 'blank ' + grid.unit)} skipped within its only "
            f"column, the first at {grid.unit} {within[0]:,}. Write NA for a cell that is missing.",
            OlmcoreWarning,
            stacklevel=5,
        )


def _decimal_sign(request: Request, layout: Layout, lexicon: Lexicon, grid: Grid) -> str:
    def place(index: int) -> tuple[int, int]:
        return divmod(index, grid.numbers.shape[1])

    decimal = lexicon.settled_sign
    if decimal is not None:
        if other := lexicon.sure.get("," if decimal == "." else "."):
            source = (
                "--decimal" if request.decimal else grid.place(*place(lexicon.sure[decimal][0]))
            )
            raise InputError(
                f"{request.name}, {grid.place(*place(other[0]))}: {quote(other[1])} does not have "
                f"the decimal sign {decimal!r} of {source}. Use one sign throughout."
            )
        return decimal
    # 1.234 is a decimal, except between semicolons, which come with decimal commas.
    doubtful = lexicon.unsure.get(",") or (layout.separator == ";" and lexicon.unsure.get("."))
    if doubtful:
        raise InputError(
            f"{request.name}, {grid.place(*place(doubtful[0]))}: {quote(doubtful[1])} may have a "
            "decimal sign or a thousands separator. Give --decimal . or --decimal ,"
        )
    return "."


class _RowReader:
    """Takes each block by the fastest route that its lines allow."""

    def __init__(self, request: Request, layout: Layout, unit: str) -> None:
        self.name, self.layout, self.unit = request.name, layout, unit
        self.lexicon = Lexicon(request.decimal)
        self.character = CHARACTERS.get(layout.separator)
        self.columns = layout.chosen_bits if layout.n_bits else layout.chosen
        self.n_skipped = 0
        self.blank_lines: list[int] = []

    def read(self, blocks: Iterator[tuple[int, str]]) -> Grid:
        layout = self.layout
        parts: list[_Block] = []
        n_cells = 0
        for first, text in blocks:
            if first < layout.start:
                text = text.split("\n", layout.start - first)[-1]
                first = layout.start
            if text:
                fast = self._digits(first, text) or self._numbers(first, text)
                parts.append(fast or self._cells(first, text, n_cells))
                n_cells += parts[-1].numbers.size
        marks = None
        if any(part.marks is not None for part in parts):
            marks = np.concatenate(
                [np.zeros(p.numbers.shape, np.uint8) if p.marks is None else p.marks for p in parts]
            )
        header = None if layout.n_bits else layout.header
        notes = list(layout.notes)
        if self.n_skipped:
            notes.append(f"{count(self.n_skipped, 'blank or comment ' + self.unit)} skipped")
        return Grid(
            self.name,
            np.concatenate([part.numbers for part in parts]),
            self.columns,
            marks,
            self.lexicon.words,
            self.lexicon.numerals,
            self.lexicon.merged,
            tuple(header[j] for j in self.columns) if header else None,
            np.concatenate([part.lines for part in parts]),
            self.unit,
            is_text=True,
            notes=notes,
        )

    def _digits(self, first: int, text: str) -> _Block | None:
        """Read lines that hold one digit a cell straight from their bytes."""
        layout = self.layout
        length = layout.n_bits + 1 if layout.n_bits else 2 * layout.width
        if (layout.n_bits and layout.width > 1) or layout.spare:
            return None
        if len(text) % length or not text.isascii():
            return None
        table = np.frombuffer(text.encode(), np.uint8).reshape(-1, length)
        digits = table[:, : -1 : 1 if layout.n_bits else 2] - np.uint8(ord("0"))
        if digits.max() > (1 if layout.n_bits else 9) or np.any(table[:, -1] != ord("\n")):
            return None
        if layout.width > 1 and np.any(table[:, 1:-1:2] != ord(self.character or " ")):
            return None
        if not isinstance(self.columns, range):
            digits = digits[:, self.columns]
        return _Block(np.arange(first, first + len(table)), digits, None)

    def _numbers(self, first: int, text: str) -> _Block | None:
        """Leave plain numbers to NumPy's parser, once a point is known to be a decimal point."""
        layout = self.layout
        if layout.n_bits or layout.spare or not text.isascii() or text.isspace():
            return None
        if "." in text and self.lexicon.settled_sign != ".":
            return None
        if _has_leading_zeros(text):
            return None
        lines = text[:-1].split("\n")
        delimiter = None if self.character == " " else self.character
        dtype = np.float64 if any(character in text for character in ".eEnN") else np.int64
        try:
            values = np.loadtxt(lines, dtype, delimiter=delimiter, comments=None, ndmin=2)
        except ValueError:
            return None
        if values.shape != (len(lines), layout.width):
            return None
        if not isinstance(self.columns, range):
            values = values[:, self.columns]
        if not -EXACT_INTEGERS < values.min() <= values.max() < EXACT_INTEGERS:
            return None
        return _Block(np.arange(first, first + len(lines)), compact(values), None)

    def _cells(self, first: int, text: str, offset: int) -> _Block:
        layout = self.layout
        lines = text[:-1].split("\n")
        cells = self._split_plain(text, lines)
        if cells is not None:
            numbers = np.arange(first, first + len(lines))
        else:
            kept, cells = self._split_with_care(first, lines)
            numbers = np.array(kept, np.int64)
        self._refuse_second_header(numbers, cells)
        self._refuse_total(numbers, cells)
        for column in layout.spare:
            for line, cell in zip(numbers, cells[column :: layout.width], strict=True):
                if clean(cell):
                    raise InputError(
                        f"{self._place(line)}: {quote(cell)} is in column {column + 1}, which is "
                        "empty above. Remove it, or give the column a name."
                    )
        cells = _pick(cells, layout.width, layout.chosen)
        if layout.n_bits:
            cells = _pick(self._split_bits(numbers, cells), layout.n_bits, layout.chosen_bits)
        values, marks = self.lexicon.encode(cells, offset)
        shape = (len(numbers), len(self.columns))
        values = values.reshape(shape) if cells else np.empty(shape, np.uint8)
        return _Block(numbers, values, None if marks is None else marks.reshape(shape))

    def _split_plain(self, text: str, lines: list[str]) -> list[str] | None:
        """Split a block at once if it has no quotes, comments, blank or ragged rows."""
        character, width = self.character, self.layout.width
        if '"' in text or "#" in text or not text.isascii():
            return None
        if not all(map(str.strip, lines, repeat(f" \t\f\v{character or ''}"))):
            return None
        if character is None:
            return lines
        if character == " ":
            return text.split() if set(map(len, map(str.split, lines))) == {width} else None
        if set(map(str.count, lines, repeat(character))) != {width - 1}:
            return None
        return character.join(lines).split(character)

    def _split_with_care(self, first: int, lines: list[str]) -> tuple[list[int], list[str]]:
        width = self.layout.width
        kept: list[int] = []
        cells: list[str] = []
        for row in split_rows(self.name, first, lines, self.layout.separator):
            line = lines[row.line - first]
            # This is how pandas writes a missing value in a table of one column.
            empty_cell = width == 1 and line == '""'
            if is_remark(line) or not (empty_cell or any(map(clean, row.cells))):
                self.n_skipped += 1
                if width == 1 and not is_remark(line):
                    self.blank_lines.append(row.line)
            elif len(row.cells) == width or fits(row.cells, width):
                kept.append(row.line)
                cells += row.cells[:width]
            elif line.lstrip().startswith("#"):
                self.n_skipped += 1
            else:
                raise ragged(self.name, self.layout, row, self.unit)
        return kept, cells

    def _refuse_second_header(self, lines: NDArray[np.int64], cells: list[str]) -> None:
        header, width = self.layout.header, self.layout.width
        if not header or kind(header[-1]) is not Kind.WORD or width == 1:
            return
        last = cells[width - 1 :: width]
        if header[-1] not in "\n".join(last):
            return
        for row, cell in enumerate(last):
            if (
                header[-1] in cell
                and list(map(clean, cells[row * width : (row + 1) * width])) == header
            ):
                raise InputError(f"{self._place(lines[row])}: the header is repeated. Remove it.")

    def _refuse_total(self, lines: NDArray[np.int64], cells: list[str]) -> None:
        """Catch a closing sum, which would pass for data once its label's column is dropped."""
        labels = cells[:: self.layout.width]
        if self.layout.width == 1 or not labels or labels.count(labels[-1]) > 1:
            return
        if clean(labels[-1]).casefold().rstrip(":") in ("total", "totals", "grand total", "sum"):
            raise InputError(
                f"{self._place(lines[-1])}, column 1: {quote(labels[-1])} marks a sum, not a "
                f"sample. Remove the {self.unit}, or rename it."
            )

    def _split_bits(self, lines: NDArray[np.int64], cells: list[str]) -> list[str]:
        n_bits = self.layout.n_bits
        strings = ["?" * n_bits if kind(x) is Kind.MISSING else x for x in map(clean, cells)]
        for line, string in zip(lines, strings, strict=True):
            if len(string) != n_bits or not BIT_STRING.fullmatch(string):
                raise InputError(
                    f"{self._place(line)}: {quote(string)} is not a string of {n_bits} bits like "
                    "the others. Correct it, or export the column as text if a spreadsheet dropped "
                    "leading zeros. Give --header for a header, or --separator none for numbers."
                )
        return list("".join(strings))

    def _place(self, line: int | np.integer[Any]) -> str:
        return f"{self.name}, {self.unit} {line:,}"


def _has_leading_zeros(text: str) -> bool:
    """Tell whether a cell begins like 007, and so may be a label rather than a number."""
    codes = np.frombuffer(f" {text}".encode(), np.uint8)
    digit = (codes >= ord("0")) & (codes <= ord("9"))
    within = digit | (codes == ord(".")) | (codes == ord("+")) | (codes == ord("-"))
    return bool(np.any(~within[:-2] & (codes[1:-1] == ord("0")) & digit[2:]))


def _pick(cells: list[str], width: int, columns: Sequence[int]) -> list[str]:
    """Keep some columns of a flat list of rows."""
    if isinstance(columns, range) and len(columns) == width:
        return cells
    return list(chain.from_iterable(zip(*(cells[j::width] for j in columns), strict=True)))
