"""ln Z by annealed importance sampling (Neal 2001), in ever longer rounds."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from olmcore._montecarlo.bracket import MIN_EFFECTIVE_SHARE
from olmcore._montecarlo.budget import Clock, Context, OutOfTimeError
from olmcore._montecarlo.modes import floor_of, same_law, smoothed_means
from olmcore._montecarlo.weights import effective_size
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress, resolve_threads
from olmcore.rbm._model.columns import as_visible
from olmcore.rbm._model.parameters import Model, RBMParameters, as_parameters
from olmcore.rbm._sampling.bracket import LogZEstimate
from olmcore.rbm._sampling.budget import MAX_STEPS, Budget
from olmcore.rbm._sampling.indicators import Array, Bits
from olmcore.rbm._sampling.machine import Machine
from olmcore.rbm._sampling.path import ByFlips, FromOrigin, Path
from olmcore.rbm._sampling.pilots import (
    better_path,
    choose_switches,
    first_path,
    flips_instead,
    path_from,
    spread,
)
from olmcore.rbm._sampling.scouts import Scouts
from olmcore.rbm._sampling.search import survey
from olmcore.rbm._sampling.strata import GROUPS, Law, Stratum, Tally, log_membership

_GROWTH = 8
_SHORT_RUN = 1024
# New strata can keep an estimate from settling, so one that has not converged gets more rounds.
_USUAL_ROUNDS, _MOST_ROUNDS = 16, 48
_POOLED_SPREAD = 1.4
# The share of its chains that a sound path keeps within its own stratum.
_KEPT = 0.98
_MIN_CHAINS, _ENOUGH_CHAINS, _ENOUGH_IN_A_STRATUM = 16, 100, 40
# Single-precision fields limit the accuracy even when all the weights agree.
_ROUNDING = 2e-7
# A forward estimate is x nats too high with a chance of at most e^-x, on any path.
_BEYOND_LUCK = 7


@dataclass(frozen=True)
class Annealed:
    """An estimate, and the runs behind it. `missed` says if anything points to a lost mode.

    `left_out` has a row for each mode that was found, but is too light to have a stratum: its share
    of Z, and the mean energy of its states.
    """

    estimate: LogZEstimate
    tally: Tally
    context: Context
    missed: bool
    left_out: Array

    @property
    def machine(self) -> Machine:
        """The model that was annealed."""
        return self.tally.strata[0].path.machine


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
    steps than the last. A search looks for modes, and each that the chains miss is weighed apart.

    Parameters
    ----------
    model : RBM or RBMParameters
        A fitted `RBM`, or `RBMParameters`.
    tolerance : float
        The standard error at which to stop, in nats.
    max_steps : int
        The most steps of one round.
    data : array_like, optional
        Rows like those of training. They suggest a path, and the search starts from them too.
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
    return estimate._withheld()


def anneal(
    parameters: RBMParameters,
    data: Bits | None,
    budget: Budget,
    seed: int,
    threads: int | None,
    clock: Clock,
) -> Annealed:
    """Run again the strata that need it, until the sum converges or the budget is spent."""
    context = Context(stream(seed, "anneal"), resolve_threads(threads), clock)
    clock.expect(budget.chains * min(budget.max_steps, 4 * _SHORT_RUN))
    machine = Machine(parameters)
    found = survey(machine, data, context)
    choose_switches(machine, budget, clock)
    path, means, steps = first_path(machine, found.guesses, budget.max_steps, context)
    scouts, floor = Scouts(machine, found, budget.max_steps, context), found.floor
    times = path.first_times(steps)
    tally = Tally([Stratum.run(Law(means), [], path, times, budget.chains, context)])
    tally, stranded = scouts.check(tally)
    result = _judge(tally, stranded, scouts, floor, budget, context)

    for done in range(_MOST_ROUNDS):
        if done >= _USUAL_ROUNDS and result.estimate.converged:
            break
        if not (plans := _plans(tally, stranded, result.estimate.converged, budget)):
            break
        floor = max(floor, tally.log_z - _BEYOND_LUCK)
        work = sum(steps * (n_chains + 2 * len(scouts)) for steps, n_chains in plans.values())
        clock.expect(work)
        share = clock.affordable(work, 1, 0.8) / work
        plans = {
            k: (max(int(steps * share), tally.strata[k].steps), n_chains)
            for k, (steps, n_chains) in plans.items()
        }
        clock.may_interrupt = True
        try:
            if share < 1 and all(plans[k][0] < 1.5 * tally.strata[k].steps for k in plans):
                raise OutOfTimeError
            tally, stranded = scouts.check(_run_again(result, plans, scouts, budget.max_steps))
        except OutOfTimeError:
            if result.estimate.converged:
                return result
            reason = f"{result.estimate.reason} The time limit allowed no longer round."
            return replace(result, estimate=replace(result.estimate, reason=reason))
        finally:
            clock.may_interrupt = False
        result = _judge(tally, stranded, scouts, floor, budget, context)
    return result


def _plans(
    tally: Tally, stranded: Array, converged: bool, budget: Budget
) -> dict[int, tuple[int, int]]:
    """Return the steps and the chains of the next run of each stratum that should have one."""
    # The variance of ln w at which both the error and the effective size are just good enough.
    allowed = min(budget.chains * min(budget.tolerance, 1) ** 2, 1 / MIN_EFFECTIVE_SHARE - 1)
    allowed = max(math.log1p(allowed), 1e-12)
    parts = np.array(
        [share * each.error for share, each in zip(tally.shares, tally.brackets, strict=True)]
    )
    is_imprecise = tally.fair_error > (0.7 if tally.is_dear else 0.9) * budget.tolerance
    is_imprecise |= effective_size(tally.log_weights) < _size_needed(tally, budget)
    loose = _loose_shares(tally)
    is_loose = loose > tally.slack / (1 + np.count_nonzero(loose)) ** (0.5 if tally.is_dear else 1)
    is_wanting = is_loose | (is_imprecise & (parts > 0.3 * parts.max()))
    if not is_wanting.any() and not (tally.is_smooth and stranded.max() > -math.inf):
        is_wanting = parts >= parts.max()
    plans = {}
    for k, (stratum, bracket) in enumerate(zip(tally.strata, tally.brackets, strict=True)):
        done, had = stratum.steps, len(stratum.ends)
        n_chains = budget.chains
        if len(tally.strata) > 1:
            inside = max(float(np.exp(tally.inside[k]).mean()), 0.5)
            # A light mode may lie far from the others in energy, so short runs get more chains.
            share = tally.shares[k] ** (0.5 if done <= _SHORT_RUN and bracket.is_even else 1)
            n_chains = GROUPS * max(math.ceil(share * budget.chains / inside / GROUPS), 1)
            # While the shares still swing, a heavy stratum needs enough chains to learn from.
            n_chains = max(n_chains, 2 * GROUPS * (loose[k] > 0.1))
        is_short = n_chains > had * (2 if converged else 1)
        is_lost = tally.is_smooth and stranded[k] > -math.inf
        in_doubt = not converged and is_wanting[k]
        if in_doubt and stranded[k] == -math.inf and (more := _more_chains(tally, k, budget)):
            plans[k] = done, had + more
        elif is_lost or (in_doubt and not (n_chains > 2 * had and bracket.is_even)):
            excess = bracket.spread**2 / allowed
            steps = _next_steps(done, excess, budget.max_steps)
            if is_loose[k] and (tally.is_dear or loose[k] > 0.1) and bracket.spread > 1:
                steps = max(steps, tally.steps // 2)
            if steps >= done + stratum.path.effort or is_short:
                plans[k] = steps, n_chains
        elif is_short or _sealed(tally, k, stratum.law.means, budget.max_steps):
            plans[k] = done, n_chains
    return plans


def _more_chains(tally: Tally, k: int, budget: Budget) -> int:
    """Return the chains to add to a dear run from the origin, if they beat a longer run.

    Its weights also differ because the two machines do, which no number of steps takes away.
    """
    stratum, bracket = tally.strata[k], tally.brackets[k]
    is_smooth = bracket.spread < _POOLED_SPREAD and not bracket.gap
    if not (isinstance(stratum.path, FromOrigin) and tally.is_dear and is_smooth):
        return 0
    had, wanted = len(stratum.ends), max(_ENOUGH_CHAINS, budget.tolerance**-2)
    more = min(had * np.clip(1.2 * wanted / bracket.size - 1, 0.5, 2), 16 * budget.chains - had)
    return GROUPS * int(more // GROUPS)


def _sealed(tally: Tally, k: int, means: Array, max_steps: int) -> Path | None:
    """Return a path by flips for a stratum whose sweeps lose chains to others.

    The few that find their way back would carry great weight, so the error would be too small.
    """
    is_leaky = np.exp(tally.inside[k]).mean() < _KEPT and not tally.is_dear
    return flips_instead(tally.strata[k].path, means, max_steps) if is_leaky else None


def _size_needed(tally: Tally, budget: Budget) -> float:
    """Return the effective size from which the weights' own spread is a fair error bar."""
    return min(MIN_EFFECTIVE_SHARE * budget.chains, _ENOUGH_CHAINS if tally.is_dear else math.inf)


def _loose_shares(tally: Tally) -> Array:
    """Return the share of Z in doubt in each stratum whose own error is no guide, and else 0."""
    uppers = np.exp(np.minimum([each.upper - tally.log_z for each in tally.brackets], 50))
    enough = _ENOUGH_IN_A_STRATUM if tally.is_dear else math.inf
    is_loose = [bool(b.gap) or not (b.is_even or b.size >= enough) for b in tally.brackets]
    # An upper end lies two errors above.
    return np.asarray(((uppers - tally.shares) / 2 if tally.is_dear else uppers) * is_loose)


def _next_steps(done: int, excess: float, max_steps: int) -> int:
    """Return the steps of the next run, given the variance of the last over its limit."""
    # The variance falls as 1 / steps at best. The runs on the way are kept short.
    steps = math.ceil(min(done * max(1.5 * excess, 2), max_steps))
    if steps > 2 * _GROWTH * done:
        steps = min(max(steps // _GROWTH, _GROWTH * done // 2), _GROWTH * done)
    return max_steps if 1.5 * steps > max_steps else steps


def _run_again(
    last: Annealed, plans: dict[int, tuple[int, int]], scouts: Scouts, max_steps: int
) -> Tally:
    """Run strata with laws, and if they are rough with paths, that their last chains suggest."""
    tally, context, machine = last.tally, last.context, last.machine
    strata = list(tally.strata)
    for k, (steps, n_chains) in plans.items():
        old, bracket = strata[k], tally.brackets[k]
        if isinstance(old.path, FromOrigin) and steps == old.steps and n_chains > len(old.ends):
            strata[k] = old.with_more(n_chains - len(old.ends), context)
            continue
        # A mode may be wider than its law knew, so its chains count here however far they went.
        laws = [Law(old.law.means) if each is old else each.law for each in strata]
        counted = old.forward + log_membership(laws, old.ends)[:, k]
        copies = spread(machine, old.ends, counted / 2, min(old.steps // 16, 256) + 2, context)
        others = [each.law for each in strata if each is not old]
        is_wide, is_rough = old.law.floor == -math.inf, bracket.spread > 1 and steps > old.steps
        means = smoothed_means(copies[GROUPS:])
        floor = -math.inf if is_wide else floor_of(means, copies[:GROUPS])
        law = Law(means, floor, old.law.first_means)
        path = old.path
        should_flip = machine.stuck is not None and not isinstance(path, ByFlips)
        # A path that starts elsewhere and also leads to other strata has heavy tails. One from the
        # stratum's own means may leak too, where modes overlap, but a new one would do no better.
        is_astray = not same_law(path.means, means, GROUPS)
        is_leaky = np.exp(tally.inside[k]).mean() < (_KEPT if is_astray else 0.7)
        if isinstance(path, FromOrigin):
            pass
        elif sealed := _sealed(tally, k, means, max_steps):
            path = sealed
        elif is_leaky or (is_rough and (should_flip or not is_wide)):
            path = path_from(machine, means, max_steps)
        elif is_rough or (last.missed and steps > old.steps):
            path = better_path(path, means, steps, context)
        times = old.times_for(steps) if type(path) is type(old.path) else path.first_times(steps)
        strata[k] = Stratum.run(law, others, path, times, n_chains, context)
    if 0 in plans and strata[0].probed is not tally.strata[0].probed:
        scouts.wander(plans[0][0] // 8)
    return Tally(strata)


def _judge(
    tally: Tally, stranded: Array, scouts: Scouts, floor: float, budget: Budget, context: Context
) -> Annealed:
    """Return the estimate, with every reason not to trust it."""
    log_z, n_chains, size = tally.log_z, len(tally.ends), effective_size(tally.log_weights)
    shares = _loose_shares(tally)
    left_out = math.exp(min(scouts.left_out - log_z, 50)) + scouts.machine.unswitched
    loose = math.hypot(*shares, left_out) if tally.is_dear else float(shares.sum()) + left_out
    gaps = np.array([each.gap for each in tally.brackets]) * (shares > tally.slack)
    gap = max(float(gaps.max()), float(stranded.max()) - log_z)
    error = math.hypot(tally.fair_error, _ROUNDING * (1 + abs(log_z)))
    faults = []
    if is_short := floor > log_z + 4 * math.hypot(error, min(loose, tally.slack)):
        faults.append(f"annealing missed a mode (ln Z is at least {floor:.3f})")
    if gap:
        faults.append(f"reverse annealing comes out {gap:.2g} nats higher")
    if size < _size_needed(tally, budget):
        faults.append(f"only {size:.0f} of {n_chains} chains carry weight")
    elif shares.sum() > (2 * budget.tolerance if tally.is_dear else tally.slack):
        faults.append(f"modes that may hold {min(loose, 1):.2%} of Z are not yet weighed")
    if budget.chains < _MIN_CHAINS:
        faults.append(f"under {_MIN_CHAINS} chains cannot show their own error")

    if faults:
        lower = log_z - 2 * error
        highest = float(np.logaddexp.reduce([b.upper for b in tally.brackets])) + math.log1p(
            left_out
        )
        upper = max(highest, log_z + gap, log_z + 2 * error, floor + 2 * error)
        log_z = max(log_z, floor)
        error = max(error, upper - log_z)
    else:
        error = math.hypot(error, loose)
        lower, upper = log_z - 2 * error, log_z + 2 * error
    if error > budget.tolerance:
        faults.append(f"the error exceeds the tolerance of {budget.tolerance:g} nats")
    steps, missed = tally.steps, bool(gap or is_short)
    reason = f"After {steps:,} step{'s' * (steps > 1)}, {'; '.join(faults)}." if faults else ""
    if faults and not (missed or scouts.machine.unswitched):
        reason += " Nothing points to a missed mode, so a larger budget should narrow the bracket."
    lower = min(max(lower, floor), log_z)
    estimate = LogZEstimate(log_z, error, size, steps, not faults, reason, lower, upper, n_chains)
    return Annealed(estimate, tally, context, missed, scouts.light_modes(log_z))
