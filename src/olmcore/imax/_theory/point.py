"""The replica theory of two perceptrons that maximise their mutual information, at one alpha."""

import warnings
from typing import Literal

from numpy.typing import ArrayLike

from olmcore._errors import InputError, OlmcoreWarning
from olmcore._native.blas import single_blas_thread
from olmcore._native.threads import Progress
from olmcore.imax._theory.one_step import OneStepSolver
from olmcore.imax._theory.scenario import Scenario, as_alpha
from olmcore.imax._theory.solver import NOT_CONVERGED, Family, Solver, TheoryPoint

Replicas = Literal["symmetric", "one-step"]


@single_blas_thread()
def solve_theory(
    n_classes: int,
    alpha: float,
    teacher: ArrayLike | None = None,
    *,
    diagonal: bool = False,
    branch: Family = "best",
    replicas: Replicas = "symmetric",
    progress: Progress | None = None,
) -> TheoryPoint:
    """Solve the replica theory for two students that maximise their mutual information.

    Parameters
    ----------
    n_classes : int
        The outputs K of a student, from 2 to 6.
    alpha : float
        The examples per weight.
    teacher : array_like, optional
        The teachers' thresholds. Without any, the views are independent.
    diagonal : bool
        Make the students agree on every example.
    branch : {"best", "paper"}
        The best solution found, which may not be the global one, or the best in the paper's family.
    replicas : {"symmetric", "one-step"}
        The paper's theory, or one step of replica symmetry breaking. That is solved for two classes
        from the capacity on. For three classes it gives only the capacity.
    progress : callable, optional
        Called with the work done and the total.

    Returns
    -------
    TheoryPoint
        The information in nats, the overlaps and the thresholds.

    Examples
    --------
    Even in independent views, students find nearly ln 2 nats while the examples are few.

    >>> from olmcore.imax import solve_theory
    >>> point = solve_theory(2, 12, branch="paper")
    >>> round(point.capacity, 1), round(point.information, 2)
    (11.0, 0.67)
    """
    solver = make_solver(Scenario(n_classes, teacher, diagonal), branch, replicas)
    alpha = as_alpha(alpha)
    if progress:
        progress(0, 2)
    below = alpha < solver.capacity
    if progress:
        progress(1, 2)
    point = solver.below(alpha)[0] if below else solver.above(alpha, solver.search(alpha))
    if progress:
        progress(2, 2)
    warn_of_failures([point])
    return point


def make_solver(scenario: Scenario, branch: Family, replicas: Replicas) -> Solver:
    """Return the solver of the theory that `replicas` names."""
    if replicas not in ("symmetric", "one-step"):
        raise InputError(f"replicas must be 'symmetric' or 'one-step', not {replicas!r}.")
    return (Solver if replicas == "symmetric" else OneStepSolver)(scenario, branch)


def warn_of_failures(points: list[TheoryPoint]) -> None:
    """Name the values of alpha that have no solution, and say why."""
    for reason in dict.fromkeys(point.reason for point in points if not point.converged):
        where = ", ".join(f"{point.alpha:g}" for point in points if point.reason == reason)
        message = f"No solution at alpha = {where}. {reason}"
        if reason == NOT_CONVERGED:
            message = f"The theory did not converge at alpha = {where}. Try one nearby."
        warnings.warn(message, OlmcoreWarning, stacklevel=3)
