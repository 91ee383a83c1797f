"""All the options that a table lacks to be read as bits, where an error names only the first."""

import shlex
import warnings
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._storage.atomic import StrPath
from olmcore.data._tables.cells import BINARY_WORDS
from olmcore.data._tables.table import Table, read_binary, read_table

_ROWS_JUDGED = 1000
_MOST_DROPPED = 10


def options_for_bits(path: StrPath, given: Mapping[str, Any]) -> str | None:
    """Return a sentence with the --drop and --missing that make the file read, if they do."""
    try:
        with warnings.catch_warnings(action="ignore"):
            cells = {key: value for key, value in given.items() if key != "threshold"}
            cells["missing"] = "keep"
            table = read_table(path, mapped=True, **cells)
            labels = [
                j
                for j, column in enumerate(table.values[:_ROWS_JUDGED].T)
                if _is_label(column, any_number="threshold" in given)
            ]
            if len(labels) > min(_MOST_DROPPED, table.values.shape[1] // 2):
                return None
            drop = [_spelling(table, j) for j in labels]
            changes = {"drop": [*given.get("drop", ()), *drop], "missing": "drop"}
            n_rows, n_columns = read_binary(path, **{**given, **changes}).values.shape
    except InputError:
        return None
    words = [word for name in drop for word in ("--drop", name)]
    if n_rows < len(table.values) and given.get("missing") != "drop":
        words += ["--missing", "drop"]
    kept = f"{n_rows:,} of its {len(table.values):,} rows and {n_columns:,} columns"
    return f"To read {kept}, add: {shlex.join(words)}" if words else None


def _spelling(table: Table, column: int) -> str:
    """Name a column so that --drop cannot take it for another."""
    names, number = table.names or (), table.column_numbers[column]
    if names and names[column] and not names[column].isdecimal():
        return names[column]
    return f"#{number}" if str(number) in names else str(number)


def _is_label(column: NDArray[Any], *, any_number: bool) -> bool:
    """Tell a column of something else from one of bits with a slip, which wants correcting."""
    present = [cell for cell in column.tolist() if cell is not None and cell == cell]
    bits = sum(
        cell.casefold() in BINARY_WORDS
        if isinstance(cell, str)
        else any_number or cell in (0, 1, -1)
        for cell in present
    )
    return 2 * bits <= len(present) and len(set(present)) != 2
