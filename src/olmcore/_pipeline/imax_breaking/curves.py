"""Step: the learning curves and capacities with one step of replica symmetry breaking."""

from warnings import catch_warnings

from olmcore._engine.job import Job
from olmcore._errors import OlmcoreWarning
from olmcore.imax._theory.curve import learning_curve
from olmcore.imax._theory.point import make_solver
from olmcore.imax._theory.scenario import Scenario
from olmcore.imax._theory.solver import Family, TheoryPoint

# Each has the name of its replica symmetric curve.
TEACHERS = {"two_random": [], "two_kappa_1": [1.0], "two_kappa_05": [0.5]}
THREE_CLASSES: dict[str, Family] = {"three_random": "paper", "three_random_best": "best"}
_TRANSITION = ("curve", "alpha", "kind", "overlap_before", "overlap_after", "before", "after")


def run(job: Job) -> None:
    points, transitions, capacities = [], [], []
    for name, teacher in TEACHERS.items():
        # The table itself says which points have no solution, and why.
        with catch_warnings(action="ignore", category=OlmcoreWarning):
            curve = learning_curve(
                2,
                job.params["alphas"],
                teacher,
                branch="paper",
                replicas="one-step",
                precision=job.params["precision"],
            )
        points += [{"curve": name, **_row(point)} for point in curve.path]
        for each in curve.transitions:
            sides = each.before.overlap, each.after.overlap, each.before.branch, each.after.branch
            cells = name, each.alpha, each.kind, *sides
            transitions.append(dict(zip(_TRANSITION, cells, strict=True)))
        first = curve.points[0]
        capacities.append(
            _capacity(
                name, Scenario(2, teacher, False), "paper", first.capacity, first.capacity_error
            )
        )
    for name, branch in THREE_CLASSES.items():
        scenario = Scenario(3, None, False)
        solver = make_solver(scenario, branch, "one-step")
        capacities.append(_capacity(name, scenario, branch, solver.capacity, solver.capacity_error))
    job.write_table("curves", points)
    job.write_table("transitions", transitions, _TRANSITION)
    job.write_table("capacities", capacities)


def _capacity(
    name: str, scenario: Scenario, branch: Family, capacity: float, error: float
) -> dict[str, object]:
    return {
        "curve": name,
        "n_classes": scenario.n_classes,
        "symmetric": make_solver(scenario, branch, "symmetric").capacity,
        "one_step": capacity,
        "one_step_error": error,
    }


def _row(point: TheoryPoint) -> dict[str, object]:
    return {
        "n_classes": len(point.table),
        "alpha": point.alpha,
        "information": point.information,
        "information_error": point.information_error,
        "overlap": point.overlap,
        "cluster_overlap": point.cluster_overlap,
        "breaking": point.breaking,
        "threshold_1": point.thresholds[0],
        **{f"t_{a}{b}": point.table[a, b] for a, b in ((0, 0), (0, 1), (1, 1))},
        "branch": point.branch,
        "converged": point.converged,
        "reason": point.reason,
    }
