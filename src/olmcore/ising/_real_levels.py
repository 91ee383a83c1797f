"""Passes over the states of a model whose energies are too many to list."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._native import cpu
from olmcore._native.threads import Progress
from olmcore.ising._form import energy_form, run_tasks
from olmcore.ising._kernels import _scan
from olmcore.ising._model import Array, IsingModel
from olmcore.measures._boltzmann import NEGLIGIBLE, entropy
from olmcore.measures._spectrum import CurvePoint

MIN_DELTA = 1e-3
MAX_BINS = 2**18
# Energies within 2^-(12 + this) of the whole range above the ground are the ground, to rounding.
_OCTAVES = 28
# At this many nats over the whole range, rounding alone moves -ln p(s) by 1e-6.
_MAX_REACH = 1e10


class Levels(NamedTuple):
    """Ascending energies at unit coupling, and the number of states at each."""

    energy: Array
    counts: NDArray[np.int64]


class RealScan:
    """Enumerates a model as often as asked. Sums are taken in the order of the tasks.

    `progress` counts through `n_passes` passes, of which finding the range is the first.
    """

    def __init__(
        self, model: IsingModel, threads: int | None, progress: Progress | None, n_passes: int
    ) -> None:
        self._form, self._copies = energy_form(model)
        self._threads, self._progress = threads, progress
        self._passes_done, self._n_passes = 0, n_passes
        self._negligible = NEGLIGIBLE + model.n_spins * math.log(2)
        ends = np.concatenate(list(self._pass(_scan.RANGE, 0.0, 1.0)))
        self.ground = float(ends[:, 0].min())
        self.width = float(ends[:, 1].max()) - self.ground

    def fine_levels(self) -> Levels:
        """Return groups of states whose heights above the ground agree to one part in 4096.

        A state that counts at J lies a few tens of 1/J above the ground at most, so this precision
        serves every J alike. A group stands at its mean energy.
        """
        floor = 2.0 ** (math.frexp(self.width)[1] - _OCTAVES)
        size = (_OCTAVES + 1) << _scan.FINE_BITS
        sums = self._total(_scan.FINE, 1.0, size, offset=floor)
        counts, excess = sums[sums[:, 0] > 0].T
        energy = self.ground + np.append(0.0, (excess / counts)[1:])
        distinct, group = np.unique(energy, return_inverse=True)
        return Levels(distinct, np.bincount(group, counts).astype(np.int64) * self._copies)

    def resolves(self, coupling: float) -> bool:
        """Whether rounding leaves the states' probabilities meaningful at this coupling."""
        return coupling * self.width < _MAX_REACH

    def at(self, coupling: float, delta: float) -> tuple[CurvePoint, Levels | None]:
        """Return H[s] and H_Delta[E] from every state, in two passes, and the bins if they fit."""
        total, moment = self._total(_scan.WEIGH, coupling, 1)[0]
        # -ln p(s) = J (E - ground) + log_z
        log_z = math.log(total * self._copies)
        first = math.floor(log_z / delta + 0.5)
        needed = math.ceil(coupling * self.width / delta) + 3
        size = needed if needed <= MAX_BINS else math.ceil(self._negligible / delta) + 3
        sums = self._total(_scan.BINS, coupling, size, 1 / delta, log_z / delta + 0.5 - first)
        point = CurvePoint(coupling, float(log_z + moment / total), entropy(sums[:, 1] / total))
        if needed > MAX_BINS or coupling == 0:
            return point, None
        bins = np.flatnonzero(sums[:, 0])
        centres = self.ground + ((bins + float(first)) * delta - log_z) / coupling
        return point, Levels(centres, sums[bins, 0].astype(np.int64) * self._copies)

    def _total(
        self, mode: int, coupling: float, size: int, scale: float = 0.0, offset: float = 0.0
    ) -> Array:
        total = np.zeros((size, 2))
        for sums in self._pass(mode, self.ground, coupling, size, scale, offset):
            total += sums
        return total

    def _pass(
        self,
        mode: int,
        origin: float,
        coupling: float,
        size: int = 1,
        scale: float = 0.0,
        offset: float = 0.0,
    ) -> Iterator[Array]:
        path, form = cpu.path_index(), self._form.rescaled(origin, coupling)

        def task(blocks: range) -> Array:
            sums = np.array([[np.inf, -np.inf]]) if mode == _scan.RANGE else np.zeros((size, 2))
            _scan.add_up(path, form, blocks, mode, sums, scale, offset)
            return sums

        def report(done: int, total: int) -> None:
            if self._progress is not None:
                self._progress(self._passes_done * total + done, self._n_passes * total)

        yield from run_tasks(task, form, self._threads, report)
        self._passes_done += 1
