"""Unweighted draws from Markov chains, which begin where annealing has weighed every mode.

If Gibbs sweeps mix quickly, a few long chains give all the draws. Otherwise many more chains are
annealed, and each gives draws in proportion to its weight: seldom more than one, unless that would
take too long.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.budget import Clock, Context
from olmcore._montecarlo.mixing import MAX_REPEAT_BIAS, MIN_DRAWS, Diagnostics, diagnose
from olmcore._montecarlo.weights import resample
from olmcore._numerics import distinct_rows, number_rows
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.ais import Annealed, anneal
from olmcore.rbm._sampling.budget import STEP_LIMIT, Budget
from olmcore.rbm._sampling.chains import Chains
from olmcore.rbm._sampling.flips import Flips
from olmcore.rbm._sampling.indicators import Array, Bits, pack, unpack
from olmcore.rbm._sampling.rungs import FINE, Rungs
from olmcore.rbm._sampling.states import RBMSample
from olmcore.rbm._sampling.strata import log_membership

_CHAINS = 256
_MAX_DRAWS = 1024
_BATCH = 4096
# Annealing stops once no more than this share of the draws would repeat a chain.
_FEW_REPEATS = 0.1
# Or after this many weights, which take some 10 s of one core, if the chains are worth enough.
_USUAL_WORK, _ENOUGH_CHAINS = 1 << 40, 400
# The variance of ln w at which a draw is cheapest, and the steps under which a run saves nothing.
_BEST_VARIANCE, _FEWEST_STEPS = 0.4, 16
_FIRST_REST, _SWEEPS_OF_ALL = 4, 32
# Where states seldom repeat, H[k] rests on those few. So copies may cause only this share of them.
_FALSE_REPEATS = 0.03
# Draws need ln Z only to weigh the modes.
_TOLERANCE = 0.1


def run_chains(
    model: RBMParameters,
    data: Bits | None,
    n_samples: int,
    max_sweeps: int | None,
    max_work: float,
    seed: int,
    threads: int,
    clock: Clock,
) -> RBMSample | None:
    """Draw hidden states; None as soon as they seem to need more than `max_work` sweeps in all."""
    budget = Budget.of(model, _TOLERANCE)
    budget = replace(budget, chains=min(budget.chains, _CHAINS))
    limit = max_sweeps or 10**12
    steps = min(limit - limit // 4, STEP_LIMIT) if max_sweeps else budget.max_steps
    steps = int(max(min(steps, max_work / (4 * budget.chains)), min(steps, _FEWEST_STEPS)))
    annealed = anneal(model, data, replace(budget, max_steps=steps), seed, threads, clock)
    rungs, left = Rungs.of([model], FINE), limit - annealed.tally.steps
    work, draws = 0.0, None
    if annealed.estimate.converged:
        per_draw = 2 * sum(annealed.tally.shares * _steps_for_draws(annealed))
        work = min(n_samples * per_draw, max(_USUAL_WORK / rungs.cost, _ENOUGH_CHAINS * per_draw))
        if not annealed.tally.is_dear or annealed.tally.shares.max() > 0.9:
            draws = _by_gibbs(annealed, rungs, n_samples, min(work, max_work), left)
    if draws is None and work > max_work:
        return None
    draws = draws or _by_annealing(annealed, rungs, n_samples, work, left)
    clock.finish()
    return draws


def faults_of_starts(
    model: RBMParameters, rungs: Rungs, starts: Bits, sweeps: int, context: Context
) -> list[str]:
    """Say why chains from these visible rows may not follow p(s) after that many sweeps.

    Some such chains must mix among themselves, and then with as many that start in equilibrium.
    """
    spacing = sweeps // (MIN_DRAWS + MIN_DRAWS // 2)
    if not spacing:
        return [f"the chains are too short to judge ({MIN_DRAWS + MIN_DRAWS // 2} sweeps or fewer)"]
    chains = Chains.from_visible(rungs, starts[np.arange(_CHAINS // 2) % len(starts)], context)
    given = _record(chains.rest(sweeps - MIN_DRAWS * spacing), MIN_DRAWS, spacing)
    if faults := _diagnose(model, given, context).faults():
        return faults
    seed = int(context.rng.integers(2**63))
    annealed = anneal(
        model, starts, Budget.of(model, _TOLERANCE), seed, context.threads, context.clock
    )
    if not annealed.estimate.converged:
        return ["annealing could not find the equilibrium with which to compare the chains"]
    fair = _record(_equilibrium_chains(annealed, rungs, _CHAINS), MIN_DRAWS, spacing)
    return _diagnose(model, np.concatenate([given, fair], axis=1), context).faults()


def _by_gibbs(
    annealed: Annealed, rungs: Rungs, n_samples: int, max_work: float, max_sweeps: int
) -> RBMSample | None:
    """Space the draws ever wider until they pass, or until they would cost too much."""
    model, context = annealed.machine.parameters, annealed.context
    n_draws = min(max(2 * -(-n_samples // (2 * _CHAINS)), MIN_DRAWS), _MAX_DRAWS)
    chains = _equilibrium_chains(annealed, rungs, max(_CHAINS, -(-n_samples // n_draws)))
    spacing, sweeps, draws = 2, 0, chains.packed[None][:0]
    while sweeps + (n_draws - len(draws)) * spacing <= max_sweeps:
        if spacing > 8 and len(chains) * n_draws * spacing > max_work / 2:
            break
        context.clock.expect(len(chains) * n_draws * spacing)
        # The first few draws are judged alone, so that a spacing that fails costs little.
        length = n_draws - len(draws) if len(draws) else MIN_DRAWS
        draws = np.concatenate([draws, _record(chains, length, spacing)])
        sweeps += length * spacing
        found = _diagnose(model, draws, context)
        if found.faults() and len(draws) > MIN_DRAWS and found.shortfall() < 1.5:
            spacing, draws = 2 * spacing, draws[1::2]
        elif found.faults():
            spacing = math.ceil(spacing * min(max(1.3 * found.shortfall(), 1.3), 16))
            draws = draws[:0]
        elif len(draws) == n_draws:
            states = unpack(draws.reshape(-1, draws.shape[2])[-n_samples:], model.n_hidden)
            sweeps += annealed.tally.steps
            evidence: Any = {"n_chains": len(chains), "sweeps": sweeps, "r_hat": found.r_hat}
            return RBMSample._of(states, "gibbs", n_samples / found.time, **evidence)
    return None


def _by_annealing(
    annealed: Annealed, rungs: Rungs, n_samples: int, work: float, max_sweeps: int
) -> RBMSample:
    """Anneal more chains, draw from them by weight, and sweep until the copies have parted."""
    model, context = annealed.machine.parameters, annealed.context
    packed, weights = _population(annealed, n_samples, work)
    parents = np.sort(resample(weights, n_samples, context.rng))
    packed, families = packed[parents], np.bincount(parents)
    size = n_samples**2 / float(np.square(families, dtype=float).sum())
    copies = np.flatnonzero(families[parents] > 1)

    sweeps, (lost, aim) = 0, _lost_to_repeats(packed, parents)
    most = min(max_sweeps, max(work / max(len(copies), 1), 8 * _FIRST_REST))
    while len(copies) and (not sweeps or lost > aim) and sweeps < most:
        more = int(min(max(sweeps, _FIRST_REST), math.ceil(most) - sweeps))
        # Copies are the heavy chains. To move only them would leave the light ones' bias unopposed,
        # so all are moved until they have forgotten their weights.
        moved = np.arange(n_samples) if sweeps < _SWEEPS_OF_ALL else copies
        for part in np.split(moved, range(_BATCH, len(moved), _BATCH)):
            chains = Chains.from_hidden(
                rungs, unpack(packed[part], model.n_hidden), context, _stuck(annealed)
            )
            packed[part] = chains.rest(more).packed
        sweeps, (lost, aim) = sweeps + more, _lost_to_repeats(packed, parents)

    reason = annealed.estimate.reason
    if not reason and max_sweeps < _FIRST_REST:
        reason = "So few sweeps can give ln Z, but miss the rare states."
    if not reason and lost > MAX_REPEAT_BIAS:
        reason = f"Copies of chains have not parted, which lowers H[s] by {lost:.3f} nats."
    n_groups = min(_CHAINS, n_samples)
    states = unpack(packed[_in_turns(parents, n_groups, context.rng)], model.n_hidden)
    reason = reason and f"{reason} Allow more sweeps."
    sweeps += annealed.tally.steps
    evidence = {"n_chains": n_groups, "sweeps": sweeps, "round_trips": len(weights)}
    return RBMSample._of(states, "tempering", size, reason, **evidence)


def _population(annealed: Annealed, n_samples: int, work: float) -> tuple[Bits, Array]:
    """Return packed states and their log weights: those of the estimate, and more up to `work`."""
    tally, context = annealed.tally, annealed.context
    layers, steps = annealed.machine.layers, _steps_for_draws(annealed)
    states = [pack(layers.hidden_of(tally.ends))]
    weights, per_chain = [tally.log_weights], float((tally.shares * steps).sum())
    while work >= per_chain:
        pooled = np.exp(np.concatenate(weights) - tally.log_z)
        if (pooled * (n_samples / pooled.sum()) - 1).clip(min=0).sum() < _FEW_REPEATS * n_samples:
            break
        context.clock.expect(int(work))
        n_chains = int(min(max(n_samples // 4, 64), 16 * _BATCH, max(work / per_chain, 64)))
        # Each chain takes a stratum by chance, and its weight makes up for that chance.
        counts = context.rng.multinomial(n_chains, tally.shares)
        for k in np.flatnonzero(counts):
            path, legs = tally.strata[k].path, [tally.strata[k].times_for(steps[k])]
            for first in range(0, counts[k], _BATCH):
                ends, guesses, _ = path.forward(min(counts[k] - first, _BATCH), legs, context)
                inside = log_membership(tally.laws, ends)[:, k]
                weights.append(guesses + inside - math.log(tally.shares[k]))
                states.append(pack(layers.hidden_of(ends)))
        work -= n_chains * per_chain
    order = context.rng.permutation(sum(map(len, weights)))
    return np.concatenate(states)[order], np.concatenate(weights)[order]


def _steps_for_draws(annealed: Annealed) -> NDArray[np.int64]:
    """Return the steps for each stratum: fewer than the estimate took, if its weights allow."""
    done = np.array([stratum.steps for stratum in annealed.tally.strata])
    variances = np.array([bracket.spread**2 for bracket in annealed.tally.brackets])
    # The scouts checked runs of the full length, and far shorter ones might miss a mode.
    least = np.maximum(done // 4, _FEWEST_STEPS)
    return np.minimum(np.maximum(done * variances / _BEST_VARIANCE, least), done).astype(np.int64)


def _lost_to_repeats(packed: Bits, parents: NDArray[np.intp]) -> tuple[float, float]:
    """Return the nats that copies in one state take from H[s] = ln N - <ln k>, and what may be."""
    states = number_rows(packed)
    twins = number_rows(np.column_stack([states, parents]))
    frequency = np.bincount(states)[states]
    lost = float(np.log(frequency / (frequency - np.bincount(twins)[twins] + 1)).mean())
    return lost, min(MAX_REPEAT_BIAS, _FALSE_REPEATS * float(np.log(frequency).mean()))


def _in_turns(
    parents: NDArray[np.intp], n_groups: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Return an order of sorted draws in which copies lie a multiple of `n_groups` apart."""
    places = np.argsort(np.arange(len(parents)) % n_groups + rng.random(len(parents)))
    return np.argsort(places)


def _equilibrium_chains(annealed: Annealed, rungs: Rungs, n_chains: int) -> Chains:
    tally, context = annealed.tally, annealed.context
    starts = tally.ends[resample(tally.log_weights, n_chains, context.rng)]
    # Even a light mode gets a chain, so that the checks fail if sweeps cannot leave it.
    for k in np.flatnonzero(tally.shares < 4 / n_chains):
        starts[k] = tally.strata[k].ends[tally.counted[k].argmax()]
    return Chains(rungs, starts, context, _stuck(annealed))


def _stuck(annealed: Annealed) -> Flips | None:
    """Return the flips of the stuck units, for the model as it is before rounding."""
    machine = annealed.machine
    return machine.stuck and Flips(machine.parameters, machine.stuck.units, machine.stuck.switches)


def _record(chains: Chains, n_draws: int, spacing: int) -> Bits:
    """Return packed hidden states, as draws x chains x bytes."""
    return np.array([chains.rest(spacing).packed for _ in range(n_draws)])


def _diagnose(model: RBMParameters, draws: Bits, context: Context) -> Diagnostics:
    distinct, labels = distinct_rows(draws.reshape(-1, draws.shape[2]))
    labels = labels.reshape(draws.shape[:2])
    energies = -hidden_log_weight(model, unpack(distinct, model.n_hidden), context.threads)
    counts = [
        sum(unpack(row, model.n_hidden).astype(np.int32) for row in half)
        for half in np.split(draws, 2)
    ]
    return diagnose(labels, energies[labels], np.concatenate(counts) / (len(draws) // 2))
