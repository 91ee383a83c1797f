"""Training either kind of student on some rows, and trying settings on folds of those rows."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.dependence import Index
from olmcore._montecarlo.rows import Rows
from olmcore._native.seeds import derive_seed
from olmcore.imax._contingency import Labels, count_pairs, free_cells, pointwise_information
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
Views = tuple[View, View]
Students = tuple[AnyStudent, AnyStudent]
# What trains a pair once view 2's rows are put in some order, and each view's faint columns.
Prepared = tuple[Callable[[Index], Students], list[NDArray[np.intp]]]


def classes(students: Students, views: Views, rows: Index) -> tuple[Labels, Labels]:
    """Return the classes of these rows in each view."""
    return students[0].classify(views[0], rows), students[1].classify(views[1], rows)


def trial_rows(rows: Rows, training: Index) -> Rows:
    """Return the arrangement of the training rows. A single group is cut into a few blocks."""
    inner = rows.take(training)
    return inner if inner.n_units > 1 else Rows("blocks", "", len(training), memory=len(training))


def trial_folds(views: Views, rows: Rows, training: Index, settings: Settings) -> list[Fold]:
    """Return splits of the training rows alone, as many as judge a setting on enough rows."""
    splits = trial_rows(rows, training).folds(_FOLDS, derive_seed(settings.seed, "imax trials"))
    return [
        (training[split.train], training[split.held_out])
        for split in splits[: math.ceil(_TRIAL_ROWS * _FOLDS / len(training))]
        if len(split.train) >= MIN_ROWS_PER_CLASS * settings.n_classes
        and all(varying_columns(view[training[split.train]]).any() for view in views)
    ]


class Trainer:
    """Trains students on rows of two views. `advance` hears of each stage of each restart."""

    def __init__(
        self, views: Views, threads: int | None, advance: Callable[[], None] = lambda: None
    ) -> None:
        self.views, self.threads, self.advance = views, threads, advance

    def prepare(self, rows: Index, settings: Settings) -> Prepared:
        """Prepare these rows for the student that `settings` name."""
        return (self._softmax if settings.student == "softmax" else self._threshold)(rows, settings)

    def try_out(self, folds: list[Fold], settings: Settings) -> tuple[NDArray[np.float64], float]:
        """Return the pointwise information of each fold's unseen rows, and the bias of its mean."""
        found, free = [], 0
        for fit, test in folds:
            train, _ = self.prepare(fit, settings)
            labels = classes(train(np.arange(len(fit))), self.views, test)
            found.append(pointwise_information(*labels, settings.n_classes))
            free += free_cells(count_pairs(*labels, settings.n_classes))
        return np.concatenate(found), free / (2 * sum(map(len, found)))

    def _threshold(self, rows: Index, settings: Settings) -> Prepared:
        first, second = (
            condition(np.ascontiguousarray(view[rows], float), f"View {n}", settings.standardize)
            for n, view in enumerate(self.views, 1)
        )

        def train(order: Index) -> Students:
            paired = first, replace(second, rows=second.rows[order])
            cuts = anneal(paired, settings, self.threads, self.advance)
            one = first.student(cuts[0].weights, cuts[0].thresholds)
            two = second.student(cuts[1].weights, cuts[1].thresholds)
            # Which end is class 0 is arbitrary, so a rule makes it the same from fit to fit.
            if one.weights[np.abs(one.weights).argmax()] < 0:
                return one.mirrored(), two.mirrored()
            return one, two

        return train, [first.faint, second.faint]

    def _softmax(self, rows: Index, settings: Settings) -> Prepared:
        first, second = (
            whiten(view, rows, f"View {n}", settings.standardize, settings.seed)
            for n, view in enumerate(self.views, 1)
        )

        def train(order: Index) -> Students:
            paired = first, replace(second, rows=rows[order])
            return train_softmax(paired, settings, self.threads, self.advance)

        return train, [first.faint, second.faint]
