"""Three kinds of path to an RBM, from a machine whose Z is known.

*By sweeps.* At time t the weights are t W, and the biases may be anything that ends at the model's.
Chains pass most easily if the mean activities, mu of the visible and lambda of the hidden units,
stay where they are. To second order in W they do if the joint log weight is

    b0.s + c0.x + t (s - lambda).W.(x - mu) + t^2 (the linear terms that complete the model),

where independent units with the biases b0 and c0 have those means. `pilots.steered` goes further.

*By flips.* The hidden layer follows q(s)^(1 - t) p(s)^t, where q is independent units with the
means lambda. A step costs a dozen sweeps or more, but no unit gets stuck, and no mode appears on
the way that the model lacks.

*From its origin.* A machine that training grew from a small one lies a short way from that,
and the small one already has its clusters in their shares.
"""

import itertools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from olmcore._montecarlo.budget import Context
from olmcore._native.threads import ordered_map
from olmcore.rbm._exact.enumeration import hidden_log_weights
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.chains import Chains
from olmcore.rbm._sampling.flips import chance
from olmcore.rbm._sampling.indicators import Array, Bits
from olmcore.rbm._sampling.line import TRIAL_CHAINS, Line, line_times
from olmcore.rbm._sampling.machine import Machine
from olmcore.rbm._sampling.rungs import Rungs
from olmcore.rbm._sampling.switches import in_one_well

KNOTS = np.linspace(0, 1, 33)
"""The times of the rungs of a path by sweeps."""

FEWEST_FLIP_STEPS = 32
_FLIPPED_TOGETHER = 64
# A flip takes as long for each weight as a sweep does for this many.
_FLIP_COST = 20
# In sweeps.
_SWITCH_COST = 2
# In weights: a few tenths of a second, the pause before Ctrl-C or progress is seen.
_WEIGHTS_PER_SLICE = 1 << 35


@dataclass(frozen=True, eq=False)
class Path(ABC):
    """A path to `machine`, whose start has about the mean indicators `means`."""

    machine: Machine
    means: Array

    @property
    def effort(self) -> int:
        """The sweeps that one step costs. Budgets count these."""
        return 1

    def first_times(self, sweeps: int) -> Array:
        """Return times that cost about that many sweeps, for want of a run to learn them from."""
        return np.linspace(0, 1, sweeps + 1)

    @abstractmethod
    def _walk(self, starts: Bits, legs: list[Array], context: Context) -> tuple[Bits, Array, float]:
        """Return where chains end, their gains in log weight on each leg, and ln Z at t = 0."""

    def _starts(self, n_chains: int, context: Context) -> Bits:
        """Return chains for time 0. Among independent units, any step gives an exact draw."""
        return np.zeros((n_chains, self.machine.layers.width), np.uint8)

    def forward(
        self, n_chains: int, legs: list[Array], context: Context
    ) -> tuple[Bits, Array, Array]:
        """Anneal along consecutive legs of times. Return the ends, guesses of ln Z, and gains."""
        ends, gains, log_z = self._walk(self._starts(n_chains, context), legs, context)
        return ends, log_z + gains.sum(axis=0) + self.machine.excess(ends, context.threads), gains

    def reverse(self, indicators: Bits, times: Array, context: Context) -> Array:
        """Anneal chains back from the model, and return their guesses of ln Z."""
        _, gains, log_z = self._walk(indicators, [times[::-1]], context)
        return np.asarray(log_z - gains[0] + self.machine.excess(indicators, context.threads))


@dataclass(frozen=True, eq=False)
class BySweeps(Path):
    """The path whose rungs keep the means."""

    rungs: Rungs

    @classmethod
    def keeping(cls, machine: Machine, means: Array, power: int = 2) -> Self:
        """Return the path that keeps these means to second order, or with a `power` of 1 the
        straight one. That is longer, but leads through no mode that both its ends lack."""
        visible, hidden = machine.layers.both
        end, t = machine.rungs.biases[-1], KNOTS[:, None]
        start = np.concatenate([each.bias_for(means[each.place]) for each in (visible, hidden)])
        start = np.where(machine.is_fixed, end, start)
        # einsum, since the last bits of a BLAS product may depend on its threads.
        mu, lam = np.split(means.astype(np.float32), [visible.width])
        pull = np.append(
            np.einsum("i,ij", lam, machine.matrix), np.einsum("ij,j", machine.matrix, mu)
        )
        biases = start - t * pull + t**power * (end - start + pull)
        biases[-1] = end
        return cls(machine, means, machine.rungs.scaled(KNOTS, biases))

    def shifted(self, by: Array) -> Self:
        """Return the path with `by`, a row for each rung or one for all, added to its biases."""
        biases = self.rungs.biases + by * ~self.machine.is_fixed
        return replace(self, rungs=self.machine.rungs.scaled(KNOTS, biases))

    def _walk(self, starts: Bits, legs: list[Array], context: Context) -> tuple[Bits, Array, float]:
        chains, start = Chains(self.rungs, starts, context), self.rungs.biases[0].astype(np.float64)
        gains = np.array([chains.walk(times) for times in legs])
        log_z = sum(each.independent_log_z(start[each.place]) for each in self.machine.layers.both)
        return chains.indicators, gains, log_z


def flip_effort(machine: Machine, n_switches: int) -> int:
    """Return the sweeps that it costs to try each unit, and so many switches."""
    flips = _FLIP_COST * machine.parameters.weights.size / machine.rungs.cost
    return math.ceil(flips) + _SWITCH_COST * n_switches


class ByFlips(Path):
    """The path on which the visible layer is summed out."""

    @property
    def effort(self) -> int:
        return flip_effort(self.machine, len(self.machine.flips.switches))

    @property
    def is_possible(self) -> bool:
        """Whether every unit can flip. Beside switches, one with huge weights is a switch too."""
        flips = self.machine.flips
        return bool(flips.switches) or len(flips.units) == self.machine.parameters.n_hidden

    def first_times(self, sweeps: int) -> Array:
        times = np.linspace(0, 1, max(sweeps // self.effort, FEWEST_FLIP_STEPS) + 1) ** 2
        # A switch's other well opens only at the very end.
        return 1 - (1 - times) ** 3 if self.machine.flips.switches else times

    def _walk(self, starts: Bits, legs: list[Array], context: Context) -> tuple[Bits, Array, float]:
        machine, layer = self.machine, self.machine.layers.hidden
        hidden = machine.layers.hidden_of(starts).copy()
        logits = layer.unflatten(layer.bias_for(self.means[layer.place]))
        if switches := machine.flips.switches:
            logits = in_one_well(logits, machine.peak, switches)
        parts = np.split(hidden, range(_FLIPPED_TOGETHER, len(hidden), _FLIPPED_TOGETHER))
        blocks = list(zip(parts, context.rng.spawn(len(parts)), strict=True))
        size = max(_WEIGHTS_PER_SLICE // (len(hidden) * self.effort * machine.rungs.cost), 1)
        gains = np.zeros((len(legs), len(hidden)))
        for leg, times in enumerate(legs):
            for first in range(0, len(times) - 1, size):
                step = partial(self._slice, times[first : first + size + 1], logits)
                gains[leg] += np.concatenate(list(ordered_map(step, blocks, context.threads)))
                context.clock.add(len(hidden) * self.effort * min(size, len(times) - 1 - first))
        # A sweep keeps p(s), and gives the chains their visible states.
        ends = Chains.from_hidden(machine.rungs, hidden, context).rest(1).indicators
        return ends, gains, float(np.logaddexp(0, logits).sum())

    def _slice(self, times: Array, logits: Array, block: tuple[Bits, np.random.Generator]) -> Array:
        (hidden, rng), flips, model = block, self.machine.flips, self.machine.rounded
        # The sum over the visible layer is followed from flip to flip, from an exact start.
        summed = hidden_log_weight(model, hidden) - np.einsum("ci,i", hidden, model.hidden_bias)
        gains = np.zeros(len(hidden))
        for now, later in itertools.pairwise(times):
            beta = max(now, 1e-12)
            patience = chance(rng, beta)((len(hidden), 1, flips.n_trials))
            summed += flips.apply(hidden, patience, (1 / beta - 1) * logits)
            gains += (later - now) * (
                summed + np.einsum("ci,i", hidden, model.hidden_bias - logits)
            )
        return gains


@dataclass(frozen=True, eq=False)
class FromOrigin(Path):
    """The line from the model's origin, beside which its other units are fair coins.

    `log_weights` is ln Z p of each state of the origin's own units.
    """

    line: Line
    log_weights: Array

    @classmethod
    def of(cls, machine: Machine, origin: RBMParameters, means: Array) -> Self:
        """Return the path, on which the origin's units and the machine's slowest ones flip."""
        model, own = machine.parameters, np.arange(origin.n_hidden)
        weights, bias = np.zeros_like(model.weights), np.zeros_like(model.hidden_bias)
        weights[own], bias[own] = origin.weights, origin.hidden_bias
        wide = RBMParameters(weights, bias, origin.visible_bias)
        line = Line(wide, model, np.union1d(own, machine.slowest))
        start = line.rounded[0]
        core = RBMParameters(start.weights[own], start.hidden_bias[own], start.visible_bias)
        return cls(machine, means, line, hidden_log_weights(core))

    def steered(self, context: Context) -> Self:
        """Return the path on which the clusters keep their shares."""
        hidden = self.machine.layers.hidden_of(self._starts(TRIAL_CHAINS, context))
        return replace(self, line=self.line.steered(hidden, context))

    @property
    def _n_own(self) -> int:
        return len(self.log_weights).bit_length() - 1

    def first_times(self, sweeps: int) -> Array:
        return line_times(sweeps)

    def _starts(self, n_chains: int, context: Context) -> Bits:
        rng, shape = context.rng, (n_chains, self.machine.parameters.n_hidden)
        chances = np.exp(self.log_weights - np.logaddexp.reduce(self.log_weights))
        hidden, numbers = rng.integers(2, size=shape), rng.choice(len(chances), n_chains, p=chances)
        hidden[:, : self._n_own] = numbers[:, None] >> np.arange(self._n_own) & 1
        return Chains.from_hidden(self.line.rungs, hidden.astype(np.uint8), context).indicators

    def _walk(self, starts: Bits, legs: list[Array], context: Context) -> tuple[Bits, Array, float]:
        chains = Chains(self.line.rungs, starts, context)
        gains = np.array([self.line.walk(chains, times) for times in legs])
        coins = (self.machine.parameters.n_hidden - self._n_own) * math.log(2)
        return chains.indicators, gains, float(np.logaddexp.reduce(self.log_weights)) + coins
