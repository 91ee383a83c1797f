"""The theory with one step of replica symmetry breaking: its branches, and the checks on them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from olmcore._errors import InputError
from olmcore.imax._theory.breaking import Broken, is_interior, least_capacity
from olmcore.imax._theory.broken_climb import FAINT, cell_slopes, climb, information_slope
from olmcore.imax._theory.clusters import FINE_ORDER
from olmcore.imax._theory.marginal import State
from olmcore.imax._theory.saddle import Saddle
from olmcore.imax._theory.scenario import Pairing, Scenario
from olmcore.imax._theory.search import BRANCHES, belongs, capacity_of, distinct
from olmcore.imax._theory.solver import Branches, Family, Solver, TheoryPoint
from olmcore.imax._theory.starts import teacher_information

MAX_CLASSES = 3
# The relative error of alpha that a second grid, or another minimum over q0 and w, may show.
TOLERANCE = 1e-3
# Breaking lowers alpha, so the starts are the symmetric branches at these multiples of it.
_RATIOS = (1.3, 2.2)
# Further starts for ln((q0 - R^2) / (1 - q0)), from which a result is checked.
_OTHER_ODDS = (-2.5, 2.0)


class OneStepSolver(Solver):
    """Solves two classes from the capacity on, and the capacity of three."""

    def __init__(self, scenario: Scenario, branch: Family) -> None:
        if scenario.n_classes > MAX_CLASSES:
            raise InputError(
                "One step of replica symmetry breaking is solved for 2 classes, and for the "
                f"capacity of 3, not for {scenario.n_classes}."
            )
        super().__init__(scenario, branch)
        self._symmetric = Solver(scenario, branch)
        self._climbed: dict[tuple[object, ...], Broken] = {}
        self._errors: dict[State, float] = {}

    @cached_property
    def capacity_error(self) -> float:
        if self.scenario.identity not in self.edges:
            return math.nan
        edge = max(self.edges.values(), key=lambda state: state.capacity)
        return self._error(edge) * edge.capacity if isinstance(edge, Broken) else 0.0

    def edge(self, pairing: Pairing, paper: bool) -> State | None:
        symmetric = capacity_of(self.scenario, pairing, paper)
        if symmetric is None or math.isinf(symmetric.capacity):
            return symmetric
        n, teacher = self.scenario.n_classes, self.scenario.teacher
        starts = [replace(_as_start(symmetric), table=np.isfinite(symmetric.bonus) / n)]
        if teacher.size and starts[0].sigma > 0.8:
            starts = [replace(starts[0], blind=False, log_variance=v) for v in (-0.1, -0.8)]
        found = filter(None, (climb(teacher, start, None) for start in starts))
        best = max(found, key=lambda state: state.capacity, default=None)
        return best if best and self._error(best) < TOLERANCE else None

    def below(
        self, alpha: float, near: list[Saddle] | None = None
    ) -> tuple[TheoryPoint, list[Saddle]]:
        reason = (
            f"Below the capacity, which is {self.capacity:.5g}, I = ln {self.scenario.n_classes} "
            "is within reach, and the one-step equations do not fix the overlaps."
        )
        return replace(self.failure(alpha, reason), branch="below capacity"), []

    def search(self, alpha: float) -> Branches:
        if math.isnan(self.capacity) or self.scenario.n_classes > 2:
            return {}
        lowest = 1.01 * self._symmetric.capacity
        seen = [self._symmetric.search(max(lowest, ratio * alpha)) for ratio in _RATIOS]
        found: Branches = {}
        for paper in self.families:
            states = [state for each in seen for state in each.get(paper, [])[:BRANCHES]]
            if not (paper or self.scenario.diagonal):
                # Without a teacher to follow, only the best of the others can lead further.
                states = [state for state in states if state.overlap > 0]
                states += [_tilted(state) for state in found[True][:1] if state.mirrored]
            found[paper] = self.follow([*map(_as_start, states)], alpha, paper)
        found[self.families[-1]] = distinct(state for each in found.values() for state in each)
        return found

    def follow(self, states: Iterable[State], alpha: float, paper: bool) -> list[State]:
        reached = (self._climb(_as_start(state), alpha) for state in states)
        found = distinct(s for s in reached if s and belongs(self.scenario, s, paper))
        for start in self._openings(_as_start(found[0])) if found else []:
            if (opened := self._climb(start, alpha)) and belongs(self.scenario, opened, paper):
                found.append(opened)
        return distinct(found)[:BRANCHES]

    def above(self, alpha: float, branches: Branches) -> TheoryPoint:
        if math.isnan(self.capacity):
            return self.failure(alpha, "The capacity was not found.")
        if self.scenario.n_classes > 2:
            reason = "For three classes, the one-step equations are solved only for the capacity."
            return self.failure(alpha, reason)
        best = self.choose(alpha, branches)
        # Copying the teacher is feasible at every alpha, so anything worse has missed a branch.
        if not isinstance(best, Broken) or best.information < teacher_information(self.scenario):
            return self.failure(alpha, "The search for the best branch did not converge.")
        if not (error := self._error(best)) < TOLERANCE:
            reason = "A second grid, or a second search over q0 and w, gives another answer."
            return self.failure(alpha, reason)
        return replace(
            super().above(alpha, branches),
            cluster_overlap=best.overlaps.q0,
            breaking=best.w,
            information_error=error * information_slope(best),
        )

    def _climb(self, start: Broken, alpha: float) -> Broken | None:
        """Climb once for each kind of start, since the searches of a curve meet many alike."""
        if (key := (alpha, *self._kind(start))) not in self._climbed:
            if (found := climb(self.scenario.teacher, start, alpha)) is None:
                return None
            self._climbed[key] = found
            self._climbed.setdefault((alpha, *self._kind(found)), found)
        return self._climbed[key]

    def _kind(self, state: State) -> tuple[object, ...]:
        near_teacher = state.sigma < 0.6
        distances = np.abs(self.scenario.teacher - state.thresholds[0])
        home = int(distances.argmin()) if near_teacher else round(state.thresholds[0])
        support = np.isfinite(state.bonus).tobytes()
        return state.blind, state.mirrored, near_teacher, home, support

    def _openings(self, state: Broken) -> Iterator[Broken]:
        """Yield starts that leave R = 0, or let the students disagree, where that gains."""
        teacher = self.scenario.teacher
        if state.blind and teacher.size:
            informed = least_capacity(teacher, replace(state, blind=False, log_variance=-1e-3))
            if informed and informed.capacity > state.capacity:
                yield replace(_tilted(informed), log_variance=-0.2)
        shut = np.isneginf(state.bonus)
        if shut.any() and not self.scenario.diagonal and state.sigma > 0.05:
            table = state.table + 100 * FAINT * state.sigma**3 * shut
            bonus = np.where(shut, state.bonus.max() - 6 * state.sigma**2, state.bonus)
            opened = least_capacity(teacher, replace(state, table=table / table.sum(), bonus=bonus))
            if (
                opened
                and (cell_slopes(opened)[:, shut.argmax()] @ [1, information_slope(state)]) > 0
            ):
                yield opened

    def _error(self, state: Broken) -> float:
        """Return how far a finer grid, or another minimum over q0 and w, moves ln(capacity)."""
        if state not in self._errors:
            teacher = self.scenario.teacher
            fine = least_capacity(teacher, state, FINE_ORDER) if is_interior(state) else None
            starts = (np.array([state.breaking[0], odds]) for odds in _OTHER_ODDS)
            others = (
                least_capacity(teacher, replace(state, breaking=start, curvature=None))
                for start in starts
            )
            lowest = min(other.capacity for other in filter(None, [state, *others]))
            changes = np.log(np.array([lowest, fine.capacity if fine else np.inf]) / state.capacity)
            self._errors[state] = float(np.abs(changes).max())
        return self._errors[state]


def _as_start(state: State) -> Broken:
    """Return a symmetric state as a guess for a broken one."""
    if isinstance(state, Broken):
        return state
    least = 0 if state.mirrored else 10 * FAINT * state.sigma
    table = np.where(state.table > least, state.table, 0)
    return Broken(
        state.log_variance,
        state.thresholds,
        np.where(table > 0, 2 * state.bonus, -np.inf),
        state.mirrored,
        state.blind,
        table=table / table.sum(),
        breaking=np.array([2.5, 0.0] if state.sigma > 0.5 else [0.5, 1.0]),
    )


def _tilted(state: State) -> Broken:
    """Take the mirror symmetry away, which a climb would keep even on a saddle."""
    table = state.table * np.array([[1.1, 1], [1, 0.9]])
    moved = replace(_as_start(state), thresholds=state.thresholds + 0.1, table=table / table.sum())
    return replace(moved, mirrored=False, curvature=None)
