"""Sparing Python's collector of cycles the objects that live as long as their process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """Never search what exists at the end of this block for cycles, not even at exit.

    Imports and figures make objects by the hundred thousand, and next to no garbage. Heavy numerical
    work must stay outside, since its cycles can hold large arrays.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
