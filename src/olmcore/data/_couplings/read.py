"""An Ising model from files: a matrix or a list, and fields, any of which may carry labels."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from olmcore._arrays import Labels, is_numbering, match_labels
from olmcore._errors import InputError, argument, blaming, warn_if_unconverged
from olmcore._storage.atomic import StrPath
from olmcore.data._couplings.lists import (
    Stated,
    account,
    from_edges,
    from_vector,
    has_dimod_header,
    has_spins_first,
    read_rows,
    refuse_stray_end,
    spins_of_vector,
)
from olmcore.data._source import HeaderError
from olmcore.data._tables.cells import Kind, count, kind, quote
from olmcore.data._tables.coding import as_cells
from olmcore.data._tables.contents import choose_table
from olmcore.data._tables.formats import open_contents
from olmcore.data._tables.request import Columns, Request, Spelling
from olmcore.data._tables.table import Table, list_arrays, table_of
from olmcore.ising._model import Coding, IsingModel, require_model_size

_COUPLING_NAMES = ("couplings", "j")
_FIELD_NAMES = ("fields", "h")

_T = TypeVar("_T")


def read_ising_model(
    couplings: StrPath,
    fields: StrPath | None = None,
    *,
    coding: Coding = "spin",
    header: bool | None = None,
    drop: Columns = None,
    array: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    spelling: Spelling = None,
    layout: Literal["matrix", "edges", "vector"] | None = None,
    first_spin: int | None = None,
    negate: bool = False,
    announce: Callable[[str], None] | None = None,
) -> IsingModel:
    r"""Read the model E(s) = -sum_{i<j} J_ij s_i s_j - sum_i h_i s_i from one file or two.

    Parameters
    ----------
    couplings, fields : path
        Files in any format of `read_table`. One of several arrays may be named `couplings` or `J`,
        and `fields` or `h`. Labelled rows and fields are matched to the columns by label.
    coding : {"spin", "binary"}
        Whether s is +-1 or 0/1. A file that declares itself binary is read so.
    header, drop, array, spelling, separator, decimal, encoding
        As for `read_table`. They describe `couplings`, and the last three `fields` as well.
    layout : {"matrix", "edges", "vector"}, optional
        A square matrix; rows of `i j value`; or the n fields and then the n(n-1)/2 couplings, as
        ConIII writes them. By default it is told from the shape.
    first_spin : {0, 1}, optional
        Count an edge list's spins from this number, so that any it skips are free spins. By default
        the spins are those that it names.
    negate : bool
        Change the sign of couplings and fields, for files written for E = +sum J s s + sum h s.
        A file with dimod's header says that it is, and is negated either way.
    announce : callable, optional
        Is told what each file held.

    Returns
    -------
    IsingModel
        The model, checked and with symmetric couplings.

    Examples
    --------
    >>> from pathlib import Path
    >>> from olmcore.data import read_ising_model
    >>> _ = Path("example.csv").write_text("spin,a,b,c\na,0,2,-1\nb,2,0,1\nc,-1,1,0\n")
    >>> read_ising_model("example.csv").couplings[0].tolist()
    [0.0, 2.0, -1.0]
    """
    if layout not in (None, "matrix", "edges", "vector"):
        raise InputError(f"layout must be 'matrix', 'edges' or 'vector', not {layout!r}.")
    if first_spin not in (None, 0, 1):
        raise InputError(f"first_spin must be 0 or 1, not {first_spin!r}.")
    if fields is None and _named_array(couplings, _FIELD_NAMES) not in (None, array):
        fields = couplings
    array = array or _named_array(couplings, _COUPLING_NAMES)
    field_array = None if fields is None else _named_array(fields, _FIELD_NAMES)
    marks = separator, decimal, encoding
    request = Request(os.fspath(couplings), header, None, drop, array, *marks, spelling=spelling)
    of_fields = Request(os.fspath(fields or ""), None, None, None, field_array, *marks)
    found = _read_couplings(request, layout, first_spin)
    if fields is not None and found.first_spin is not None and Path(couplings).is_file():
        # A field for every number, skipped or not, counts the spins as a line of counts would.
        with suppress(InputError):
            every = _read_couplings(request, layout, found.first_spin)
            if Path(fields).is_file():
                _read(of_fields, partial(_vector, every))
                found = every
    negate = negate or found.coding is not None
    declared = found.coding or _stored_word(couplings, "coding")
    # Another program's file may use the name `reason` for something else.
    reason = _stored_word(couplings, "reason") * (_stored_word(couplings, "converged") == "False")
    warn_if_unconverged(couplings, reason)
    if declared == "spin" and coding == "binary":
        raise InputError(
            f"{couplings} says that it is written for +-1 spins. Leave out {argument('coding')}."
        )
    coding = "binary" if declared == "binary" else coding
    if announce is not None:
        sign = "E = +sum J s s, and so negated" if negate else "E = -sum J s s"
        units = ", with s = 0 or 1" if coding == "binary" else ""
        origin = _origin(couplings, array, *([field_array] if fields == couplings else []))
        announce(f"Read {couplings}: {found.description}{origin}; taken as {sign}{units}.")
    vector = found.fields
    if fields is not None:
        if vector is not None:
            raise InputError(f"{couplings} holds fields, and so does {fields}. Give them once.")
        vector = _read(of_fields, partial(_vector, found))
        if announce is not None:
            origin = "" if fields == couplings else _origin(fields, field_array)
            announce(f"Read {fields}: fields of {count(len(vector), 'spin')}{origin}.")
    with blaming(fields or couplings):
        model = IsingModel(found.couplings, vector, coding)
    matrix, vector = (0 - each if negate else each for each in (model.couplings, model.fields))
    return IsingModel(matrix, vector, coding, reason=reason, names=found.labels)


def _read_couplings(request: Request, layout: str | None, first_spin: int | None) -> Stated:
    """Take a file for a matrix if it is a valid one, and otherwise for the list that it fits."""
    path = Path(request.name)
    if layout == "edges" or (layout is None and path.is_file() and has_dimod_header(request)):
        return from_edges(read_rows(request), first_spin)
    if layout == "vector":
        return from_vector(read_rows(request).grid)
    try:
        matrix = _read(request, _matrix)
        with blaming(request.name):
            IsingModel(matrix.couplings)
    except InputError as error:
        if layout is None and path.is_fifo():
            raise InputError(
                f"{error} For a list that comes by a pipe, give {argument('layout')}."
            ) from error
        if layout is None and (found := _as_list(request, error, first_spin)):
            return found
        raise
    return matrix


def _as_list(request: Request, as_matrix: InputError, first_spin: int | None) -> Stated | None:
    try:
        rows = read_rows(request)
    except HeaderError:
        raise
    except InputError:
        return None
    n_rows = len(rows.grid.numbers)
    if rows.declares_edges and len(rows.grid.columns) > 3 and rows.grid.names:
        return from_edges(rows, first_spin)
    if not has_spins_first(rows.grid):
        # Four rows may be a matrix under a header of numbers.
        if n_rows > 4 or rows.declares_edges:
            refuse_stray_end(rows.grid)
        return from_vector(rows.grid) if spins_of_vector(rows.grid) > 1 else None
    if n_rows > 3 or rows.declares_edges or first_spin is not None:
        return from_edges(rows, first_spin)
    if n_rows == 1:
        raise InputError(
            f"{request.name}: its only row may be an edge, 'i j value', or two fields and a "
            f"coupling. Give {argument('layout', 'edges')} or {argument('layout', 'vector')}."
        )
    pairs = {frozenset(row[:2]) for row in as_cells(rows.grid).values.tolist()}
    if n_rows == 2 and [len(pair) for pair in pairs] == [2, 2]:
        return from_edges(rows, first_spin)
    raise InputError(
        f"{as_matrix} If it is no matrix but an edge list, 'i j value', give "
        f"{argument('layout', 'edges')}."
    ) from as_matrix


def _named_array(path: StrPath, names: Sequence[str]) -> str | None:
    # A pipe can be read only once.
    arrays = list_arrays(path) if Path(path).is_file() else ()
    for name in names:
        whole = [array for array in arrays if array.lower() == name]
        fields = [array for array in arrays if array.lower().endswith(f".{name}")]
        if len(arrays) > 1 and (whole or len(fields) == 1):
            return (whole or fields)[0]
    return None


def _origin(path: StrPath, *arrays: str | None) -> str:
    """Say which arrays of a file were taken, and which were left."""
    if not Path(path).is_file():
        return ""
    with open_contents(path) as contents:
        taken = [choose_table(Request(str(path), array=array), contents) for array in arrays]
        return "".join(f"; {note}" for note in contents.account(taken))


def _stored_word(path: StrPath, name: str) -> str:
    """Return a single value that is saved beside the couplings of an .npz as text, or nothing."""
    if not Path(path).is_file():
        return ""
    with open_contents(path) as contents:
        return str(contents.load(name).item()) if contents.load and name in contents.scalars else ""


def _read(request: Request, shape: Callable[[Table], _T]) -> _T:
    """Read a table and give it its shape, which settles whether a row of numbers is a header."""
    path, header = request.name, request.header
    whole = replace(request, columns="1-", missing="keep", spelling="exact")
    errors: list[InputError] = []
    unread: list[InputError] = []
    for guess in (None, True, False) if header is None and Path(path).is_file() else (header,):
        try:
            table = table_of(replace(whole, header=guess))
        except InputError as error:
            unread.append(error)
            continue
        if guess and header is None and not (is_numbering(table.names) or _has_corner(table)):
            continue
        try:
            return shape(_labels_first(table))
        except InputError as error:
            place = 0 if _has_corner(table) else len(errors)
            errors.insert(place, InputError(f"{path}: {error}"))
    # Both answers to the question of a header have been tried, so it is not worth asking.
    raise [*errors, *sorted(unread, key=lambda error: isinstance(error, HeaderError))][0]


def _matrix(table: Table) -> Stated:
    cells, names = table.values, table.names
    n_rows, width = cells.shape
    require_model_size(min(n_rows, width))
    notes = []
    if width == n_rows + 1 and (labels := _row_labels(table)):
        cells, notes = cells[:, 1:], ["labelled rows"]
        names = names[1:] if names else labels
        cells = cells[match_labels(labels, names, "the rows") or slice(None)]
    elif (
        width == n_rows > 2
        and all(isinstance(cell, str) for cell in cells[1:, 0])
        and _has_corner(table)
    ):
        raise InputError(
            f"The couplings have {n_rows:,} labelled rows, but {width - 1:,} columns beside the "
            "labels. Give a column for each spin."
        )
    elif width != n_rows:
        raise InputError(
            f"The couplings have {n_rows:,} rows and {width:,} columns. Give a square matrix, with "
            "a row and a column for each spin, or an edge list of three columns, 'i j value'."
        )
    notes += ["labelled columns"] if table.names else []
    if _is_blank_triangle(blank := np.equal(cells, np.array(None))):
        cells = np.where(blank, 0, cells)
        notes.append("one triangle blank")
    return Stated(_numbers(cells), account(n_rows, notes), labels=names)


def _is_blank_triangle(blank: NDArray[np.bool_]) -> bool:
    """Tell whether just one side of the diagonal is blank. A lone hole may be a lost value."""
    triangles = (np.tri(len(blank), k=diagonal, dtype=bool) for diagonal in (-1, 0))
    return len(blank) > 2 and any((blank == t).all() or (blank == t.T).all() for t in triangles)


def _vector(matrix: Stated, table: Table) -> NDArray[Any]:
    cells, n_spins, labels = table.values, len(matrix.couplings), None
    side = _first_column(table)
    beside = side if set(side) == set(matrix.labels or ()) else _row_labels(table)
    if cells.shape == (n_spins, 2) and beside:
        cells, labels = cells[:, 1:], beside
    elif cells.shape == (1, n_spins):
        cells, labels = cells.T, table.names if n_spins > 1 else None
    elif cells.shape != (n_spins, 1):
        raise InputError(
            f"The fields have {cells.shape[0]:,} rows and {cells.shape[1]:,} columns. Give one "
            f"row or one column, with a field for each of the {n_spins} spins."
        )
    return _numbers(cells[match_labels(labels, matrix.labels, "the fields") or slice(None)])


def _row_labels(table: Table) -> Labels:
    """Return the first column if it labels the rows: words, a count, or the columns' names."""
    labels = _first_column(table)
    words = all(isinstance(cell, str) for cell in table.values[:, 0])
    titled = table.names and (not table.names[0] or kind(table.names[0]) is Kind.WORD)
    counted = titled and is_numbering(labels)
    return labels if words or counted or _has_corner(table) else None


def _has_corner(table: Table) -> bool:
    """Tell a header whose first cell is empty, or a word over a column that repeats the others.

    A symmetric matrix also repeats its first row down its side, so the labels must be distinct
    words or counts, and a number or NaN in the corner is no title.
    """
    corner, *labels = table.names or ("",)
    if not labels or len(set(labels)) < len(labels):
        return False
    if any(kind(label) in (Kind.NUMBER, Kind.MISSING) and not label.isdigit() for label in labels):
        return False
    repeated = set(_first_column(table)) == set(labels)
    return not corner or (kind(corner) not in (Kind.NUMBER, Kind.MISSING) and repeated)


def _labels_first(table: Table) -> Table:
    """Move a lone column of words to the front."""
    cells = table.values
    if cells.dtype != object:
        return table
    words = [j for j, column in enumerate(cells.T) if all(isinstance(x, str) for x in column)]
    if len(words) != 1:
        return table
    order = words + [j for j in range(cells.shape[1]) if j not in words]
    names = table.names and tuple(table.names[j] for j in order)
    return replace(table, values=cells[:, order], names=names)


def _first_column(table: Table) -> tuple[str, ...]:
    column = table.values[:, 0].tolist()
    return tuple(f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in column)


def _numbers(cells: NDArray[Any]) -> NDArray[Any]:
    if cells.dtype != object:
        return cells
    values = np.empty(cells.shape)
    for (row, column), cell in np.ndenumerate(cells):
        place = f"The value in row {row + 1}, column {column + 1}"
        if cell is None:
            raise InputError(f"{place} is empty or NaN. Give a finite number, or 0 for none.")
        try:
            values[row, column] = float(cell)
        except ValueError as error:
            raise InputError(f"{place} is {quote(cell)}. Give a number.") from error
    return values
