"""Times as users hold them: with a unit, in single precision, or on the edge of a tick."""

import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_integer
from olmcore.measures._observed import Intervals, union

Rounding = Literal["exact", "published"]

MAX_SPIKES = 10**9

# Writing a time, the start and dt in binary, and then a change of unit, a subtraction and a
# division, each err by half of eps at most.
_EDGE = 3 * float(np.finfo(np.float64).eps)
_MAX_EDGE = 0.25
_SINGLE_DIGITS = 7


def ticks_of(
    times: NDArray[np.float64], start: Any, dt: float, rounding: Rounding, ahead: Any = 0.0
) -> NDArray[np.float64]:
    """Return floor((t - start) / dt + ahead). Each time may have a start and a lead of its own.

    In doubles 0.29 / 0.01 is just under 29. The rounding "exact" gives a tick every time that lies
    within such an error of its edge, and "published" takes the quotient as it comes.
    """
    ticks = (times - start) / dt + ahead
    if rounding == "exact":
        ticks += np.minimum((np.abs(times) + abs(start)) * (_EDGE / dt), _MAX_EDGE)
    return np.floor(ticks, out=ticks)


def sorted_times(times: ArrayLike, rounding: Rounding = "exact") -> NDArray[np.float64]:
    """Return one cell's times as rising doubles, having checked them."""
    if np.ma.is_masked(times):
        raise InputError("The spike times have masked cells. Pass times.compressed().")
    try:
        given = np.asarray(times)
    except ValueError:
        raise InputError("The spike times are ragged. Pass one cell at a time.") from None
    if given.dtype.kind not in "iuf":
        raise InputError(f"Spike times must be real numbers, but these have type {given.dtype}.")
    if given.size not in (0, max(given.shape, default=1)):
        raise InputError(
            f"Spike times must be a vector, but have shape {given.shape}. Pass one cell at a time."
        )
    require_integer("The number of spikes", given.size, 0, MAX_SPIKES)
    spikes = (as_doubles(given) if rounding == "exact" else given.astype(np.float64)).reshape(-1)
    if not (finite := np.isfinite(spikes)).all():
        place = int(finite.argmin())
        raise InputError(f"Spike {place + 1:,} has the time {spikes[place]}. Leave it out.")
    return spikes if (spikes[1:] >= spikes[:-1]).all() else np.sort(spikes)


def as_window(window: Any) -> Intervals:
    """Return a start and a stop, or the union of rows of them, as checked intervals."""
    if hasattr(window, "tot_length"):  # pynapple's IntervalSet
        window = np.c_[window.start, window.end]
    try:
        rows = np.asarray([in_seconds("window", end) for end in window])
        is_valid = rows.dtype.kind in "iuf" and rows.ndim < 3 and rows.shape[-1] == 2
    except InputError:
        raise
    except (TypeError, ValueError):
        is_valid = False
    if not is_valid or not rows.size or not np.isfinite(rows).all():
        raise InputError(
            f"window must be two finite times, a start and a stop, or rows of them, not {window!r}."
        )
    for start, stop in rows.reshape(-1, 2):
        if stop <= start:
            raise InputError(
                f"The window stops at {stop:g}, which is not after its start, {start:g}."
            )
    return union(rows)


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
