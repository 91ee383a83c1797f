"""Training a pair of students, and judging it on held-out rows and on shuffled pairs."""

import itertools
import numbers
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, OlmcoreWarning, require_integer
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress
from olmcore._result import Nats, Result
from olmcore.imax._contingency import Labels, count_pairs, information_error, table_information
from olmcore.imax._learner.annealing import COLLAPSED, TEMPERATURES, Settings, anneal
from olmcore.imax._learner.canonical import whiten
from olmcore.imax._learner.conditioning import condition
from olmcore.imax._learner.softmax import train_softmax
from olmcore.imax._learner.students import AnyStudent, Pair
from olmcore.imax._learner.views import Rows, View, single_blas_thread

MIN_ROWS_PER_CLASS = 2
MAX_NULL = 10_000
PERMUTATIONS = 999
SIGNIFICANCE = 0.05
# Past this ratio of standard deviation to interquartile range, the last stage blurs the bulk.
HEAVY_TAILS = 8


@dataclass(frozen=True, eq=False, repr=False)
class IMAXEvaluation(Result):
    """How much information a fit has found, in nats. What needs held-out rows is None without.

    A frame has one row, with the means of the two nulls.

    Attributes
    ----------
    information : float
        On the training rows, where it is too high.
    held_out_information, held_out_error : float or None
        On the other rows, with its standard error.
    p_value : float or None
        The chance of as much held-out information from independent views, by 999 permutations.
    null_information : ndarray
        The training information of each fit to shuffled pairs.
    null_held_out_information : ndarray
        That of those fits on shuffled held-out pairs: about (K - 1)^2 / 2n for n rows.
    held_out : ndarray of bool
        Which rows were kept out of training.

    Examples
    --------
    >>> from olmcore.imax import IMAX, make_views
    >>> views = make_views(500, 3, thresholds=[0])
    >>> found = IMAX(restarts=1).fit_evaluate(views.X1, views.X2, n_null=1)
    >>> found.held_out_information > 0.4, found.p_value
    (True, 0.001)
    """

    information: Nats
    held_out_information: Nats | None
    held_out_error: Nats | None
    p_value: float | None
    null_information: NDArray[np.float64]
    null_held_out_information: NDArray[np.float64]
    held_out: NDArray[np.bool_]

    _shown = ("information", "held_out_information", "p_value")

    def _table(self) -> Any:
        nulls = self._attributes("null_information", "null_held_out_information")
        means = {name: float(fits.mean()) if len(fits) else None for name, fits in nulls.items()}
        return [self._row() | means]


def learn(
    first: View,
    second: View,
    settings: Settings,
    *,
    held_out: float = 0,
    null: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    warn: bool = True,
) -> tuple[Pair, IMAXEvaluation]:
    """Fit to all but a random share `held_out` of the rows, and to `null` shuffles of them."""
    null = require_integer("n_null", null, 0, MAX_NULL)
    kept_out = choose_held_out(len(first), held_out, settings)
    training, test = np.flatnonzero(~kept_out), np.flatnonzero(kept_out)
    advance = _counter(progress, (1 + null) * settings.restarts * len(TEMPERATURES))
    views, n_classes = (first, second), settings.n_classes

    def classes(students: Students, rows: Rows) -> tuple[Labels, Labels]:
        return students[0].classify(first, rows), students[1].classify(second, rows)

    null_training, null_held_out = [], []
    with single_blas_thread():
        prepare = _softmax_trainer if settings.student == "softmax" else _threshold_trainer
        train, faint = prepare(views, training, settings, threads, advance)
        students = train(np.arange(len(training)))
        pair = Pair(students, count_pairs(*classes(students, training), n_classes))
        for index in range(null):
            rng = stream(settings.seed, "imax null", index)
            order = rng.permutation(len(training))
            chance = train(order)
            one, two = classes(chance, training)
            null_training.append(table_information(count_pairs(one, two[order], n_classes)))
            if len(test):
                one, two = classes(chance, test)
                table = count_pairs(one, rng.permutation(two), n_classes)
                null_held_out.append(table_information(table))

    judged = _judge(*classes(students, test), settings) if len(test) else [None] * 3
    information, error, p_value = judged
    for message in _doubts(pair, faint, views, training, p_value) if warn else []:
        warnings.warn(message, OlmcoreWarning, stacklevel=4)
    nulls = np.array(null_training), np.array(null_held_out)
    fitted = table_information(pair.table)
    return pair, IMAXEvaluation(fitted, information, error, p_value, *nulls, kept_out)


Students = tuple[AnyStudent, AnyStudent]
# What trains a pair once view 2's rows are put in some order, and each view's faint columns.
Trainer = tuple[Callable[[Rows], Students], list[NDArray[np.intp]]]


def _threshold_trainer(
    views: tuple[View, View],
    rows: Rows,
    settings: Settings,
    threads: int | None,
    advance: Callable[[], None],
) -> Trainer:
    first, second = (
        condition(np.ascontiguousarray(view[rows], float), f"View {number}", settings.standardize)
        for number, view in enumerate(views, 1)
    )

    def train(order: Rows) -> Students:
        cuts = anneal((first, replace(second, rows=second.rows[order])), settings, threads, advance)
        one = first.student(cuts[0].weights, cuts[0].thresholds)
        two = second.student(cuts[1].weights, cuts[1].thresholds)
        # Which end is class 0 is arbitrary, so a rule makes it the same from fit to fit.
        if one.weights[np.abs(one.weights).argmax()] < 0:
            return one.mirrored(), two.mirrored()
        return one, two

    return train, [first.faint, second.faint]


def _softmax_trainer(
    views: tuple[View, View],
    rows: Rows,
    settings: Settings,
    threads: int | None,
    advance: Callable[[], None],
) -> Trainer:
    first, second = (
        whiten(view, rows, f"View {number}", settings.standardize, settings.seed)
        for number, view in enumerate(views, 1)
    )

    def train(order: Rows) -> Students:
        return train_softmax((first, replace(second, rows=rows[order])), settings, threads, advance)

    return train, [first.faint, second.faint]


def choose_held_out(n_rows: int, share: object, settings: Settings) -> NDArray[np.bool_]:
    if not (isinstance(share, numbers.Real) and 0 <= float(share) < 1):
        raise InputError(
            f"The held-out share must be at least 0 and below 1, such as 0.2, not {share!r}."
        )
    n_held_out = max(2, round(float(share) * n_rows)) if share else 0
    needed = MIN_ROWS_PER_CLASS * settings.n_classes
    if n_rows - n_held_out < needed:
        held = f", of which {min(n_rows, n_held_out):,} would be held out" if share else ""
        raise InputError(
            f"Too few rows: {settings.n_classes} classes need {needed} for training, and the views "
            f"have {n_rows:,}{held}. Give more rows, or ask for fewer classes."
        )
    return stream(settings.seed, "imax held out").permutation(n_rows) < n_held_out


def _counter(progress: Progress | None, total: int) -> Callable[[], None]:
    done = itertools.count(1)
    return lambda: progress(next(done), total) if progress else None


def _judge(one: Labels, two: Labels, settings: Settings) -> tuple[float, float, float]:
    """Return the information on unseen rows, its error, and a permutation test's p-value."""
    table = count_pairs(one, two, settings.n_classes)
    information = table_information(table)
    rng = stream(settings.seed, "imax permutations")
    shuffled = (count_pairs(one, rng.permutation(two), len(table)) for _ in range(PERMUTATIONS))
    # Equal informations may differ by rounding, and must count as ties.
    as_large = sum(table_information(other) >= information - 1e-12 for other in shuffled)
    return information, information_error(table), (1 + as_large) / (1 + PERMUTATIONS)


def _doubts(
    pair: Pair,
    faint: list[NDArray[np.intp]],
    views: tuple[View, View],
    rows: Rows,
    p_value: float | None,
) -> Iterator[str]:
    for number, view, ignored in zip((1, 2), views, faint, strict=True):
        if len(ignored):
            yield (
                f"View {number} has columns that vary so much less than its others that they are "
                f"all but ignored: {_listed(ignored + 1)} (from 1). If the units differ, "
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
                f"{_listed(collapsed)} holds {_listed(sizes[collapsed])}. "
                "Try fewer classes or more restarts."
            )
    if p_value is not None and p_value > SIGNIFICANCE:
        yield (
            f"The held-out information is no more than chance gives (p = {p_value:.2f}), so the "
            "classes may fit only noise. More rows or fewer columns would help."
        )


def _listed(values: NDArray[np.intp], most: int = 6) -> str:
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(str, values[:most])) + rest
