"""The option --weights, and reading any column that describes the rows and is no part of them."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._analyses._settings import Settings, option
from olmcore._analyses._tables import TableReader
from olmcore._errors import InputError, OlmcoreWarning
from olmcore.data import Table, list_arrays, read_numbers, read_table
from olmcore.data._limits import GIB, MAX_BYTES
from olmcore.data._tables.cells import is_named_like_counts
from olmcore.data._tables.codes import listed
from olmcore.data._tables.weights import kept_rows, side_options, weights_of

Read = Callable[[TableReader], Table]

_HELP = "The column, by name or number, that holds {}. It is left out of the data."
_DIMOD_COUNTS = "num_occurrences"


class KeptRows(NamedTuple):
    """A table, the weights of its rows, and which rows of the file they are."""

    table: Table
    weights: NDArray[np.float64] | None
    kept: NDArray[np.bool_]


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


def read_weighted(
    reader: TableReader, path: Path, weights: str | None, read: Read, *, counts: bool = False
) -> tuple[Table, NDArray[np.float64] | None]:
    """Return `read(reader)` without the column `weights`, and that column's numbers.

    If none is named, warn of a column whose name suggests that it should be.
    """
    return read_rows(reader, path, weights, read, counts=counts)[:2]


def read_counted(reader: TableReader, path: Path, weights: str | None, read: Read) -> Table:
    """Return `read(reader)` with each row as often as the column `weights` counts it."""
    table, counts = read_weighted(reader, path, weights, read, counts=True)
    return replace(table, values=repeat_rows(path, table.values, counts), row_names=None)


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


def read_rows(
    reader: TableReader,
    path: Path,
    weights: str | None,
    read: Read,
    *,
    counts: bool = False,
    aside: Sequence[int] | None = None,
) -> KeptRows:
    """Do as `read_weighted`, leaving out the columns `aside` too."""
    given = aside
    column = None if weights is None else read_column(reader, path, weights, "--weights")
    aside = [*(aside or ()), *(column.column_numbers if column else ())]
    drop = (*reader.settings.get("drop", ()), *aside)
    try:
        table = read(
            replace(reader, settings=reader.settings | {"drop": drop}) if aside else reader
        )
    except InputError:
        # Counts are no bits, and the error's advice to cut or drop them would lose them.
        if column is None and path.is_file():
            with suppress(InputError):
                chosen: dict[str, Any] = {
                    "columns": reader.settings.get("columns"),
                    "drop": drop,
                    "mapped": True,
                }
                _warn_of_counts(path, read_table(path, **chosen, **side_options(reader.settings)))
        raise
    if column is None and _DIMOD_COUNTS in (table.names or ()) and "columns" not in reader.settings:
        warnings.warn(
            f"{path}: {_DIMOD_COUNTS} is dimod's column of counts, so it is read again as "
            f"--weights {_DIMOD_COUNTS}. To count each row once, --drop it.",
            OlmcoreWarning,
            stacklevel=2,
        )
        return read_rows(reader, path, _DIMOD_COUNTS, read, counts=counts, aside=given)
    if column is None:
        _warn_of_counts(path, table)
        return KeptRows(table, None, kept_rows(table))
    return KeptRows(table, weights_of(table, column, path, counts=counts), kept_rows(table))


def read_column(
    reader: TableReader,
    path: Path,
    column: str,
    flag: str,
    read: Callable[..., Table] = read_numbers,
    *,
    one_hot: bool = False,
) -> Table:
    """Return the column or array that the option `flag` names, with a cell for every row."""
    if path.exists() and not path.is_file():
        raise InputError(
            f"{path}: {flag} reads it twice, which a pipe does not allow. Save it first."
        )
    arrays, options = list_arrays(path), side_options(reader.settings)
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
    if table.values.shape[1] != 1 and not (one_hot and is_one_hot(table)):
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


def _warn_of_counts(path: Path, table: Table) -> None:
    names = table.names or ()
    for index, name in enumerate(names if len(names) > 1 else ()):
        # R's count() calls its last column n.
        is_n = name in ("n", "N") and index == len(names) - 1 and names[-2] not in ("m", "M")
        if is_n or is_named_like_counts(name):
            number = table.column_numbers[index]
            flag = f"'#{number}'" if str(number) in names else number
            warnings.warn(
                f"{path}: column {number} ({name!r}) is named like a column of counts, but is read "
                f"as a variable. If it says how often each row was seen, give --weights {flag}.",
                OlmcoreWarning,
                stacklevel=2,
            )
