"""Checks on the two views that a user hands over, and passes over their rows."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import is_numbering, labels_of, match_labels
from olmcore._errors import InputError, OlmcoreWarning
from olmcore._montecarlo.numbering import are_labels, numbering_columns, rises, without_numbering

# Real numbers of any type: a large view is never converted as a whole.
View = NDArray[Any]
Rows = NDArray[np.intp]
Names = tuple[str, ...] | None

# Sums of many such numbers stay finite.
MAX_MAGNITUDE = 1e100
_BLOCK_CELLS = 2**20
# Sparse columns and short files can match by chance.
_SUSPICIOUS_VALUES = 8


def as_view(data: ArrayLike, name: str, width: int | None = None, columns: Names = None) -> View:
    """Return `data` as finite numbers with a row for each sample. A vector is one column.

    Labelled columns are put in the order of `columns`.
    """
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise InputError(f"{name} has masked cells. Fill them, or drop those rows from both views.")
    try:
        array = np.asarray(data.toarray() if hasattr(data, "toarray") else data)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"it holds {array.dtype.name}")
        view = array if np.can_cast(array.dtype, np.float64) else array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a table of real numbers, but {error}.") from error
    if view.ndim not in (1, 2) or not view.size:
        raise InputError(
            f"{name} must have a row for each sample and a column for each variable, "
            f"but its shape is {view.shape}."
        )
    view = view.reshape(len(view), -1)
    if width is not None and view.shape[1] != width:
        raise InputError(
            f"{name} has {view.shape[1]:,} columns, but the model was fitted to {width:,}. "
            "Give the same columns, with a row for each sample."
        )
    if not -MAX_MAGNITUDE <= float(view.min()) <= float(view.max()) <= MAX_MAGNITUDE:
        row, column = np.argwhere(~(np.abs(view) <= np.float64(MAX_MAGNITUDE)))[0]
        raise InputError(
            f"{name} has {view[row, column]:g} in row {row + 1}, column {column + 1} (from 1). "
            f"Numbers must be finite and within {MAX_MAGNITUDE:g} of zero: correct it, or drop "
            "that row from both views."
        )
    try:
        order = match_labels(labels_of(data, "columns"), columns, "the columns that were fitted")
    except InputError as error:
        raise InputError(f"{name}: {error} An array is taken in its own order.") from error
    return view if order is None else view[:, order]


def paired(X1: ArrayLike, X2: ArrayLike) -> tuple[View, View]:
    """Return both views, in which a column that only numbers or names the rows is constant."""
    first, second = views = as_view(X1, "View 1"), as_view(X2, "View 2")
    check_pairing(first, second, X1, X2)
    # In one view alone, a count that starts again may be a position, and can do no harm.
    trials = all(numbering_columns(view, trials=True) for view in views)
    one, two = (
        numbering_columns(view, labels_of(given, "columns"), trials=trials)
        for view, given in zip(views, (X1, X2), strict=True)
    )
    # An identifier in both views would pass for a perfect dependence, in whatever order.
    shared = []
    for own, other in _equal_columns(first, second):
        names_rows = are_labels(first[:, own]) or rises(first[:, own])
        if names_rows and first.shape[1] > 1 < second.shape[1]:
            one, two = sorted({*one, own}), sorted({*two, other})
        elif own not in one:
            shared.append(f"column {own + 1} of view 1 equals column {other + 1} of view 2")
    if shared:
        warnings.warn(f"As read, {shared[0]}. If it only names rows, drop it.", OlmcoreWarning, 4)
    return without_numbering(first, "View 1", one), without_numbering(second, "View 2", two)


def _equal_columns(first: View, second: View) -> Iterator[tuple[int, int]]:
    """Yield the places of each varied column that both views have."""
    heads = {column.astype(float).tobytes(): place for place, column in enumerate(first[:64].T)}
    for place, head in enumerate(second[:64].T):
        twin, column = heads.get(head.astype(float).tobytes()), second[:, place]
        is_equal = twin is not None and np.array_equal(column, first[:, twin])
        if twin is not None and is_equal and len(np.unique(column)) >= _SUSPICIOUS_VALUES:
            yield twin, place


def check_pairing(first: View, second: View, X1: object, X2: object) -> None:
    """Refuse two views, made from `X1` and `X2`, unless their rows can be the same samples."""
    if len(first) != len(second):
        raise InputError(
            f"View 1 has {len(first):,} rows and view 2 has {len(second):,}. "
            "Each row of one must be paired with the same row of the other."
        )
    if conflict := index_conflict(labels_of(X1, "index"), labels_of(X2, "index")):
        raise InputError(
            f"The indexes of X1 and X2 {conflict}. Pair them with X2.loc[X1.index], or give arrays "
            "if the rows are paired as they stand."
        )


def index_conflict(first: Sequence[str] | None, second: Sequence[str] | None) -> str:
    """Say how two indexes of equal length put the same samples in different orders, if they do.

    An index that is only shifted, as between a series and its own past, gets a warning.
    """
    if first is None or second is None or first == second:
        return ""
    if Counter(first) != Counter(second) and (is_numbering(first) or is_numbering(second)):
        return ""
    shared = set(first) & set(second)
    rows = (
        n for n, (a, b) in enumerate(zip(first, second, strict=True)) if a != b and {a, b} & shared
    )
    if (row := next(rows, None)) is None:
        return ""
    example = f"row {row + 1:,} is {first[row][:40]!r} in one and {second[row][:40]!r} in the other"
    one, two = ([name for name in index if name in shared] for index in (first, second))
    if Counter(first) == Counter(second) or list(dict.fromkeys(one)) != list(dict.fromkeys(two)):
        return f"are in different orders: {example}"
    message = f"The views are paired row by row, although their indexes are shifted: {example}."
    warnings.warn(message, OlmcoreWarning, stacklevel=2)
    return ""


def blocks(n_rows: int, width: int) -> list[slice]:
    """Cut rows into runs that take a few megabytes."""
    size = max(256, _BLOCK_CELLS // width)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def varying_columns(view: View) -> NDArray[np.bool_]:
    """Tell which columns vary by more than rounding."""
    low, high = view.min(axis=0).astype(np.float64), view.max(axis=0).astype(np.float64)
    return high - low > 4 * np.spacing(np.maximum(np.abs(low), np.abs(high)))
