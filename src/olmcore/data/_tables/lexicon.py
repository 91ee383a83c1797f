"""Turning the text of many cells into numbers and marks, with one decimal sign for them all."""

from collections.abc import Sequence
from itertools import count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, argument
from olmcore.data._tables.cells import BINARY_WORDS, INTEGER, MISSING_WORDS, clean, quote, readings
from olmcore.data._tables.grid import EXACT_INTEGERS, MISSING, NUMBER, Grid, compact

Encoded = tuple[NDArray[Any], NDArray[Any] | None]

_FEW_SPELLINGS = 256


class Lexicon:
    """The words met so far, and the first cell that spoke for each decimal sign."""

    def __init__(self, decimal: str | None) -> None:
        self.decimal = decimal
        self.words = ["", ""]
        self.numerals: set[int] = set()
        self.sure: dict[str, tuple[int, str]] = {}
        """By sign, the index and text of a cell such as 0,5 that can be read one way only."""
        self.unsure: dict[str, tuple[int, str]] = {}
        """The same for a cell such as 1,234, which is read as a decimal meanwhile."""
        self._marks: dict[str, int] = {}

    @property
    def settled_sign(self) -> str | None:
        """The decimal sign that was given, or else the first that a cell has shown."""
        return self.decimal or next(iter(self.sure), None)

    def decimal_sign(self, grid: Grid, *, semicolons: bool) -> str:
        """Return the sign of the cells read into `grid`, or refuse a mixed or doubtful one."""

        def place(index: int) -> str:
            return grid.place(*divmod(index, grid.numbers.shape[1]))

        sign = self.settled_sign
        if sign and (other := self.sure.get("," if sign == "." else ".")):
            source = argument("decimal") if self.decimal else place(self.sure[sign][0])
            raise InputError(
                f"{grid.name}, {place(other[0])}: {quote(other[1])} does not have the decimal sign "
                f"{sign!r} of {source}. Use one sign throughout."
            )
        # 1.234 is a decimal, except between semicolons, which come with decimal commas.
        if not sign and (doubt := self.unsure.get(",") or (semicolons and self.unsure.get("."))):
            raise InputError(
                f"{grid.name}, {place(doubt[0])}: {quote(doubt[1])} may have a decimal sign or a "
                f"thousands separator. Give {argument('decimal', '.')} or "
                f"{argument('decimal', ',')}"
            )
        return sign or "."

    def label(self, grid: Grid) -> None:
        """Give a grid the words that its marks stand for."""
        grid.words, grid.numerals = self.words, self.numerals

    def encode(self, cells: Sequence[str], offset: int) -> Encoded:
        """Return the numbers and the marks, if any, of the cells that follow `offset` others."""
        is_varied = len(set(cells[: 4 * _FEW_SPELLINGS])) > _FEW_SPELLINGS
        if is_varied and (bulk := self._encode_reals(cells, offset)):
            return bulk
        # Each distinct spelling is read once. A cell's code is the index of its first twin.
        firsts: dict[str, int] = {}
        codes = np.fromiter(map(firsts.setdefault, cells, count()), np.intp, len(cells))
        numbers, marks = np.zeros(len(cells)), np.zeros(len(cells), np.uint32)
        for cell, index in firsts.items():
            numbers[index], marks[index] = self._read(cell, offset + index)
        distinct = list(firsts.values())
        numbers = numbers.astype(compact(numbers[distinct]).dtype, copy=False)
        return numbers[codes], self._pack(marks[codes]) if marks.any() else None

    def _encode_reals(self, cells: Sequence[str], offset: int) -> Encoded | None:
        """Leave mostly distinct numbers to `float`, once the decimal sign is settled."""
        decimal = self.settled_sign
        text = "".join(cells)
        barred = {".": ",", ",": ".", None: ".,"}[decimal] + "_"
        if any(character in text for character in barred) or not text.isascii():
            return None
        plain = map(str.replace, cells, repeat(","), repeat(".")) if decimal == "," else cells
        try:
            numbers = np.fromiter(map(float, plain), float, len(cells))
        except ValueError:
            return None
        marks = np.zeros(len(cells), np.uint32)
        odd = ~(np.abs(numbers) < EXACT_INTEGERS)
        for index in np.flatnonzero(odd | (numbers == np.floor(numbers))).tolist():
            if odd[index] or cells[index].lstrip()[0] == "0":
                numbers[index], marks[index] = self._read(cells[index], offset + index)
        return compact(numbers), self._pack(marks) if marks.any() else None

    def _pack(self, marks: NDArray[Any]) -> NDArray[Any]:
        return marks.astype(np.min_scalar_type(len(self.words)))

    def _read(self, cell: str, index: int) -> tuple[float, int]:
        cell = clean(cell)
        if cell.casefold() in MISSING_WORDS:
            return 0, MISSING
        point, comma = readings(cell)
        if point is not None and point == comma:
            padded = len(cell) > 1 and cell[0] == "0"
            if (padded or abs(point) >= EXACT_INTEGERS) and INTEGER.fullmatch(cell):
                self.numerals.add(mark := self._mark(cell))
                return point, mark
            return point, NUMBER
        if point is not None and comma is not None:
            sign = "." if "." in cell else ","
            self.unsure.setdefault(sign, (index, cell))
            return (point if (self.decimal or sign) == "." else comma), NUMBER
        for sign, value in ((".", point), (",", comma)):
            if value is not None:
                self.sure.setdefault(sign, (index, cell))
                return value, NUMBER
        return 0, self._mark(cell)

    def _mark(self, word: str) -> int:
        # Yes and YES are one answer, but AA, Aa and aa, or T and t, are genes.
        is_answer = 1 < len(word) < 6 and word.casefold() in BINARY_WORDS
        mark = self._marks.setdefault(word.casefold() if is_answer else word, len(self.words))
        if mark == len(self.words):
            self.words.append(word)
        return mark
