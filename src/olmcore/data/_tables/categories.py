"""A table whose cells are to be taken as they are spelt, as the letters of Potts units are."""

import os
from typing import Any

import numpy as np

from olmcore._storage.atomic import StrPath
from olmcore.data._tables.coding import Coded, Gap, as_cells
from olmcore.data._tables.grid import MISSING
from olmcore.data._tables.reading import read_samples
from olmcore.data._tables.request import Request
from olmcore.data._tables.slips import refuse_stray_words
from olmcore.data._tables.table import Table, make_table

MISSING_LETTER = "?"


def read_categories(
    path: StrPath, *, mapped: bool = False, reals: bool = False, gap: Gap = "value", **options: Any
) -> Table:
    """Return the samples' cells, with a letter of its own for a missing cell that was kept."""
    request = Request(os.fspath(path), reals=reals, **options)
    grid = read_samples(request, gap)
    if grid.marks is not None and gap == "value" and request.missing not in ("keep", "mask"):
        refuse_stray_words(grid, takes_codes=True, lone=True)
    values, coding, *_ = as_cells(grid)
    if grid.marks is not None:
        values = np.where(grid.marks == MISSING, MISSING_LETTER, values)
    return make_table(grid, Coded(values, coding), mapped)
