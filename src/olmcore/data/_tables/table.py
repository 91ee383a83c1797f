"""The one reader for all tables, and its views of them as bits, states or numbers."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from olmcore._result import Result, frame
from olmcore._storage.atomic import StrPath
from olmcore.data._source import own_copy
from olmcore.data._tables.cells import count
from olmcore.data._tables.coding import Bins as Bins
from olmcore.data._tables.coding import (
    Coded,
    as_bits,
    as_cells,
    as_numbers,
    as_states,
    settle_missing,
)
from olmcore.data._tables.coding import Missing as Missing
from olmcore.data._tables.formats import open_contents, read_grid
from olmcore.data._tables.grid import Grid
from olmcore.data._tables.request import Columns as Columns
from olmcore.data._tables.request import Request

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Table(Result):
    """What was read from a file.

    `values` has a row for each sample, and is the caller's own unless `mapped` was asked for.
    `names` are the columns' names, if there is a header. `description` tells a user the rows,
    columns, header and coding, and what was skipped. `column_numbers` are the columns' places in
    the file, counted from 1 as in `columns` and `drop`. `row_names` are the labels of an index
    column, or the names of an alignment's sequences. For an alignment, `alphabet` holds the
    letters that the codes of `read_states` stand for.
    """

    values: NDArray[Any]
    names: tuple[str, ...] | None
    description: str
    column_numbers: Sequence[int]
    row_names: tuple[str, ...] | None = None
    alphabet: str | None = None

    def __repr__(self) -> str:
        return f"Table({' x '.join(map(str, self.values.shape))}, {self.values.dtype})"

    def to_frame(self) -> "pd.DataFrame":
        """Return a copy of `values`, under the columns' names or else their numbers in the file."""
        columns = list(self.names or self.column_numbers)
        return frame(self.values, index=self.row_names, columns=columns, copy=True).infer_objects()


def read_table(
    path: StrPath,
    *,
    header: bool | None = None,
    columns: Columns = None,
    drop: Columns = None,
    array: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Missing = "error",
    mapped: bool = False,
) -> Table:
    """Read text, .npy, .npz, IDX, .mat, .xlsx, Parquet, ARFF, MatrixMarket, FASTA or Stockholm.

    The values are numeric if every cell is a number, and otherwise objects: numbers, strings,
    and None for a missing cell. What is not given is worked out from the file, and an InputError
    asks for what cannot be.

    header: whether the first row names the columns.
    columns, drop: the columns to read and to leave out: names, numbers counted from 1, or ranges
        such as "2-17" and "2-". A string is a name first; an int or "#3" is always a number.
    array: the array of an .npz or .mat, or the sheet, where there are several. A struct's field
        is named as in "data.X".
    separator: ",", ";", "|", "tab", "space", "none" (one column), or "bits" or "digits" (a column
        for each character).
    decimal: "." or ",".
    encoding: of a text file, such as "cp1251". UTF-8, -16, -32 and Windows-1252 need not be named.
    missing: for empty cells, ?, . and NA: "error", "drop" their rows, or "keep" them.
    mapped: allow `values` to be a read-only view of an .npy or IDX file, which saves memory. The
        file must then not be written to while they are in use.
    """
    request = Request(os.fspath(path), header, columns, drop, array, separator, decimal, encoding)
    grid = settle_missing(read_grid(path, request), missing)
    return _table(grid, as_cells(grid), mapped)


def read_binary(
    path: StrPath,
    *,
    header: bool | None = None,
    columns: Columns = None,
    drop: Columns = None,
    array: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Missing = "error",
    threshold: float | None = None,
    mapped: bool = False,
) -> Table:
    """Read 0/1, +-1, y/n or true/false as uint8 0/1; with `threshold`, 1 for numbers above it.

    Missing cells cannot be kept. The other options are those of `read_table`.
    """
    reals = threshold is not None
    request = Request(
        os.fspath(path), header, columns, drop, array, separator, decimal, encoding, reals
    )
    grid = settle_missing(read_grid(path, request), missing, can_keep=False)
    return _table(grid, as_bits(grid, threshold), mapped)


def read_states(
    path: StrPath,
    *,
    header: bool | None = None,
    columns: Columns = None,
    drop: Columns = None,
    array: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Missing = "error",
    threshold: float | None = None,
    bins: Bins = None,
    mapped: bool = False,
) -> Table:
    """Read bits, integers or words as small integers, equal in a column where the cells are.

    Binary data become 0/1, and a table of integers keeps its values. Real numbers need a
    `threshold`, or `bins`: their edges, or a number of equal bins over the whole table's range.
    A kept missing cell is a value of its own. The other options are those of `read_table`.
    """
    reals = threshold is not None or bins is not None
    request = Request(
        os.fspath(path), header, columns, drop, array, separator, decimal, encoding, reals
    )
    grid = settle_missing(read_grid(path, request), missing)
    return _table(grid, as_states(grid, threshold, bins, lenient=missing == "keep"), mapped)


def read_numbers(
    path: StrPath,
    *,
    header: bool | None = None,
    columns: Columns = None,
    drop: Columns = None,
    array: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Missing = "error",
    mapped: bool = False,
) -> Table:
    """Read finite numbers as float64, and kept missing cells as NaN. See `read_table`."""
    request = Request(os.fspath(path), header, columns, drop, array, separator, decimal, encoding)
    grid = settle_missing(read_grid(path, request), missing)
    return _table(grid, as_numbers(grid), mapped)


def list_arrays(path: StrPath) -> tuple[str, ...]:
    """Return the names of the arrays of an .npz or .mat, or of a workbook's sheets, in order.

    Single values beside larger arrays are left out. Other formats give an empty tuple.
    """
    with open_contents(path, os.fspath(path)) as contents:
        return contents.tables


def _table(grid: Grid, coded: Coded, mapped: bool) -> Table:
    n_rows, width = coded.values.shape
    header = "a header" if grid.names else "no header"
    summary = f"{count(n_rows, 'row')}, {count(width, 'column')}, {header}, coded {coded.coding}"
    places = grid.columns
    # An array may have too many columns to list.
    numbers = range(1, width + 1) if isinstance(places, range) else tuple(j + 1 for j in places)
    values = coded.values if mapped else own_copy(coded.values)
    description = "; ".join([summary, *grid.notes])
    return Table(values, grid.names, description, numbers, grid.row_names, grid.alphabet)
