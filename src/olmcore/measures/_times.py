"""Times as users hold them: with a unit, in single precision, or on the edge of a tick."""

import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError

Rounding = Literal["exact", "published"]

# Writing a time, the start and dt in binary, and then a change of unit, a subtraction and a
# division, each err by half of eps at most.
_EDGE = 3 * float(np.finfo(np.float64).eps)
_MAX_EDGE = 0.25
_SINGLE_DIGITS = 7


def ticks_of(
    times: NDArray[np.float64], start: float, dt: float, rounding: Rounding
) -> NDArray[np.float64]:
    """Return floor((t - start) / dt).

    In doubles 0.29 / 0.01 is just under 29. The rounding "exact" gives a tick every time that lies
    within such an error of its edge, and "published" takes the quotient as it comes.
    """
    ticks = (times - start) / dt
    if rounding == "exact":
        ticks += np.minimum((np.abs(times) + abs(start)) * (_EDGE / dt), _MAX_EDGE)
    return np.floor(ticks, out=ticks)


def as_doubles(values: NDArray[Any]) -> NDArray[np.float64]:
    """Return doubles. A single that stands for a short decimal, as 0.29 does, becomes that."""
    doubles = values.astype(np.float64, copy=False)
    if values.dtype.kind != "f" or values.itemsize != 4:
        return doubles
    flat, singles = doubles.reshape(-1), values.reshape(-1)
    for part in (slice(first, first + 2**16) for first in range(0, len(flat), 2**16)):
        magnitude = np.ceil(np.log10(np.fmax(np.abs(flat[part]), 1e-9)))
        scale = 10.0 ** np.maximum(_SINGLE_DIGITS - magnitude, 0)
        short = np.rint(flat[part] * scale) / scale
        np.copyto(flat[part], short, where=short.astype(np.float32) == singles[part])
    return flat.reshape(values.shape)


def in_seconds(name: str, value: Any) -> Any:
    """Convert a time or times that carry a unit, and return any other as it is.

    Each library is asked through its own method, so none of them is imported.
    """
    if isinstance(value, list | tuple):
        is_plain = not value or isinstance(value[0], float | int | np.floating)
        return value if is_plain else [in_seconds(name, item) for item in value]
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(seconds=1)
    if getattr(getattr(value, "dtype", None), "kind", None) == "m":
        return np.asarray(value) / np.timedelta64(1, "s")
    if hasattr(value, "time_support") and hasattr(value, "times"):  # pynapple
        return value.times("s")
    try:
        if hasattr(value, "rescale"):  # Neo and quantities
            return np.asarray(value.rescale("s").magnitude)[()]
        if hasattr(value, "m_as"):  # Pint
            return value.m_as("s")
        if hasattr(value, "to_value"):  # Astropy and unyt
            return value.to_value("s")
        if hasattr(value, "has_same_dimensions") and str(value.dimensions) != "s":
            raise ValueError(f"its unit is {value.dimensions}")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} cannot be converted to seconds: {error}.") from error
    # Brian keeps its numbers in seconds.
    return np.asarray(value)[()] if hasattr(value, "has_same_dimensions") else value
