"""Metropolis flips of single hidden units, with the visible layer summed out.

A Gibbs sweep cannot flip a unit with large weights, however likely both of its values are: the
visible state was drawn to agree with it, which raises a barrier of about half the sum of its
squared weights times the sites' variances. Well-trained machines have such units, so their Gibbs
chains stay in one of many basins. p(s) itself has no such barrier.
"""

import copy
import itertools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from olmcore._native import cpu
from olmcore._native.threads import ordered_map
from olmcore._numerics import Array
from olmcore.rbm._kernels import _flips
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._model.parameters import ABSENT_BIAS, RBMParameters

# Single precision could not weigh the flip of a unit with a larger weight.
LARGEST_WEIGHT = 30
_WORK_PER_TASK, _WORK_PER_THREAD = 2**23, 2**20

Floats = NDArray[np.float32]
Shape = tuple[int, int, int]


class Flips:
    """The tables for flipping `units` of one model: by default all whose weights allow it.

    Each row of `switches` marks units that are then also flipped all at once.
    """

    def __init__(
        self,
        parameters: RBMParameters,
        units: NDArray[np.int64] | None = None,
        switches: Sequence[NDArray[np.uint8]] = (),
    ) -> None:
        self._parameters, self.switches = parameters, switches
        n_hidden, n_sites = parameters.n_hidden, parameters.n_visible
        shape = (n_hidden + 1, parameters.visible_bias.size // n_sites, n_sites)
        weights = np.zeros((*shape[:2], n_sites + -n_sites % _flips.SITE_PADDING), np.float32)
        weights[:-1, :, :n_sites] = parameters.weights.reshape(n_hidden, n_sites, -1).swapaxes(1, 2)
        weights[-1, :, :n_sites] = parameters.visible_bias.T
        weights[-1, :, n_sites:] = ABSENT_BIAS
        self._tried = np.arange(n_hidden) if units is None else units
        self._tabulate(weights, parameters.hidden_bias)

    def towards(self, other: "Flips", share: float, shift: Array) -> "Flips":
        """Return the flips of the model that lies this share of the way to another's.

        `shift`, of letters x sites, is added to its visible biases.
        """
        weights = self._weights + np.float32(share) * (other._weights - self._weights)
        weights[-1, :, : shift.shape[1]] += shift
        mixed = copy.copy(self)
        mixed._tabulate(weights, self._biases + share * (other._biases - self._biases))
        return mixed

    def _tabulate(self, weights: Floats, biases: Array) -> None:
        tried = self._tried
        largest = np.abs(weights[tried]).max(axis=(1, 2), initial=0).astype(np.float64)
        self.units, self._largest = (each[largest <= LARGEST_WEIGHT] for each in (tried, largest))
        self.bias, self._biases, self._weights = biases[self.units], biases, weights
        self._factors = np.empty((len(self.units), 2, *weights.shape[1:]), np.float32)
        np.exp(weights[self.units], out=self._factors[:, 0])
        np.divide(1, self._factors[:, 0], out=self._factors[:, 1])

    @property
    def n_trials(self) -> int:
        """The number of flips that a sweep tries."""
        return len(self.units) + len(self.switches)

    def apply(self, states: NDArray[np.uint8], patience: Floats, extra: Array) -> Array:
        """Flip in place wherever ln p(s) falls by less than `patience`: states x sweeps x trials.

        `extra` is added to the hidden biases. Returns what the rest of ln p(s) rose by.
        """
        bias = self.bias + extra[self.units]
        tables = self._weights, self._factors, self.units, bias, self._largest
        if not self.switches:
            return _flips.flip_units(cpu.path_index(), *tables, patience, states)
        single, joint = np.split(patience, [len(self.units)], axis=2)
        rises = _flips.flip_units(cpu.path_index(), *tables, single.copy(), states)
        return rises + self._switch(states, joint.reshape(len(states), -1), extra)

    def _switch(self, states: NDArray[np.uint8], patience: Floats, extra: Array) -> Array:
        model = self._parameters

        def heights(rows: NDArray[np.uint8]) -> Array:
            return np.asarray(hidden_log_weight(model, rows) + np.einsum("ri,i", rows, extra))

        before, first = states.astype(np.int8), heights(states)
        now = first.copy()
        for switch, allowed in zip(itertools.cycle(self.switches), patience.T):
            later = heights(states ^ switch)
            moves = later - now > -allowed
            states[moves] ^= switch
            now[moves] = later[moves]
        return np.asarray(
            now - first - np.einsum("ri,i", states - before, model.hidden_bias + extra)
        )

    def sweep(
        self,
        hidden: NDArray[np.uint8],
        sweeps: int,
        patience: Callable[[Shape], Floats],
        threads: int,
    ) -> NDArray[np.uint8]:
        """Return the states after `sweeps` trials of each unit, with a `patience` of each shape."""
        states = np.array(hidden, np.uint8, order="C")
        if not self.n_trials * sweeps * len(states):
            return states
        work = len(states) * sweeps * self.n_trials * self._weights[0].size
        threads = min(threads, 1 + work // _WORK_PER_THREAD)
        step = -(-len(states) // (threads * (1 + work // (threads * _WORK_PER_TASK))))
        parts = (states[first : first + step] for first in range(0, len(states), step))
        tasks = ((part, patience((len(part), sweeps, self.n_trials))) for part in parts)
        list(ordered_map(lambda task: self.apply(*task, np.zeros(states.shape[1])), tasks, threads))
        return states


def flip_units(
    parameters: RBMParameters,
    hidden: NDArray[np.uint8],
    sweeps: int,
    rng: np.random.Generator,
    *,
    units: NDArray[np.int64] | None = None,
    beta: float | None = None,
    threads: int = 1,
) -> NDArray[np.uint8]:
    """Return the `hidden` states after `sweeps` trials of each of `units`, by default all.

    This keeps p(s). It only swings a unit whose two values are equally likely, so alternate it with
    Gibbs sweeps. With `beta` it keeps p(s)^beta, by the heat-bath rule, which needs no such help.
    """
    return Flips(parameters, units).sweep(hidden, sweeps, chance(rng, beta), threads)


def chance(rng: np.random.Generator, beta: float | None) -> Callable[[Shape], Floats]:
    """Return the patience of the heat-bath rule for p(s)^beta, or for None that of Metropolis's."""

    def patience(shape: Shape) -> Floats:
        if beta is None:
            return rng.standard_exponential(shape, np.float32)
        u = rng.random(shape, np.float32).clip(min=1e-9)
        return np.asarray(np.log(u / (1 - u)) / np.float32(max(beta, 1e-30)))

    return patience
