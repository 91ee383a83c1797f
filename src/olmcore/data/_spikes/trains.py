"""Spike trains as read from a file, and the unit of their times."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, require_positive
from olmcore.data._tables.cells import count, quote

TIME_UNITS = ("s", "ms", "us", "samples")

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6}
_SPELLINGS = {
    "s": r"s|secs?|seconds?",
    "ms": r"ms|msecs?|milliseconds?",
    "us": r"[u\u03bc](s|secs?)|microseconds?",
    "samples": r"samples?|frames?",
    "other": r"ns|nanoseconds?|mins?|minutes?|h|hours?",
}

Trains = dict[str, NDArray[np.float64]]


@dataclass(frozen=True, eq=False)
class SpikeTrains:
    """Each cell's spike times in seconds, in the file's order, and an account of what was read.

    A cell is named by its unit, column or array. The only cell of a file takes the file's name.
    """

    times: Trains
    description: str


@dataclass(frozen=True)
class Clock:
    """What the caller says of the times. A `sample_rate` in Hz means that they count samples."""

    unit: str | None = None
    sample_rate: float | None = None

    def __post_init__(self) -> None:
        if self.unit not in (None, *TIME_UNITS):
            raise InputError(f"time_unit must be {', '.join(TIME_UNITS)}, not {self.unit!r}.")
        if self.sample_rate is not None:
            require_positive("sample_rate", self.sample_rate)
            if self.unit not in (None, "samples"):
                raise InputError(f"--sample-rate is for times in samples, not in {self.unit}.")
            object.__setattr__(self, "unit", "samples")

    def settle(self, name: str, heading: str) -> tuple[float, str]:
        """Return the file's units in a second, and words for them. `heading` may name them."""
        stated = unit_in(heading)
        if stated == "other":
            raise InputError(
                f"{name}: {quote(heading)} is not in s, ms, us or samples. Convert it."
            )
        if stated and self.unit and stated != self.unit:
            raise InputError(
                f"{name}: {quote(heading)} says that the times are in {stated}, not in "
                f"{self.unit}. Correct the name, or leave out --time-unit and --sample-rate."
            )
        unit = self.unit or stated
        if unit is None:
            return 1.0, "times taken to be in s"
        if unit != "samples":
            return _PER_SECOND[unit], f"times in {unit}"
        if self.sample_rate is None:
            raise InputError(f"{name}: its times count samples. Give --sample-rate in Hz.")
        return self.sample_rate, f"times in samples at {self.sample_rate:,.10g} Hz"


def words_of(heading: str) -> list[str]:
    """Split `spikeTime_ms` or `Spike time (ms)` into lower-case words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).casefold())


def unit_in(heading: str) -> str | None:
    """Return the unit of time that a column's or an array's name ends with, if any."""
    last = words_of(heading)[-1:]
    return next((u for u, forms in _SPELLINGS.items() if re.fullmatch(forms, "".join(last))), None)


def split_by_unit(units: NDArray[Any], times: NDArray[np.float64]) -> Trains:
    """Return the times of each whole number in `units`, which names them, in rising order."""
    order = np.argsort(units, kind="stable")
    ranked = units[order]
    starts = np.flatnonzero(ranked[1:] != ranked[:-1]) + 1
    labels = ranked[np.r_[0, starts]].tolist() if len(units) else []
    return dict(zip((str(int(x)) for x in labels), np.split(times[order], starts), strict=False))


def describe(times: Trains, notes: Sequence[str]) -> SpikeTrains:
    """Return the trains with their account."""
    summary = f"{count(len(times), 'cell')}, {count(sum(map(len, times.values())), 'spike')}"
    return SpikeTrains(times, "; ".join([summary, *dict.fromkeys(notes)]))
