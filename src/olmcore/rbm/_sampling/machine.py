"""A model in the forms that its search, its paths and its chains share."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.budget import Context
from olmcore._numerics import number_rows
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._model.parameters import ABSENT_BIAS, RBMParameters
from olmcore.rbm._sampling.chains import Chains
from olmcore.rbm._sampling.flips import Flips, chance
from olmcore.rbm._sampling.indicators import Array, Bits, Layers
from olmcore.rbm._sampling.rungs import Rungs, excess

# A unit is stuck if a flip moves it this often, and this many times as often as a sweep does.
_FLIP_RATE, _FLIP_GAIN = 0.02, 12
# Or if a sweep changes it by under this share of its variance, and such units make many basins.
_FROZEN, _FEW_BASINS = 0.04, 12
_PROBE_SWEEPS, _MOST_STUCK = 4, 32


class Machine:
    """Chains run on `rounded`. `stuck` flips any units that sweeps seldom move.

    `switches` are those that the search found, and `peak` has each of them in its best well.
    """

    def __init__(self, parameters: RBMParameters) -> None:
        self.parameters, self.rungs = parameters, Rungs.of([parameters])
        self.layers: Layers = self.rungs.layers
        self.rounded, self.matrix = self.rungs.model(-1), self.layers.matrix(parameters)
        self.stuck: Flips | None = None
        self.slowest = np.empty(0, np.int64)
        self.switches, self.peak = np.empty((0, 0), np.uint8), np.empty(0, np.uint8)

    @cached_property
    def is_fixed(self) -> NDArray[np.bool_]:
        """Marks the indicators that are padding, or letters that their site lacks."""
        model = self.parameters
        absent = (model.visible_bias == ABSENT_BIAS) & model.is_potts
        visible = self.layers.visible.flatten(absent, True)
        return np.append(visible, self.layers.hidden.flatten(np.zeros(model.n_hidden, bool), True))

    def excess(self, indicators: Bits, threads: int) -> Array:
        """Return the log weight that leads from the rounded model to the true one."""
        return excess(self.parameters, self.rounded, self.layers.hidden_of(indicators), threads)

    @cached_property
    def flips(self) -> Flips:
        """The flips of all units."""
        return Flips(self.rounded)

    def chains(self, indicators: Bits, context: Context) -> Chains:
        """Return chains on the model itself."""
        return Chains(self.rungs, indicators, context, self.stuck)

    def find_stuck_units(self, indicators: Bits, context: Context) -> None:
        """Compare how often sweeps and flips move each unit, from states that have settled."""
        chains = Chains(self.rungs, indicators, context)
        swept = np.array([chains.rest(1).hidden for _ in range(_PROBE_SWEEPS + 1)])
        by_sweeps = (swept[1:] != swept[:-1]).mean(axis=(0, 1))
        # The first flips may only lead downhill, out of basins that no equilibrium would visit.
        before = self.flips.sweep(swept[-1], 2, chance(context.rng, 1.0), context.threads)
        after = self.flips.sweep(before, 1, chance(context.rng, 1.0), context.threads)
        by_flips = (before != after).mean(axis=0)
        is_freed = by_flips > np.maximum(_FLIP_RATE, _FLIP_GAIN * by_sweeps)
        activity = swept.mean(axis=(0, 1))
        is_frozen = by_sweeps < _FROZEN * activity * (1 - activity)
        gains = is_frozen + by_flips / (by_sweeps + _FLIP_RATE)
        units = np.argsort(-gains, kind="stable")[:_MOST_STUCK]
        self.slowest = units[(is_frozen | (by_flips > 3 * by_sweeps))[units]]
        if is_freed.any() or number_rows(swept[-1][:, is_frozen]).max() >= _FEW_BASINS:
            self.use_flips()

    @property
    def unswitched(self) -> float:
        """The weight, over Z, in the other wells of switches that no chain flips."""
        if self.flips.switches or not len(self.switches):
            return 0.0
        heights = hidden_log_weight(
            self.parameters, np.vstack([self.peak, self.peak ^ self.switches])
        )
        return float(
            np.expm1(np.log1p(np.exp(-np.abs(heights[1:] - heights[0]))).sum().clip(max=50))
        )

    def use_switches(self) -> None:
        """Flip the switches too, and as such any unit whose weights are too large for `Flips`."""
        singles = np.delete(np.eye(len(self.peak), dtype=np.uint8), self.flips.units, axis=0)
        self.flips.switches = [*self.switches, *singles]
        self.use_flips()

    def use_flips(self) -> None:
        """Flip the slowest units of all chains from now on, and take paths by flips."""
        self.stuck = Flips(self.rounded, self.slowest, self.flips.switches)
