"""W(E) of an RBM's hidden states, by population annealing (Hukushima and Iba 2003).

A population follows p(s)^beta as beta moves. At each step its walkers are copied or dropped by
their weights, whose mean also carries Z(beta) along, and then they make some sweeps. Populations
share nothing, so their spread gives the errors.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.budget import Clock, Context
from olmcore._montecarlo.weights import log_mean_exp, resample
from olmcore._native.threads import ordered_map
from olmcore._numerics import Array, distinct_rows
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.flips import flip_units
from olmcore.rbm._sampling.machine import Machine
from olmcore.rbm._sampling.search import survey

# A step in beta is this many over the energy's standard deviation, and at most that share of
# beta + 1/2.
_STEP, _LONGEST_STEP = 0.5, 0.08
# The walkers are recorded this often at each beta.
_RECORDS = 3
_PEAKS, _PEAK_SWEEPS = 256, 32


class Stage(NamedTuple):
    """One beta: each population's ln sum_s (Z p(s))^beta, and a row of the ln Z p(s) it saw."""

    beta: float
    log_sums: Array
    log_weights: Array

    @property
    def heat(self) -> float:
        """beta^2 Var(E), roughly."""
        return self.beta**2 * float(self.log_weights.var())


def anneal(
    model: RBMParameters,
    states: NDArray[np.uint8],
    log_sums: Array,
    betas: tuple[float, float],
    sweeps: int,
    rng: np.random.Generator,
    threads: int,
) -> Iterator[Stage]:
    """Take `states`, populations x walkers x units, from one of `betas` to the other.

    `log_sums` are those of the first stage. Between two records a walker makes `sweeps` sweeps.
    """
    (beta, end), shape = betas, states.shape
    while True:
        records = []
        for _ in range(_RECORDS):
            walkers = states.reshape(-1, shape[2])
            states = flip_units(model, walkers, sweeps, rng, beta=beta, threads=threads).reshape(
                shape
            )
            records.append(
                list(ordered_map(lambda s: hidden_log_weight(model, s), states, threads))
            )
        seen = np.hstack(records)
        yield Stage(beta, log_sums, seen)
        if beta == end:
            return
        size = min(_STEP / max(float(seen.std()), 1e-9), _LONGEST_STEP * (beta + 0.5))
        before, beta = beta, min(beta + size, end) if end > beta else max(beta - size, end)
        gains = (beta - before) * np.array(records[-1])
        log_sums = log_sums + [log_mean_exp(each) for each in gains]
        chosen = np.array([resample(each, shape[1], rng) for each in gains])
        states = np.take_along_axis(states, chosen[..., None], axis=1)


def list_deep_states(
    model: RBMParameters, rows: NDArray[np.uint8] | None, rng: np.random.Generator, threads: int
) -> Array:
    """Return ln Z p(s) of distinct states on and around the highest peaks that a search finds.

    A narrow peak may be too light to matter at T = 1, and yet take over when the model is cooled.
    """
    machine = Machine(model)
    found, layer = survey(machine, rows, Context(rng, threads, Clock())), machine.layers.hidden
    states = distinct_rows(layer.decode(found.states[:, layer.place]))[0]
    highest = np.argsort(-hidden_log_weight(model, states), kind="stable")[:_PEAKS]
    seen = [states, states[np.resize(highest, _PEAKS)]]
    for beta in np.geomspace(4, 1, _PEAK_SWEEPS).tolist():
        seen.append(flip_units(model, seen[-1], 1, rng, beta=beta, threads=threads))
    return hidden_log_weight(model, distinct_rows(np.concatenate(seen))[0])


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
