"""From a file to its grid of cells, or of samples: the steps in order."""

from dataclasses import replace
from pathlib import Path

from olmcore._errors import InputError
from olmcore._storage.atomic import StrPath
from olmcore.data._tables.codes import Codes, ask_about_codes, mark_codes
from olmcore.data._tables.coding import Gap, Missing, settle_missing
from olmcore.data._tables.formats import read_grid
from olmcore.data._tables.grid import Grid
from olmcore.data._tables.request import Request, as_list
from olmcore.data._tables.samples import (
    ask_if_transposed,
    find_identifiers,
    split_sequences,
    transposed,
    without_columns,
)
from olmcore.data._tables.slips import settle_spelling


def read_cells(
    path: StrPath, request: Request, missing: Missing, codes: Codes, transpose: bool | None
) -> Grid:
    """Read a table as it is told to, without asking what its rows and numbers stand for."""
    grid = _oriented(path, request, transpose)
    grid = split_sequences(grid, request) if grid.has_sites else grid
    return settle_spelling(settle_missing(mark_codes(grid, codes), missing), request.spelling)


def read_samples(
    path: StrPath,
    request: Request,
    missing: Missing,
    codes: Codes,
    transpose: bool | None,
    *,
    gap: Gap = "value",
) -> Grid:
    """Read a table whose rows are samples, leaving out or asking about whatever may be no data."""
    grid = _oriented(path, request, transpose)
    # One row of real numbers is how MATLAB saves a vector.
    if transpose is None and (len(grid.numbers) > 1 or not request.reals):
        ask_if_transposed(grid)
    if not as_list(request.columns) and (labels := find_identifiers(grid)):
        whole, grid = grid, without_columns(grid, labels)
        if len(grid.columns) == 1 and grid.is_text and not transpose and Path(path).is_file():
            # Only in a column that stands alone does the text's reader split strings of bits.
            drop = [*as_list(request.drop), *(int(whole.columns[j]) + 1 for j in labels)]
            alone = read_grid(path, replace(request, drop=drop))
            grid = alone if len(alone.columns) > 1 else grid
            grid.row_names = whole.row_names or whole.spell(labels[0])
    if len(grid.columns) == 1 and grid.marks is not None and missing == "drop":
        grid = settle_missing(grid, missing)
    grid = mark_codes(split_sequences(grid, request), codes)
    # A code that is kept among states is a value of its own, just as a missing cell would be.
    if request.reals or gap != "value" or missing != "keep":
        ask_about_codes(grid, codes, cut=request.reals)
    return settle_spelling(settle_missing(grid, missing, gap=gap), request.spelling)


def _oriented(path: StrPath, request: Request, transpose: bool | None) -> Grid:
    if transpose not in (None, True, False):
        raise InputError(f"transpose must be True, False or None, not {transpose!r}.")
    if not transpose:
        return read_grid(path, request)
    return transposed(read_grid(path, replace(request, columns=None, drop=None)), request)
