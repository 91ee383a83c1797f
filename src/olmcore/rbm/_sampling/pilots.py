"""Short runs that choose the path for annealing, and the starts for reverse annealing.

A path needs the model's mean activities, which are not known. The data suggest some, but the model
may be unlike its data; chains from random starts suggest others, but may all fall into one trap.
So several guesses are tried, each is improved by where its own chains end, and the best is kept.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from olmcore._numerics import distinct_rows
from olmcore.rbm._model.letters import as_codes
from olmcore.rbm._model.observables import (
    draw_visible,
    hidden_log_weight,
    hidden_probabilities,
    visible_log_weight,
)
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._model.units import Array, smoothed_means
from olmcore.rbm._sampling.bracket import log_mean_exp
from olmcore.rbm._sampling.budget import Clock
from olmcore.rbm._sampling.diagnostics import unpack
from olmcore.rbm._sampling.path import KNOTS, Path, Walkers
from olmcore.rbm._sampling.tempering import Context, pack, resample

_SCATTERED_CHAINS = 512
_QUENCH_SWEEPS = 64
_DATA_ROWS = 2048
_COPIES = 512
_PILOT_CHAINS = 64
_PILOT_STEPS = 64, 1024
_GENERATIONS = 3
STEERING_CHAINS = 128
_STEERING_SWEEPS = 2
# A bias moves by this much, times the miss of its unit's mean. Far more makes the chains swing.
_STEERING_RATE = 0.05


@dataclass(frozen=True)
class Survey:
    """The best `path`; packed `starts` that owe nothing to annealing; a proven floor of ln Z."""

    path: Path
    starts: NDArray[np.uint8]
    floor: float


def survey(
    parameters: RBMParameters,
    data: NDArray[np.uint8] | None,
    max_steps: int,
    context: Context,
    clock: Clock,
) -> Survey:
    """Try paths that keep the means of the data, of fair coins and of chains from random starts."""
    rng, n_hidden = context.rng, parameters.n_hidden
    no_rows = np.empty((0, parameters.n_visible), np.uint8), np.empty((0, n_hidden), np.uint8)
    fair = _path_through(parameters, *no_rows)
    density = rng.random((_SCATTERED_CHAINS, 1))
    walkers = Walkers(fair, pack(rng.random((_SCATTERED_CHAINS, n_hidden)) < density), context)
    starts = walkers.rest(_QUENCH_SWEEPS)
    hidden = unpack(starts, n_hidden)
    visible = draw_visible(parameters, hidden, rng)
    guesses = [fair, _path_through(parameters, visible, hidden)]
    if data is not None:
        rows = data[rng.choice(len(data), _DATA_ROWS)]
        chance = hidden_probabilities(parameters, rows)
        clamped = (rng.random(chance.shape) < chance).astype(np.uint8)
        guesses.insert(0, _path_through(parameters, rows, clamped))
        starts = pack(clamped)
        visible, hidden = np.concatenate([visible, rows]), np.concatenate([hidden, clamped])

    # Z is at least the weight of any distinct states of either layer.
    weights = (
        hidden_log_weight(parameters, distinct_rows(hidden)[0]),
        visible_log_weight(parameters, as_codes(distinct_rows(visible)[0])),
    )
    floor = max(float(np.logaddexp.reduce(each)) for each in weights)

    steps = int(np.clip(n_hidden + parameters.n_visible, *_PILOT_STEPS))
    steps = clock.affordable(min(steps, max_steps), _GENERATIONS * 3 * _PILOT_CHAINS, 0.2)
    trials = [trial for guess in guesses for trial in _improve(guess, steps, context)]
    return Survey(max(trials, key=lambda trial: trial[0])[1], starts, floor)


def matched_path(walkers: Walkers, log_weights: Array, n_sweeps: int) -> Path:
    """Return the path that keeps the means of these weighted chains, once copies have spread."""
    path, context = walkers.path, walkers.context
    copies = Walkers(path, resample(walkers.states, log_weights, _COPIES, context.rng), context)
    hidden = unpack(copies.rest(n_sweeps), path.parameters.n_hidden)
    visible = draw_visible(path.parameters, hidden, context.rng)
    return _path_through(path.parameters, visible, hidden)


def steered(path: Path, n_sweeps: int, context: Context) -> Path:
    """Return a path that keeps the same means at every time, and not only to second order.

    Half-way along the plain path, modes that the model lacks can prevail, and chains stay in them.
    So chains walk it once while their biases are trained to hold the means, as in PCD.
    """
    means = np.concatenate([path.visible.means.ravel(), path.hidden.means])
    walkers = Walkers.at_start(path, STEERING_CHAINS, context)
    updates = max(n_sweeps // (_STEERING_SWEEPS * len(KNOTS)), 1)
    shift, shifts = np.zeros(len(means)), np.zeros((len(KNOTS), len(means)))
    for knot, time in enumerate(KNOTS[1:], 1):
        for offset in (np.arange(updates) + 0.5) / updates - 0.5:
            walkers.path = path.shifted(shift)
            walkers.walk(np.full(_STEERING_SWEEPS + 1, min(time + offset * KNOTS[1], 1.0)))
            shift += _STEERING_RATE * (means - walkers.indicators.mean(axis=0))
            shifts[knot] += shift / updates
    for _ in range(3):
        shifts[1:-1] = (shifts[:-2] + 2 * shifts[1:-1] + shifts[2:]) / 4
    # The end must stay. Its shift is taken out gradually, while the chains can still respond.
    return path.shifted(shifts - KNOTS[:, None] * shifts[-1])


def _path_through(
    parameters: RBMParameters, visible: NDArray[np.uint8], hidden: NDArray[np.uint8]
) -> Path:
    return Path.keeping(
        parameters,
        smoothed_means(visible, parameters.visible_bias),
        smoothed_means(hidden, parameters.hidden_bias),
    )


def score(path: Path, steps: int, context: Context) -> tuple[float, Walkers, Array]:
    """Anneal briefly, and return the path's score, its chains and their log weights.

    The score is about ln Z - Var(ln w) / 4, so it falls both when a mode is missed and when the
    path is rough. It comes from the square roots of the weights, so that no one chain decides it.
    """
    walkers = Walkers.at_start(path, _PILOT_CHAINS, context)
    log_weights = walkers.walk(np.linspace(0, 1, min(steps, _PILOT_STEPS[1]) + 1))
    return path.start_log_z + 2 * log_mean_exp(log_weights / 2), walkers, log_weights


def _improve(path: Path, steps: int, context: Context) -> list[tuple[float, Path]]:
    """Return this path and its descendants, each behind its score."""
    trials = []
    while True:
        merit, walkers, log_weights = score(path, steps, context)
        trials.append((merit, path))
        if len(trials) == _GENERATIONS:
            return trials
        path = matched_path(walkers, log_weights / 4, 4)
