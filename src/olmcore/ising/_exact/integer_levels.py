"""Exact W(E) of an energy with whole coefficients.

Counts are integers, so each thread can keep a table of its own without changing the result.
"""

import math
import threading
from collections import defaultdict
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, argument
from olmcore._native import cpu
from olmcore._native.threads import Progress
from olmcore.ising._exact.form import QuadraticForm, run_tasks
from olmcore.ising._kernels import _scan

Integers = NDArray[np.int64]

MAX_LEVELS = 2**20
_MAX_CELLS = 2**22
# Past this a histogram has few enough collisions to need no copies.
MAX_COPIED_CELLS = 2**11
# Summing out a bit halves the increments, and pays while the cells in use stay in the cache.
_MAX_JOINT_CELLS = 2**20
_MIN_JOINT_BITS = 21
_HASH_SLOTS = (2**13, 2**17, 2 * MAX_LEVELS)


class TooManyLevelsError(InputError):
    """The levels would not fit in bounded memory."""

    def __init__(self) -> None:
        super().__init__(
            f"These couplings give more than {MAX_LEVELS:,} distinct energies. Give a precision "
            f"({argument('delta')}) to measure them in bins, or round them more coarsely."
        )


def integer_levels(
    form: QuadraticForm, threads: int, progress: Progress | None
) -> tuple[Integers, Integers]:
    """Return the ascending values of `form`, and the number of states at each."""
    step = _common_factor(np.append(form.quadratic, form.linear))
    steps = QuadraticForm(0.0, form.linear / step, form.quadratic / step)
    low, size = _span(steps)
    if size > _MAX_CELLS:
        levels, counts = _hashed(steps, threads, progress)
    else:
        histogram = _joint_histogram(steps, low, size, threads, progress)
        occupied = np.flatnonzero(histogram)
        levels, counts = occupied + low, histogram[occupied]
    if len(levels) > MAX_LEVELS:
        raise TooManyLevelsError
    return int(form.constant) + step * levels, counts


def _common_factor(values: NDArray[np.float64]) -> int:
    return int(np.gcd.reduce(values.astype(np.int64))) or 1


def _span(form: QuadraticForm) -> tuple[int, int]:
    """Return the lowest value that `form` may take, and the number of values from there."""
    low, high = form.bounds()
    return math.floor(low), math.ceil(high) - math.floor(low) + 1


def _count(
    form: QuadraticForm, mode: int, shape: tuple[int, int], threads: int, progress: Progress | None
) -> list[Integers]:
    """Count the states into a table for each thread. A hash table may become half full."""
    path = cpu.path_index()
    tables: dict[int, Integers] = defaultdict(lambda: np.zeros(shape, np.int64))
    room: dict[int, int] = defaultdict(lambda: shape[0] // 2)

    def task(blocks: range) -> None:
        thread = threading.get_ident()
        room[thread] = _scan.count(path, form, blocks, mode, tables[thread], room[thread])
        if room[thread] < 0:
            raise TooManyLevelsError

    for _ in run_tasks(task, form, threads, progress):
        pass
    return list(tables.values())


def _joint_histogram(
    form: QuadraticForm, low: int, size: int, threads: int, progress: Progress | None
) -> Integers:
    """Count the values of `form` from `low`, without visiting the states of its last few bits.

    Those bits feel the others only through their fields. So the kernel counts the others by energy
    and fields together, packed into one form, and each such cell is then shared out.
    """
    n_bits = kept = len(form.linear)
    constant, packed, cells = -low, form.linear.copy(), size
    digits: list[tuple[int, int, int, int, int]] = []
    while kept > _MIN_JOINT_BITS:
        # A bit that is summed out later drops from this field, and leaves some cells empty.
        row = form.quadratic[kept - 1, : kept - 1]
        step = _common_factor(row)
        lowest, radix = int(row[row < 0].sum()) // step, int(np.abs(row).sum()) // step + 1
        if cells * radix > min(_MAX_JOINT_CELLS, 2 ** (kept - 6)) or len(digits) == 4:
            break
        kept -= 1
        packed[:kept] += row / step * cells
        constant -= lowest * cells
        digits.append((kept, cells, radix, lowest, step))
        cells *= radix
    rest = QuadraticForm(constant, packed[:kept], form.quadratic[:kept, :kept].copy())
    shape = (_scan.COPIES if cells <= MAX_COPIED_CELLS else 1, cells)
    tables = _count(rest, _scan.COUNT, shape, threads, progress)
    joint, *others = (row for table in tables for row in table)
    for row in others:
        joint += row
    if kept == n_bits:
        return np.asarray(joint)

    occupied = np.flatnonzero(joint)
    fields = np.zeros((n_bits - kept, len(occupied)))
    for bit, place, radix, lowest, step in digits:
        fields[bit - kept] = (occupied // place % radix + lowest) * step + form.linear[bit]
    histogram = np.zeros(size, np.int64)
    for state in range(2 ** (n_bits - kept)):
        on = np.flatnonzero(state >> np.arange(n_bits - kept) & 1)
        shift = fields[on].sum(axis=0) + form.quadratic[np.ix_(on + kept, on + kept)].sum() / 2
        np.add.at(histogram, occupied % size + shift.astype(np.int64), joint[occupied])
    return histogram


def _hashed(
    form: QuadraticForm, threads: int, progress: Progress | None
) -> tuple[Integers, Integers]:
    """Count values too far apart for a histogram, in the smallest hash table that holds them."""
    for n_slots in _HASH_SLOTS:
        with suppress(TooManyLevelsError):
            tables = _count(form, _scan.HASH, (n_slots, 2), threads, progress)
            break
    else:
        raise TooManyLevelsError
    tables = [slots[slots[:, 1] > 0] for slots in tables]
    found = np.concatenate(tables)
    found = found[np.argsort(found[:, 0])]
    starts = np.flatnonzero(np.diff(found[:, 0], prepend=found[0, 0] - 1))
    return found[starts, 0], np.add.reduceat(found[:, 1], starts)
