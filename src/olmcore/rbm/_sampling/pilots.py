"""Short runs that choose a path for annealing.

A path needs the model's mean activities, which are not known. The data suggest some, but the model
may be unlike its data; chains from random starts suggest others, but may all fall into one trap.
So several guesses are tried, each is improved by where its own chains end, and the best is kept.
"""

from collections.abc import Sequence

import numpy as np

from olmcore._montecarlo.budget import Clock, Context
from olmcore._montecarlo.modes import smoothed_means
from olmcore._montecarlo.weights import log_mean_exp, resample
from olmcore.rbm._sampling.budget import Budget
from olmcore.rbm._sampling.chains import Chains
from olmcore.rbm._sampling.indicators import Array, Bits
from olmcore.rbm._sampling.machine import Machine
from olmcore.rbm._sampling.path import (
    FEWEST_FLIP_STEPS,
    KNOTS,
    ByFlips,
    BySweeps,
    FromOrigin,
    Path,
    flip_effort,
)

_COPIES = 512
_PILOT_CHAINS = 64
_PILOT_STEPS = 48, 1024
_GENERATIONS = 3
_FIRST_STEPS = 64
# The variance of ln w to aim at. From an origin, some of it stays however long the run.
_SMOOTH_VARIANCE, _ORIGIN_VARIANCE = 0.5, 0.8
# With this variance of ln w, times the steps, sweeps would lose modes on the way. Flips then take
# over, unless so many units make them slow.
_VERY_ROUGH, _QUICK_TO_FLIP = 400, 256
# A share of Z that may as well be added to the error.
_FAINT_SWITCHES = 0.003
_STEERING_CHAINS = 128
_STEERING_SWEEPS = 2
# A bias moves by this much, times the miss of its unit's mean. Far more makes the chains swing.
_STEERING_RATE = 0.05


def choose_switches(machine: Machine, budget: Budget, clock: Clock) -> None:
    """Flip the machine's switches if they matter and the budget allows. Else they count as lost."""
    if machine.unswitched < min(_FAINT_SWITCHES, budget.tolerance / 4):
        return
    n_huge = machine.parameters.n_hidden - len(machine.flips.units)
    steps = FEWEST_FLIP_STEPS * flip_effort(machine, len(machine.switches) + n_huge)
    # The pilots, the scouts and the later draws take many times the first run.
    if steps <= min(budget.max_steps, clock.affordable(steps, 16 * budget.chains, 1)):
        machine.use_switches()


def first_path(
    machine: Machine, guesses: Sequence[Array], max_steps: int, context: Context
) -> tuple[Path, Array, int]:
    """Return the best path that these means lead to, the means at its end, and steps to try."""
    model = machine.parameters
    steps = int(np.clip((model.n_hidden + model.n_visible) // 2, *_PILOT_STEPS))
    n_chains = _GENERATIONS * len(guesses) * _PILOT_CHAINS
    steps = context.clock.affordable(min(steps, max_steps), n_chains, 0.2)
    if model.origin is not None:
        grown = FromOrigin.of(machine, model.origin, guesses[-1])
        if max_steps >= _PILOT_STEPS[1]:
            grown = grown.steered(context)
        return _lengthened(grown, steps, max_steps // 4, _ORIGIN_VARIANCE, context)
    trials = []
    for means in guesses:
        for _ in range(_GENERATIONS):
            path = path_from(machine, means, max_steps)
            merit, ends, log_weights = _score(path, steps, context)
            means = smoothed_means(spread(machine, ends, log_weights / 4, 4, context))
            trials.append((merit, path, means, log_weights.var() * steps))
    _, path, means, roughness = max(trials, key=lambda trial: trial[0])
    if roughness > _VERY_ROUGH and model.n_hidden <= _QUICK_TO_FLIP:
        machine.use_flips()
        path = path_from(machine, means, max_steps)
    return _lengthened(
        path, min(_FIRST_STEPS, steps), min(_PILOT_STEPS[1], max_steps), _SMOOTH_VARIANCE, context
    )


def _lengthened(
    path: Path, steps: int, most: int, variance: float, context: Context
) -> tuple[Path, Array, int]:
    """Find steps that make a path smooth, since a rough run seems to miss modes that it reaches."""
    while True:
        _, ends, guesses = _score(path, steps, context)
        done = (len(path.first_times(steps)) - 1) * path.effort
        longer = min(int(done * min(guesses.var() / variance, 4)), most)
        longer = context.clock.affordable(longer, 16 * _PILOT_CHAINS, 0.5)
        if longer < 3 * done:
            copies = spread(path.machine, ends, guesses / 4, 4, context)
            return path, smoothed_means(copies), max(steps, longer)
        steps = longer


def path_from(machine: Machine, means: Array, max_steps: int) -> Path:
    """Return a path by flips if sweeps leave units stuck and the budget allows, else by sweeps."""
    if machine.stuck is not None and _affords(by_flips := ByFlips(machine, means), max_steps):
        return by_flips
    return BySweeps.keeping(machine, means)


def better_path(path: Path, means: Array, steps: int, context: Context) -> Path:
    """Return the best of a path and those of each kind from the means that its chains found."""
    by_sweeps, by_flips = BySweeps.keeping(path.machine, means), ByFlips(path.machine, means)
    paths = [path, by_flips if isinstance(path, ByFlips) else by_sweeps]
    if isinstance(path, BySweeps):
        paths.append(BySweeps.keeping(path.machine, means, power=1))
    # Short trials flatter sweeps, whose chains have had no time yet to get stuck.
    if isinstance(path, BySweeps) and steps >= 1000:
        paths.append(steered(by_sweeps, min(steps // 2, 8192), context))
        paths += [by_flips] * (steps >= 4000 and _affords(by_flips, steps))
    steps = min(steps, max(steps // 4, _PILOT_STEPS[1]))
    return max(paths, key=lambda each: _score(each, steps, context)[0])


def flips_instead(path: Path, means: Array, max_steps: int) -> Path | None:
    """Return a path by flips in place of one by sweeps, if that is quick enough."""
    by_flips = ByFlips(path.machine, means)
    is_quick = path.machine.parameters.n_hidden <= _QUICK_TO_FLIP
    is_better = isinstance(path, BySweeps) and is_quick and _affords(by_flips, max_steps)
    return by_flips if is_better else None


def _affords(path: ByFlips, max_steps: int) -> bool:
    return FEWEST_FLIP_STEPS * path.effort <= max_steps and path.is_possible


def spread(
    machine: Machine, indicators: Bits, log_weights: Array, n_sweeps: int, context: Context
) -> Bits:
    """Return copies of weighted chains, once they have had some sweeps to move apart."""
    copies = indicators[resample(log_weights, _COPIES, context.rng)]
    return machine.chains(copies, context).rest(n_sweeps).indicators


def steered(path: BySweeps, n_sweeps: int, context: Context) -> BySweeps:
    """Return a path that keeps the same means at every time, and not only to second order.

    Half-way along the plain path, modes that the model lacks can prevail, and chains stay in them.
    So chains walk it once while their biases are trained to hold the means, as in PCD.
    """
    chains = Chains.at_start(path.rungs, _STEERING_CHAINS, context)
    updates = max(n_sweeps // (_STEERING_SWEEPS * len(KNOTS)), 1)
    shift, shifts = np.zeros(len(path.means)), np.zeros((len(KNOTS), len(path.means)))
    for knot, time in enumerate(KNOTS[1:], 1):
        for offset in (np.arange(updates) + 0.5) / updates - 0.5:
            chains.rungs = path.shifted(shift).rungs
            chains.walk(np.full(_STEERING_SWEEPS + 1, min(time + offset * KNOTS[1], 1.0)))
            shift += _STEERING_RATE * (path.means - chains.indicators.mean(axis=0))
            shifts[knot] += shift / updates
    for _ in range(3):
        shifts[1:-1] = (shifts[:-2] + 2 * shifts[1:-1] + shifts[2:]) / 4
    # The end must stay. Its shift is taken out gradually, while the chains can still respond.
    return path.shifted(shifts - KNOTS[:, None] * shifts[-1])


def _score(path: Path, steps: int, context: Context) -> tuple[float, Bits, Array]:
    """Anneal briefly, and return the path's score, its chains' ends and their log weights.

    The score is about ln Z - Var(ln w) / 4, so it falls both when a mode is missed and when the
    path is rough. It comes from the square roots of the weights, so that no one chain decides it.
    """
    ends, guesses, _ = path.forward(_PILOT_CHAINS, [path.first_times(steps)], context)
    return 2 * log_mean_exp(guesses / 2), ends, guesses
