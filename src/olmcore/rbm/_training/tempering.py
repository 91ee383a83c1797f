"""Equilibrium training: how far a small machine is grown, and what is done if that fails."""

import math
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from olmcore._montecarlo.weights import effective_size, resample
from olmcore.rbm._model.fit_check import FitCheck
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._training.balance import recentre
from olmcore.rbm._training.check import Evidence, wide_offset
from olmcore.rbm._training.checkpoint import Entry
from olmcore.rbm._training.exact import Ascent, chosen_by_rows, least_gain
from olmcore.rbm._training.growth import UPDATES, Growth, Round
from olmcore.rbm._training.origin import train_origin
from olmcore.rbm._training.task import (
    MOST_PENALTY,
    PENALTY_STEP,
    Fold,
    Stage,
    Task,
    Trained,
    merit,
    usual_penalty,
)

Examine = Callable[[RBMParameters, int], tuple[FitCheck, Evidence]]
"""Checks a machine. Each further attempt, numbered from 0, takes other samples."""

_RATE = 0.05
# Samples can vouch for a change after which they keep this share of their effective size.
_KEPT_BY_TILT = 0.4
# A machine that passes its check is still recentred if it is this many standard deviations off.
_MENDED = 0.04
_LEAST_GROWTH = 0.005
# A machine that fails its check must add this share to its origin's lead over independent units.
_FAILING_LEAD = 0.05
# The rate falls over the last few rounds, and at each round that gains nothing.
_MOST_ROUNDS, _SLOWING_ROUNDS, _MOST_SETBACKS, _MOST_REPAIRS = 10, 4, 4, 2
# With less than this, or than a step above the usual penalty, a large machine predicts a little
# better, but grows basins that are too narrow for any sampler to weigh.
_LEAST_PENALTY = 4e-4


def train_by_tempering(task: Task, examine: Examine) -> tuple[Trained, FitCheck]:
    """Return the grown machine, or the small one if that is better, with its check."""
    settings, folds = task.settings, task.folds(1)
    alone = replace(task, store=task.store.within("small"))
    whole = Ascent(alone, "all", task.sample)
    task.clock.expect((_MOST_ROUNDS + 2) * UPDATES)
    small = train_origin(alone, folds)
    n_small = small.now.matrix.shape[1] - 1
    growth = Growth(task, small)
    l2 = max(small.l2, PENALTY_STEP * usual_penalty(task.sample), _LEAST_PENALTY)
    start = growth.start(l2 if settings.l2 is None else settings.l2, *(folds[0] if folds else []))
    rate = settings.learning_rate or _RATE
    used = {"method": "tempering", "learning_rate": rate, **growth.used}

    if settings.epochs:
        best, choice = _for_epochs(growth, start, rate), "No rows were held out, as epochs was set."
    elif folds:
        best = _search(growth, start, folds[0], rate)
        choice = f"Held-out rows chose {chosen_by_rows(settings.l2)}. {task.rows.description}"
    else:
        best, choice = start, "There are too few rows or groups to hold any out."
    if best is not start:
        stage, check = _finish(growth, best, rate / _SLOWING_ROUNDS, examine)
        # The check's ln Z is that of the machine in the gauge in which it is stored.
        stored = task.layer.matrix(task.layer.stored(stage.now.matrix))
        own = task.sample.log_weight(stored, task.threads) - check.log_z
        base = whole.log_likelihood(small.now.matrix, task.sample)
        margin = _FAILING_LEAD * (base - task.sample.independent_log_likelihood)
        if own >= base + (0 if check.converged else margin):
            return Trained(stage, used, choice, small.now.matrix), check

    small = whole.climb(small, small.l2)
    model = task.layer.stored(small.now.matrix)
    entry = alone.store.once("check", lambda: asdict(examine(model, 0)[0]))
    spare = settings.n_hidden - n_small
    choice += f" More than {n_small} units gained nothing, so the other {spare:,} are fair coins."
    check = replace(FitCheck(**entry), log_z=entry["log_z"] + spare * math.log(2))
    return Trained(small.widened(settings.n_hidden), used, choice), check


def _search(growth: Growth, best: Round, fold: Fold, rate: float) -> Round:
    """Go on from the best round so far, with more penalty if it overfits, and else more slowly."""
    task, l2, setbacks, first = growth.task, best.stage.l2, 0, best
    for number in range(_MOST_ROUNDS):
        pace = rate * min(1, (_MOST_ROUNDS + 1 - number) / _SLOWING_ROUNDS)
        new = growth.round(f"round {number}", best, l2, pace, *fold)
        gain, least = new.stage.score - best.stage.score, least_gain(fold.train, best.fit)
        if gain < least:
            setbacks += 1
            overfits = new.fit - best.fit > max(gain, 0) + least
            if overfits and task.settings.l2 is None and l2 * PENALTY_STEP <= MOST_PENALTY:
                l2 *= PENALTY_STEP
            else:
                rate /= 2
        # Growth must repay itself on the held-out rows alone, and beyond the noise of ln Z.
        is_worth = gain > least + merit(new.fit - best.fit, _LEAST_GROWTH)
        best = new if (is_worth if best is first else gain > 0) else best
        if setbacks == _MOST_SETBACKS:
            break
    return best


def _for_epochs(growth: Growth, now: Round, rate: float) -> Round:
    """Train on all rows for the epochs that were set, more slowly over their second half."""
    sample = growth.task.sample
    total = math.ceil((growth.task.settings.epochs or 0) * sample.size / growth.batch_size)
    for done in range(0, total, UPDATES):
        pace, count = rate * min(1, 2 * (1 - done / total)), min(UPDATES, total - done)
        now = growth.round(f"update {done}", now, now.stage.l2, pace, sample, updates=count)
    return now


def _finish(growth: Growth, now: Round, rate: float, examine: Examine) -> tuple[Stage, FitCheck]:
    """Take in all rows, set the shares by fresh samples, and check. Mend what the check finds."""
    task, stage, chains = growth.task, now.stage, now.chains
    if not task.settings.epochs:
        stage, chains = growth.settled("all rows", stage, chains, rate)
    stage = growth.rebalanced("all rows", stage)
    tried = []
    for attempt in range(_MOST_REPAIRS + 1):
        entry = task.store.once(f"check {attempt}", partial(_look, growth, stage, examine, attempt))
        tried.append(
            (stage, FitCheck(**{key: entry[key] for key in FitCheck.__dataclass_fields__}))
        )
        if attempt == _MOST_REPAIRS or not (entry["is_misplaced"] or "recentred" in entry):
            break
        if "recentred" in entry:
            stage = stage.ending_in(entry["recentred"])
            continue
        # The check's samples show where the mass has gone, so half of the chains go there too.
        chains = growth.refreshed(chains, entry["states"], task.rng("chains", attempt))
        stage, chains = growth.settled(f"repair {attempt}", stage, chains, rate)
        stage = growth.rebalanced(f"repair {attempt}", stage)
    # A repair can do harm.
    return min(tried, key=lambda pair: (not pair[1].converged, pair[1].mismatch or math.inf))


def _look(growth: Growth, stage: Stage, examine: Examine, attempt: int) -> Entry:
    """Check the machine. If it is only a little off centre, the samples show how to mend that."""
    task, matrix = growth.task, stage.now.matrix
    check, evidence = examine(task.layer.stored(matrix, growth.small.now.matrix), attempt)
    logs, rng = np.log(evidence.groups.weights + 1e-300), task.rng("repair", attempt)
    chosen = resample(logs, growth.used["chains"], rng)
    is_misplaced = not (check.converged or evidence.doubt)
    entry = asdict(check) | {"is_misplaced": is_misplaced, "states": evidence.hidden[chosen]}
    if attempt == _MOST_REPAIRS or evidence.doubt:
        return entry
    axes, offset = wide_offset(task.sample, evidence, rng)
    if not is_misplaced and offset.sure_size < _MENDED:
        return entry
    # Samples say little of a cluster that has lost most of its share.
    mended = growth.reweighed(matrix, check.log_z, rng)
    tilt = recentre(axes, evidence.visible, logs, offset.noise)
    kept = effective_size(logs + tilt.gains) / effective_size(logs)
    if mended is None and tilt.bias.any() and kept > _KEPT_BY_TILT:
        mended = growth.tilted(matrix, tilt, evidence.hidden, evidence.groups, rng)
    return entry if mended is None else entry | {"recentred": mended}
