"""Training either kind of student on some rows, and trying settings on folds of those rows."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.dependence import Index
from olmcore._montecarlo.rows import Rows
from olmcore._native.seeds import derive_seed
from olmcore.imax._contingency import (
    Labels,
    count_pairs,
    free_cells,
    pointwise_information,
)
from olmcore.imax._learner.annealing import Settings, anneal
from olmcore.imax._learner.canonical import whiten
from olmcore.imax._learner.conditioning import condition
from olmcore.imax._learner.softmax import train_softmax
from olmcore.imax._learner.students import AnyStudent
from olmcore.imax._learner.views import View, varying_columns

MIN_ROWS_PER_CLASS = 2
# Settings are compared on folds of the training rows, until this many rows were judged.
_FOLDS, _TRIAL_ROWS = 4, 300

Fold = tuple[Index, Index]
Students = tuple[AnyStudent, AnyStudent]
# What trains a pair once view 2's rows are put in some order, and each view's faint columns.
Trainer = tuple[Callable[[Index], Students], list[NDArray[np.intp]]]


def classes(students: Students, views: tuple[View, View], rows: Index) -> tuple[Labels, Labels]:
    """Return the classes of these rows in each view."""
    return students[0].classify(views[0], rows), students[1].classify(views[1], rows)


def trainer(
    views: tuple[View, View],
    rows: Index,
    settings: Settings,
    threads: int | None,
    advance: Callable[[], None],
) -> Trainer:
    """Prepare these rows for the student that `settings` name."""
    prepare = _softmax_trainer if settings.student == "softmax" else _threshold_trainer
    return prepare(views, rows, settings, threads, advance)


def trial_folds(
    views: tuple[View, View], rows: Rows, training: Index, settings: Settings
) -> list[Fold]:
    """Return splits of the training rows alone, as many as judge a setting on enough rows."""
    if (inner := rows.take(training)).n_units < 2:
        return []
    splits = inner.folds(_FOLDS, derive_seed(settings.seed, "imax trials"))
    return [
        (training[split.train], training[split.held_out])
        for split in splits[: math.ceil(_TRIAL_ROWS * _FOLDS / len(training))]
        if len(split.train) >= MIN_ROWS_PER_CLASS * settings.n_classes
        and all(varying_columns(view[training[split.train]]).any() for view in views)
    ]


def try_out(
    views: tuple[View, View],
    folds: list[Fold],
    settings: Settings,
    threads: int | None,
    advance: Callable[[], None],
) -> tuple[NDArray[np.float64], float]:
    """Return the pointwise information of each fold's unseen rows, and the bias of its mean."""
    found, free = [], 0
    for fit, test in folds:
        students = trainer(views, fit, settings, threads, advance)[0](np.arange(len(fit)))
        labels = classes(students, views, test)
        found.append(pointwise_information(*labels, settings.n_classes))
        free += free_cells(count_pairs(*labels, settings.n_classes))
    return np.concatenate(found), free / (2 * sum(map(len, found)))


def _threshold_trainer(
    views: tuple[View, View],
    rows: Index,
    settings: Settings,
    threads: int | None,
    advance: Callable[[], None],
) -> Trainer:
    first, second = (
        condition(np.ascontiguousarray(view[rows], float), f"View {number}", settings.standardize)
        for number, view in enumerate(views, 1)
    )

    def train(order: Index) -> Students:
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
    rows: Index,
    settings: Settings,
    threads: int | None,
    advance: Callable[[], None],
) -> Trainer:
    first, second = (
        whiten(view, rows, f"View {number}", settings.standardize, settings.seed)
        for number, view in enumerate(views, 1)
    )

    def train(order: Index) -> Students:
        return train_softmax((first, replace(second, rows=rows[order])), settings, threads, advance)

    return train, [first.faint, second.faint]
