"""Solve the replica theory: information and overlap against alpha."""

import warnings
from typing import TYPE_CHECKING, Any

import click
import numpy as np
from click.core import ParameterSource

from olmcore._errors import InputError, OlmcoreWarning
from olmcore.cli._console import progress_bar
from olmcore.cli._options import report_options, whole_number
from olmcore.cli._paths import FileCommand
from olmcore.cli._report import Nats, Reporter, Row
from olmcore.imax._theory.curve import MAX_POINTS, LearningCurve, learning_curve
from olmcore.imax._theory.point import Replicas, solve_theory
from olmcore.imax._theory.scenario import as_alpha, as_teacher
from olmcore.imax._theory.solver import Family, TheoryPoint

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NOTES = """\
In the result, `overlap` is R, `student_overlap` is q, `family` repeats --branch, and `table` has
the joint frequencies of the classes. An infinite `capacity` is null. Where the solver does not
converge, it warns and the numbers are null.

With --to, `points` are spaced evenly in ln alpha, `transitions` has each change of branch, and
--plot draws the information and R.
"""


@click.command("theory", cls=FileCommand, epilog=_NOTES)
@click.option(
    "--classes", type=int, required=True, metavar="K", help="Classes of a student, 2 to 6."
)
@click.option(
    "--teacher",
    "teachers",
    multiple=True,
    metavar="T1,T2",
    help="The teachers' thresholds, such as -1.21,1.21. Without any: independent views.",
)
@click.option("--alpha", type=float, required=True, metavar="A", help="Examples per weight.")
@click.option("--to", "last", type=float, metavar="B", help="Trace the curve from --alpha to B.")
@whole_number("--points", minimum=2, maximum=MAX_POINTS, default=40, help="Points of that curve.")
@click.option("--diagonal", is_flag=True, help="Make the students agree on every example.")
@click.option(
    "--branch",
    type=click.Choice(["best", "paper"], case_sensitive=False),
    default="best",
    show_default=True,
    help="The best solution found, or the best in the paper's family.",
)
@click.option(
    "--replicas",
    type=click.Choice(["symmetric", "one-step"], case_sensitive=False),
    default="symmetric",
    show_default=True,
    help="The paper's replica symmetric theory, or one step of replica symmetry breaking. That is "
    "solved for 2 classes from the capacity on; for 3 classes it gives only the capacity.",
)
@report_options()
def command(
    classes: int,
    teachers: tuple[str, ...],
    alpha: float,
    last: float | None,
    points: int,
    diagonal: bool,
    branch: Family,
    replicas: Replicas,
    reporter: Reporter,
) -> None:
    """Solve the replica theory of two perceptrons that maximise their information.

    It gives the information on the training set, the overlap with the teacher and the thresholds,
    for N weights and alpha N examples as N grows. The problem is not concave, so a better branch
    than the best one found may exist.
    """
    teacher = as_teacher(_thresholds(teachers))
    question = {"n_classes": classes, "teacher": teacher, "diagonal": diagonal, "family": branch}
    question["replicas"] = replicas
    settings: dict[str, Any] = {"diagonal": diagonal, "branch": branch, "replicas": replicas}
    if last is None:
        if reporter.plot:
            raise InputError("--plot draws a curve. Add --to with its last alpha.")
        if click.get_current_context().get_parameter_source("points") != ParameterSource.DEFAULT:
            message = "--points is ignored without --to. Add --to with the curve's last alpha."
            warnings.warn(message, OlmcoreWarning, stacklevel=1)
        with progress_bar("Solving") as progress:
            point = solve_theory(classes, alpha, teacher, **settings, progress=progress)
        cells = {f"row_{a}": row for a, row in enumerate(point.table) if point.converged}
        reporter.report({**question, **_row(point, replicas), **_capacity(point), "table": cells})
    else:
        if not as_alpha(last) > as_alpha(alpha):
            raise InputError(f"--to must be above --alpha, but {last:g} is not above {alpha:g}.")
        alphas = np.geomspace(alpha, last, points)
        with progress_bar("Tracing") as progress:
            curve = learning_curve(classes, alphas, teacher, **settings, progress=progress)
        _report_curve(question, curve, reporter)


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


def _capacity(point: TheoryPoint) -> Row:
    return {"capacity": point.capacity, "capacity_error": point.capacity_error}


def _row(point: TheoryPoint, replicas: Replicas) -> Row:
    broken = {
        "information_error": Nats(point.information_error),
        "cluster_overlap": point.cluster_overlap,
        "breaking": point.breaking,
        "reason": point.reason or None,
    }
    return {
        "alpha": point.alpha,
        "information": Nats(point.information),
        "overlap": point.overlap,
        "thresholds": point.thresholds if point.converged else None,
        "student_overlap": point.student_overlap,
        "entropy": Nats(point.entropy),
        "residual": point.residual,
        "branch": point.branch,
        "beyond_paper": point.beyond_paper,
        "converged": point.converged,
        **(broken if replicas == "one-step" else {}),
    }


def _report_curve(question: Row, curve: LearningCurve, reporter: Reporter) -> None:
    def draw(ax: "Axes") -> None:
        from olmcore.plots._learning_curve import plot_learning_curve

        plot_learning_curve(curve, ax, reporter.unit or "nats")

    transitions = [
        {"alpha": t.alpha, "kind": t.kind, "before": t.before.branch, "after": t.after.branch}
        for t in curve.transitions
    ]
    tables = {
        "points": [_row(point, question["replicas"]) for point in curve.points],
        "transitions": transitions,
    }
    reporter.report({**question, **_capacity(curve.points[0]), **tables}, draw=draw)
