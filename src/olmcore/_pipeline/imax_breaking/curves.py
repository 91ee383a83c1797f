"""Step: the learning curves and capacities with one step of replica symmetry breaking."""

from warnings import catch_warnings

from olmcore._engine.job import Job
from olmcore._engine.tables import Row
from olmcore._errors import OlmcoreWarning
from olmcore._pipeline.imax.theory_curves import tabulate
from olmcore.imax._theory.curve import learning_curve
from olmcore.imax._theory.one_step import OneStepSolver
from olmcore.imax._theory.scenario import Scenario
from olmcore.imax._theory.solver import Family, Solver, TheoryPoint

# Each has the name of its replica symmetric curve.
TEACHERS = {"two_random": [], "two_kappa_1": [1.0], "two_kappa_05": [0.5]}
THREE_CLASSES: dict[str, Family] = {"three_random": "paper", "three_random_best": "best"}
_FIELDS = ("information_error", "cluster_overlap", "breaking", "reason")
_COMPARED = ("overlap", "branch")


def run(job: Job) -> None:
    alphas, precision = job.params["alphas"], job.params["precision"]
    # The table itself says which points have no solution, and why.
    with catch_warnings(action="ignore", category=OlmcoreWarning):
        curves = {
            name: learning_curve(
                2, alphas, teacher, branch="paper", replicas="one-step", precision=precision
            )
            for name, teacher in TEACHERS.items()
        }
    capacities = [
        _capacity(name, Scenario(2, teacher, False), "paper", curves[name].points[0])
        for name, teacher in TEACHERS.items()
    ]
    for name, branch in THREE_CLASSES.items():
        scenario = Scenario(3, None, False)
        capacities.append(_capacity(name, scenario, branch, OneStepSolver(scenario, branch)))
    rows = tabulate(curves, _FIELDS, _COMPARED)
    # A coarse curve may have no transition, which leaves that table its header.
    columns = ["curve", "alpha", "kind"]
    columns += [f"{key}_{side}" for key in _COMPARED for side in ("before", "after")]
    job.write_table("curves", rows["curves"])
    job.write_table("transitions", rows["transitions"], columns)
    job.write_table("capacities", capacities)


def _capacity(name: str, scenario: Scenario, branch: Family, broken: TheoryPoint | Solver) -> Row:
    return {
        "curve": name,
        "n_classes": scenario.n_classes,
        "symmetric": Solver(scenario, branch).capacity,
        "one_step": broken.capacity,
        "one_step_error": broken.capacity_error,
    }
