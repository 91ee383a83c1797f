"""Reading two tables whose rows are the same samples."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._analyses._console import note
from olmcore._analyses._tables import TableReader, announce
from olmcore._analyses._weights import read_column
from olmcore._errors import InputError
from olmcore.data import Table
from olmcore.data._tables.categories import read_categories
from olmcore.imax._learner.views import (
    Names,
    View,
    index_conflict,
    varying_columns,
)


def read_views(
    reader: TableReader, *sources: tuple[Path, dict[str, Any]], aside: Table | None = None
) -> tuple[View, View, NDArray[np.bool_], tuple[Names, Names]]:
    """Return the rows that are complete in both views, which those are, and the columns' names.

    The column `aside` of the first view is left out, and so is one of its name in the second.
    """
    if reader.settings.get("missing") == "keep":
        raise InputError("A missing cell cannot be kept as a number. Give --missing drop.")
    # Each file dropping its own rows would pair the wrong ones.
    keep = {"missing": "keep"} if reader.settings.get("missing") == "drop" else {}
    tables = []
    for index, (path, own) in enumerate(sources):
        each = reader.with_options(**own | keep)
        if aside and aside.column_numbers:
            twins = aside.column_numbers
            if index and path != sources[0][0]:
                twins = _named(each, path, aside)
            each = each.with_options(drop=(*each.settings.get("drop", ()), *twins))
        tables.append(_numbers(each, path))
    one, two = tables
    first, second = one.values, two.values
    path1, path2 = (path for path, _ in sources)
    if len(first) != len(second):
        header = " Does only one have a header?" if abs(len(first) - len(second)) == 1 else ""
        raise InputError(
            f"{path1} has {len(first):,} rows and {path2} has {len(second):,}, but the views are "
            f"paired row by row. Give both the same samples in the same order.{header}"
        )
    if conflict := index_conflict(one.row_names, two.row_names):
        raise InputError(
            f"The index columns of {path1} and {path2} {conflict}. The views are paired row by "
            "row, so sort both by their index, or remove it if they are paired as they stand."
        )
    complete = ~(np.isnan(first.min(axis=1)) | np.isnan(second.min(axis=1)))
    if not complete.any():
        raise InputError(
            f"{path1} and {path2}: no row is complete in both. Leave out the columns with the most "
            "missing cells, with --drop1 and --drop2."
        )
    if not complete.all():
        note(f"Dropped from both views, for a missing cell: {(~complete).sum():,} of the rows.")
        first, second = first[complete], second[complete]
    for path, view in ((path1, first), (path2, second)):
        if constant := (~varying_columns(view)).sum():
            note(f"{path}: constant, and so ignored: {constant:,} of {view.shape[1]:,} columns.")
    return first, second, complete, (one.names, two.names)


def _named(reader: TableReader, path: Path, column: Table) -> Sequence[int]:
    """Return the number of the file's column that has this one's name, if there is any."""
    try:
        name = column.names and column.names[0]
        return read_column(reader, path, name, "--groups").column_numbers if name else ()
    except InputError:
        return ()


def _numbers(reader: TableReader, path: Path) -> Table:
    """Leave an .npy file's numbers in their own type, since doubles could take many times more."""
    if path.suffix == ".npy" and path.is_file() and "missing" not in reader.settings:
        table = read_categories(path, reals=True, mapped=True, **reader.settings)
        if table.values.dtype.kind in "iuf":
            return announce(path, table)
    return reader.numbers(path)
