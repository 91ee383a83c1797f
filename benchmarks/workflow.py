"""The workflow from nothing and with nothing to do, and the command's start-up."""

import statistics
import tempfile
from collections.abc import Iterator

from _harness import Row, main, measure_process


def run_rows(name: str, *config: str) -> Iterator[Row]:
    """Yield the times of a first and of a repeated run, in an empty folder."""
    command = ("olmcore", "run", "--cores", "2", "--quiet", "all", *config)
    with tempfile.TemporaryDirectory() as folder:
        seconds, memory = measure_process(*command, cwd=folder)
        yield Row(f"{name} from nothing, 2 cores", seconds, note=f"largest job {memory:.0f} MB")
        yield Row(f"{name} with nothing to do", repeated(command, folder))


def repeated(command: tuple[str, ...], folder: str | None = None) -> float:
    """Return the median time of a command."""
    return statistics.median(measure_process(*command, cwd=folder)[0] for _ in range(3))


def quick(large: bool) -> Iterator[Row]:
    """Yield the times of the command's start and of the quick preset."""
    yield Row("`olmcore --help`", repeated(("olmcore", "--help")))
    yield from run_rows("the quick preset", "--config", "preset=quick")


def full(large: bool) -> Iterator[Row]:
    """Yield the times of both papers at full settings."""
    if large:
        yield from run_rows("the default workflow")


PARTS = quick, full

if __name__ == "__main__":
    main(*PARTS)
