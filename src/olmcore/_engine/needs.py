"""What a job asks of the scheduler. The Snakefile imports this.

A rule states what its job was measured to use on one core, and the margins are added here.
"""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Amount = float | Callable[[Any, Any], float]
"""A number, or a function of a job's wildcards and input that gives one."""

# On a cluster, two more processes of Snakemake count against each job's limit.
_WRAPPER_MEGABYTES = 250
_MEMORY_MARGIN = 1.5
# A node may be slower, lack AVX2, or load Python from a busy file system.
_START_MINUTES = 5
_TIME_MARGIN = 4

_SECONDS_A_THREAD = 120
_MAX_THREADS = 8


def needs(megabytes: Amount = 200, seconds: Amount = 5) -> dict[str, Callable[..., int]]:
    """Return the `resources:` of a job that uses this much. They double with each new attempt.

    The defaults cover a figure, a table or a set of claims.
    """

    def mem_mb(wildcards: Any, input: Any, attempt: int) -> int:
        used = megabytes(wildcards, input) if callable(megabytes) else megabytes
        return math.ceil(_WRAPPER_MEGABYTES + _MEMORY_MARGIN * used) * 2 ** (attempt - 1)

    def runtime(wildcards: Any, input: Any, attempt: int) -> int:
        used = seconds(wildcards, input) if callable(seconds) else seconds
        return math.ceil(_START_MINUTES + _TIME_MARGIN * used / 60) * 2 ** (attempt - 1)

    return {"mem_mb": mem_mb, "runtime": runtime}


def megabytes_of(files: Iterable[str]) -> float:
    """Return the size of those inputs that exist. Snakemake asks again once they all do.

    Its own `input.size_mb` prints a warning when it is used while the job graph is being built.
    """
    return sum(path.stat().st_size for path in map(Path, files) if path.exists()) / 2**20


def threads_for(seconds: float) -> int:
    """Return the threads for this much work that can be split. Short jobs pack best with one."""
    return min(max(math.ceil(seconds / _SECONDS_A_THREAD), 1), _MAX_THREADS)
