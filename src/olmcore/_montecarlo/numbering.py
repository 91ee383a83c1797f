"""Columns that only number, time or name the rows, and so must never be learned from."""

import itertools
import re
import warnings
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._arrays import Labels
from olmcore._errors import InputError, OlmcoreWarning

# A matrix of numbers or words, or a SciPy CSR array.
Table = Any

SURE_ID = re.compile(r"(.*[\W_])?id|name", re.IGNORECASE)
_SURE_TIME = re.compile(r"time(stamp)?s?([\W_]+(s|sec|ms)\W?)?", re.IGNORECASE)
# Such as s017, or a date.
_CODE = re.compile(r"[^\W\d]\D*\d.*|\d+[-/:]\d+[-/:].*")
_FEWEST_ROWS, _FEWEST_SHUFFLED = 20, 50
# A shorter cycle without a name may be a variable, such as the hour.
_FEWEST_TRIALS = 25


def numbers_rows(column: NDArray[Any], fewest: int = _FEWEST_ROWS) -> bool:
    """Tell a column that only numbers the rows, or times them in even steps."""
    if column.dtype.kind not in "iuf" or len(column) < fewest:
        return False
    if not (rises(column) or rises(column[::-1])):
        return False
    # A sorted measurement has wide and uneven gaps. Numbers of rows miss only those filtered out,
    # and neither rounding nor jitter takes times far from a straight line.
    steps, line = (
        np.abs(np.diff(column.astype(np.float64))),
        np.linspace(float(column[0]), float(column[-1]), len(column)),
    )
    slack = 1e-3 if len(column) < _FEWEST_ROWS else 0.4
    is_even = (
        np.ptp(steps) <= 1e-3 * steps[0] or np.abs(column - line).max() <= slack * steps.mean()
    )
    return bool(is_even or (np.median(steps) <= 2 and (column == np.rint(column)).all()))


def are_labels(column: NDArray[Any]) -> bool:
    """Tell words or whole numbers that never repeat."""
    is_whole = column.dtype.kind != "f" or (column == np.rint(column)).all()
    return bool(is_whole and len(np.unique(column)) == len(column))


def rises(column: NDArray[Any]) -> bool:
    """Tell values that are in order and never repeat, as times are."""
    return bool((column[1:] > column[:-1]).all())


def counts_again(column: NDArray[Any], shortest: int) -> bool:
    """Tell whole numbers that count rows, and start again after this many or more, like trials."""
    if column.dtype.kind not in "iuf" or len(column) < 2 * shortest:
        return False
    steps = np.diff(column.astype(np.float64))
    is_counting = np.median(steps) == 1 and not (steps % 1).any() and steps.all()
    return bool(is_counting and 0 < (steps < 0).sum() < len(column) / shortest)


def numbering_columns(table: Table, names: Labels = None, *, trials: bool = False) -> list[int]:
    """Return the columns of a matrix that only number its rows, or with `trials` each session's."""
    found = set(_by_values(table, trials))
    for j, name in enumerate(names if names and table.shape[0] >= _FEWEST_ROWS else ()):
        # The first rows rule out most columns.
        head = _plain(table[:_FEWEST_ROWS, j])
        is_coded = head.dtype.kind == "U" and all(map(_CODE.fullmatch, head))
        test = are_labels if is_coded or SURE_ID.fullmatch(name) else rises
        if (test is are_labels or _SURE_TIME.fullmatch(name)) and test(head):
            found |= {j} if test(_plain(table[:, j])) else set()
    return sorted(found)


def _plain(column: NDArray[Any]) -> NDArray[Any]:
    """Return a column of a data frame as numbers if it can be, and else as words."""
    if column.dtype != object:
        return column
    are_numbers = all(isinstance(cell, Real) for cell in column)
    return np.array(column.tolist() if are_numbers else list(map(str, column)))


def _by_values(table: Table, trials: bool) -> list[int]:
    if table.ndim != 2 or table.dtype.kind not in "iufO":
        return []
    head = dense(table[:_FEWEST_ROWS])
    if table.dtype == object:
        # A data frame with words in some columns.
        counting = np.array([numbers_rows(np.array(each)) for each in head.T.tolist()])
        return [int(j) for j in np.flatnonzero(counting) if numbers_rows(np.array([*table[:, j]]))]
    steady = (head[1:] > head[:-1]).all(axis=0) | (head[1:] < head[:-1]).all(axis=0)
    found = [
        int(j)
        for j in np.flatnonzero(steady)
        if numbers_rows(column := dense(table[:, [j]])[:, 0])
        or (trials and table.shape[1] > 1 and counts_again(column, _FEWEST_TRIALS))
    ]
    if found or table.shape[1] == 1 or table.shape[0] < _FEWEST_SHUFFLED:
        return found
    ordered = np.sort(head, axis=0)
    varied = (ordered[1:] > ordered[:-1]).all(axis=0) & (head == np.rint(head)).all(axis=0)
    shuffled = (j for j in np.flatnonzero(varied) if _is_shuffled(dense(table[:, [j]])[:, 0]))
    # Several such columns are ranks.
    found = list(map(int, itertools.islice(shuffled, 2)))
    return found if len(found) == 1 else []


def _is_shuffled(column: NDArray[Any]) -> bool:
    """Tell whole numbers that fill half of their range and never repeat, as chance would not."""
    is_full = len(column) - 1 <= np.ptp(column.astype(np.float64)) < 2 * len(column)
    return bool(is_full and are_labels(column))


def dense(cells: Table) -> NDArray[Any]:
    """Return cells as an array."""
    return cells if isinstance(cells, np.ndarray) else np.asarray(cells.toarray())


def without_numbering(table: Table, name: str, columns: list[int]) -> Table:
    """Make constant these columns, which only number the rows of a table, and say so."""
    if not columns:
        return table
    listed = ", ".join(str(column + 1) for column in columns)
    if len(columns) == table.shape[1]:
        if (dense(table) % 1).any():
            return table  # a grid of values
        raise InputError(f"{name} only numbers its rows, so there is nothing to learn from it.")
    message = f"{name}: column {listed} (from 1) only numbers the rows, so it is ignored."
    warnings.warn(message, OlmcoreWarning, stacklevel=4)
    if isinstance(table, np.ndarray):
        blanked = np.array(table)
        blanked[:, columns] = 0
    else:
        blanked = table.copy()
        blanked.data[np.isin(table.indices, columns)] = 0
        blanked.eliminate_zeros()
    return blanked
