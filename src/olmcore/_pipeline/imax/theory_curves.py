"""Step: some of the learning curves of the replica theory, as one file."""

import itertools
import json
from collections.abc import Mapping, Sequence

from olmcore._engine.job import Job
from olmcore._engine.tables import Row
from olmcore._storage.atomic import write_text
from olmcore.imax._theory.curve import LearningCurve, learning_curve
from olmcore.imax._theory.solver import TheoryPoint

_FIELDS = ("student_overlap", "entropy", "beyond_paper")
_COMPARED = ("information", "overlap", "threshold_1", "threshold_2", "branch")


def run(job: Job) -> None:
    shared = {name: job.params[name] for name in ("alphas", "precision")}
    curves = {name: learning_curve(**shared, **own) for name, own in job.params["curves"].items()}
    write_text(job.output("rows"), json.dumps(tabulate(curves, _FIELDS, _COMPARED)))


def tabulate(
    curves: Mapping[str, LearningCurve], fields: Sequence[str], compared: Sequence[str]
) -> dict[str, list[Row]]:
    """Return rows of the `curves`, with a theory's own `fields`, and of their `transitions`."""
    points, transitions = list[Row](), list[Row]()
    for name, curve in curves.items():
        points += [{"curve": name, **_row(point, fields)} for point in curve.path]
        for each in curve.transitions:
            row = {"curve": name, "alpha": each.alpha, "kind": each.kind}
            for side, point in {"before": each.before, "after": each.after}.items():
                row |= {f"{key}_{side}": _row(point, fields).get(key) for key in compared}
            transitions.append(row)
    return {"curves": points, "transitions": transitions}


def _row(point: TheoryPoint, fields: Sequence[str]) -> Row:
    row = {"n_classes": len(point.table)}
    row |= point._attributes("alpha", "information", "overlap", *fields, "branch", "converged")
    row |= {f"threshold_{k}": value for k, value in enumerate(point.thresholds, 1)}
    for a, b in itertools.combinations_with_replacement(range(len(point.table)), 2):
        row[f"t_{a}{b}"] = point.table[a, b]
    # JSON has no NaN.
    return {key: value if value == value else None for key, value in row.items()}
