"""Learning curves of the replica theory: branches followed in alpha, and their transitions."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from olmcore._errors import InputError, require_positive
from olmcore._native.blas import single_blas_thread
from olmcore._native.threads import Progress
from olmcore._result import Result
from olmcore.imax._theory.point import Replicas, make_solver, warn_of_failures
from olmcore.imax._theory.saddle import Saddle
from olmcore.imax._theory.scenario import Scenario, as_alpha
from olmcore.imax._theory.search import distinct
from olmcore.imax._theory.solver import Branches, Family, Solver, TheoryPoint

MAX_POINTS = 10_000
# The two sides of the capacity are solved at this relative distance from it.
_BESIDE = 2e-5
# Neighbours that differ by more than this in R, a threshold or a cell may hide a jump.
_JUMP = 0.08
# A fresh search is made whenever alpha has grown by this factor.
_SEARCH_RATIO = 1.3


class Transition(Result):
    """A change in the kind of solution. A frame has a row for each side.

    Attributes
    ----------
    alpha : float
        The examples per weight at which it happens.
    kind : {"capacity", "continuous", "first order"}
        At the capacity, the students stop reaching ln K nats of information. Another is
        of first order if the overlap, a threshold or a cell of the table jumps by more than 0.08.
    before, after : TheoryPoint
        The solutions just below and just above `alpha`.

    Examples
    --------
    >>> from olmcore.imax import learning_curve
    >>> learning_curve(2, [11, 12], branch="paper").transitions[0].kind
    'capacity'
    """

    alpha: float
    kind: Literal["capacity", "continuous", "first order"]
    before: TheoryPoint
    after: TheoryPoint

    _shown = ("alpha", "kind")

    def _table(self) -> Any:
        sides = {"before": self.before, "after": self.after}
        return [{"kind": self.kind, "side": side, **point._row()} for side, point in sides.items()]


class LearningCurve(Result):
    """The theory's students at several sizes of training set. A frame has a row for each point.

    Attributes
    ----------
    points : tuple of TheoryPoint
        The solution at each alpha that was asked for, rising.
    transitions : tuple of Transition
        Where the kind of solution changes between them.

    Examples
    --------
    >>> from olmcore.imax import learning_curve
    >>> learning_curve(2, [12, 14], branch="paper").to_frame()["alpha"].tolist()
    [12.0, 14.0]
    """

    points: tuple[TheoryPoint, ...]
    transitions: tuple[Transition, ...]

    @property
    def path(self) -> tuple[TheoryPoint, ...]:
        """The points and both sides of each transition, in the order in which to draw them."""
        sides = [side for each in self.transitions for side in (each.before, each.after)]
        return tuple(sorted({*self.points, *sides}, key=lambda point: point.alpha))

    def __repr__(self) -> str:
        return f"LearningCurve({len(self.points):,} points, {len(self.transitions)} transitions)"

    def _table(self) -> Any:
        return [point._row() for point in self.points]


@single_blas_thread()
def learning_curve(
    n_classes: int,
    alphas: ArrayLike,
    teacher: ArrayLike | None = None,
    *,
    diagonal: bool = False,
    branch: Family = "best",
    replicas: Replicas = "symmetric",
    precision: float = 2e-5,
    progress: Progress | None = None,
) -> LearningCurve:
    """Solve the theory of `solve_theory` for several sizes of training set, and find transitions.

    Solutions are followed upwards and downwards. Between two different ones, bisection finds the
    alpha at which their information (below capacity, their entropy) is equal, or at which the
    overlap or a gap between thresholds leaves zero, or a further cell passes 1e-5. A transition
    that is undone before the next point is missed.

    Parameters
    ----------
    n_classes, teacher, diagonal, branch, replicas
        As for `solve_theory`.
    alphas : array_like
        Up to 10,000 numbers of examples per weight.
    precision : float
        The relative width at which bisection stops.
    progress : callable, optional
        Called with the work done and the total.

    Returns
    -------
    LearningCurve
        The points, with their information in nats, and the transitions.

    Examples
    --------
    >>> from olmcore.imax import learning_curve
    >>> learning_curve(2, [12, 14], branch="paper")
    LearningCurve(2 points, 0 transitions)
    """
    if require_positive("precision", precision) < 1e-8:
        raise InputError(f"precision must be at least 1e-8, not {precision:g}.")
    tracer = _Tracer(
        make_solver(Scenario(n_classes, teacher, diagonal), branch, replicas), precision
    )
    asked = np.asarray(alphas, dtype=object).ravel().tolist()
    if not 0 < len(asked) <= MAX_POINTS:
        raise InputError(f"Give between 1 and {MAX_POINTS:,} values of alpha, not {len(asked):,}.")
    wanted = set(map(as_alpha, asked))
    capacity = tracer.solver.capacity
    sides = [capacity * (1 - _BESIDE), capacity * (1 + _BESIDE)]
    grid = sorted(wanted.union(sides if min(wanted) < sides[0] < sides[1] < max(wanted) else []))

    steps, total = itertools.count(1), 3 * len(grid) - 2

    def advance() -> None:
        if progress:
            progress(next(steps), total)

    nodes = tracer.sweep(grid, advance)
    transitions = []
    for left, right in itertools.pairwise(nodes):
        if left.alpha < capacity <= right.alpha:
            transitions.append(Transition(capacity, "capacity", left.point, right.point))
        else:
            transitions += tracer.transitions(left, right)
        advance()
    points = [node.point for node in nodes if node.alpha in wanted]
    warn_of_failures(points)
    return LearningCurve(tuple(points), tuple(transitions))


@dataclass(frozen=True)
class _Node:
    """A solution, with what is needed to continue it and its rivals."""

    alpha: float
    point: TheoryPoint
    saddles: list[Saddle] = field(default_factory=list)
    branches: Branches = field(default_factory=dict)


class _Tracer:
    def __init__(self, solver: Solver, precision: float) -> None:
        self.solver, self.precision = solver, precision

    def sweep(self, grid: list[float], advance: Callable[[], None]) -> list[_Node]:
        """Solve upwards with fresh searches, and then carry what they found downwards."""
        nodes: list[_Node] = []
        searched = 0.0
        for alpha in grid:
            if alpha < self.solver.capacity:
                nodes.append(_Node(alpha, *self.solver.below(alpha)))
            else:
                node = self._continued(alpha, nodes[-1:])
                if (
                    alpha > searched * _SEARCH_RATIO
                    or alpha == grid[-1]
                    or not node.point.converged
                ):
                    searched = alpha
                    node = self._joined(alpha, node.branches, self.solver.search(alpha))
                nodes.append(node)
            advance()
        for index in reversed(range(len(nodes) - 1)):
            node = nodes[index]
            if node.alpha >= self.solver.capacity:
                carried = self._continued(node.alpha, [nodes[index + 1]])
                nodes[index] = self._joined(node.alpha, node.branches, carried.branches)
            advance()
        return nodes

    def transitions(self, left: _Node, right: _Node) -> list[Transition]:
        """Bisect the interval for as long as its ends differ."""
        before, after = left.point, right.point
        distance = _distance(before, after)
        if math.isnan(distance) or (before.branch == after.branch and distance < _JUMP):
            return []
        alpha = math.sqrt(left.alpha) * math.sqrt(right.alpha)
        found = Transition(
            alpha, "first order" if distance > _JUMP else "continuous", before, after
        )
        if right.alpha < left.alpha * (1 + self.precision):
            return [found]
        if alpha < self.solver.capacity:
            middle = _Node(alpha, *self.solver.below(alpha, left.saddles + right.saddles))
        else:
            middle = self._continued(alpha, [left, right], rivals=1)
            if not middle.point.converged:
                middle = self._joined(alpha, self.solver.search(alpha))
        if not middle.point.converged:
            # The bracket cannot be narrowed, and the two sides show how wide it is.
            return [found] if before.branch != after.branch else []
        return self.transitions(left, middle) + self.transitions(middle, right)

    def _continued(self, alpha: float, nodes: list[_Node], rivals: int | None = None) -> _Node:
        branches = {}
        for paper in self.solver.families:
            states = [state for node in nodes for state in node.branches.get(paper, [])[:rivals]]
            branches[paper] = self.solver.follow(states, alpha, paper)
        return self._joined(alpha, branches)

    def _joined(self, alpha: float, *found: Branches) -> _Node:
        branches = {
            paper: distinct(state for each in found for state in each.get(paper, []))
            for paper in self.solver.families
        }
        return _Node(alpha, self.solver.above(alpha, branches), branches=branches)


def _distance(one: TheoryPoint, other: TheoryPoint) -> float:
    changes = np.append(one.thresholds - other.thresholds, one.table - other.table)
    return float(np.abs(np.append(changes, one.overlap - other.overlap)).max())
