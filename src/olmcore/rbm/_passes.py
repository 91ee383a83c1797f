"""The passes over all the hidden states of an RBM, which sum their weights and then bin them."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from olmcore._native.threads import Progress, ordered_map
from olmcore.rbm._energy_bins import EnergyGrids, require_few_bins
from olmcore.rbm._enumeration import Enumeration, fits_floats
from olmcore.rbm._parameters import RBMParameters

Array = NDArray[np.float64]

# Up to this many states (128 MB), the second pass reuses the weights of the first.
_MAX_KEPT_STATES = 2**24
# A shared histogram is emptied after this many states, which bounds its rounding error.
_STATES_PER_SUM = 2**22
# A factor is rounded three times, by up to 6e-8 either way, and such errors mostly cancel.
_DOUBT_PER_UNIT = 1.2e-7
# States whose bins may wait for the exact ln Z: 64 MB.
_MAX_DEFERRED = 2**23


class Passes:
    """The passes over one model's states, in tasks whose results are summed in a fixed order."""

    def __init__(
        self,
        parameters: RBMParameters,
        threads: int | None,
        progress: Progress | None,
        n_passes: int,
    ) -> None:
        self._parameters, self._states = parameters, Enumeration(parameters)
        self._threads, self._progress = threads, progress
        size = 2**self._states.n_bits
        self._starts = range(0, size, 2**self._states.task_bits)
        self._done, self._total = 0, n_passes * len(self._starts)
        self.kept = np.empty(size) if n_passes > 1 and size <= _MAX_KEPT_STATES else None

    def affordable_doubt(self, deltas: Sequence[float]) -> float:
        """Return the width of the interval in which a rough pass puts ln Z, or 0 if none pays."""
        doubt = _DOUBT_PER_UNIT * (self._parameters.n_visible + 16)
        expected = self._states.n_states * doubt * sum(1 / delta for delta in deltas)
        pays = self.kept is None and expected < _MAX_DEFERRED / 2 and doubt < min(deltas) / 100
        return doubt if pays and fits_floats(self._parameters) else 0.0

    def add_pass(self) -> None:
        """Expect one more pass than was planned."""
        self._total += len(self._starts)

    def sum_weights(
        self, delta: float = math.inf, *, rough: bool = False
    ) -> tuple[float, float, float]:
        """Return ln Z, and the lowest and highest ln Z p(s) or, if `rough`, bounds on them."""
        states = Enumeration(self._parameters, rough=True) if rough else self._states
        looseness = 2 * math.log(2) if rough else 0.0

        def task(start: int) -> tuple[float, float, float]:
            if rough:
                return states.rough_mass(start, states.task_bits)
            kept = None if self.kept is None else self.kept[start : start + self._starts.step]
            masses, low, high = states.tile_masses(start, states.task_bits, kept)
            return float(masses.sum()), low, high

        mass, lowest, highest = 0.0, math.inf, -math.inf
        for part, low, high in ordered_map(task, self._starts, self._threads):
            unit = max(highest, high)
            mass = mass * math.exp(highest - unit) + part * math.exp(high - unit)
            lowest, highest = min(lowest, low), unit
            require_few_bins(delta, highest - lowest - looseness, self._states.n_states)
            self._advance()
        return highest + math.log(mass), lowest, highest

    def bin_states(
        self, grids: EnergyGrids, wanted: NDArray[np.int64]
    ) -> tuple[Array, Array, Array, Array | None]:
        """Return the histogram, each task's moments, and ln Z p(s) of the sorted `wanted` states.

        Looking those up, and not computing them anew, keeps a sample in the bin of its state.
        Last come the log weights that `grids` deferred, or None if they were too many to keep.
        """
        step = self._starts.step
        moments, found = np.empty((len(self._starts), 4)), np.empty(len(wanted))

        def task(start: int) -> tuple[Array, Array]:
            if self.kept is None:
                values = self._states.log_weights(np.array([start]), self._states.task_bits)[0]
            else:
                values = self.kept[: self._states.n_states][start : start + step]
            here = slice(*np.searchsorted(wanted, [start, start + step]))
            found[here] = values[wanted[here] - start]
            if not grids.is_small:
                return values, values[:0]
            own = grids.new_histogram()
            moments[start // step], left_out = grids.add(own, values)
            return own, left_out

        total, shared = grids.new_histogram(), grids.new_histogram()
        deferred, n_deferred = [], 0
        for index, (result, left_out) in enumerate(ordered_map(task, self._starts, self._threads)):
            if grids.is_small:
                total += result
            else:
                moments[index], left_out = grids.add(shared, result)
                if (index + 1) * step % _STATES_PER_SUM == 0:
                    total += shared
                    shared.fill(0)
            n_deferred += len(left_out)
            if n_deferred <= _MAX_DEFERRED:
                deferred.append(left_out)
            self._advance()
        total += shared
        return (
            total,
            moments,
            found,
            np.concatenate(deferred) if n_deferred <= _MAX_DEFERRED else None,
        )

    def _advance(self) -> None:
        self._done += 1
        if self._progress is not None:
            self._progress(self._done, self._total)
