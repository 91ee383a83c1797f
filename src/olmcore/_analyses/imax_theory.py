"""Solve the replica theory: information and overlap against alpha."""

import numpy as np

from olmcore import plots
from olmcore._analyses._analysis import Analysis
from olmcore._analyses._console import progress_bar, show_warning
from olmcore._analyses._report import Report, Row, entries, pick
from olmcore._analyses._settings import REQUIRED, option
from olmcore._errors import InputError
from olmcore.imax import TheoryPoint, learning_curve, solve_theory
from olmcore.imax._theory.curve import MAX_POINTS
from olmcore.imax._theory.point import Replicas
from olmcore.imax._theory.scenario import as_alpha, as_teacher
from olmcore.imax._theory.solver import Family

_POINTS = 40
_CAPACITY = ("capacity", "capacity_error")
_ONE_STEP = ("information_error", "cluster_overlap", "breaking")


class IMAXTheory(Analysis):
    """Solve the replica theory of two perceptrons that maximise their information.

    It gives the information on the training set, the overlap with the teacher and the thresholds,
    for N weights and alpha N examples as N grows. The problem is not concave, so a better branch
    than the best one found may exist.
    """

    notes = """\
In the result, `overlap` is R, `student_overlap` is q, `family` repeats --branch, and `table` has
the joint frequencies of the classes. An infinite `capacity` is null. Where the solver does not
converge, it warns and the numbers are null.

With --to, `points` are spaced evenly in ln alpha, `transitions` has each change of branch, and
--plot draws the information and R.
"""

    classes: int = option(REQUIRED, "Classes of a student, 2 to 6.", metavar="K")
    teacher: tuple[str, ...] = option(
        (),
        "The teachers' thresholds, such as -1.21,1.21. Without any: independent views.",
        metavar="T1,T2",
    )
    alpha: float = option(REQUIRED, "Examples per weight.", metavar="A")
    to: float | None = option(None, "Trace the curve from --alpha to B.", metavar="B")
    points: int | None = option(
        None, f"Points of that curve; by default {_POINTS}.", minimum=2, maximum=MAX_POINTS
    )
    diagonal: bool = option(False, "Make the students agree on every example.")
    branch: Family = option(
        "best", "The best solution found, or the best in the paper's family.", budget=True
    )
    replicas: Replicas = option(
        "symmetric",
        "The paper's replica symmetric theory, or one step of replica symmetry breaking. That is "
        "solved for 2 classes from the capacity on; for 3 classes it gives only the capacity.",
        budget=True,
    )

    def check(self) -> None:
        if self.to is None and self.plot:
            raise InputError("--plot draws a curve. Add --to with its last alpha.")
        if self.to is None and self.points:
            show_warning("--points is ignored without --to. Add --to with the curve's last alpha.")
        if self.to is not None and not as_alpha(self.to) > as_alpha(self.alpha):
            raise InputError(
                f"--to must be above --alpha, but {self.to:g} is not above {self.alpha:g}."
            )

    def run(self) -> Report:
        teacher = as_teacher(_thresholds(self.teacher))
        settings = self.pick("diagonal", "branch", "replicas")
        values = {"n_classes": self.classes, "teacher": teacher, "family": self.branch}
        values |= self.pick("diagonal", "replicas")
        if self.to is None:
            with progress_bar("Solving") as progress:
                point = solve_theory(
                    self.classes, self.alpha, teacher, **settings, progress=progress
                )
            table = {f"row_{a}": row for a, row in enumerate(point.table) if point.converged}
            values |= {**self._row(point), **pick(point, "capacity"), "table": table}
            return Report(
                values, "At alpha = {alpha} the information is {information}, and R is {overlap}."
            )
        alphas = np.geomspace(self.alpha, self.to, self.points or _POINTS)
        with progress_bar("Tracing") as progress:
            curve = learning_curve(self.classes, alphas, teacher, **settings, progress=progress)

        values |= pick(curve.points[0], "capacity")
        values["points"] = list(map(self._row, curve.points))
        values["transitions"] = [
            entries(each) | {"before": each.before.branch, "after": each.after.branch}
            for each in curve.transitions
        ]
        summary = f"The curve changes its branch at {len(curve.transitions)} values of alpha."
        return Report(
            values,
            summary,
            lambda ax: plots.plot_learning_curve(curve, ax, unit=self.unit),
            hidden=["reason"],
        )

    def _row(self, point: TheoryPoint) -> Row:
        row = entries(point) | {"thresholds": point.thresholds if point.converged else None}
        idle = _CAPACITY + _ONE_STEP * (self.replicas != "one-step")
        return {key: value for key, value in row.items() if key not in idle}


def _thresholds(texts: tuple[str, ...]) -> list[float]:
    words = " ".join(texts).replace("\N{MINUS SIGN}", "-").replace(",", " ").split()
    if [word.lower() for word in words] == ["none"]:
        return []
    try:
        return [float(word.strip("[]()")) for word in words]
    except ValueError:
        raise InputError(
            f"--teacher: {','.join(texts)!r} is not a list of numbers. "
            "Write it as in --teacher=-1.21,1.21."
        ) from None
