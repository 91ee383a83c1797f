"""Step: some of the learning curves of the replica theory, as one file."""

import itertools
import json
import math

from olmcore._engine.job import Job
from olmcore._storage.atomic import write_text
from olmcore.imax._theory.curve import learning_curve
from olmcore.imax._theory.solver import TheoryPoint

_SIDES = ("information", "overlap", "threshold_1", "threshold_2", "branch")


def run(job: Job) -> None:
    points, transitions = [], []
    for name, scenario in job.params["curves"].items():
        curve = learning_curve(
            alphas=job.params["alphas"], precision=job.params["precision"], **scenario
        )
        points += [{"curve": name, **_row(point)} for point in curve.path]
        for each in curve.transitions:
            row = {"curve": name, "alpha": each.alpha, "kind": each.kind}
            for side, point in {"before": each.before, "after": each.after}.items():
                cells = _row(point)
                row |= {f"{key}_{side}": cells[key] for key in _SIDES}
            transitions.append(row)
    write_text(job.output("rows"), json.dumps({"curves": points, "transitions": transitions}))


def _row(point: TheoryPoint) -> dict[str, object]:
    n = len(point.table)
    numbers = {
        "information": point.information,
        "overlap": point.overlap,
        "student_overlap": point.student_overlap,
        "entropy": point.entropy,
        "threshold_1": point.thresholds[0],
        "threshold_2": point.thresholds[1] if n > 2 else math.nan,
    }
    for a, b in itertools.combinations_with_replacement(range(3), 2):
        numbers[f"t_{a}{b}"] = point.table[a, b] if b < n else math.nan
    return {
        "n_classes": n,
        "alpha": point.alpha,
        **{key: None if math.isnan(value) else float(value) for key, value in numbers.items()},
        "branch": point.branch,
        "beyond_paper": point.beyond_paper,
        "converged": point.converged,
    }
