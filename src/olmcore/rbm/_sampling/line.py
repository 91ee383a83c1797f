"""Annealing along the straight line between two RBMs that are much alike."""

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.budget import Context
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.chains import Chains
from olmcore.rbm._sampling.flips import Flips
from olmcore.rbm._sampling.indicators import Array, Bits
from olmcore.rbm._sampling.rungs import Rungs, excess

# Flips come after so many sweeps, and less often where they would take much of the time.
_SWEEPS_PER_FLIP, _WEIGHTS_PER_SWEEP = 8, 24_000


def line_times(steps: int) -> Array:
    """Return times that lie closest at the two ends, where units are hardest and chains slowest."""
    return (1 - np.cos(np.linspace(0, np.pi, steps + 1))) / 2


class Line:
    """From `start` at time 0 to `end` at time 1. Chains on it also flip these hidden `units`."""

    def __init__(self, start: RBMParameters, end: RBMParameters, units: NDArray[np.int64]) -> None:
        self._models, self.rungs = (start, end), Rungs.of([start, end])
        self.rounded = self.rungs.model(0), self.rungs.model(1)
        self._spacing = max(_SWEEPS_PER_FLIP, end.weights.size // _WEIGHTS_PER_SWEEP)
        self._flips = [Flips(each, units) for each in self.rounded]

    def walk(self, chains: Chains, times: Array) -> Array:
        """Do as `Chains.walk` does, with flips between the sweeps."""
        gains, (start, end) = np.zeros(len(chains)), self._flips
        for first in range(0, len(times) - 1, self._spacing):
            chains.flip(start.towards(end, times[first]))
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
