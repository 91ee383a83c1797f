"""The cells of a table in any format, before they are coded as bits, states or numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.data._source import row_blocks
from olmcore.data._tables.cells import quote

NUMBER, MISSING, FIRST_WORD = 0, 1, 2
EXACT_INTEGERS = 2**53


@dataclass
class Grid:
    """Numbers, and marks on the cells that hold something else."""

    name: str
    numbers: NDArray[Any]
    columns: Sequence[int]
    """The place of each column in the file, counted from 0."""
    marks: NDArray[Any] | None = None
    """NUMBER, MISSING, or an index into `words`. None if every cell is a number."""
    words: list[str] = field(default_factory=lambda: ["", ""])
    numerals: set[int] = field(default_factory=set)
    """The marks of words such as 007, whose value is in `numbers` but does not identify them."""
    names: tuple[str, ...] | None = None
    lines: NDArray[np.int64] | None = None
    unit: str = "row"
    across: str = "column"
    """What the file calls the rows and the columns, which `transpose` exchanges. "": no columns."""
    has_sites: bool = False
    """Whether the cells are a file's lines of sequences, among whose sites `columns` chooses."""
    is_text: bool = False
    head: Sequence[Sequence[str]] = ()
    """A text's first rows as they are written, where 1100.0 differs from 1100."""
    is_alignment: bool = False
    is_flattened: bool = False
    kept: NDArray[np.bool_] | None = None
    """Which of the file's rows are left, if any were dropped."""
    row_names: tuple[str, ...] | None = None
    alphabet: str | None = None
    """For an alignment, the letters that `numbers` index."""
    all_sites: NDArray[Any] | None = None
    """For an alignment or a table of letters, its cells before any sites were chosen."""
    notes: list[str] = field(default_factory=list)

    @property
    def heading(self) -> str:
        """The name of a lone column, or nothing."""
        return self.names[0] if self.names else ""

    def take(self, chosen: Sequence[int]) -> "Grid":
        """Return some of the columns. A run of them is a view, which leaves a mapped file alone."""
        run = slice(chosen[0], chosen[-1] + 1)
        part: Any = run if list(chosen) == list(range(run.start, run.stop)) else list(chosen)
        marks = None if self.marks is None else self.marks[:, part]
        return replace(
            self,
            numbers=self.numbers[:, part],
            marks=marks if marks is not None and marks.any() else None,
            columns=[self.columns[j] for j in chosen],
            names=self.names and tuple(self.names[j] for j in chosen),
        )

    def spell(self, column: int) -> tuple[str, ...]:
        """Return the text of a column's cells."""
        numbers = self.numbers[:, column].tolist()
        if self.marks is None and self.numbers.dtype.kind != "f":
            return tuple(map(str, numbers))
        marks = repeat(NUMBER) if self.marks is None else self.marks[:, column].tolist()
        cells = zip(marks, numbers, strict=False)
        return tuple(self.words[mark] if mark else f"{number:.16g}" for mark, number in cells)

    def error(self, row: int, column: int, message: str) -> InputError:
        """Return an error that names a cell's place and, for {cell} in `message`, its text."""
        mark = NUMBER if self.marks is None else self.marks[row, column]
        text = self.words[mark] if mark != NUMBER else f"{self.numbers[row, column]:.15g}"
        message = message.replace("{cell}", quote(text), 1)
        return InputError(f"{self.name}, {self.place(row, column)}: {message}")

    def place(self, row: int, column: int) -> str:
        """Name a cell's place as an editor or a spreadsheet shows it."""
        line = row + 1 if self.lines is None else self.lines[row]
        return f"{self.unit} {line:,}" + f", {self.column_label(column)}" * bool(self.across)

    def column_label(self, column: int) -> str:
        """Name a column by its number in the file and its header."""
        title = f" ({quote(self.names[column])})" if self.names and self.names[column] else ""
        return f"{self.across} {self.columns[column] + 1}{title}"

    def number_of(self, column: int) -> int | str:
        """Return what to give `drop` for a column: its number, marked if that is also a name."""
        number = int(self.columns[column]) + 1
        return f"#{number}" if str(number) in (self.names or ()) else number

    def find_number(self, test: Callable[[NDArray[Any]], Any]) -> tuple[int, int] | None:
        """Return the row and column of the first number that passes `test`."""
        for rows in row_blocks(self.numbers):
            hits = test(self.numbers[rows])
            if self.marks is not None:
                hits &= self.marks[rows] == NUMBER
            if hits.any():
                row, column = first_cell(hits)
                return rows.start + row, column
        return None

    def extremes(self) -> tuple[Any, Any] | None:
        """Return the least and the greatest number, or None if no cell holds one."""
        ends = []
        for rows in row_blocks(self.numbers):
            block = self.numbers[rows]
            if self.marks is not None:
                block = block[self.marks[rows] == NUMBER]
            if block.size:
                ends += [block.min().item(), block.max().item()]
        return (min(ends), max(ends)) if ends else None

    def convert(self, function: Callable[[NDArray[Any]], Any], dtype: Any) -> NDArray[Any]:
        """Apply `function` to the numbers in blocks, so that only the result takes memory."""
        result = np.empty(self.numbers.shape, dtype)
        for rows in row_blocks(self.numbers):
            result[rows] = function(self.numbers[rows])
        return result

    def cast(self, dtype: Any) -> NDArray[Any]:
        """Return the numbers as `dtype`, without a copy if they are already."""
        return self.numbers if self.numbers.dtype == dtype else self.convert(np.asarray, dtype)


def first_cell(hits: NDArray[np.bool_]) -> tuple[int, int]:
    """Return the row and column of the first true cell."""
    return divmod(int(hits.argmax()), hits.shape[1])


def integer_type(low: float, high: float) -> np.dtype[Any]:
    """Return the smallest type that holds the whole numbers from `low` to `high`."""
    return np.min_scalar_type(int(high) if low >= 0 else min(int(low), -int(high) - 1))


def compact(values: NDArray[Any]) -> NDArray[Any]:
    """Return whole numbers in the smallest type that holds them, and others as they are."""
    if (
        not values.size
        or not -EXACT_INTEGERS < values.min().item() <= values.max().item() < EXACT_INTEGERS
    ):
        return values
    if values.dtype.kind == "f" and np.any(values != np.floor(values)):
        return values
    return values.astype(integer_type(values.min(), values.max()))
