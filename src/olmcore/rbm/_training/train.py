"""Training one machine: choosing the method, running it, and checking the result."""

import warnings
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from olmcore._errors import InputError, OlmcoreWarning, argument
from olmcore._montecarlo.budget import Clock
from olmcore._montecarlo.rows import Rows, arrange_rows
from olmcore._native.blas import single_blas_thread
from olmcore._native.seeds import derive_seed
from olmcore._native.threads import Progress
from olmcore._numerics import Array
from olmcore.rbm._model.fit_check import FitCheck, Source, Verdict
from olmcore.rbm._model.learning_curve import LearningCurve
from olmcore.rbm._model.letters import as_sequences
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._model.trajectory import MAX_WEIGHTS, Trajectory
from olmcore.rbm._training.check import Evidence, gather, glance, judge, mean_log_weight
from olmcore.rbm._training.checkpoint import Checkpoint, Entry
from olmcore.rbm._training.contrastive import train_contrastively
from olmcore.rbm._training.curve import MOMENTS, Scorer
from olmcore.rbm._training.epochs import Epochs
from olmcore.rbm._training.exact import Ascent, train_exactly
from olmcore.rbm._training.matrix import Matrix
from olmcore.rbm._training.reward import RewardedAscent, as_rewarded
from olmcore.rbm._training.sample import Sample
from olmcore.rbm._training.sequence_weights import sequence_weights
from olmcore.rbm._training.settings import (
    MAX_EXACT_BITS,
    Schedule,
    TrainingSettings,
    is_exact,
    n_states,
    snapshot_marks,
)
from olmcore.rbm._training.table import TrainingTable
from olmcore.rbm._training.task import Moment, Task
from olmcore.rbm._training.tempering import train_by_tempering

# In rows visited, the cost of a check by annealing; and in terms, a sum that costs next to nothing.
_ANNEALING_ROWS, _FREE_TERMS = 2 * 10**7, 2**22
# The matrices that the trainers other than CD and PCD hold, their checkpoint included.
_WORKING_COPIES = 40


def refuse_impossible(
    settings: TrainingSettings, shape: tuple[int, ...], has_gaps: bool, n_rows: int
) -> None:
    """Refuse a run that its method cannot do, or that would hold too many numbers."""
    n_hidden, n_inputs = settings.n_hidden, int(np.prod(shape))
    if settings.method == "exact" and n_states(n_hidden, *shape) > 2**MAX_EXACT_BITS:
        raise InputError(
            f"Exact gradients sum over the states of one layer, and the limit is {MAX_EXACT_BITS} "
            f"binary units, but both layers are larger. Use fewer hidden units, or another "
            f"{argument('method')}."
        )
    if has_gaps and (settings.is_contrastive or not _is_exact(settings, shape)):
        raise InputError(
            "The data have masked cells, which only exact training can sum over. Drop them, fill "
            "them, or use a smaller machine and leave the method open."
        )
    kept = max(settings.snapshots, 1) * (1 if settings.is_contrastive else 5)
    n_chains = max(settings.chains or 1, min(settings.batch_size or 1, n_rows))
    if settings.is_contrastive:
        kept = min(kept, Schedule.of(settings, n_rows).updates)
    # The kernel lists the units that each state has on, and keeps a few hundred numbers for each.
    size = n_hidden * n_inputs * (kept + (3 if settings.is_contrastive else _WORKING_COPIES))
    size += n_chains * (2 * n_inputs + n_hidden // 16 + 256)
    if size > MAX_WEIGHTS:
        raise InputError(
            f"Training {n_hidden:,} x {n_inputs:,} weights with {settings.snapshots:,} snapshots "
            f"and {n_chains:,} chains would hold {size:,} numbers, past the limit of "
            f"{MAX_WEIGHTS:,}. Use fewer hidden units or snapshots, or smaller batches and fewer "
            "chains."
        )


def _is_exact(settings: TrainingSettings, shape: tuple[int, ...]) -> bool:
    method = "exact" if settings.is_rewarded else settings.method
    return method == "exact" or (method == "auto" and is_exact(settings.n_hidden, *shape))


@dataclass(frozen=True)
class Training:
    """The training of one machine, with its arguments checked. `name` is for messages."""

    table: TrainingTable
    given_weights: Array | None
    settings: TrainingSettings
    seed: int
    threads: int
    groups: ArrayLike | Rows | None = None
    independent: bool = False
    held_out: Sample | None = None
    check: bool | None = None
    name: str = ""

    @property
    def record(self) -> dict[str, Any]:
        """The arguments of `RBM`."""
        return {**asdict(self.settings), "seed": self.seed}

    @property
    def key(self) -> list[Any]:
        """The arrays that decide the run."""
        groups = self.groups.units if isinstance(self.groups, Rows) else self.groups
        labels = np.asarray(self.independent if groups is None else groups).astype(str)
        followed = (self.held_out.table.values, self.held_out.shares) if self.held_out else ()
        return [self.table.values, self.table.missing, self.given_weights, labels, *followed]

    @cached_property
    def weights(self) -> Array | None:
        """How much each row counts in training. Reported scores leave `identity` out."""
        if (identity := self.settings.identity) is None:
            return self.given_weights
        weights = sequence_weights(self.table.values, identity, threads=self.threads)
        return weights if self.given_weights is None else weights * self.given_weights

    @cached_property
    def sample(self) -> Sample:
        """The rows with those weights."""
        return Sample(self.table, self.weights)

    def run(self, store: Checkpoint, progress: Progress | None) -> Trajectory:
        """Return the trajectory, and warn if its last machine is no model of the data."""
        clock, settings = Clock(progress), self.settings
        found, why = None, ""
        if settings.is_contrastive:
            try:
                found, why = self._contrastive(store, clock)
            except InputError as error:
                raise InputError(f"{self.name}{error}") from None
        if found is None or (why and settings.method == "auto"):
            with single_blas_thread():
                found = self._by_likelihood(store, clock, why)
        if why := made.reason if (made := found._verdict.made) else why:
            warnings.warn(self.name + why, OlmcoreWarning, stacklevel=3)
        clock.finish()
        if settings.identity is not None and self.weights is not None:
            found = replace(found, used={**found.used, "effective_rows": float(self.weights.sum())})
        return found

    def _contrastive(self, store: Checkpoint, clock: Clock) -> tuple[Trajectory, str]:
        """Train by CD or PCD, and say what is wrong with the machine, as far as it is checked."""
        settings, scorer = self.settings, self._scorer
        epochs = Epochs(len(self.table), self.weights, self.seed, settings.shuffle)
        schedule = Schedule.of(settings, epochs.size)
        marks = snapshot_marks(schedule.updates, settings.snapshots)
        scored = {-(-schedule.updates * (i + 1) // MOMENTS) for i in range(MOMENTS) if scorer}

        def record(updates: int, matrix: Matrix) -> Entry:
            entry: dict[str, Any] = {"epoch": updates / schedule.batches}
            if updates in marks:
                entry["matrix"] = matrix
            if scorer and updates in scored:
                entry["scores"] = np.array(scorer(matrix))
            return entry

        stops = sorted({*marks, *scored})
        means: Any = {"seed": self.seed, "threads": self.threads, "store": store, "clock": clock}
        records = train_contrastively(
            self.table, epochs, settings.n_hidden, schedule, stops, record, **means
        )
        names = ("method", "steps", "batch_size", "epochs", "learning_rate", "chains", "l2")
        used = {name: getattr(schedule, name) for name in names}
        if settings.method == "auto":
            used["choice"] = "PCD was tried, since its settings were given, and passed its check."
        kept = [(each["epoch"], each["matrix"]) for each in records if "matrix" in each]
        scores, last = [[x["epoch"], *x["scores"]] for x in records if "scores" in x], kept[-1][1]
        with single_blas_thread():
            if settings.method == "auto" or self._is_checked_at_once(schedule):
                checked = self._checked(store.within("pcd"), last, clock)
                return self._trajectory(kept, scores, used, checked), checked.reason
            why = glance(last, self.sample, 0)
        later = self._put_off(last) if self.check is None else None
        why = why and f"{why} Lower the learning rate, or leave the method open."
        return self._trajectory(kept, scores, used, later), why

    def _is_checked_at_once(self, schedule: Schedule) -> bool:
        """Unless told, a check waits only if `epochs` is so low that it would take the longer."""
        if self.check is not None or self.settings.epochs is None:
            return self.check is not False
        n_hidden, layer = self.settings.n_hidden, self.table.layer
        states, rows = n_states(n_hidden, *layer.shape), schedule.epochs * schedule.n_samples
        is_free = states * layer.present.size <= _FREE_TERMS
        return is_free or rows * schedule.steps >= min(states, _ANNEALING_ROWS)

    def _put_off(self, matrix: Matrix) -> Callable[[], FitCheck]:
        """Return a function that makes the check later, from its own copy of the rows."""
        table, weights = self.table.shelved(), copy(self.given_weights)
        rest = self.settings, self.seed, self.threads, copy(self.groups), self.independent
        name, layer = self.name, self.table.layer

        def check() -> FitCheck:
            with single_blas_thread():
                again = Training(table(), weights, *rest)
                found = again._examine(Clock(None), layer.stored(matrix))[0]
            if found.reason:
                warnings.warn(name + found.reason, OlmcoreWarning, stacklevel=5)
            return found

        return check

    def _by_likelihood(self, store: Checkpoint, clock: Clock, failure: str) -> Trajectory:
        """Train by exact gradients or by tempering, after any `failure` of PCD."""
        settings, sample, rows = self.settings, self.sample, self._arranged()
        kept = np.flatnonzero(sample.shares)
        weights = None if self.weights is None else self.weights[kept]
        if len(kept) < len(self.table):
            sample = sample.part(kept, weights)
        if failure:
            settings = settings.without_schedule()
        rows = replace(rows.take(kept), weights=weights)
        task = Task(sample, rows, settings, self.seed, self.threads, store, clock)
        if _is_exact(settings, self.table.layer.shape):
            ascent = RewardedAscent if settings.is_rewarded else Ascent
            stage, used, choice, origin = train_exactly(task, ascent)
            checked = self._checked(store, stage.now.matrix, clock)
            checked, price = as_rewarded(checked, task, stage.now.matrix)
            choice += price
        else:
            trained, checked = train_by_tempering(task, partial(self._examine, clock))
            stage, used, choice, origin = trained
        if failure:
            choice = f"PCD with the given settings was set aside. {failure} {choice}"
        used = {**used, "epochs": round(stage.now.epoch), "l2": stage.l2, "choice": choice}
        moments, scorer = stage.moments[1:], self._scorer
        ends = [each for each in moments if each.ends_round]
        ends = ends[:: -len(ends) // MOMENTS][::-1]
        scores = [[each.epoch, *scorer(each.matrix)] for each in ends if scorer]
        snapshots = [(each.epoch, each.matrix) for each in _log_spaced(moments, settings.snapshots)]
        return self._trajectory(snapshots, scores, used, checked, origin)

    def _arranged(self) -> Rows:
        return arrange_rows(
            self.table.values,
            weights=self.given_weights,
            groups=self.groups,
            independent=self.independent,
            aligned=self.settings.identity is not None,
            source=as_sequences(self.table.values, self.table.layer.alphabet),
            threads=self.threads,
        )

    @cached_property
    def _seen(self) -> Sample:
        return Sample(self.table, self.given_weights) if self.settings.identity else self.sample

    @cached_property
    def _scorer(self) -> Scorer | None:
        return Scorer(self._seen, self.held_out, self.seed, self.threads) if self.held_out else None

    def _examine(
        self, clock: Clock, model: RBMParameters, attempt: int = 0
    ) -> tuple[FitCheck, Evidence]:
        seed = derive_seed(self.seed, "check", attempt) if attempt else self.seed
        evidence = gather(model, self.sample, seed, self.threads, lambda *_: clock.add(0))
        reported = self._seen if self.settings.identity else None
        found = judge(model, self.sample, self._arranged, evidence, seed, self.threads, reported)
        return found, evidence

    def _checked(self, store: Checkpoint, matrix: Matrix, clock: Clock) -> FitCheck:
        model = self.table.layer.stored(matrix)
        return FitCheck(**store.once("check", lambda: asdict(self._examine(clock, model)[0])))

    def _trajectory(
        self,
        kept: Sequence[tuple[float, Matrix]],
        scores: Sequence[Sequence[float]],
        used: dict[str, Any],
        checked: Source,
        origin: Matrix | None = None,
    ) -> Trajectory:
        curve = LearningCurve(*np.array(scores).T) if scores else None
        made = None if callable(checked) else checked
        if curve and made and made.log_likelihood_converged and self.held_out:
            # The check has found the last ln Z, however large the machine.
            last = self.table.layer.stored(kept[-1][1])
            other = mean_log_weight(last, self.held_out, self.threads) - made.log_z
            curve.held_out_log_likelihood[-1], curve.log_likelihood[-1] = (
                other,
                other + curve.gap[-1],
            )
        return Trajectory(
            tuple(float(epoch) for epoch, _ in kept),
            tuple(self.table.layer.stored(matrix, origin) for _, matrix in kept),
            self.record,
            learning_curve=curve,
            used=used,
            _verdict=Verdict(checked),
        )


def _log_spaced(moments: Sequence[Moment], count: int) -> list[Moment]:
    """Return `count` of the moments, or all, as near as can be to the marks of the snapshots."""
    left, chosen = list(moments), []
    for mark in reversed(snapshot_marks(left[-1].updates, min(count, len(left)))):
        distances = [abs(np.log(each.updates / mark)) for each in left]
        chosen.append(left.pop(int(np.argmin(distances))))
    return sorted(chosen, key=lambda each: each.updates)
