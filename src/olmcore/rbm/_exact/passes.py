"""The passes over all the hidden states of an RBM, which sum their weights and then bin them."""

import math

import numpy as np
from numpy.typing import NDArray

from olmcore._native.threads import Progress, ordered_map
from olmcore._numerics import Array
from olmcore.rbm._exact.energy_bins import EnergyGrids, require_few_bins
from olmcore.rbm._exact.enumeration import (
    TILE_BITS,
    Enumeration,
    require_enumerable,
    smaller_side,
    without_idle_units,
)
from olmcore.rbm._model.parameters import RBMParameters

# Up to this many states (128 MB), the second pass reuses the weights of the first.
_MAX_KEPT_STATES = 2**24
# A shared histogram is emptied after this many states, which bounds its rounding error.
_STATES_PER_SUM = 2**22
_GROUP_COUNT_BITS = 20


class Passes:
    """The passes over one model's states, in tasks whose results are summed in a fixed order.

    The first also keeps `group_masses`, in proportion to the probability of each 2^`group_bits`
    consecutive states. Exact draws need no more than that.
    """

    def __init__(
        self,
        parameters: RBMParameters,
        threads: int | None,
        progress: Progress | None,
        n_passes: int,
    ) -> None:
        self._states = Enumeration(parameters)
        self.parameters, self.threads, self._progress = parameters, threads, progress
        size = 2**self._states.n_bits
        self._starts = range(0, size, 2**self._states.task_bits)
        self._done, self._total = 0, n_passes * len(self._starts)
        self.kept = np.empty(size) if n_passes > 1 and size <= _MAX_KEPT_STATES else None
        bits = max(TILE_BITS, parameters.n_hidden - _GROUP_COUNT_BITS)
        self.group_bits = min(bits, self._states.task_bits)
        self.group_masses = np.empty(size >> self.group_bits)

    def sum_weights(self, delta: float = math.inf) -> tuple[float, float, float]:
        """Return ln Z, and the lowest and highest ln Z p(s)."""
        states = self._states
        groups = self.group_masses.reshape(len(self._starts), -1)
        log_units = np.empty((len(groups), 1))

        def task(start: int) -> tuple[float, float, float]:
            kept = None if self.kept is None else self.kept[start : start + self._starts.step]
            masses, low, high = states.tile_masses(start, states.task_bits, kept)
            index = start >> states.task_bits
            groups[index], log_units[index] = masses.reshape(groups.shape[1], -1).sum(axis=1), high
            return float(masses.sum()), low, high

        mass, lowest, highest = 0.0, math.inf, -math.inf
        for part, low, high in ordered_map(task, self._starts, self.threads):
            unit = max(highest, high)
            mass = mass * math.exp(highest - unit) + part * math.exp(high - unit)
            lowest, highest = min(lowest, low), unit
            require_few_bins(delta, highest - lowest, self._states.n_states)
            self._advance()
        groups *= np.exp(log_units - highest)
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
        for index, result in enumerate(ordered_map(task, self._starts, self.threads)):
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


def sum_smaller_side(
    parameters: RBMParameters, threads: int | None, progress: Progress | None
) -> tuple[float, Passes]:
    """Return ln Z, and the pass over the smaller layer that found it, without any idle units."""
    core, is_idle = without_idle_units(parameters)
    require_enumerable(
        side := smaller_side(core), "Estimate ln Z by sampling, with estimate_log_z."
    )
    passes = Passes(side, threads, progress, n_passes=1)
    idle = np.logaddexp(0, parameters.hidden_bias[is_idle]).sum()
    return passes.sum_weights()[0] + float(idle), passes
