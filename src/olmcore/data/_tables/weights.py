"""Columns that describe a table's rows and are no part of them, such as weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._arrays import row_weights
from olmcore._errors import InputError, argument, blaming
from olmcore._storage.atomic import StrPath
from olmcore.data._tables.table import Table

_LAYOUT = ("header", "array", "separator", "decimal", "encoding", "transpose")


def side_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that read another column of the same file, with a cell for every row."""
    layout = {key: value for key, value in options.items() if key in _LAYOUT}
    return layout | {
        "missing": "keep",
        "missing_codes": "none",
        "spelling": options.get("spelling"),
    }


def kept_rows(table: Table) -> NDArray[np.bool_]:
    """Tell, for each row of the file, whether it is in `table`."""
    return np.broadcast_to(True, len(table.values)) if table.kept is None else table.kept


def weights_of(
    table: Table, column: Table, path: StrPath, *, counts: bool = False
) -> NDArray[np.float64]:
    """Return the weights in `column` of the rows that `table` kept. `counts` must be whole."""
    values, kept, flag = column.values[:, 0], kept_rows(table), argument("weights")
    if len(values) != len(kept):
        raise InputError(
            f"{path}: cannot match {flag} to the rows. Give {argument('header', True)} or "
            f"{argument('header', False)}."
        )
    with blaming(path):
        return row_weights(np.where(kept, values, 0), len(kept), whole=counts)[kept]
