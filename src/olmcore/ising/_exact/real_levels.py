"""Passes over the states of a model whose energies are too many to list."""

import math
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._native import cpu
from olmcore._native.threads import Progress
from olmcore._numerics import entropy
from olmcore.ising._exact.form import QuadraticForm, Result, energy_form, run_tasks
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


def counted(energy: NDArray[Any], counts: NDArray[np.int64], delta: float | None) -> Spectrum:
    """Return the spectrum of ascending energies, given the number of states at each."""
    return Spectrum(energy, np.log(counts), tuple(counts.tolist()), delta)


class RealScan:
    """Enumerates a model as often as asked. Sums are taken in the order of the tasks.

    `spectrum` has groups of states, and `bins` those of -ln p(s) at J = 1 unless they are too many.
    `progress` counts through `n_passes` passes, of which finding the range is the first.
    """

    def __init__(
        self,
        model: IsingModel,
        delta: float,
        threads: int,
        progress: Progress | None,
        n_passes: int,
    ) -> None:
        self._form, self._copies = energy_form(model)
        self._delta, self._threads, self._progress = delta, threads, progress
        self._passes, self._n_passes = count(), n_passes
        self._weighed: dict[float, tuple[float, float]] = {}
        self._negligible = NEGLIGIBLE + model.n_spins * math.log(2)
        ends = np.vstack(list(self._add_up(_scan.RANGE, self._form, np.array([[np.inf, -np.inf]]))))
        self.ground = float(ends[:, 0].min())
        self.width = float(ends[:, 1].max()) - self.ground
        self.spectrum, self.bins = self._levels(delta)

    def _levels(self, delta: float) -> tuple[Spectrum, Spectrum | None]:
        """Return the groups and the bins.

        A group's heights above the ground agree to one part in 4096, and it stands at their mean.
        A state that counts at J lies a few tens of 1/J above the ground at most, so this precision
        serves every J alike. Groups and bins both rise with the energy, so the sum of their numbers
        tells both, and one pass counts the two.
        """
        floor = 2.0 ** (math.frexp(self.width)[1] - _OCTAVES)
        octave, step = np.divmod(np.arange((_OCTAVES << _scan.FINE_BITS) + 3), 1 << _scan.FINE_BITS)
        edges = np.ldexp(floor * (1 + step / (1 << _scan.FINE_BITS)), octave)
        scale = shift = 0.0
        if self.width < min((MAX_BINS - 3) * delta, _MAX_REACH):
            lowest = self._weigh(1.0)[0] / delta
            # Bins count from the one below the ground's, which rounding may yet reach.
            scale, shift = 1 / delta, lowest - round(lowest) + 1 - floor / delta
        starts = np.arange(len(edges)) + np.rint(edges * scale + shift).astype(np.int64)
        path, form = cpu.path_index(), self._form.rescaled(self.ground, 1.0)
        cut = int(starts[-1]) + 1, floor, edges[-2], scale, shift
        counts, places = np.zeros(cut[0], np.int64), np.zeros(cut[0])
        found = self._pass(lambda blocks: _scan.group(path, form, blocks, *cut))
        for cells, n_states, summed in found:
            counts[cells] += n_states * self._copies
            places[cells] += summed * self._copies

        cells = np.flatnonzero(counts)
        group = np.searchsorted(starts, cells, side="right") - 1
        groups, in_group = _merged(group, counts[cells])
        place = _merged(group, places[cells])[1] / in_group
        excess = edges[groups] - floor + place * np.diff(edges)[groups]
        fine = counted(*_merged(self.ground + np.append(0.0, excess[1:]), in_group), delta)
        if not scale:
            return fine, None
        bins, in_bin = _merged(cells - group, counts[cells])
        return fine, counted(self.ground + (bins - shift) / scale - floor, in_bin, None)

    def refined(self, point: CurvePoint) -> CurvePoint:
        """Return H[s] and H_Delta[E] at the point's coupling from every state, in two passes."""
        coupling, delta = point.coupling, self._delta
        if coupling * self.width >= _MAX_REACH:
            return point
        log_z, excess = self._weigh(coupling)
        size = math.ceil(min(coupling * self.width, self._negligible) / delta) + 3
        form, offset = self._form.rescaled(self.ground, coupling), (log_z / delta + 0.5) % 1
        empty = np.zeros((_scan.COPIES if size <= MAX_COPIED_CELLS else 1, size))
        weights = sum(self._add_up(_scan.BINS, form, empty, 1 / delta, offset), empty).sum(axis=0)
        return CurvePoint(coupling, log_z + excess, entropy(weights / weights.sum()))

    def _weigh(self, coupling: float) -> tuple[float, float]:
        """Return the ln Z of -ln p(s) = J (E - ground) + ln Z, and the mean of the first term."""
        if coupling not in self._weighed:
            form, empty = self._form.rescaled(self.ground, coupling), np.zeros((1, 2))
            total, moment = sum(self._add_up(_scan.WEIGH, form, empty), empty)[0].tolist()
            self._weighed[coupling] = math.log(total * self._copies), moment / total
        return self._weighed[coupling]

    def _add_up(
        self, mode: int, form: QuadraticForm, start: Array, scale: float = 0.0, offset: float = 0.0
    ) -> Iterator[Array]:
        """Make a pass, and yield what each task gathers into its own copy of `start`."""
        path = cpu.path_index()
        return self._pass(
            lambda blocks: _scan.add_up(path, form, blocks, mode, start.copy(), scale, offset)
        )

    def _pass(self, task: Callable[[range], Result]) -> Iterator[Result]:
        before = next(self._passes)

        def report(done: int, total: int) -> None:
            if self._progress is not None:
                self._progress(before * total + done, self._n_passes * total)

        return run_tasks(task, self._form, self._threads, report)


def _merged(keys: NDArray[Any], values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the distinct ones of the ascending `keys`, and the sum of `values` at each."""
    distinct, starts = np.unique(keys, return_index=True)
    return distinct, np.add.reduceat(values, starts)
