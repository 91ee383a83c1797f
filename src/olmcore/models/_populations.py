"""W(E) of an RBM's hidden states, by population annealing (Hukushima and Iba 2003).

A population follows p(s)^beta as beta moves. At each step its walkers are copied or dropped by
their weights, whose mean also carries Z(beta) along, and then they make some sweeps. Populations
share nothing, so their spread gives the errors.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from olmcore._native.cpu import path_index
from olmcore._native.threads import ordered_map
from olmcore._numerics import Array
from olmcore.models._kernels import _flip
from olmcore.rbm._model.observables import hidden_log_weight, softmax
from olmcore.rbm._model.parameters import RBMParameters

# A step in beta is this many over the energy's standard deviation, and at most that share of
# beta + 1/2.
_STEP, _LONGEST_STEP = 0.5, 0.06
# Doubles reach from e^-708 to e^709.
MAX_LOG_FACTOR = 600.0


@dataclass(frozen=True)
class Flips:
    """An RBM as _flip.h lays it out."""

    parameters: RBMParameters
    weights: Array
    bias: Array
    factors: Array
    run: int

    @classmethod
    def of(cls, parameters: RBMParameters) -> Self:
        """Write a bit as a site of two letters, and add sites that no hidden unit feels."""
        both = np.concatenate([parameters.weights, parameters.visible_bias[None]])
        both = both.swapaxes(1, 2) if parameters.is_potts else np.stack([0 * both, both], axis=1)
        both = np.pad(both, ((0, 0), (0, 0), (0, -both.shape[2] % _flip.SITES)))
        weights, bias = both[:-1], both[-1]
        run = int(MAX_LOG_FACTOR / max(np.abs(weights).max(), 1e-3))
        factors = np.ascontiguousarray(np.exp(np.stack([weights, -weights], axis=1)))
        return cls(parameters, weights, bias, factors, max(run, 1))


class Population:
    """Walkers with their ln Z p(s), and the estimate of ln sum_s (Z p(s))^beta that they carry."""

    def __init__(
        self, flips: Flips, states: NDArray[np.uint8], log_sum: float, rng: np.random.Generator
    ) -> None:
        self._flips, self._rng, self.states, self.log_sum = flips, rng, states.copy(), log_sum
        self.log_weights = hidden_log_weight(flips.parameters, states)
        fields = np.tensordot(states.astype(np.float64), flips.weights, 1) + flips.bias
        self._letters = np.ascontiguousarray(softmax(fields.swapaxes(1, 2)).swapaxes(1, 2))

    def sweep(self, beta: float) -> Array:
        """Offer each unit a flip, and return the walkers' ln Z p(s)."""
        flips, noise = self._flips, self._rng.logistic(size=self.states.shape)
        model = flips.parameters.hidden_bias, flips.factors, flips.run
        _flip.sweep(path_index(), *model, beta, noise, self.states, self._letters, self.log_weights)
        return self.log_weights.copy()

    def move(self, step: float) -> None:
        """Copy and drop walkers, so that they suit a beta that is higher by `step`."""
        logs = step * self.log_weights
        odds = np.exp(logs - logs.max())
        self.log_sum += float(logs.max()) + math.log(odds.mean())
        chosen = draw_evenly(odds, len(odds), self._rng)
        self.states, self.log_weights = self.states[chosen], self.log_weights[chosen]
        self._letters = self._letters[chosen]


class Stage(NamedTuple):
    """One beta: each population's `log_sum`, and a row of the ln Z p(s) that it saw."""

    beta: float
    log_sums: Array
    log_weights: Array

    @property
    def heat(self) -> float:
        """beta^2 Var(E), roughly."""
        return self.beta**2 * float(self.log_weights.var())


def draw_evenly(odds: Array, size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return `size` places, each as nearly as often as its `odds` say as whole numbers allow."""
    edges = np.cumsum(odds)
    return np.searchsorted(edges[:-1], (np.arange(size) + rng.random()) / size * edges[-1])


def anneal(
    populations: Sequence[Population], start: float, end: float, sweeps: int, threads: int
) -> Iterator[Stage]:
    """Take the populations from one beta to another, with `sweeps` at each on the way."""
    beta, step = start, 0.0

    def advance(beta: float, step: float, population: Population) -> Array:
        population.move(step)
        return np.concatenate([population.sweep(beta) for _ in range(sweeps)])

    while True:
        seen = np.array(list(ordered_map(partial(advance, beta, step), populations, threads)))
        yield Stage(beta, np.array([each.log_sum for each in populations]), seen)
        if beta == end:
            return
        size = min(_STEP / max(float(seen.std()), 1e-9), _LONGEST_STEP * (beta + 0.5))
        before, beta = beta, min(beta + size, end) if end > start else max(beta - size, end)
        step = beta - before


def count_states(
    stages: Sequence[Stage], cell_of: Callable[[Array], NDArray[np.intp]], heights: Array
) -> Array:
    """Return each population's estimate of ln W in cells whose ln Z p(s) are `heights`.

    Every stage gives an estimate without bias. They are weighed by how often each visits the
    cell, as in Ferrenberg and Swendsen's method.
    """
    n_populations, n_cells = len(stages[0].log_sums), len(heights)
    visits, expected = np.zeros((n_populations, n_cells)), np.full(n_cells, -np.inf)
    offsets = np.arange(n_populations)[:, None] * n_cells
    for beta, log_sums, seen in stages:
        pooled = np.logaddexp.reduce(log_sums) - math.log(n_populations)
        counts = np.bincount((cell_of(seen) + offsets).ravel(), minlength=visits.size)
        visits += np.exp(log_sums - pooled)[:, None] * counts.reshape(visits.shape)
        expected = np.logaddexp(expected, math.log(seen.shape[1]) + beta * heights - pooled)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(visits) - expected)
