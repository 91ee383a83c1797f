"""The option --weights, and reading any column that describes the rows and is no part of them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._analyses._settings import Settings, option
from olmcore._analyses._tables import TableReader
from olmcore._arrays import row_weights
from olmcore._errors import InputError, argument, blaming
from olmcore.data import Table, list_arrays, read_numbers, read_table
from olmcore.data._limits import GIB, MAX_BYTES
from olmcore.data._source import warn
from olmcore.data._tables.cells import is_named_like_counts
from olmcore.data._tables.codes import listed

Read = Callable[[TableReader], Table]

_HELP = "The column, by name or number, that holds {}. It is left out of the data."
_DIMOD_COUNTS = "num_occurrences"
_LAYOUT = ("header", "array", "separator", "decimal", "encoding", "transpose", "spelling")


class Weighted(Settings):
    """The setting of an analysis that takes any weights."""

    weights: str | None = option(
        None, _HELP.format("each row's weight, such as its count"), metavar="COLUMN"
    )


class Counted(Settings):
    """The setting of an analysis whose weights are whole numbers."""

    weights: str | None = option(
        None, _HELP.format("how often each row was seen"), metavar="COLUMN"
    )


def repeat_rows(
    path: Path, values: NDArray[Any], counts: NDArray[np.float64] | None
) -> NDArray[Any]:
    """Return each row as often as it is counted."""
    if counts is None:
        return values
    if counts.sum() * values[:1].nbytes > MAX_BYTES:
        raise InputError(
            f"{path}: --weights add up to {counts.sum():.3g} rows, which would pass the limit of "
            f"{MAX_BYTES // GIB} GiB. Measure a part of them."
        )
    return np.repeat(values, counts.astype(np.intp), axis=0)


def read_weighted(
    reader: TableReader,
    path: Path,
    weights: str | None,
    read: Read,
    *aside: Table | None,
    counts: bool = False,
) -> tuple[Table, NDArray[np.float64] | None]:
    """Return `read(reader)` without the columns `weights` and `aside`, and the rows' weights.

    If none is named, warn of a column whose name suggests that it should be.
    """
    column = None if weights is None else read_column(reader, path, weights, "--weights")
    numbers = [number for each in (*aside, column) if each for number in each.column_numbers]
    drop = (*reader.settings.get("drop", ()), *numbers)
    try:
        table = read(reader.with_options(drop=drop) if numbers else reader)
    except InputError:
        # Counts are no bits, and the error's advice to cut or drop them would lose them.
        if column is None and path.is_file():
            with suppress(InputError):
                options = _side_options(reader)
                options["columns"] = reader.settings.get("columns")
                _warn_of_counts(path, read_table(path, drop=drop, mapped=True, **options))
        raise
    if column is None and _DIMOD_COUNTS in (table.names or ()) and "columns" not in reader.settings:
        warn(
            f"{path}: {_DIMOD_COUNTS} is dimod's column of counts, so it is read again as "
            f"--weights {_DIMOD_COUNTS}. To count each row once, --drop it."
        )
        return read_weighted(reader, path, _DIMOD_COUNTS, read, *aside, counts=counts)
    if column is None:
        _warn_of_counts(path, table)
        return table, None
    values, kept = column.values[:, 0], kept_rows(table)
    if len(values) != len(kept):
        raise InputError(
            f"{path}: cannot match {argument('weights')} to the rows. Give "
            f"{argument('header', True)} or {argument('header', False)}."
        )
    with blaming(path):
        return table, row_weights(np.where(kept, values, 0), len(kept), whole=counts)[kept]


def kept_rows(table: Table) -> NDArray[np.bool_]:
    """Tell, for each row of the file, whether it is in `table`."""
    return np.broadcast_to(True, len(table.values)) if table.kept is None else table.kept


def column_unless_file(
    reader: TableReader, path: Path, given: str | None, flag: str
) -> Table | None:
    """Return the column of `path` that `flag` names, or None if it names a file, or nothing."""
    if given is None or Path(given).is_file() or Path(given).is_fifo():
        return None
    try:
        return read_column(reader, path, given, flag)
    except InputError as error:
        raise InputError(f"{error} ({flag} names no file, so a column was sought.)") from error


def read_column(reader: TableReader, path: Path, column: str, flag: str) -> Table:
    """Return the column or array that the option `flag` names, with a cell for every row."""
    if path.exists() and not path.is_file():
        raise InputError(
            f"{path}: {flag} reads it twice, which a pipe does not allow. Save it first."
        )
    arrays, options = list_arrays(path), _side_options(reader)
    read = read_numbers if flag == "--weights" else read_table
    if flag == "--labels":
        # A label of 99 is no answer either, whereas a count of 99 is a count.
        codes = listed(reader.settings.get("missing_codes"))
        options["missing_codes"] = [x for x in codes if x.rpartition("=")[0] in ("", column)]
    # A file's only sheet is the data, even if it is named like one of its columns.
    if column in arrays and len(arrays) > 1:
        options |= {"array": column, "transpose": False}
        table = replace(upright(read(path, **options)), column_numbers=())
    else:
        table = read(path, columns=column, **options)
    if table.values.shape[1] != 1 and not (flag == "--labels" and is_one_hot(table)):
        raise InputError(f"{flag} takes one column, but {column!r} names {table.values.shape[1]}.")
    return table


def upright(table: Table) -> Table:
    """Turn a lone row into a column, since MATLAB and SciPy save a vector as a row."""
    if len(table.values) > 1:
        return table
    gaps = None if table.gaps is None else table.gaps.T
    return replace(table, values=table.values.T, names=None, row_names=None, gaps=gaps)


def is_one_hot(table: Table) -> bool:
    """Whether each row has a single 1, and otherwise 0."""
    return bool(np.isin(table.values, (0, 1)).all() and (table.values.sum(axis=1) == 1).all())


def _side_options(reader: TableReader) -> dict[str, Any]:
    """Return the options that read another column of the same file, with a cell for every row."""
    layout = {key: value for key, value in reader.settings.items() if key in _LAYOUT}
    return {"spelling": None, **layout, "missing": "keep", "missing_codes": "none"}


def _warn_of_counts(path: Path, table: Table) -> None:
    names = table.names or ()
    for index, name in enumerate(names if len(names) > 1 else ()):
        # R's count() calls its last column n.
        is_n = name in ("n", "N") and index == len(names) - 1 and names[-2] not in ("m", "M")
        if is_n or is_named_like_counts(name):
            number = table.column_numbers[index]
            flag = f"'#{number}'" if str(number) in names else number
            warn(
                f"{path}: column {number} ({name!r}) is named like a column of counts, but is read "
                f"as a variable. If it says how often each row was seen, give --weights {flag}."
            )
