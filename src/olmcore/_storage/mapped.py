"""Arrays that are views of a file."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

_T = TypeVar("_T")


def map_of(array: object) -> mmap.mmap | None:
    """Return the mapped file of which `array` is a view, if it is one."""
    while isinstance(array, np.ndarray):
        array = array.base
    return array if isinstance(array, mmap.mmap) else None


def release_pages(array: object) -> None:
    """Hand back the memory of a file that `array` maps read-only. Other arrays are left alone."""
    # A copy-on-write map would lose its changes.
    if (owner := map_of(array)) and memoryview(owner).readonly:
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


def set_aside(array: NDArray[Any]) -> NDArray[Any]:
    """Move 8-byte numbers from memory to a temporary file. Others are returned as they are."""
    if array.itemsize != 8 or map_of(array):
        return array
    order: Any = "F" if array.flags.f_contiguous else "C"
    words = spooled([(0, array.ravel(order).view(np.float64))])
    return words.view(array.dtype).reshape(array.shape, order=order)
