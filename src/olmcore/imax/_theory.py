"""The replica theory of two perceptrons that maximise their mutual information, at one alpha."""

import itertools
import math
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from olmcore._errors import InputError, OlmcoreWarning
from olmcore._native.threads import Progress
from olmcore.imax._marginal import SHUT, State
from olmcore.imax._saddle import Saddle, solve_saddle
from olmcore.imax._scenario import Floats, Pairing, Scenario, as_alpha
from olmcore.imax._search import capacity_of, distinct, search

Family = Literal["best", "paper"]

# Another branch replaces the paper's only if it gains this share of the information.
_MARGIN = 1e-7
# Two uninformed classes gain up to 1e-5 of it from a threshold near 0.02, which is not reported.
_TWO_CLASS_MARGIN = 2e-5
# Thresholds this close have merged, and a cell with this much mass is named as open.
MERGED = 1e-6
_OPEN = 1e-5
# Two classes act as one if their rows of the table differ by less than this share.
_FUSED = 0.01


@dataclass(frozen=True, eq=False)
class TheoryPoint:
    """Typical students that maximise the information on alpha N examples, as N grows.

    `information` is I of their `table` of outputs on the training set, in nats (Eq. 6). `overlap`
    is R, with the teacher, and `student_overlap` is q, between two such students. Up to
    `capacity`, I = ln K, and `entropy` is the logarithm of the share of students that reach it, per
    weight. Above it q = 1, and `residual` is the relative error of Eq. 18. `branch` describes the
    solution. Unless `converged`, every number of the solution is NaN.
    """

    alpha: float
    information: float
    overlap: float
    thresholds: Floats
    table: Floats
    student_overlap: float
    entropy: float
    capacity: float
    residual: float
    branch: str
    beyond_paper: bool
    converged: bool


def solve_theory(
    n_classes: int,
    alpha: float,
    teacher: ArrayLike | None = None,
    *,
    diagonal: bool = False,
    branch: Family = "best",
    progress: Progress | None = None,
) -> TheoryPoint:
    """Solve the replica symmetric theory for students with `n_classes` outputs.

    `teacher` holds the teachers' thresholds; without any, the views are independent. `diagonal`
    makes the students agree on every example. `branch` is "best" for the best solution found,
    which need not be the global one, or "paper" for the best one in the paper's family.
    """
    solver = Solver(Scenario(n_classes, teacher, diagonal), branch)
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


def warn_of_failures(points: list[TheoryPoint]) -> None:
    """Name the values of alpha that have no solution."""
    if failed := [f"{point.alpha:g}" for point in points if not point.converged]:
        message = f"The theory did not converge at alpha = {', '.join(failed)}. Try one nearby."
        warnings.warn(message, OlmcoreWarning, stacklevel=3)


# The branches at one alpha, the best first: of the paper's family (True), and free ones (False).
Branches = dict[bool, list[State]]


class Solver:
    """The theory of one scenario, within the paper's family or beyond it too."""

    def __init__(self, scenario: Scenario, branch: Family) -> None:
        if branch not in ("best", "paper"):
            raise InputError(f"branch must be 'best' or 'paper', not {branch!r}.")
        self.scenario = scenario
        self.families = [True] if branch == "paper" else [True, False]

    @cached_property
    def edges(self) -> dict[Pairing, State]:
        """The state at the capacity of each pairing of labels."""
        edges: dict[Pairing, State] = {}
        for paper in self.families:
            for pairing in [self.scenario.identity] if paper else self.scenario.pairings():
                edge, known = capacity_of(self.scenario, pairing, paper), edges.get(pairing)
                if edge and (known is None or edge.capacity > known.capacity * (1 + 1e-6)):
                    edges[pairing] = edge
        return edges

    @property
    def capacity(self) -> float:
        """The largest alpha with I = ln K, or NaN if it was not found."""
        if self.scenario.identity not in self.edges:
            return math.nan
        return max(edge.capacity for edge in self.edges.values())

    def below(
        self, alpha: float, near: list[Saddle] | None = None
    ) -> tuple[TheoryPoint, list[Saddle]]:
        """Solve below capacity, where the pairing of most entropy holds nearly all students."""
        saddles = []
        for pairing, edge in self.edges.items():
            if alpha < edge.capacity:
                starts = [saddle.variables for saddle in near or [] if saddle.pairing == pairing]
                saddle = solve_saddle(self.scenario, edge, alpha, starts) if starts else None
                saddles.append(saddle or solve_saddle(self.scenario, edge, alpha))
        found = [saddle for saddle in saddles if saddle]
        if not found or len(found) < len(saddles):
            return self._failure(alpha), found
        most = max(saddle.entropy for saddle in found)
        best = next(saddle for saddle in found if saddle.entropy >= most - 1e-7 * abs(most))
        n = self.scenario.n_classes
        point = replace(
            self._point(alpha, best.overlap, best.thresholds, np.eye(n)[list(best.pairing)] / n),
            information=math.log(n),
            student_overlap=best.student_overlap,
            entropy=math.nan if best.interpolated else best.entropy,
            beyond_paper=best.pairing != self.scenario.identity,
        )
        return replace(point, branch=f"below capacity, {point.branch}"), found

    def search(self, alpha: float) -> Branches:
        """Find branches above capacity. Those of the paper's family also start the free search."""
        if math.isnan(self.capacity):
            return {}
        edges = [edge for edge in self.edges.values() if alpha < 2 * edge.capacity]
        first = self.edges[self.scenario.identity]
        own = [first] if any(edge is first for edge in edges) else []
        careful = alpha < 1.003 * self.capacity
        branches = {True: search(self.scenario, alpha, True, own, careful=careful)}
        if False in self.families:
            blind = not self.scenario.teacher.size
            known = [replace(s, mirrored=False, blind=blind) for s in [*branches[True], *edges]]
            branches[False] = search(self.scenario, alpha, False, known, careful=careful)
        return branches

    def above(self, alpha: float, branches: Branches) -> TheoryPoint:
        """Return the best of these branches, preferring the paper's in a tie."""
        candidates = [state for states in branches.values() for state in states[:1]]
        if not branches.get(self.families[-1]):
            candidates = []
        # Where I has no gradient the optimiser stalls, but the state at capacity meets Eq. 18.
        candidates += [e for e in self.edges.values() if abs(alpha / e.capacity - 1) < 1e-6]
        if not candidates:
            return self._failure(alpha)
        best, paper = distinct(candidates)[0], next(iter(branches.get(True, [])), None)
        margin = _TWO_CLASS_MARGIN if len(best.table) == 2 and best.overlap == 0 else _MARGIN
        if paper and best.information <= paper.information * (1 + margin):
            best = paper
        table = np.where(best.table < SHUT, 0.0, best.table)
        return replace(
            self._point(alpha, best.overlap, best.thresholds, table),
            information=best.information,
            student_overlap=1.0,
            residual=abs(alpha / best.capacity - 1),
            beyond_paper=best is not paper and False in self.families,
        )

    def _point(
        self, alpha: float, overlap: float, thresholds: Floats, table: Floats
    ) -> TheoryPoint:
        if overlap == 0 or self.scenario.symmetric:
            # Then the mirror image is the same solution. Always report the same one of the two.
            image = -thresholds[::-1], table[::-1, ::-1]
            if (_pairing(image[1]), image[0].sum()) > (_pairing(table), thresholds.sum()):
                thresholds, table = image
        if overlap == 0 and np.allclose(table, table[::-1, ::-1], rtol=0, atol=1e-5):
            # So is the solution with only one of the students reversed.
            symmetric = np.allclose(thresholds, -thresholds[::-1], rtol=0, atol=1e-4)
            table = table[::-1] if symmetric and table[::-1].trace() > table.trace() else table
        return replace(
            self._failure(alpha),
            overlap=overlap,
            thresholds=np.round(thresholds, 9) + 0.0,
            table=table,
            branch=_describe(overlap, thresholds, table),
            converged=True,
        )

    def _failure(self, alpha: float) -> TheoryPoint:
        n, nan = self.scenario.n_classes, math.nan
        return TheoryPoint(
            alpha=alpha,
            information=nan,
            overlap=nan,
            thresholds=np.full(n - 1, nan),
            table=np.full((n, n), nan),
            student_overlap=nan,
            entropy=nan,
            capacity=self.capacity,
            residual=nan,
            branch="none",
            beyond_paper=False,
            converged=False,
        )


def _pairing(table: Floats) -> Pairing:
    """Return the labels that go together most, and equal ones if they do about as well."""
    weights = table * (1 + 0.05 * np.eye(len(table)))
    shares = np.sqrt(np.maximum(table.sum(axis=1), SHUT))
    return tuple(linear_sum_assignment(-weights / np.outer(shares, shares))[1].tolist())


def _describe(overlap: float, thresholds: Floats, table: Floats) -> str:
    pairing = _pairing(table)
    words = ["informed" if overlap > 0 else "uninformed"]
    words += [f"labels {a} and {b} swapped" for a, b in enumerate(pairing) if a < b]
    if np.count_nonzero(table > _OPEN) > len(table):
        words.append("mixed table")
    elif len(words) == 1:
        words.append("diagonal table")
    for a, b in itertools.combinations(range(len(table)), 2):
        if np.abs(table[a] - table[b]).sum() < _FUSED * table[a].sum():
            words.append(f"classes {a} and {b} fused")
    if (merged := np.diff(thresholds) < MERGED).any():
        shifted = abs(thresholds[1:][merged]).min() > 1e-3
        words.append("thresholds merged" + (" off centre" if shifted else " at zero"))
    return ", ".join(words)
