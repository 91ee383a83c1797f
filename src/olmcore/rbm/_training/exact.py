"""Training by exact gradients: rounds of L-BFGS, with the length and penalty that predict best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from olmcore._native.blas import lbfgs
from olmcore.rbm._training.checkpoint import Entry
from olmcore.rbm._training.matrix import Matrix
from olmcore.rbm._training.moments import Array, machine_moments
from olmcore.rbm._training.sample import Sample
from olmcore.rbm._training.settings import n_states
from olmcore.rbm._training.task import (
    MOST_PENALTY,
    PENALTY_STEP,
    Fold,
    Moment,
    Stage,
    Task,
    Trained,
    as_entry,
    merit,
    prior,
    usual_penalty,
)

# The coordinates are renewed after each round.
_ITERATIONS, _MOST_ROUNDS, _USUAL_ROUNDS = 30, 25, 16
# A round must add this share of the lead over independent units, and this many nats.
_RELATIVE_GAIN, _LEAST_GAIN = 1e-3, 5e-4
# The search for the penalty takes no more rows than this. The final rounds take all.
_SEARCHED_ROWS = 20_000
# Folds are added until so many rows have been held out, if a sum has no more terms than this.
_ENOUGH_HELD_OUT, _CHEAP_TERMS = 400, 2**22
_MOST_PENALTY_STEPS, _MOST_STARTS = 5, 4


@dataclass(frozen=True)
class Ascent:
    """The climb of one machine on `train`, under this `name` in the checkpoint."""

    task: Task
    name: str
    train: Sample
    held_out: Sample | None = None

    def start(self, n_hidden: int, attempt: int = 0) -> Stage:
        """Return independent units, with hidden units that each respond to some rows."""
        rng = self.task.rng("start", attempt) if attempt else self.task.rng("start")
        matrix = self.task.new_units(n_hidden, 1, rng, apart=attempt > 0)
        present = self.task.layer.present
        matrix[:-1, -1] += np.where(present, self.train.independent_bias, 0).ravel()
        return Stage((Moment(0, 0, matrix),), 0)

    def first_climb(self, n_hidden: int, l2: float) -> Stage:
        """Climb from the start, and from others while the best machine confuses two clusters."""
        best = self.climb(self.start(n_hidden), l2)
        for attempt in range(1, _MOST_STARTS):
            if not self.task.blends_clusters(best.now.matrix):
                break
            again = replace(self, name=f"{self.name}, start {attempt}")
            stage = again.climb(self.start(n_hidden, attempt), l2)
            best = max(best, stage, key=lambda each: self.objective(each.now.matrix, l2)[0])
        return best

    def objective(self, matrix: Matrix, l2: float) -> tuple[float, Matrix]:
        """Return the mean log-likelihood plus the prior, and the gradient."""
        log_weight, seen = self.train.moments(matrix, self.task.threads)
        log_z, expected = machine_moments(self.task.layer, matrix, self.task.threads)
        log_prior, pull = prior(self.train, matrix, l2)
        return log_weight - log_z + log_prior, seen - expected + pull

    def log_likelihood(self, matrix: Matrix, sample: Sample) -> float:
        """Return the mean of ln p(x) over the rows of `sample`."""
        log_z = machine_moments(self.task.layer, matrix, self.task.threads)[0]
        return sample.log_weight(matrix, self.task.threads) - log_z

    def climb(self, stage: Stage, l2: float, iterations: int | None = None) -> Stage:
        """Go on until neither likelihood rises, or for this many `iterations` if that is sooner."""
        left, idle = iterations or _MOST_ROUNDS * _ITERATIONS, 0
        while left > 0 and idle < 2:
            count, before = min(left, _ITERATIONS), stage
            step = f"{self.name} {l2!r} {stage.now.updates}"
            entry = self.task.store.once(step, lambda: self._round(before, l2, count))  # noqa: B023
            self.task.clock.add(1)
            stage, left = stage.after(entry, l2), left - count
            least = _LEAST_GAIN if iterations else least_gain(self.train, entry["objective"])
            if entry["gain"] < least:
                break
            idle = idle + 1 if self.held_out and stage.score < before.score + least / 2 else 0
        return stage

    def _round(self, stage: Stage, l2: float, iterations: int) -> Entry:
        task, (done, _, start, _) = self.task, stage.now
        metric, values = task.metric(task.activity(start)), []
        kept: dict[int, Matrix] = {}
        count = 0

        def matrix_at(step: Array) -> Matrix:
            return start + metric.outward(step.reshape(start.shape))

        def loss(step: Array) -> tuple[float, Matrix]:
            value, gradient = self.objective(matrix_at(step), l2)
            values.append(value)
            return -value, -metric.inward(gradient).ravel()

        def keep(step: Array) -> None:
            nonlocal count
            count += 1
            if task.is_kept(done + count):
                kept[count] = matrix_at(step)

        found = lbfgs(loss, np.zeros(start.size), keep, maxiter=iterations, ftol=1e-7, gtol=1e-5)
        matrix = kept[max(count, 1)] = matrix_at(found.x)
        score = -math.inf
        if self.held_out:
            fit = -found.fun - prior(self.train, matrix, l2)[0]
            score = merit(fit, self.log_likelihood(matrix, self.held_out))
        return as_entry(kept) | {
            "objective": -found.fun,
            "gain": -found.fun - values[0],
            "score": score,
        }


def least_gain(sample: Sample, log_likelihood: float) -> float:
    """Return the gain in nats that is worth another round, for a machine that has come this far."""
    lead = log_likelihood - sample.independent_log_likelihood
    return _LEAST_GAIN + _RELATIVE_GAIN * max(lead, 0)


def search_penalty(task: Task, n_hidden: int, folds: Sequence[Fold]) -> Stage:
    """Return the first fold's machine at the penalty, unless that is set, which predicts best."""
    thinned = [fold.train.thinned(_SEARCHED_ROWS, task.rng("thinned")) for fold in folds]
    ascents = [
        Ascent(task, f"fold {number}", train, fold.held_out)
        for number, (train, fold) in enumerate(zip(thinned, folds, strict=True))
    ]

    def moved(stages: Sequence[Stage], l2: float) -> tuple[float, list[Stage]]:
        stages = [each.climb(stage, l2) for each, stage in zip(ascents, stages, strict=True)]
        return float(np.mean([stage.score for stage in stages])), stages

    given = task.settings.l2
    l2 = usual_penalty(thinned[0]) if given is None else given
    best = [each.first_climb(n_hidden, l2) for each in ascents]
    score = float(np.mean([stage.score for stage in best]))
    for factor in (PENALTY_STEP, 1 / PENALTY_STEP) if given is None else ():
        for _ in range(_MOST_PENALTY_STEPS):
            if best[0].l2 * factor > MOST_PENALTY:
                break
            new_score, stages = moved(best, best[0].l2 * factor)
            gain = new_score - score
            if gain > 0:
                score, best = new_score, stages
            if gain < 2 * least_gain(thinned[0], score):
                break
        if best[0].l2 != l2:
            break
    return best[0]


def train_exactly(task: Task, final: type[Ascent] = Ascent) -> Trained:
    """Search on held-out rows, and then go on with all rows. Given epochs, only do the latter.

    The search goes by likelihood alone, whatever the `final` climb adds to it.
    """
    settings, whole = task.settings, final(task, "all", task.sample)
    terms = n_states(settings.n_hidden, *task.layer.shape) * task.layer.present.size
    wanted = math.ceil(5 * _ENOUGH_HELD_OUT / task.sample.size) if terms <= _CHEAP_TERMS else 1
    folds = [] if settings.epochs else task.folds(min(wanted, 5) if settings.l2 is None else 1)
    task.clock.expect(_USUAL_ROUNDS * max(len(folds), 1))
    if folds:
        stage = search_penalty(task, settings.n_hidden, folds)
        choice = f"Held-out rows chose {chosen_by_rows(settings.l2)}. {task.rows.description}"
    else:
        l2 = usual_penalty(task.sample) if settings.l2 is None else settings.l2
        stage = replace(whole.start(settings.n_hidden), l2=l2)
        why = "epochs was set" if settings.epochs else "they or their groups are few"
        choice = f"No rows were held out, as {why}."
    stage = whole.climb(stage, stage.l2, settings.epochs)
    return Trained(stage, {"method": "exact"}, choice)


def chosen_by_rows(l2: float | None) -> str:
    """Name what held-out rows decide, given the penalty that was set."""
    return "the length of training" + " and the penalty" * (l2 is None)
