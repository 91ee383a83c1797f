"""Sparing Python's collector of cycles the objects that live as long as their process."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_SEARCHES = 200_000


def collect_rarely() -> None:
    """Search for cycles seldom from now on, and not at exit. For a process without large arrays."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_SEARCHES)
    atexit.register(gc.freeze)


@contextmanager
def uncollected() -> Iterator[None]:
    """Never search what exists at the end of this block for cycles, not even at exit.

    Imports and figures make objects by the hundred thousand, and next to no garbage. Heavy
    numerical work must stay outside, since its cycles can hold large arrays.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
