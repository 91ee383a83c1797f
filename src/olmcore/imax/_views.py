"""Checks on the two views that a user hands over."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError

View = NDArray[np.float64]

# Sums of many such numbers stay finite.
MAX_MAGNITUDE = 1e100


def as_view(data: ArrayLike, name: str, width: int | None = None) -> View:
    """Return `data` as finite numbers with a row for each sample. A vector is one column."""
    if np.ma.is_masked(data):
        raise InputError(f"{name} has masked cells. Fill them, or drop those rows from both views.")
    try:
        array = np.asarray(data.toarray() if hasattr(data, "toarray") else data)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"it holds {array.dtype.name}")
        view = np.asarray(array, dtype=np.float64, order="C")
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
    if not -MAX_MAGNITUDE <= view.min() <= view.max() <= MAX_MAGNITUDE:
        row, column = np.argwhere(~(np.abs(view) <= MAX_MAGNITUDE))[0]
        raise InputError(
            f"{name} has {view[row, column]:g} in row {row + 1}, column {column + 1} (from 1). "
            f"Numbers must be finite and within {MAX_MAGNITUDE:g} of zero: correct it, or drop "
            "that row from both views."
        )
    return view


def as_pairs(
    X1: ArrayLike, X2: ArrayLike, widths: tuple[int | None, int | None] = (None, None)
) -> tuple[View, View]:
    """Return both views, provided that they have a row for each of the same samples."""
    first, second = as_view(X1, "View 1", widths[0]), as_view(X2, "View 2", widths[1])
    if len(first) != len(second):
        raise InputError(
            f"View 1 has {len(first):,} rows and view 2 has {len(second):,}. "
            "Each row of one must be paired with the same row of the other."
        )
    return first, second


def varying_columns(view: View) -> NDArray[np.bool_]:
    """Tell which columns vary by more than rounding."""
    low, high = view.min(axis=0), view.max(axis=0)
    return high - low > 4 * np.spacing(np.maximum(np.abs(low), np.abs(high)))
