"""Choosing the number of classes by the information on held-out rows."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, OlmcoreWarning
from olmcore._montecarlo.rows import Rows
from olmcore._native.blas import single_blas_thread
from olmcore._native.threads import Progress
from olmcore._result import NatsArray, Result
from olmcore.imax._learner.annealing import STUDENTS, Settings
from olmcore.imax._learner.learning import hold_out
from olmcore.imax._learner.trainers import Trainer, Views, trial_folds, trial_rows


class ClassChoice(Result):
    """The fewest classes whose held-out information is within one standard error of the most.

    A frame has a row for each candidate.

    Attributes
    ----------
    n_classes : int
        The choice.
    candidates : ndarray
        The numbers of classes that were tried, ascending.
    held_out_information, held_out_error : ndarray
        Each one's information on unseen folds of the training rows and its standard error, in nats.
    bias : ndarray
        The part of it that is due to counting only n rows, which is subtracted before choosing.
        It is (cells - rows - columns + 1) / 2n over the occupied parts of the table, plus K / n
        for the rare cells that so few rows leave empty.
    converged, reason
        False, and why, if the rows drift. Those three are then NaN.

    Examples
    --------
    >>> from olmcore.imax import IMAX, make_views
    >>> data = make_views(1000, 3, thresholds=[-0.5, 0.5])
    >>> IMAX(restarts=1).choose_classes(data.X1, data.X2, [2, 3, 4])
    ClassChoice(n_classes=3, candidates=[2, 3, 4])
    """

    n_classes: int
    candidates: NDArray[np.intp]
    held_out_information: NatsArray
    held_out_error: NatsArray
    bias: NatsArray
    converged: bool
    reason: str

    def __repr__(self) -> str:
        rest = f"candidates={self.candidates.tolist()}" + ", not converged" * (not self.converged)
        return f"ClassChoice(n_classes={self.n_classes}, {rest})"

    def _table(self) -> Any:
        columns = self._attributes("held_out_information", "held_out_error", "bias")
        chosen = self.candidates == self.n_classes
        return {"n_classes": self.candidates, **columns, "chosen": chosen}


def choose_classes(
    views: Views,
    rows: Rows,
    settings: Settings,
    candidates: Iterable[int],
    held_out: float,
    threads: int | None,
    progress: Progress | None,
) -> ClassChoice:
    """Try each candidate on folds of the rows that `learn` would train on, and on no others."""
    if not isinstance(candidates, Iterable):
        raise InputError(f"candidates must list numbers of classes, not be {candidates!r}.")
    sizes = sorted({replace(settings, n_classes=each).n_classes for each in candidates})
    if not sizes:
        raise InputError("candidates is empty. Give numbers of classes, such as range(2, 9).")
    if not held_out:
        raise InputError("Classes are chosen on held-out rows, so their share must be above 0.")
    largest = replace(settings, n_classes=sizes[-1])
    training = hold_out(rows, held_out, largest)[0]
    folds = trial_folds(views, rows, training, largest)
    if not folds:
        raise InputError("Too few rows to compare numbers of classes. Give more, or one number.")
    judged = np.concatenate([test for _, test in folds])
    order = np.argsort(judged)
    unseen = trial_rows(rows, training).take(np.searchsorted(training, judged[order]))
    kinds = STUDENTS if settings.student == "auto" else (settings.student,)

    def judge(trial: Settings) -> list[float]:
        with single_blas_thread():
            pointwise, bias = Trainer(views, threads).try_out(folds, trial)
        return [*unseen.mean(pointwise[order]), bias + trial.n_classes * len(folds) / len(judged)]

    scores = []
    for done, size in enumerate(sizes, 1):
        tried = (judge(replace(settings, n_classes=size, student=kind)) for kind in kinds)
        scores.append(max(tried, key=lambda score: score[0] - score[2]))
        if progress:
            progress(done, len(sizes))
    information, error, bias = np.transpose(scores)
    corrected = information - bias
    enough = corrected >= corrected.max() - error[corrected.argmax()] - 1e-12
    if rows.doubt:
        warnings.warn(rows.doubt, OlmcoreWarning, stacklevel=3)
    found = sizes[enough.argmax()], np.array(sizes), information, error, bias
    return ClassChoice(*found, not rows.doubt, rows.doubt)._withheld()
