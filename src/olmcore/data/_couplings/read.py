"""An Ising model from files: a square matrix and a vector, either of which may carry labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._storage.atomic import StrPath
from olmcore.data._tables.cells import Kind, count, kind, quote
from olmcore.data._tables.request import Columns
from olmcore.data._tables.table import Table, list_arrays, read_table
from olmcore.ising._model import Coding, IsingModel, require_enumerable

_COUPLING_NAMES = ("couplings", "j")
_FIELD_NAMES = ("fields", "h")

Labels = tuple[str, ...] | None


@dataclass(frozen=True)
class _Part:
    """The cells of a matrix or a vector, the spins' labels, and an account of the reading."""

    cells: NDArray[Any]
    labels: Labels
    description: str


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
    announce: Callable[[str], None] | None = None,
) -> IsingModel:
    """Read a model from any format of `read_table`, whose options describe `couplings`.

    A file of several arrays may name them `couplings` and `fields`, or `J` and `h`. Labelled rows
    and fields are matched to the columns by label. `announce` is told what each file held.
    """
    marks: dict[str, Any] = {"separator": separator, "decimal": decimal, "encoding": encoding}
    if fields is None and _named_array(couplings, _FIELD_NAMES) not in (None, array):
        fields = couplings
    array = array or _named_array(couplings, _COUPLING_NAMES)
    matrix = _read(couplings, _matrix, header, array=array, drop=drop, **marks)
    if announce is not None:
        announce(f"Read {couplings}: {matrix.description}.")
    try:
        model = IsingModel(matrix.cells, coding=coding)
    except InputError as error:
        raise InputError(f"{couplings}: {error}") from error
    if fields is None:
        return model

    array = _named_array(fields, _FIELD_NAMES)
    vector = _read(fields, lambda table: _vector(table, matrix), None, array=array, **marks)
    if announce is not None:
        announce(f"Read {fields}: {vector.description}.")
    try:
        return IsingModel(model.couplings, vector.cells, coding)
    except InputError as error:
        raise InputError(f"{fields}: {error}") from error


def _named_array(path: StrPath, names: Sequence[str]) -> str | None:
    # A pipe can be read only once.
    arrays = list_arrays(path) if Path(path).is_file() else ()
    named = [array for name in names for array in arrays if array.lower() == name]
    return named[0] if named and len(arrays) > 1 else None


def _read(
    path: StrPath, shape: Callable[[Table], _Part], header: bool | None, **options: Any
) -> _Part:
    """Read a table and give it its shape, which settles whether a row of numbers is a header."""
    errors: list[InputError] = []
    unread: list[InputError] = []
    for guess in (None, True, False) if header is None and Path(path).is_file() else (header,):
        try:
            table = read_table(path, header=guess, columns="1-", missing="keep", **options)
        except InputError as error:
            unread.append(error)
            continue
        if guess and header is None and not (_numbers_spins(table.names) or _has_corner(table)):
            continue
        try:
            part = shape(_labels_first(table))
            return replace(part, cells=_numbers(part.cells))
        except InputError as error:
            place = 0 if _has_corner(table) else len(errors)
            errors.insert(place, InputError(f"{path}: {error}"))
    raise [*errors, *unread][0]


def _matrix(table: Table) -> _Part:
    cells, names = table.values, table.names
    n_rows, width = cells.shape
    require_enumerable(min(n_rows, width))
    notes = []
    if width == n_rows + 1 and (labels := _row_labels(table)):
        cells, notes = cells[:, 1:], ["labelled rows"]
        names = names[1:] if names else labels
        if not (_numbers_spins(labels) or _numbers_spins(names)) or set(labels) == set(names):
            cells = cells[_order(labels, names, "rows")]
    elif width != n_rows:
        raise InputError(
            f"The couplings have {n_rows:,} rows and {width:,} columns. Give a square matrix, with "
            "a row and a column for each spin."
        )
    notes += ["labelled columns"] if table.names else []
    if _is_blank_triangle(blank := np.equal(cells, np.array(None))):
        cells = np.where(blank, 0, cells)
        notes.append("one triangle blank")
    return _Part(cells, names, ", ".join([f"couplings of {count(n_rows, 'spin')}", *notes]))


def _is_blank_triangle(blank: NDArray[np.bool_]) -> bool:
    """Tell whether just one side of the diagonal is blank. A lone hole may be a lost value."""
    triangles = (np.tri(len(blank), k=diagonal, dtype=bool) for diagonal in (-1, 0))
    return len(blank) > 2 and any((blank == t).all() or (blank == t.T).all() for t in triangles)


def _vector(table: Table, matrix: _Part) -> _Part:
    cells, n_spins = table.values, len(matrix.cells)
    part = _Part(cells, None, f"fields of {count(n_spins, 'spin')}")
    if cells.shape == (n_spins, 2) and (labels := _row_labels(table)):
        part = replace(part, cells=cells[:, 1:], labels=labels)
    elif cells.shape == (1, n_spins):
        part = replace(part, cells=cells.T, labels=table.names if n_spins > 1 else None)
    elif cells.shape != (n_spins, 1):
        raise InputError(
            f"The fields have {cells.shape[0]:,} rows and {cells.shape[1]:,} columns. Give one "
            f"row or one column, with a field for each of the {n_spins} spins."
        )
    if not (part.labels and matrix.labels):
        return part
    numbered = _numbers_spins(part.labels) or _numbers_spins(matrix.labels)
    if numbered and set(part.labels) != set(matrix.labels):
        return part
    return replace(part, cells=part.cells[_order(part.labels, matrix.labels, "fields")])


def _row_labels(table: Table) -> Labels:
    """Return the first column if it labels the rows: words, a count, or the columns' names."""
    labels = _first_column(table)
    words = all(isinstance(cell, str) for cell in table.values[:, 0])
    titled = table.names and (not table.names[0] or kind(table.names[0]) is Kind.WORD)
    counted = titled and _numbers_spins(labels)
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


def _numbers_spins(labels: Labels) -> bool:
    """Tell whether labels only count the spins, from 0 or from 1."""
    given = [label for label in labels or () if label]
    counts = ([str(start + i) for i in range(len(given))] for start in (0, 1))
    return bool(given) and given in counts


def _order(labels: Sequence[str], columns: Sequence[str], what: str) -> list[int]:
    """Return the place in `labels` of each column's label."""
    if tuple(labels) == tuple(columns):
        return list(range(len(labels)))
    spelling = str if set(labels) == set(columns) else str.casefold
    given, wanted = list(map(spelling, labels)), list(map(spelling, columns))
    for name, key in zip(columns, wanted, strict=True):
        if given.count(key) != 1 or wanted.count(key) != 1:
            raise InputError(
                f"The column labelled {quote(name)} does not match exactly one of the {what}. "
                "Give each spin one label, the same everywhere."
            )
    return [given.index(key) for key in wanted]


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
