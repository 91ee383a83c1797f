"""The one reader for all tables, and its views of them as bits, states or numbers."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from olmcore._result import Result, frame
from olmcore._storage.atomic import StrPath
from olmcore.data._source import own_copy
from olmcore.data._tables.cells import count
from olmcore.data._tables.coding import (
    Bins,
    Coded,
    as_bits,
    as_cells,
    as_known_bits,
    as_numbers,
    as_states,
)
from olmcore.data._tables.formats import open_contents
from olmcore.data._tables.grid import MISSING, Grid
from olmcore.data._tables.levels import Levels
from olmcore.data._tables.reading import read_cells, read_samples
from olmcore.data._tables.request import Codes, Columns, Missing, Request, Spelling

if TYPE_CHECKING:
    import pandas as pd


class Table(Result):
    r"""What was read from a file.

    Attributes
    ----------
    values : ndarray
        A row for each sample. It is the caller's own copy, unless `mapped` was asked for.
    names : tuple of str or None
        The columns' names, if there is a header.
    description : str
        Tells a user the rows, columns, header and coding, and what was left out.
    column_numbers : sequence of int
        The columns' places in the file, counted from 1 as in `columns` and `drop`.
    row_names : tuple of str or None
        The labels of an index or an id column, or the names of an alignment's sequences.
    alphabet : str or None
        For an alignment, the letters that the codes of `read_states` stand for.
    gaps : ndarray of bool or None
        True for each missing cell of `values`, if any was kept or masked.
    kept : ndarray of bool or None
        For each row of the file, whether it is in `values`, if any was dropped.
    levels : tuple or None
        From `read_binary` without a threshold, each column's name and the values that are 0 and 1.
        It is empty if all are plain bits: 0/1, +-1, y/n or true/false.

    Examples
    --------
    >>> from pathlib import Path
    >>> from olmcore.data import read_table
    >>> _ = Path("example.csv").write_text("a,b,c\n1,0,1\n0,0,1\n")
    >>> table = read_table("example.csv", drop="b")
    >>> table.names, list(table.column_numbers), table.to_frame().shape
    (('a', 'c'), [1, 3], (2, 2))
    """

    values: NDArray[Any]
    names: tuple[str, ...] | None
    description: str
    column_numbers: Sequence[int]
    row_names: tuple[str, ...] | None = None
    alphabet: str | None = None
    gaps: NDArray[np.bool_] | None = None
    kept: NDArray[np.bool_] | None = None
    levels: Levels | None = None
    # For a command, what `values` were cut or chosen from, where copies and relatives show.
    _source: NDArray[Any] | None = None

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
    missing_codes: Codes = None,
    transpose: bool | None = None,
    spelling: Spelling = "exact",
    insertions: bool | None = None,
    mapped: bool = False,
) -> Table:
    r"""Read text, .npy, .npz, IDX, .mat, .xlsx, Parquet, ARFF, MatrixMarket, FASTA or Stockholm.

    What is not given is worked out from the file, and an `InputError` asks for what cannot be.

    Parameters
    ----------
    path : str or path
        The file, which may be gzipped.
    header : bool, optional
        Whether the first row names the columns.
    columns, drop : str, int or sequence, optional
        The columns to read and to leave out: names, numbers counted from 1, or ranges such as
        "2-17" and "2-". A string is a name first; an int or "#3" is always a number.
    array : str, optional
        The array of an .npz or .mat, or the sheet, where there are several. A struct's field is
        named as in "data.X".
    separator : str, optional
        ",", ";", "|", "tab", "space", "none" (one column), or "bits", "digits" or "letters" (a
        column for each character).
    decimal : {".", ","}, optional
        The decimal sign.
    encoding : str, optional
        Of a text file, such as "cp1251". UTF-8, -16, -32 and Windows-1252 need not be named.
    missing : {"error", "drop", "keep", "mask"}
        Whether to refuse empty cells, ?, . and NA, to drop their rows, or to keep them. "mask"
        keeps them even among bits, as 0, for a caller who heeds `Table.gaps`.
    missing_codes : str, float or sequence, optional
        Further values that mean a missing cell, such as "99,-99", or "age=999" for one column.
        "none" says that there are no others, where the reader would ask about a likely one.
    transpose : bool, optional
        Whether the file has a column for each sample. `columns` and `drop` then choose its rows.
    spelling : {"exact", "loose", None}
        Whether words that differ only in case, spaces or a closing mark are two values or one.
        None asks if there are any, and is the default of the other readers.
    insertions : bool, optional
        Whether to keep an alignment's insertions as sites. By default they are left out, if the
        file marks them.
    mapped : bool
        Allow `values` to be a read-only view of an .npy or IDX file, which saves memory. The file
        must then not be written to while they are in use.

    Returns
    -------
    Table
        Its values are numeric if every cell is a number, and otherwise objects: numbers, strings,
        and None for a missing cell.

    Examples
    --------
    >>> from pathlib import Path
    >>> from olmcore.data import read_table
    >>> _ = Path("example.csv").write_text("animal,legs\ncat,4\nhen,2\n")
    >>> read_table("example.csv").values[:, 0].tolist()
    ['cat', 'hen']
    """
    layout = header, columns, drop, array, separator, decimal, encoding
    cells = missing, missing_codes, transpose, spelling, insertions
    return table_of(Request(os.fspath(path), *layout, *cells), mapped)


def table_of(request: Request, mapped: bool = False) -> Table:
    """Do as `read_table`."""
    grid = read_cells(request)
    return make_table(grid, as_cells(grid), mapped)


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
    missing_codes: Codes = None,
    transpose: bool | None = None,
    spelling: Spelling = None,
    insertions: bool | None = None,
    threshold: float | None = None,
    levels: Levels | None = None,
    mapped: bool = False,
) -> Table:
    r"""Read a table of bits, written as 0/1, +-1, y/n, or any two values to a column.

    Parameters
    ----------
    path, header, columns, drop, array, separator, decimal, encoding, mapped
        As for `read_table`.
    missing, missing_codes, transpose, spelling, insertions
        As for `read_table`. Missing cells can be kept only as the 0 of a column of ticks.
    threshold : float, optional
        Read numbers above it as 1, and the others as 0.
    levels : tuple, optional
        The `levels` of the training table. Without a threshold, each value gets the bit that it had
        there, and any other is refused. By default the file's own values decide.

    Returns
    -------
    Table
        With values of 0 and 1, as uint8.

    Examples
    --------
    >>> from pathlib import Path
    >>> from olmcore.data import read_binary
    >>> _ = Path("example.csv").write_text("first,second\ny,n\nn,?\ny,y\n")
    >>> read_binary("example.csv", missing="drop").values.tolist()
    [[1, 0], [1, 1]]
    """
    layout = header, columns, drop, array, separator, decimal, encoding
    cells = missing, missing_codes, transpose, spelling, insertions
    request = Request(os.fspath(path), *layout, *cells, reals=threshold is not None)
    grid = read_samples(request, "tick" if threshold is None else "none")
    if levels is None or threshold is not None:
        return make_table(grid, as_bits(grid, threshold), mapped)
    return make_table(grid, as_known_bits(grid, levels, loose=spelling == "loose"), mapped)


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
    missing_codes: Codes = None,
    transpose: bool | None = None,
    spelling: Spelling = None,
    insertions: bool | None = None,
    threshold: float | None = None,
    bins: Bins = None,
    mapped: bool = False,
) -> Table:
    r"""Read a table of bits, whole numbers or words, ready for counting its distinct rows.

    Parameters
    ----------
    path, header, columns, drop, array, separator, decimal, encoding, mapped
        As for `read_table`.
    missing, missing_codes, transpose, spelling, insertions
        As for `read_table`. A missing cell that is kept is a value of its own.
    threshold : float, optional
        Read numbers above it as 1, and the others as 0. Real numbers need this or `bins`.
    bins : int or sequence of float, optional
        Cut numbers into this many equal bins over the whole table's range, or at these edges.

    Returns
    -------
    Table
        With small integers, which are equal within a column where the cells are. Binary data become
        0 and 1, and a table of integers keeps its values.

    Examples
    --------
    >>> from pathlib import Path
    >>> from olmcore.data import read_states
    >>> _ = Path("example.csv").write_text("a,b\n0.1,0.9\n0.5,0.2\n")
    >>> read_states("example.csv", bins=3).values.tolist()
    [[0, 2], [1, 0]]
    """
    reals = threshold is not None or bins is not None
    layout = header, columns, drop, array, separator, decimal, encoding
    cells = missing, missing_codes, transpose, spelling, insertions
    grid = read_samples(Request(os.fspath(path), *layout, *cells, reals=reals))
    return make_table(
        grid, as_states(grid, threshold, bins, lenient=missing in ("keep", "mask")), mapped
    )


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
    missing_codes: Codes = None,
    transpose: bool | None = None,
    spelling: Spelling = None,
    insertions: bool | None = None,
    mapped: bool = False,
) -> Table:
    r"""Read a table of finite numbers.

    Parameters
    ----------
    path, header, columns, drop, array, separator, decimal, encoding, mapped
        As for `read_table`.
    missing, missing_codes, transpose, spelling, insertions
        As for `read_table`.

    Returns
    -------
    Table
        With float64 values, and NaN for any missing cell that was kept.

    Examples
    --------
    >>> from pathlib import Path
    >>> from olmcore.data import read_numbers
    >>> _ = Path("example.csv").write_text("a;b\n1,5;2\n0,25;3\n")
    >>> read_numbers("example.csv").values.tolist()
    [[1.5, 2.0], [0.25, 3.0]]
    """
    layout = header, columns, drop, array, separator, decimal, encoding
    cells = missing, missing_codes, transpose, spelling, insertions
    grid = read_samples(Request(os.fspath(path), *layout, *cells), gap="nan")
    return make_table(grid, as_numbers(grid), mapped)


def list_arrays(path: StrPath) -> tuple[str, ...]:
    """List the tables in a file that holds several, so that `array` can choose one.

    Parameters
    ----------
    path : str or path
        An .npz, a .mat or a workbook.

    Returns
    -------
    tuple of str
        The names of its arrays or sheets, in order; empty for other formats. Single values beside
        larger arrays are left out.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.data import list_arrays
    >>> np.savez("example.npz", first=np.eye(2), second=np.eye(3))
    >>> list_arrays("example.npz")
    ('first', 'second')
    """
    with open_contents(path) as contents:
        return contents.tables


def make_table(grid: Grid, coded: Coded, mapped: bool) -> Table:
    """Return coded values with an account of the reading."""
    n_rows, width = coded.values.shape
    header = "a header" if grid.names else "no header"
    summary = f"{count(n_rows, 'row')}, {count(width, 'column')}, {header}, coded {coded.coding}"
    places = grid.columns
    # An array may have too many columns to list.
    numbers = range(1, width + 1) if isinstance(places, range) else tuple(j + 1 for j in places)
    values = coded.values if mapped else own_copy(coded.values)
    description = "; ".join([summary, *grid.notes])
    gaps = None if grid.marks is None else grid.marks == MISSING
    gaps = gaps if gaps is not None and gaps.any() else None
    more = grid.row_names, grid.alphabet, gaps, grid.kept, coded.levels
    source = coded.uncut if grid.all_sites is None and mapped else grid.all_sites
    return Table(values, grid.names, description, numbers, *more, source)
