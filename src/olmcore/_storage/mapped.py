"""Arrays that are views of a file."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

_T = TypeVar("_T")


def release_pages(array: object) -> None:
    """Hand back the memory of a file that `array` maps read-only. Other arrays are left alone."""
    owner = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    # A copy-on-write map would lose its changes.
    if isinstance(owner, mmap.mmap) and memoryview(owner).readonly:
        owner.madvise(mmap.MADV_DONTNEED)


def in_turn(arrays: Iterable[_T]) -> Iterator[_T]:
    """Yield each array, and then release its pages, so that a pass holds one at a time."""
    for array in arrays:
        yield array
        release_pages(array)


def extremes(arrays: Iterable[NDArray[Any]]) -> tuple[float, float]:
    """Return the least and the greatest number in any of the arrays, or NaN if they are empty."""
    ends = [(each.min(), each.max()) for each in in_turn(arrays) if each.size]
    return (np.min(ends), np.max(ends)) if ends else (np.nan, np.nan)


def spooled(pieces: Iterable[tuple[int, NDArray[Any]]]) -> NDArray[np.float64]:
    """Return a read-only vector that lies in a nameless temporary file. It must not be empty.

    Each piece is the place of its first number, and the numbers.
    """
    with tempfile.TemporaryFile() as file:
        for place, numbers in pieces:
            file.seek(8 * place)
            file.write(np.ascontiguousarray(numbers, np.float64).data)
        file.flush()
        buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.ndarray(len(buffer) // 8, np.float64, buffer)
