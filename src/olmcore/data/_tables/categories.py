"""A table whose cells are to be taken as they are spelt, as the letters of Potts units are."""

from dataclasses import replace
from typing import Any

import numpy as np

from olmcore._storage.atomic import StrPath
from olmcore.data._tables.table import Table, read_table

MISSING_LETTER = "?"


def read_categories(path: StrPath, **options: Any) -> Table:
    """Return `read_table`'s cells, with a letter of its own for a missing cell that was kept."""
    table = read_table(path, **options)
    if options.get("missing") != "keep" or table.values.dtype.kind != "O":
        return table
    is_missing = np.equal(table.values, np.array(None))
    return replace(table, values=np.where(is_missing, MISSING_LETTER, table.values))
