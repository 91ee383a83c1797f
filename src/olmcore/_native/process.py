"""A setting for the processes that olmcore owns: a command, or a job of the workflow."""

import atexit
import gc


def spare_the_collector() -> None:
    """Seldom look for cycles, and not at exit. That saves a third of importing matplotlib."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
