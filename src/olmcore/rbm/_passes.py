"""The passes over all the hidden states of an RBM, which sum their weights and then bin them."""

import math

import numpy as np
from numpy.typing import NDArray

from olmcore._native.threads import Progress, ordered_map
from olmcore.rbm._energy_bins import EnergyGrids, require_few_bins
from olmcore.rbm._enumeration import Enumeration
from olmcore.rbm._parameters import RBMParameters

Array = NDArray[np.float64]

# Up to this many states (128 MB), the second pass reuses the weights of the first.
_MAX_KEPT_STATES = 2**24
# A shared histogram is emptied after this many states, which bounds its rounding error.
_STATES_PER_SUM = 2**22


class Passes:
    """The passes over one model's states, in tasks whose results are summed in a fixed order."""

    def __init__(
        self,
        parameters: RBMParameters,
        threads: int | None,
        progress: Progress | None,
        n_passes: int,
    ) -> None:
        self._states = Enumeration(parameters)
        self._threads, self._progress = threads, progress
        size = 2**self._states.n_bits
        self._starts = range(0, size, 2**self._states.task_bits)
        self._done, self._total = 0, n_passes * len(self._starts)
        self.kept = np.empty(size) if n_passes > 1 and size <= _MAX_KEPT_STATES else None

    def sum_weights(self, delta: float = math.inf) -> tuple[float, float, float]:
        """Return ln Z, and the lowest and highest ln Z p(s)."""
        states = self._states

        def task(start: int) -> tuple[float, float, float]:
            kept = None if self.kept is None else self.kept[start : start + self._starts.step]
            masses, low, high = states.tile_masses(start, states.task_bits, kept)
            return float(masses.sum()), low, high

        mass, lowest, highest = 0.0, math.inf, -math.inf
        for part, low, high in ordered_map(task, self._starts, self._threads):
            unit = max(highest, high)
            mass = mass * math.exp(highest - unit) + part * math.exp(high - unit)
            lowest, highest = min(lowest, low), unit
            require_few_bins(delta, highest - lowest, self._states.n_states)
            self._advance()
        return highest + math.log(mass), lowest, highest

    def bin_states(
        self, grids: EnergyGrids, wanted: NDArray[np.int64]
    ) -> tuple[Array, Array, Array]:
        """Return the histogram, each task's moments, and ln Z p(s) of the sorted `wanted` states.

        Looking those up, and not computing them anew, keeps a sample in the bin of its state.
        """
        step = self._starts.step
        moments, found = np.empty((len(self._starts), 4)), np.empty(len(wanted))

        def task(start: int) -> Array:
            if self.kept is None:
                values = self._states.log_weights(np.array([start]), self._states.task_bits)[0]
            else:
                values = self.kept[: self._states.n_states][start : start + step]
            here = slice(*np.searchsorted(wanted, [start, start + step]))
            found[here] = values[wanted[here] - start]
            if not grids.is_small:
                return values
            own = grids.new_histogram()
            moments[start // step] = grids.add(own, values)
            return own

        total, shared = grids.new_histogram(), grids.new_histogram()
        for index, result in enumerate(ordered_map(task, self._starts, self._threads)):
            if grids.is_small:
                total += result
            else:
                moments[index] = grids.add(shared, result)
                if (index + 1) * step % _STATES_PER_SUM == 0:
                    total += shared
                    shared.fill(0)
            self._advance()
        return total + shared, moments, found

    def _advance(self) -> None:
        self._done += 1
        if self._progress is not None:
            self._progress(self._done, self._total)
