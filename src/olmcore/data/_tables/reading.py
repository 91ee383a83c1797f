"""From a file to its grid of cells, or of samples: the steps in order."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.data._tables.codes import ask_about_codes, mark_codes
from olmcore.data._tables.coding import Gap, settle_missing
from olmcore.data._tables.formats import read_grid
from olmcore.data._tables.grid import MISSING, Grid
from olmcore.data._tables.request import Request, as_list
from olmcore.data._tables.samples import (
    ask_if_transposed,
    find_identifiers,
    split_sequences,
    transposed,
    without_columns,
)
from olmcore.data._tables.slips import settle_spelling
from olmcore.data._tables.strings import split_strings


def read_cells(request: Request) -> Grid:
    """Read a table as it is told to, without asking what its rows and numbers stand for."""
    grid = _oriented(request)
    grid = split_sequences(grid, request) if grid.has_sites else grid
    grid = settle_missing(mark_codes(grid, request), request.missing)
    return settle_spelling(grid, request.spelling)


def read_samples(request: Request, gap: Gap = "value") -> Grid:
    """Read a table whose rows are samples, leaving out or asking about whatever may be no data."""
    missing, codes, transpose = request.missing, request.missing_codes, request.transpose
    grid = _oriented(request)
    # One row of real numbers is how MATLAB saves a vector.
    if transpose is None and (len(grid.numbers) > 1 or not request.reals):
        ask_if_transposed(grid)
    if not as_list(request.columns) and (labels := find_identifiers(grid)):
        grid = without_columns(grid, labels)
        grid = grid if transpose else split_strings(grid, request)
    if len(grid.columns) == 1 and grid.marks is not None and missing == "drop":
        grid = settle_missing(grid, missing)
    grid = mark_codes(_with_all_sites(split_sequences(grid, request), request), request)
    # A code that is kept among states is a value of its own, just as a missing cell would be.
    if request.reals or gap != "value" or missing != "keep":
        ask_about_codes(grid, codes, cut=request.reals)
    return settle_spelling(settle_missing(grid, missing, gap=gap), request.spelling)


def _oriented(request: Request) -> Grid:
    if not request.transpose:
        return read_grid(request)
    return transposed(read_grid(replace(request, columns=None, drop=None)), request)


def _with_all_sites(grid: Grid, request: Request) -> Grid:
    """Add the file's columns of single letters, chosen or not, since relatives show in them all."""
    if grid.is_alignment or (sites := _letters(grid)) is None:
        return grid
    if request.chooses and Path(request.name).is_file():
        with suppress(InputError):
            whole = _letters(_oriented(replace(request, columns=None, drop=None)))
            sites = whole if whole is not None and len(whole) == len(sites) else sites
    return replace(grid, all_sites=sites)


def _letters(grid: Grid) -> NDArray[np.bytes_] | None:
    """Return the columns that hold only single letters and gaps, if most do."""
    if grid.marks is None:
        return None
    letters = np.array(
        [word if len(word) == 1 and word.isascii() else "" for word in grid.words], "S1"
    )
    # Two letters are bits, such as y and n.
    if np.char.isalpha(letters).sum() < 3:
        return None
    letters[MISSING] = "-"
    cells = letters[grid.marks]
    are_sites = cells.view(np.uint8).all(axis=0)
    return cells[:, are_sites] if are_sites.mean() > 0.5 else None
