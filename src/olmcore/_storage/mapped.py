"""Arrays that are views of a file."""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray


def release_pages(array: NDArray[Any]) -> None:
    """Hand back the memory of a file that `array` maps read-only. Other arrays are left alone."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    # A copy-on-write map would lose its changes.
    if isinstance(owner, mmap.mmap) and memoryview(owner).readonly:
        owner.madvise(mmap.MADV_DONTNEED)
