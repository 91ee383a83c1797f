"""The replica symmetric theory of one scenario: its capacity, and the best branch at an alpha."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.optimize import linear_sum_assignment

from olmcore._errors import InputError
from olmcore._result import Known, Nats, Result
from olmcore.imax._theory.marginal import SHUT, State
from olmcore.imax._theory.saddle import Saddle, solve_saddle
from olmcore.imax._theory.scenario import Floats, Pairing, Scenario
from olmcore.imax._theory.search import capacity_of, distinct, follow, search

Family = Literal["best", "paper"]
NOT_CONVERGED = "The theory did not converge. Try an alpha nearby."

# Another branch replaces the paper's only if it gains this share of the information.
_MARGIN = 1e-7
# Two uninformed classes gain up to 1e-5 of it from a threshold near 0.02, which is not reported.
_TWO_CLASS_MARGIN = 2e-5
# Thresholds this close have merged, and a cell with this much mass is named as open.
MERGED = 1e-6
_OPEN = 1e-5
# Two classes act as one if their rows of the table differ by less than this share.
_FUSED = 0.01


class TheoryPoint(Result):
    """What the theory predicts for two students with N weights and alpha N examples, as N grows.

    The students are typical of those that maximise the information of their outputs. A frame has
    one row.

    Attributes
    ----------
    alpha : float
        The examples per weight.
    information : float
        That of `table`, in nats (Eq. 6 of Urbanczik's paper).
    overlap : float
        R, the cosine between a student's weights and its teacher's.
    thresholds : ndarray
        The K - 1 places at which a student cuts its projection.
    table : ndarray
        The joint frequencies of the two students' K outputs, on the training set.
    student_overlap : float
        q, the cosine between two typical students of one view. It is 1 from the capacity on.
    entropy : float
        Below capacity, the logarithm of the share of students that reach ln K, per weight.
    capacity : float
        The largest alpha at which the information is ln K. It is infinite if the teacher's classes
        can be joined into K equally likely ones.
    residual : float
        Above capacity, the relative error of Eq. 18.
    branch : str
        The solution, in words.
    beyond_paper : bool
        Whether it lies outside the paper's family of solutions.
    converged : bool
        If not, every number of the solution is NaN.
    reason : str
        Why it has not converged, or else empty.
    cluster_overlap, breaking : float
        With one step of replica symmetry breaking, students form clusters. `student_overlap` is
        then q1, within a cluster. These are q0, between clusters, and w = m / (1 - q1), where m is
        Parisi's parameter. They are NaN in the symmetric theory.
    information_error, capacity_error : float
        The changes that a finer grid makes; likewise NaN in the symmetric theory.

    Examples
    --------
    >>> from olmcore.imax import solve_theory
    >>> point = solve_theory(2, 12, branch="paper")
    >>> point.alpha > point.capacity, point.student_overlap
    (True, 1.0)
    """

    alpha: float
    information: Nats
    overlap: float
    thresholds: Floats
    table: Floats
    student_overlap: float
    entropy: Nats
    capacity: Known
    residual: float
    branch: str
    beyond_paper: bool
    converged: bool
    reason: str = ""
    cluster_overlap: float = math.nan
    breaking: float = math.nan
    information_error: float = math.nan
    capacity_error: float = math.nan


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
                edge, known = self.edge(pairing, paper), edges.get(pairing)
                if edge and (known is None or edge.capacity > known.capacity * (1 + 1e-6)):
                    edges[pairing] = edge
        return edges

    @property
    def capacity(self) -> float:
        """The largest alpha with I = ln K, or NaN if it was not found."""
        if self.scenario.identity not in self.edges:
            return math.nan
        return max(edge.capacity for edge in self.edges.values())

    @cached_property
    def capacity_error(self) -> float:
        """The change that a finer grid makes to the capacity, where that is measured."""
        return math.nan

    def edge(self, pairing: Pairing, paper: bool) -> State | None:
        """Return the state at the capacity of one pairing, in one family."""
        return capacity_of(self.scenario, pairing, paper)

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
            return self.failure(alpha), found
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

    def follow(self, states: Iterable[State], alpha: float, paper: bool) -> list[State]:
        """Continue these branches to `alpha`."""
        return follow(self.scenario, states, alpha, paper)

    def choose(self, alpha: float, branches: Branches) -> State | None:
        """Return the best of these branches, preferring the paper's in a tie."""
        candidates = [state for states in branches.values() for state in states[:1]]
        if not branches.get(self.families[-1]):
            candidates = []
        # Where I has no gradient the optimiser stalls, but the state at capacity meets Eq. 18.
        candidates += [e for e in self.edges.values() if abs(alpha / e.capacity - 1) < 1e-6]
        if not candidates:
            return None
        best, paper = distinct(candidates)[0], next(iter(branches.get(True, [])), None)
        margin = _TWO_CLASS_MARGIN if len(best.table) == 2 and best.overlap == 0 else _MARGIN
        return paper if paper and best.information <= paper.information * (1 + margin) else best

    def above(self, alpha: float, branches: Branches) -> TheoryPoint:
        """Describe the best of these branches."""
        best, paper = self.choose(alpha, branches), next(iter(branches.get(True, [])), None)
        if best is None:
            return self.failure(alpha)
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
            self.failure(alpha),
            overlap=overlap,
            thresholds=np.round(thresholds, 9) + 0.0,
            table=table,
            branch=_describe(overlap, thresholds, table),
            converged=True,
            reason="",
        )

    def failure(self, alpha: float, reason: str = NOT_CONVERGED) -> TheoryPoint:
        """Return a point without numbers."""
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
            reason=reason,
            capacity_error=self.capacity_error,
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
