"""ln Z by annealed importance sampling (Neal 2001), forward and in reverse."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._native.seeds import stream
from olmcore._native.threads import Progress, resolve_threads
from olmcore.rbm._model.columns import as_visible
from olmcore.rbm._model.parameters import Model, RBMParameters, as_parameters
from olmcore.rbm._model.units import Array
from olmcore.rbm._sampling.bracket import MIN_EFFECTIVE_SHARE, LogZEstimate, judge
from olmcore.rbm._sampling.budget import MAX_STEPS, Budget, Clock, OutOfTimeError
from olmcore.rbm._sampling.path import Path, Walkers
from olmcore.rbm._sampling.pilots import (
    STEERING_CHAINS,
    Survey,
    matched_path,
    score,
    steered,
    survey,
)
from olmcore.rbm._sampling.tempering import Context, equal_steps, resample

_FIRST_STEPS = 64
_GROWTH = 8
_SEGMENTS = 32
# Of each kind of start.
_REVERSE_CHAINS = 64
# A forward estimate is x nats too high with a chance of at most e^-x, on any path.
_BEYOND_LUCK = 7


@dataclass(frozen=True)
class Annealed:
    """A round's estimate, and its forward chains: with `log_weights`, draws from the path's end.

    `gap` is how far other evidence puts ln Z above the estimate, where that is beyond chance.
    """

    estimate: LogZEstimate
    walkers: Walkers
    log_weights: Array
    gap: float

    @property
    def is_uneven(self) -> bool:
        """Whether a few chains carry most of the weight."""
        return self.estimate.effective_size < MIN_EFFECTIVE_SHARE * self.estimate.chains


def estimate_log_z(
    model: Model,
    *,
    tolerance: float = 0.02,
    max_steps: int = MAX_STEPS,
    data: ArrayLike | None = None,
    chains: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> LogZEstimate:
    """Estimate and bracket ln Z = ln Z_0 + ln <w> in nats, for a model of any size.

    Z is the sum that makes an RBM's probabilities add up to 1, and a likelihood needs it.

    Chains are annealed from independent units, whose Z_0 is known, and w is their importance
    weight. Others are annealed back again, which tends to err the other way. Each round takes more
    steps than the last, and only the last enters the estimate.

    Parameters
    ----------
    model : RBM or RBMParameters
        A fitted `RBM`, or `RBMParameters`.
    tolerance : float
        The standard error at which to stop, in nats.
    max_steps : int
        The most steps of one round.
    data : array_like, optional
        Rows like those of training. They suggest a path, and reverse annealing starts from them.
    chains : int, optional
        The forward chains. By default 1,024, falling to 128 for large models.
    time_limit : float, optional
        Seconds after which to return the estimate so far. The result then depends on the host.
    seed, threads, progress
        The result does not depend on `threads`. `progress` is given the work done and a forecast.

    Returns
    -------
    LogZEstimate
        ln Z, with its error, its bracket and whether it converged.

    Examples
    --------
    >>> import math
    >>> import numpy as np
    >>> from olmcore.rbm import RBMParameters, estimate_log_z
    >>> coins = RBMParameters(np.zeros((40, 60)), np.zeros(40), np.zeros(60))
    >>> found = estimate_log_z(coins)
    >>> round(found.log_z / math.log(2)), found.converged
    (100, True)
    """
    parameters = as_parameters(model)
    budget = Budget.of(parameters, tolerance, max_steps, chains, time_limit)
    rows = None if data is None else as_visible(model, data)
    clock = Clock(progress, budget.time_limit)
    estimate = anneal(parameters, rows, budget, seed, threads, clock).estimate
    clock.finish()
    return estimate


def anneal(
    parameters: RBMParameters,
    data: NDArray[np.uint8] | None,
    budget: Budget,
    seed: int,
    threads: int | None,
    clock: Clock,
) -> Annealed:
    """Run ever longer rounds, until one converges or the budget is spent."""
    context = Context(stream(seed, "anneal"), resolve_threads(threads), clock)
    n_chains = budget.chains + 2 * _REVERSE_CHAINS
    clock.expect(n_chains * min(budget.max_steps, 64 * _FIRST_STEPS))
    found = survey(parameters, data, budget.max_steps, context, clock)
    # The variance of ln w at which both the error and the effective size are just good enough.
    allowed = min(budget.chains * min(budget.tolerance, 1) ** 2, 1 / MIN_EFFECTIVE_SHARE - 1)
    allowed = max(math.log1p(allowed), 1e-12)

    times = np.linspace(0, 1, min(_FIRST_STEPS, budget.max_steps) + 1)
    result, density = _round(found, times, budget, context)
    best, earlier_gap, before_straight = result, math.inf, None
    while not result.estimate.converged and (done := len(times) - 1) < budget.max_steps:
        steps, goal = _plan(done, float(result.log_weights.var()) / allowed, budget.max_steps)
        clock.expect(n_chains * (steps + goal * (goal > steps)))
        fitting = clock.affordable(steps, n_chains + STEERING_CHAINS // 2, 0.8)
        if fitting < min(steps, 1.5 * done):
            return _out_of_time(best)
        clock.may_interrupt = True
        try:
            gap = 0.0 if result.is_uneven else result.gap
            if before_straight is not None:
                if goal == budget.max_steps and result.estimate.log_z < best.estimate.lower:
                    # The straight path finds less still, and the budget is too small to mend that.
                    found, times, density = before_straight
            elif gap > earlier_gap / 2:
                # More steps did not close the gap, so the path is at fault. Take the plainest.
                before_straight = found, times, density
                found = replace(found, path=found.path.straightened())
            elif _worth_steering(result, fitting, goal):
                found = replace(found, path=_refined(result, fitting))
            earlier_gap, times = gap or math.inf, equal_steps(times, density, fitting)
            result, density = _round(found, times, budget, context)
        except OutOfTimeError:
            return _out_of_time(best)
        finally:
            clock.may_interrupt = False
        best = _better(best, result)
    return best


def _plan(done: int, excess: float, max_steps: int) -> tuple[int, int]:
    """Return the steps of the next round and of the last, given the variance over its limit."""
    # The variance falls as 1 / steps at best. The rounds on the way are kept short.
    steps = goal = math.ceil(min(done * max(1.5 * excess, 2), max_steps))
    while steps > 2 * _GROWTH * done:
        steps //= _GROWTH
    return max_steps if 1.5 * steps > max_steps else steps, goal


def _worth_steering(result: Annealed, steps: int, goal: int) -> bool:
    """Steering takes some thousands of sweeps, and is no help once the weights are even."""
    return steps >= 1000 and goal >= 4000 and float(result.log_weights.var()) > 1


def _refined(result: Annealed, steps: int) -> Path:
    """Return the best of the last path, one with the means that it found, and that one steered."""
    walkers, context = result.walkers, result.walkers.context
    matched = matched_path(walkers, result.log_weights / 2, min(result.estimate.steps // 16, 256))
    paths = walkers.path, matched, steered(matched, min(steps // 2, 8192), context)
    return max(paths, key=lambda path: score(path, steps, context)[0])


def _better(earlier: Annealed, later: Annealed) -> Annealed:
    """Return the later round, unless it falls below the earlier bracket without good reason."""
    old, new = earlier.estimate, later.estimate
    if (new.converged and new.log_z > old.log_z - _BEYOND_LUCK) or new.lower >= old.lower:
        return later
    if new.upper < old.lower or (later.is_uneven and new.log_z < old.lower):
        return earlier
    # Uneven weights make both estimates too low, so the higher floor still holds.
    return replace(later, estimate=replace(new, lower=old.lower)) if later.is_uneven else later


def _out_of_time(result: Annealed) -> Annealed:
    reason = f"{result.estimate.reason} The time limit allowed no longer round."
    return replace(result, estimate=replace(result.estimate, reason=reason))


def _round(found: Survey, times: Array, budget: Budget, context: Context) -> tuple[Annealed, Array]:
    """Anneal both ways. Also return the share of the next round that each step deserves."""
    path, steps = found.path, len(times) - 1
    walkers = Walkers.at_start(path, budget.chains, context)
    edges = np.unique(np.linspace(0, steps, _SEGMENTS + 1).astype(int))
    gains = np.array([walkers.walk(times[a : b + 1]) for a, b in itertools.pairwise(edges)])
    log_weights = gains.sum(axis=0)
    forward = path.start_log_z + log_weights + path.weigh(walkers.states, context.threads)[1]

    ends = resample(walkers.states, log_weights, _REVERSE_CHAINS, context.rng)
    others = found.starts[context.rng.choice(len(found.starts), _REVERSE_CHAINS, replace=False)]
    reverse = _reverse(path, np.concatenate([ends, others]), times, context)
    estimate, gap = judge(forward, np.split(reverse, 2), found.floor, steps, budget.tolerance)

    # A segment's variance falls as 1 / its steps, so the total is least with steps in proportion
    # to sqrt(variance x steps). A third stay evenly spread, for modes that are slower still.
    counts = np.diff(edges)
    density = np.repeat(gains.std(axis=1) / np.sqrt(counts), counts)
    density += (0.5 * density.sum() + 1e-9) * np.diff(times)
    return Annealed(estimate, walkers, log_weights, gap), density


def _reverse(path: Path, starts: NDArray[np.uint8], times: Array, context: Context) -> Array:
    """Let chains settle at the path's end, anneal them back, and return their guesses of ln Z."""
    walkers = Walkers(path, starts, context)
    excess = path.weigh(walkers.rest(len(times) // 8), context.threads)[1]
    return path.start_log_z - walkers.walk(times[::-1]) + excess
