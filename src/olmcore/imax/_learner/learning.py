"""Training a pair of students, and judging it on held-out rows and on shuffled pairs."""

import itertools
import math
import numbers
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, OlmcoreWarning, listing, require_integer
from olmcore._montecarlo.dependence import Index
from olmcore._montecarlo.rows import Rows
from olmcore._native.blas import single_blas_thread
from olmcore._native.seeds import derive_seed, stream
from olmcore._native.threads import Progress
from olmcore._result import KnownNats, Nats, Result
from olmcore.imax._contingency import (
    count_pairs,
    free_cells,
    pointwise_information,
    table_information,
)
from olmcore.imax._learner.annealing import (
    COLLAPSED,
    STUDENTS,
    TEMPERATURES,
    Settings,
    StudentKind,
)
from olmcore.imax._learner.innovations import coincidence, joint_p_value
from olmcore.imax._learner.students import Pair
from olmcore.imax._learner.trainers import (
    MIN_ROWS_PER_CLASS,
    Fold,
    Students,
    Trainer,
    Views,
    classes,
    trial_folds,
)

MAX_NULL = 10_000
PERMUTATIONS = 999
SIGNIFICANCE = 0.05
# Past this ratio of standard deviation to interquartile range, the last stage blurs the bulk.
HEAVY_TAILS = 8
_TRIAL_RESTARTS, _TRIAL_ROWS = 2, 10_000


class IMAXEvaluation(Result):
    """How much information a fit has found, in nats. What needs held-out rows is None without.

    A frame has one row, with the means of the two nulls.

    Attributes
    ----------
    information : float
        On the training rows, where it is too high.
    held_out_information, held_out_error : float or None
        On the other rows, with its standard error, which includes the bias of counting few rows.
        There is no error if the rows depend on each other too much to show it.
    p_value : float or None
        The chance of as much held-out information from independent views, by 999 shuffles. For
        series it also weighs how the students' fields move together from row to row.
    null_information : ndarray
        The training information of each fit to shuffled pairs.
    null_held_out_information : ndarray
        That of those fits on shuffled held-out pairs: about (K - 1)^2 / 2n for n rows.
    held_out : ndarray of bool
        Which rows were kept out of training.
    student : {"threshold", "softmax"}
        The student that was trained.
    rows : str
        How the rows were found to depend on each other, which the split and shuffles allow for.
    converged, reason
        False, and why, if the rows drift, so that `held_out_information` is NaN. The p-value
        still holds.

    Examples
    --------
    >>> from olmcore.imax import IMAX, make_views
    >>> views = make_views(500, 3, thresholds=[0])
    >>> found = IMAX(restarts=1).fit_evaluate(views.X1, views.X2, n_null=1)
    >>> found.held_out_information > 0.4, found.p_value
    (True, 0.001)
    """

    information: KnownNats
    held_out_information: Nats | None
    held_out_error: Nats | None
    p_value: float | None
    null_information: NDArray[np.float64]
    null_held_out_information: NDArray[np.float64]
    held_out: NDArray[np.bool_]
    student: StudentKind
    rows: str
    converged: bool
    reason: str

    _shown = ("information", "held_out_information", "p_value")

    def _holds(self, name: str) -> bool:
        return name == "held_out" or super()._holds(name)

    def _table(self) -> Any:
        nulls = self._attributes("null_information", "null_held_out_information")
        means = {name: float(fits.mean()) if len(fits) else None for name, fits in nulls.items()}
        return [self._row() | means]


def learn(
    views: Views,
    rows: Rows,
    settings: Settings,
    held_out: float,
    null: int,
    threads: int | None,
    progress: Progress | None,
) -> tuple[Pair, IMAXEvaluation]:
    """Fit to all but a share `held_out` of the rows, and to `null` shuffles of them."""
    null = require_integer("n_null", null, 0, MAX_NULL)
    training, test = hold_out(rows, held_out, settings)
    folds = trial_folds(views, rows, training, settings) if settings.student == "auto" else []
    trial = replace(settings, restarts=min(settings.restarts, _TRIAL_RESTARTS))
    n_runs = (1 + null) * settings.restarts + len(STUDENTS) * len(folds) * trial.restarts
    trainer = Trainer(views, threads, _counter(progress, n_runs * len(TEMPERATURES)))

    n_classes, null_training, null_held_out = settings.n_classes, [], []
    fitted_rows, unseen_rows = rows.take(training), rows.take(test)
    with single_blas_thread():
        if settings.student == "auto":
            settings = replace(settings, student=_better_student(trainer, folds, trial))
        train, faint = trainer.prepare(training, settings)
        students = train(np.arange(len(training)))
        pair = Pair(students, count_pairs(*classes(students, views, training), n_classes))
        for index in range(null):
            rng = stream(settings.seed, "imax null", index)
            order = fitted_rows.shuffle(rng)
            chance = train(order)
            one, two = classes(chance, views, training)
            null_training.append(table_information(count_pairs(one, two[order], n_classes)))
            if len(test):
                one, two = classes(chance, views, test)
                table = count_pairs(one, two[unseen_rows.shuffle(rng)], n_classes)
                null_held_out.append(table_information(table))

    information = error = p_value = of_classes = None
    if len(test):
        information, error, p_value, of_classes = _judge(students, views, rows, test, settings)
    reason = rows.doubt if len(test) else ""
    for message in filter(
        None, [*_doubts(pair, faint, views, training, p_value, of_classes), reason]
    ):
        warnings.warn(message, OlmcoreWarning, stacklevel=4)
    return pair, IMAXEvaluation(
        table_information(pair.table),
        information,
        error,
        p_value,
        np.array(null_training),
        np.array(null_held_out),
        np.isin(np.arange(rows.n_rows), test),
        settings.student,
        rows.description,
        not reason,
        reason,
    )._withheld()


def _better_student(trainer: Trainer, folds: list[Fold], settings: Settings) -> StudentKind:
    """Return the softmax student if it leads by over a standard error, and else the simpler one."""
    if not folds:
        return "threshold"
    # The difference shows on far fewer rows than the best fit needs.
    most = max(_TRIAL_ROWS, 20 * max(view.shape[1] for view in trainer.views))
    rng = stream(settings.seed, "imax trial rows")
    folds = [(_at_most(fit, most, rng), _at_most(test, most, rng)) for fit, test in folds]
    simple, rich = (
        np.subtract(*trainer.try_out(folds, replace(settings, student=kind))) for kind in STUDENTS
    )
    lead = rich - simple
    return "softmax" if lead.mean() > lead.std() / math.sqrt(len(lead)) + 1e-9 else "threshold"


def _at_most(rows: Index, count: int, rng: np.random.Generator) -> Index:
    return np.sort(rng.permutation(rows)[:count])


def hold_out(rows: Rows, share: object, settings: Settings) -> tuple[Index, Index]:
    """Return the rows to train on, and this share of others."""
    if not (isinstance(share, numbers.Real) and 0 <= float(share) < 1):
        raise InputError(
            f"The held-out share must be at least 0 and below 1, such as 0.2, not {share!r}."
        )
    n_rows, needed = rows.n_rows, MIN_ROWS_PER_CLASS * settings.n_classes
    training, test = np.arange(n_rows), np.arange(0)
    if share and n_rows > 2:
        seed = derive_seed(settings.seed, "imax held out")
        training, test = rows.split(max(float(share), 2 / n_rows), seed)[:2]
        if rows.kind == "blocks" and rows.doubt:
            # Two trends agree between the blocks that they were fitted to, but not beyond them.
            training, test = np.split(np.arange(n_rows), [len(training)])
    if len(training) < needed:
        held = f", of which {len(test):,} would be held out" if len(test) else ""
        raise InputError(
            f"Too few rows: {settings.n_classes} classes need {needed} for training, and the views "
            f"have {n_rows:,}{held}. Give more rows, or ask for fewer classes."
        )
    return training, test


def _counter(progress: Progress | None, total: int) -> Callable[[], None]:
    done = itertools.count(1)
    return lambda: progress(next(done), total) if progress else None


def _judge(
    students: Students, views: Views, whole: Rows, test: Index, settings: Settings
) -> tuple[float, float | None, float, float]:
    """Return the information on unseen rows, its error, and p-values of the views and of it."""
    (one, two), rows = classes(students, views, test), whole.take(test)
    table = count_pairs(one, two, settings.n_classes)
    information = table_information(table)
    rng = stream(settings.seed, "imax permutations")
    if whole.kind == "blocks":
        # Rows at the edge of a block remember the training rows beside them.
        reach = min(math.ceil(whole.memory), len(test) // (10 * (1 + (np.diff(test) > 1).sum())))
        inner = np.isin(test - reach, test) & np.isin(test + reach, test)
        tested = inner if 2 * inner.sum() >= len(test) else np.ones(len(test), np.bool_)
        # Both views jump where held-out blocks meet. Shifts of the whole series keep those jumps.
        series = students[1].classify(views[1])
        offsets = rng.integers(len(series), size=PERMUTATIONS)
        others = (series.take(test[tested] + offset, mode="wrap") for offset in offsets)
        first, second = (each.project(view) for each, view in zip(students, views, strict=True))
        more = [coincidence(first, second, test)[np.append(0, offsets)]]
    else:
        tested, more = np.ones(len(test), np.bool_), []
        others = (two[rows.shuffle(rng)] for _ in range(PERMUTATIONS))
    ours = one[tested]
    seen, *shuffled = (
        table_information(count_pairs(ours, other, len(table)))
        for other in itertools.chain([two[tested]], others)
    )
    chance = np.array(shuffled)
    p_value, own = (joint_p_value(np.append(seen, chance), *each) for each in (more, ()))
    error = rows.mean(pointwise_information(one, two, len(table)))[1]
    if rows.doubt or math.isinf(error):
        return information, None, p_value, own
    # Shuffles show the bias of a full table. Classes that agree leave most cells empty.
    full = free_cells(np.outer(table.any(axis=1), table.any(axis=0)))
    filled = 1 if own > SIGNIFICANCE else min(1, 2 * free_cells(table) / max(full, 1))
    return information, math.hypot(error, filled * float(chance.mean())), p_value, own


def _doubts(
    pair: Pair,
    faint: list[NDArray[np.intp]],
    views: Views,
    rows: Index,
    p_value: float | None,
    of_classes: float | None,
) -> Iterator[str]:
    for number, view, ignored in zip((1, 2), views, faint, strict=True):
        if len(ignored):
            yield (
                f"View {number} has columns that vary so much less than its others that they are "
                f"all but ignored: {listing(ignored + 1)} (from 1). If the units differ, "
                "standardize the views; otherwise look for outliers."
            )
        fields = pair.students[number - 1].project(view, rows).reshape(len(rows), -1)
        fields /= np.abs(fields).max() or 1
        bulk = np.ptp(np.quantile(fields, [0.25, 0.75], axis=0), axis=0).max()
        if 0 < HEAVY_TAILS * bulk < fields.std(axis=0).max():
            yield (
                f"A few extreme rows dominate view {number}, so classes among the others may be "
                "missed. Drop outliers, or take logarithms or ranks of heavy-tailed columns."
            )
        sizes = pair.table.sum(axis=2 - number)
        if len(collapsed := np.flatnonzero(sizes < COLLAPSED * sizes.mean())):
            yield (
                f"A class of view {number} has collapsed: of {sizes.sum():,} training rows, class "
                f"{listing(collapsed)} holds {listing(sizes[collapsed])}. "
                "Try fewer classes or more restarts."
            )
    if p_value is not None and p_value > SIGNIFICANCE:
        yield (
            f"The held-out information is no more than chance gives (p = {p_value:.2f}), so the "
            "classes may fit only noise. More rows or fewer columns would help."
        )
    elif of_classes is not None and of_classes > SIGNIFICANCE:
        yield (
            "The views move together from row to row, but the held-out information of these "
            "classes is no more than chance gives. A longer series would help."
        )
