"""What the chains of one call share: random numbers, threads, and a count of work and time."""

import math
import time
from dataclasses import dataclass

import numpy as np

from olmcore._native.threads import Progress


class OutOfTimeError(Exception):
    """The time limit passed during work that can be dropped."""


class Clock:
    """Counts sweeps of single chains, reports them, and knows how many more fit the time limit."""

    def __init__(self, progress: Progress | None = None, time_limit: float = math.inf) -> None:
        self._progress = progress or (lambda done, total: None)
        self.done = self._total = 0
        self.time_limit, self.may_interrupt = time_limit, False
        self._start = time.monotonic()

    @property
    def elapsed(self) -> float:
        """The seconds since the call began."""
        return time.monotonic() - self._start

    def expect(self, work: int) -> None:
        """Forecast that this much remains."""
        self._total = self.done + work

    def add(self, work: int) -> None:
        """Report work, and stop it if the time is up and there is a result to fall back on."""
        self.done += work
        self._progress(self.done, max(self._total, self.done + 1))
        if self.may_interrupt and self.elapsed > self.time_limit:
            raise OutOfTimeError

    def finish(self) -> None:
        """Report that all is done."""
        self._progress(self.done, self.done)

    def affordable(self, sweeps: int, n_chains: int, share: float) -> int:
        """Return `sweeps`, or as many as take that share of the time left at the pace so far."""
        if self.time_limit == math.inf:
            return sweeps
        elapsed = max(self.elapsed, 1e-6)
        fitting = share * (self.time_limit - elapsed) * self.done / elapsed / n_chains
        return int(min(max(fitting, 1), sweeps))


@dataclass(frozen=True)
class Context:
    """What all the chains of one call share."""

    rng: np.random.Generator
    threads: int
    clock: Clock
