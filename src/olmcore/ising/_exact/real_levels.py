"""Passes over the states of a model whose energies are too many to list."""

import math
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._native import cpu
from olmcore._native.threads import Progress
from olmcore._numerics import entropy
from olmcore.ising._exact.form import energy_form, run_tasks
from olmcore.ising._exact.integer_levels import MAX_COPIED_CELLS
from olmcore.ising._kernels import _scan
from olmcore.ising._model import Array, IsingModel
from olmcore.measures._boltzmann import NEGLIGIBLE
from olmcore.measures._spectrum import CurvePoint, Spectrum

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

    def spectrum(self, delta: float | None) -> Spectrum:
        """Return these levels, to be measured at the precision `delta`."""
        return Spectrum(self.energy, np.log(self.counts), tuple(self.counts.tolist()), delta)


class RealScan:
    """Enumerates a model as often as asked. Sums are taken in the order of the tasks.

    `progress` counts through `n_passes` passes, of which finding the range is the first.
    """

    def __init__(
        self, model: IsingModel, threads: int | None, progress: Progress | None, n_passes: int
    ) -> None:
        self._form, self._copies = energy_form(model)
        self._threads, self._progress = threads, progress
        self._passes, self._n_passes = count(), n_passes
        self._weighed: dict[float, tuple[float, float]] = {}
        self._negligible = NEGLIGIBLE + model.n_spins * math.log(2)
        self.ground, highest = self._range()
        self.width = highest - self.ground

    def levels(self, delta: float | None) -> tuple[Levels, Levels | None]:
        """Return groups of states, and the bins of -ln p(s) at J = 1 unless they are too many.

        A group's heights above the ground agree to one part in 4096, and it stands at their mean.
        A state that counts at J lies a few tens of 1/J above the ground at most, so this precision
        serves every J alike. Groups and bins both rise with the energy, so the sum of their numbers
        tells both, and one pass counts the two.
        """
        floor = 2.0 ** (math.frexp(self.width)[1] - _OCTAVES)
        octave, step = np.divmod(np.arange((_OCTAVES << _scan.FINE_BITS) + 3), 1 << _scan.FINE_BITS)
        edges = np.ldexp(floor * (1 + step / (1 << _scan.FINE_BITS)), octave)
        scale = shift = 0.0
        if delta is not None and self.width < min((MAX_BINS - 3) * delta, _MAX_REACH):
            lowest = self._weigh(1.0)[0] / delta
            # Bins count from the one below the ground's, which rounding may yet reach.
            scale, shift = 1 / delta, lowest - round(lowest) + 1 - floor / delta
        starts = np.arange(len(edges)) + np.rint(edges * scale + shift).astype(np.int64)
        path, form = cpu.path_index(), self._form.rescaled(self.ground, 1.0)
        cut = int(starts[-1]) + 1, floor, edges[-2], scale, shift
        counts, places = np.zeros(cut[0], np.int64), np.zeros(cut[0])
        for cells, n_states, summed in run_tasks(
            lambda blocks: _scan.group(path, form, blocks, *cut),
            form,
            self._threads,
            self._next_pass(),
        ):
            counts[cells] += n_states * self._copies
            places[cells] += summed * self._copies

        cells = np.flatnonzero(counts)
        group = np.searchsorted(starts, cells, side="right") - 1
        groups, in_group = _merged(group, counts[cells])
        place = _merged(group, places[cells])[1] / in_group
        excess = edges[groups] - floor + place * np.diff(edges)[groups]
        fine = Levels(*_merged(self.ground + np.append(0.0, excess[1:]), in_group))
        if not scale:
            return fine, None
        bins, in_bin = _merged(cells - group, counts[cells])
        return fine, Levels(self.ground + (bins - shift) / scale - floor, in_bin)

    def refined(self, point: CurvePoint, delta: float) -> CurvePoint:
        """Return H[s] and H_Delta[E] at the point's coupling from every state, in two passes."""
        coupling = point.coupling
        if coupling * self.width >= _MAX_REACH:
            return point
        log_z, excess = self._weigh(coupling)
        size = math.ceil(min(coupling * self.width, self._negligible) / delta) + 3
        shape = (_scan.COPIES if size <= MAX_COPIED_CELLS else 1, size)
        offset = (log_z / delta + 0.5) % 1
        weights = self._total(_scan.BINS, coupling, shape, 1 / delta, offset).sum(axis=0)
        return CurvePoint(coupling, log_z + excess, entropy(weights / weights.sum()))

    def _weigh(self, coupling: float) -> tuple[float, float]:
        """Return the ln Z of -ln p(s) = J (E - ground) + ln Z, and the mean of the first term."""
        if coupling not in self._weighed:
            total, moment = self._total(_scan.WEIGH, coupling, (1, 2))[0].tolist()
            self._weighed[coupling] = math.log(total * self._copies), moment / total
        return self._weighed[coupling]

    def _total(
        self,
        mode: int,
        coupling: float,
        shape: tuple[int, int],
        scale: float = 0.0,
        offset: float = 0.0,
    ) -> Array:
        path, form = cpu.path_index(), self._form.rescaled(self.ground, coupling)

        def task(blocks: range) -> Array:
            return _scan.add_up(path, form, blocks, mode, np.zeros(shape), scale, offset)

        total = np.zeros(shape)
        for sums in run_tasks(task, form, self._threads, self._next_pass()):
            total += sums
        return total

    def _range(self) -> tuple[float, float]:
        path, form = cpu.path_index(), self._form

        def task(blocks: range) -> Array:
            ends = np.array([[np.inf, -np.inf]])
            return _scan.add_up(path, form, blocks, _scan.RANGE, ends, 0.0, 0.0)

        ends = np.concatenate(list(run_tasks(task, form, self._threads, self._next_pass())))
        return float(ends[:, 0].min()), float(ends[:, 1].max())

    def _next_pass(self) -> Progress | None:
        before, progress = next(self._passes), self._progress
        if progress is None:
            return None
        return lambda done, total: progress(before * total + done, self._n_passes * total)


def _merged(keys: NDArray[Any], values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the distinct ones of the ascending `keys`, and the sum of `values` at each."""
    distinct, starts = np.unique(keys, return_index=True)
    return distinct, np.add.reduceat(values, starts)
