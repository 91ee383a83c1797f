"""Checks on the arrays that users pass to any machine."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, argument

Labels = tuple[str, ...] | None

MAX_COUNTED = 10**9 - 1  # NumPy's limit for hypergeometric draws


def as_binary(data: ArrayLike, n_visible: int | None = None) -> NDArray[np.uint8]:
    """Return `data`, a row a sample, as contiguous 0/1 bytes; refuse any other value."""
    if is_masked(data):
        raise InputError("The data have masked cells. Drop them, or fill them.")
    try:
        array = np.asarray(data.toarray() if hasattr(data, "toarray") else data)
    except ValueError as error:
        raise InputError("The rows of the data differ in length.") from error
    if array.ndim != 2 or array.size == 0:
        raise InputError(
            f"The data must be a table with a row for each sample, but have shape {array.shape}."
        )
    if n_visible is not None and array.shape[1] != n_visible:
        raise InputError(
            f"The data have {array.shape[1]} columns, but the model has {n_visible} visible units."
        )
    if array.dtype.kind not in "biufO":
        raise InputError(f"The data must be the numbers 0 and 1, but have type {array.dtype}.")
    if array.dtype.kind not in "bu" or array.max() > 1:
        try:
            other = (array != 0) & (array != 1)
        except TypeError as error:
            raise InputError("The data have missing cells. Drop them, or fill them.") from error
        if other.any():
            row, column = np.unravel_index(other.argmax(), other.shape)
            raise InputError(
                f"The data must be 0 or 1, but row {row + 1}, column {column + 1} holds "
                f"{array[row, column]}. Binarise them first, for example with `data > threshold`."
            )
    return np.ascontiguousarray(array, dtype=np.uint8)


def as_real(name: str, values: ArrayLike, ndim: int) -> NDArray[np.float64]:
    """Return a read-only copy of a vector or a matrix, provided that it holds finite numbers."""
    array = check_real(name, values, ndim).astype(np.float64, order="C")
    array.flags.writeable = False
    return array


def check_real(name: str, values: ArrayLike, ndim: int, *, finite: bool = True) -> NDArray[Any]:
    """Check as `as_real` does, but keep the type, so that a large table is not copied."""
    if is_masked(values):
        raise InputError(f"{name} has masked cells. Drop them, or fill them.")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers, in rows of equal length.") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, but has type {array.dtype}.")
    if array.ndim != ndim or array.size == 0:
        shape = "matrix" if ndim == 2 else "vector"
        raise InputError(f"{name} must be a non-empty {shape}, but has shape {array.shape}.")
    if finite and array.dtype.kind == "f" and not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0]
        raise InputError(f"{name}{place.tolist()} is {array[tuple(place)]}, but must be finite.")
    return array


def row_weights(
    weights: ArrayLike | None, n_rows: int, *, whole: bool = False
) -> NDArray[np.float64]:
    """Return a checked weight for each row, and for None all 1. `whole` ones count repeats."""
    if weights is None:
        return np.ones(n_rows)
    name = argument("weights")
    values = check_real(name, weights, 1, finite=False).astype(np.float64)
    if len(values) != n_rows:
        raise InputError(f"There are {len(values):,} weights for {n_rows:,} rows.")
    if (wrong := ~(values >= 0) | (whole & (values != np.floor(values)))).any():
        held = f"{values[wrong][0]:.15g}".replace("nan", "nothing")
        raise InputError(
            f"{name} must be {'whole ' * whole}numbers of 0 or more, but row "
            f"{wrong.argmax() + 1:,} of the data holds {held}."
        )
    if not values.any():
        raise InputError(f"{name} are all 0, which leaves no row.")
    if not 1e-300 < values.max() < 1e300 / n_rows:
        raise InputError(f"The largest weight is {values.max():g}. Give weights nearer to 1.")
    if whole and values.sum() > MAX_COUNTED:
        raise InputError(f"{name} must add up to 1 to {MAX_COUNTED:,}, not {values.sum():,.0f}.")
    return values


def is_masked(values: ArrayLike) -> bool:
    """Tell an array with masked cells."""
    # np.ma.is_masked alone would take a data frame's column `_mask` for one.
    return isinstance(values, np.ma.MaskedArray) and bool(np.ma.is_masked(values))


def labels_of(values: object, axis: Literal["index", "columns"]) -> Labels:
    """Return the labels of a pandas object's rows or columns as text, or None if it has none."""
    labels = getattr(values, axis, None)
    # A list has a method called `index`.
    return None if labels is None or callable(labels) else tuple(map(str, labels))


def require_same_order(table: object, **beside: object) -> None:
    """Refuse pandas objects that have a value for each row of `table`, but in another order."""
    for name, values in beside.items():
        given = labels_of(values, "index")
        rows = given and labels_of(table, "index")
        if rows and rows != given and Counter(rows) == Counter(given):
            raise InputError(
                f"{name} lists the table's rows in another order. Match them with "
                f"{name}.loc[table.index], or give an array if they are paired as they stand."
            )


def is_numbering(labels: Sequence[str] | None) -> bool:
    """Tell whether labels only count, from 0 or from 1."""
    given = [label for label in labels or () if label]
    counts = ([str(start + i) for i in range(len(given))] for start in (0, 1))
    return bool(given) and given in counts


def match_labels(
    given: Sequence[str] | None, wanted: Sequence[str] | None, what: str
) -> list[int] | None:
    """Return the place in `given` of each label in `wanted`, or None if the order is to stay.

    It stays if the labels agree, if one side has none, or if one side merely counts where the other
    has other labels. Any other mismatch is refused. `what` names `given`, as in "the fields".
    """
    if given is None or wanted is None or tuple(given) == tuple(wanted):
        return None
    same = set(given) == set(wanted)
    if not same and (is_numbering(given) or is_numbering(wanted)):
        return None
    spelling = str if same else str.casefold
    times = Counter(map(spelling, given)), Counter(map(spelling, wanted))
    for label in (*wanted, *given):
        if any(each[spelling(label)] != 1 for each in times):
            raise InputError(
                f"What is labelled {label[:40]!r} does not match exactly one of {what}. Use each "
                "label once, and the same labels everywhere."
            )
    places = {spelling(label): place for place, label in enumerate(given)}
    return [places[spelling(label)] for label in wanted]
