"""Annealing along a line between two RBMs that are much alike."""

import copy
import itertools
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.budget import Context
from olmcore._montecarlo.modes import scaled_axes
from olmcore._montecarlo.weights import resample, tilt_to
from olmcore._native.blas import single_blas_thread
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.chains import Chains
from olmcore.rbm._sampling.flips import Flips
from olmcore.rbm._sampling.indicators import Array, Bits
from olmcore.rbm._sampling.rungs import Rungs, excess

# Flips come after so many sweeps, and less often where they would take much of the time.
_SWEEPS_PER_FLIP, _WEIGHTS_PER_SWEEP = 8, 24_000
TRIAL_CHAINS, _TRIAL_STEPS, _AXES = 1024, 512, 24
_KNOTS, _ARCHES = np.linspace(0, 1, 17), 3
# In nats across one standard deviation, from one knot to the next.
_BOLDEST_TILT = 4.5


def line_times(steps: int) -> Array:
    """Return times that lie closest at the two ends, where units are hardest and chains slowest."""
    return (1 - np.cos(np.linspace(0, np.pi, steps + 1))) / 2


class Line:
    """From `start` at time 0 to `end` at time 1. Chains on it also flip these hidden `units`."""

    def __init__(self, start: RBMParameters, end: RBMParameters, units: NDArray[np.int64]) -> None:
        self._models, self.rungs = (start, end), Rungs.of([start, end])
        self.rounded = self.rungs.model(0), self.rungs.model(1)
        self._straight, self._shifts = self.rungs, np.zeros((2, self.rungs.layers.visible.width))
        self._spacing = max(_SWEEPS_PER_FLIP, end.weights.size // _WEIGHTS_PER_SWEEP)
        self._flips = [Flips(each, units) for each in self.rounded]

    def bent(self, shifts: Array) -> Self:
        """Return the line with `shifts` added to the visible biases, a row for each even time."""
        line, times = copy.copy(self), np.linspace(0, 1, len(shifts))[:, None]
        scales, biases = (
            (1 - times) * ends[0] + times * ends[1]
            for ends in (self._straight.scales, self._straight.biases)
        )
        biases[:, self.rungs.layers.visible.place] += shifts
        line.rungs = replace(self._straight, scales=scales, biases=biases.astype(np.float32))
        line._shifts = shifts
        return line

    def steered(self, hidden: Bits, context: Context) -> Self:
        """Return the line bent to keep the visible means, given states of the first model.

        Half-way along a straight line, the clusters that change most have lost nearly all of their
        weight, and chains that leave them seldom return. So trial chains walk it once, and the
        biases are tilted at each knot until they have the means of the start.
        """
        if context.clock.affordable(_TRIAL_STEPS, len(hidden), 0.3) < _TRIAL_STEPS:
            return self
        place, rng = self.rungs.layers.visible.place, context.rng
        chains = Chains.from_hidden(self.rungs, hidden, context)
        chains.walk(np.zeros(2))
        states, times = chains.indicators, line_times(_TRIAL_STEPS)
        mean = states[:, place].mean(axis=0, dtype=np.float32)
        shifts, knots = np.zeros((len(_KNOTS), len(mean))), _KNOTS[:, None]
        with single_blas_thread():
            axes = scaled_axes(states[:, place] - mean, _AXES, rng)
            for knot, (early, late) in enumerate(itertools.pairwise(_KNOTS), 1):
                line, between = self.bent(shifts), times[(times > early) & (times < late)]
                chains = Chains(line.rungs, states, context)
                gains = line.walk(chains, np.array([early, *between, late, late]))
                places = (chains.indicators[:, place] - mean) @ axes
                tilt = tilt_to(np.zeros(axes.shape[1]), places, gains, _BOLDEST_TILT)
                states = chains.indicators[resample(gains + places @ tilt, len(states), rng)]
                shifts[knot:] += axes @ tilt
            # The ends must stay, and a smooth bend leaves out most of the noise.
            arches = knots * (1 - knots) * knots ** np.arange(_ARCHES)
            fitted = np.linalg.lstsq(arches, shifts - knots * shifts[-1])[0]
            return self.bent(arches @ fitted)

    def walk(self, chains: Chains, times: Array) -> Array:
        """Do as `Chains.walk` does, with flips between the sweeps."""
        gains, (start, end) = np.zeros(len(chains)), self._flips
        visible, last = self.rungs.layers.visible, len(self._shifts) - 1
        shifts = visible.by_letter(self._shifts)[..., : visible.n_units]
        for first in range(0, len(times) - 1, self._spacing):
            knot = min(int(times[first] * last), last - 1)
            shift = shifts[knot] + (times[first] * last - knot) * (shifts[knot + 1] - shifts[knot])
            chains.flip(start.towards(end, times[first], shift))
            gains += chains.walk(times[first : first + self._spacing + 1])
        return gains

    def carry(self, hidden: Bits, steps: int, context: Context) -> tuple[Bits, Array]:
        """Return where hidden states end after so many steps, and their log importance weights.

        If they follow the first model, the weighted ones follow the last, and the mean weight is
        the ratio of the two Zs.
        """
        chains = Chains.from_hidden(self.rungs, hidden, context)
        gains = self.walk(chains, line_times(steps))
        before, after = (
            excess(*each, context.threads)
            for each in zip(self._models, self.rounded, (hidden, chains.hidden), strict=True)
        )
        return chains.hidden, gains + after - before
