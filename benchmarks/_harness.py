"""Timing and memory measurements that the benchmarks share.

Import this before NumPy: it holds BLAS to one thread, so that a peer uses one core as we do.
Each benchmark module has `rows(large)`, which yields a `Row` for each measurement, or several
such functions in `PARTS`.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_name] = "1"

# Left to itself, OpenBLAS picks its best kernel for the peers.
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)

import numpy as np  # noqa: E402
from numpy.typing import NDArray  # noqa: E402

from olmcore import data  # noqa: E402
from olmcore._native import _probe, cpu  # noqa: E402


@dataclass(frozen=True)
class Row:
    """One piece of work. Times are in seconds; `paths` holds ours on each CPU path."""

    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    paths: dict[str, float] = field(default_factory=dict)
    peak_share: float | None = None
    note: str = ""


@cache
def reduced_mnist() -> NDArray[np.uint8]:
    """Return the 60,000 x 144 bits that the RBM benchmarks share."""
    return data.reduce_images(data.read_idx(data.locate("mnist_train_images")))


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """Return the median wall time of `work`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_turns(
    ours: Callable[[], object], peer: Callable[[], object], turns: int, repeats: int = 1
) -> tuple[float, float]:
    """Return our median time and the peer's, taken in turns so that a busy spell slows both.

    In each turn ours runs `repeats` times.
    """
    times = [(median_seconds(ours, repeats), median_seconds(peer, 1)) for _ in range(turns)]
    seconds, peer_seconds = np.median(times, axis=0)
    return seconds, peer_seconds


@contextmanager
def forced_path(name: str) -> Iterator[None]:
    """Run the kernels on one CPU path."""
    before = os.environ.get("OLMCORE_CPU", "")
    os.environ["OLMCORE_CPU"] = name
    try:
        yield
    finally:
        os.environ["OLMCORE_CPU"] = before


def seconds_by_path(work: Callable[[], object], repeats: int = 5) -> dict[str, float]:
    """Return the best time of `work` on each real CPU path. The paths take turns."""
    times: dict[str, list[float]] = {name: [] for name in cpu.available_paths() if name != "wide"}
    for name in list(times) * repeats:
        with forced_path(name):
            times[name].append(median_seconds(work, 1))
    return {name: min(each) for name, each in times.items()}


def peak_share(multiply_adds: float, seconds: float, bits: int = 64) -> float:
    """Return a rate as a share of one core's measured peak, for numbers of this many bits."""
    path, rounds = cpu.path_index(), 10_000_000
    count = _probe.multiply_adds(path, rounds) * 64 / bits
    return (
        multiply_adds
        / seconds
        / (count / median_seconds(lambda: _probe.multiply_adds(path, rounds)))
    )


def measure_process(*command: str, cwd: str | None = None) -> tuple[float, float]:
    """Run a command, and return its wall time and its largest process's peak memory in MB."""
    # A child's peak starts from its parent's size, so a small go-between launches it.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    output = subprocess.check_output([sys.executable, "-S", "-c", launcher, *command], cwd=cwd)
    seconds, peak = map(float, output.split())
    return seconds, peak * (1e-6 if sys.platform == "darwin" else 1024e-6)


def print_table(rows: Iterable[Row]) -> None:
    """Print the rows as Markdown, each as soon as it is measured."""
    print("| work | olmcore | peer | ratio | share of peak | each CPU path | note |")
    print("| --- " * 7 + "|")
    for row in rows:
        cells = [
            row.work,
            _duration(row.seconds),
            f"{row.peer}: {_duration(row.peer_seconds)}" if row.peer_seconds else row.peer,
            f"{row.peer_seconds / row.seconds:,.1f}x" if row.peer_seconds else "",
            f"{row.peak_share:.0%}" if row.peak_share else "",
            ", ".join(f"{name} {_duration(time)}" for name, time in row.paths.items()),
            row.note,
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def main(*parts: Callable[[bool], Iterable[Row]]) -> None:
    """Run one benchmark module from the command line, or only some of its `parts`."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("--large", action="store_true", help="add the rows that take minutes")
    parser.add_argument("--only", nargs="+", choices=named, default=named, help="parts to run")
    given = parser.parse_args()
    print_table(row for name in given.only for row in named[name](given.large))


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"
