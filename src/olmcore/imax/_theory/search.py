"""The search among the branches of Eq. 18. The problem is not concave: it may miss one."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from olmcore.imax._theory.marginal import (
    State,
    maximise_capacity,
    maximise_information,
    without_shut_cells,
)
from olmcore.imax._theory.scenario import Pairing, Scenario
from olmcore.imax._theory.starts import (
    allowed_cells,
    capacity_starts,
    free_starts,
    paper_is_mirrored,
    paper_starts,
    scaled_to,
    teacher_information,
)

# How many branches are kept, the best first.
BRANCHES = 3
# Beyond this alpha, starts are also tried here, where their basins are wide, and then followed.
_MODERATE_ALPHA = 50.0
_LARGEST_RATIO = 2.5
_NEAR_TEACHER = 0.3


def capacity_of(scenario: Scenario, pairing: Pairing, paper: bool) -> State | None:
    """Return the state at the largest alpha that allows I = ln K with this pairing."""
    if pairing == scenario.identity and scenario.quantile_offset < 1e-7:
        # The teacher itself, with some of its classes fused, has equal classes.
        bonus = np.where(np.eye(scenario.n_classes), 0.0, -np.inf)
        return State(-math.inf, scenario.quantiles, bonus, capacity=math.inf)
    starts = capacity_starts(scenario, pairing, paper)
    rough = filter(None, (maximise_capacity(scenario, start, fine=False) for start in starts))
    ranked = sorted(rough, key=lambda state: -state.capacity)
    return next(filter(None, (maximise_capacity(scenario, state) for state in ranked)), None)


def search(
    scenario: Scenario, alpha: float, paper: bool, known: list[State], *, careful: bool = False
) -> list[State]:
    """Return the best local maxima at `alpha`, from fresh starts and from `known` states.

    A `careful` search takes no rough steps: just above a capacity they misjudge feasibility.
    If a better branch is known to exist but did not converge, nothing is returned.
    """
    learned = False
    if alpha > 2 * _MODERATE_ALPHA:
        earlier = _explore(scenario, _MODERATE_ALPHA, paper)[: BRANCHES + 1]
        # Overfitting only fades, so once the teacher has won, far starts are wasted.
        learned = bool(earlier) and earlier[0].sigma < _NEAR_TEACHER
        known = known + (earlier[:1] if learned else earlier)
    followed = (_approach(scenario, state, alpha, careful) for state in distinct(known))
    rough = distinct([*_explore(scenario, alpha, paper, careful, learned), *filter(None, followed)])
    fine = (_settle(scenario, state, alpha, paper) for state in rough)
    found = distinct(itertools.islice(filter(None, fine), BRANCHES))
    if found and rough[0].information > 1.005 * found[0].information:
        return []
    can_copy_teacher = not (paper and paper_is_mirrored(scenario, blind=False))
    if found and can_copy_teacher and found[0].information < teacher_information(scenario) - 1e-7:
        return []
    return _with_best_support(scenario, found, alpha, paper)


def follow(scenario: Scenario, states: Iterable[State], alpha: float, paper: bool) -> list[State]:
    """Continue each of these branches to `alpha`. One that has ended slides onto another."""
    rough = distinct(filter(None, (_approach(scenario, state, alpha) for state in states)))
    fine = (_settle(scenario, state, alpha, paper) for state in rough[: BRANCHES + 1])
    return _with_best_support(scenario, distinct(filter(None, fine)), alpha, paper)[:BRANCHES]


def distinct(states: Iterable[State]) -> list[State]:
    """Sort states by their information, and drop repeats and mirror images."""
    kept: list[State] = []
    for state in sorted(states, key=lambda state: -state.information):
        if not any(_alike(state, other) for other in kept):
            kept.append(state)
    return kept


def _alike(one: State, other: State) -> bool:
    cells = np.sort(one.table, axis=None) - np.sort(other.table, axis=None)
    return bool(
        abs(one.information - other.information) < 1e-4 * one.information * one.sigma
        and abs(one.log_variance - other.log_variance) < 0.05
        and np.abs(cells).max() < 0.01
    )


def _explore(
    scenario: Scenario, alpha: float, paper: bool, fine: bool = False, learned: bool = False
) -> list[State]:
    starts = (paper_starts if paper else free_starts)(scenario, alpha)
    if learned:
        starts = (start for start in starts if start.sigma < _NEAR_TEACHER)
    unique = {(s.log_variance, s.thresholds.tobytes(), s.bonus.tobytes()): s for s in starts}
    scaled = (scaled_to(scenario, start, alpha) for start in unique.values())
    climbed = (maximise_information(scenario, start, alpha, fine=fine) for start in scaled)
    return distinct(state for state in climbed if state and belongs(scenario, state, paper))


def belongs(scenario: Scenario, state: State, paper: bool) -> bool:
    """Refuse a start of the paper's family that has slid to R = 0 without its symmetry."""
    return not paper or state.mirrored or not paper_is_mirrored(scenario, state.overlap == 0)


def _approach(scenario: Scenario, state: State, alpha: float, fine: bool = False) -> State | None:
    """Follow a branch in steps that stay on it."""
    if state.information > math.log(scenario.n_classes) - 1e-9:
        # At capacity I has no gradient, so the first step needs a push off that summit.
        state = _pushed(state)
    steps = max(1, math.ceil(abs(math.log(alpha / state.capacity)) / math.log(_LARGEST_RATIO)))
    for stop in np.geomspace(state.capacity, alpha, steps + 1)[1:].tolist():
        reached = maximise_information(scenario, without_shut_cells(state), stop, fine=fine)
        if reached is None:
            return None
        state = reached
    return state


def _pushed(state: State) -> State:
    n = len(state.bonus)
    middle = np.abs(np.arange(n) - (n - 1) / 2)
    bonus = state.bonus + 1e-2 * state.sigma * np.add.outer(middle, middle)
    shift = 0 if state.mirrored else 1e-2 * state.sigma
    return replace(state, bonus=bonus, thresholds=state.thresholds + shift)


def _settle(scenario: Scenario, state: State, alpha: float, paper: bool) -> State | None:
    settled = maximise_information(scenario, without_shut_cells(state), alpha)
    return settled if settled and belongs(scenario, settled, paper) else None


def _with_best_support(
    scenario: Scenario, states: list[State], alpha: float, paper: bool
) -> list[State]:
    """Open closed cells of the best state, one at a time, for as long as that gains."""
    if not states:
        return states
    best = states[0]
    if best.sigma < 0.05 and scenario.teacher.size >= scenario.n_classes - 1:
        # Each student class then follows the teacher's, and a disagreement only costs.
        return states
    for _ in range(scenario.n_classes):
        for start in _openings(scenario, best, paper):
            rough = maximise_information(scenario, start, alpha, fine=False)
            if rough is None or rough.information < best.information * (1 - 1e-4):
                continue
            if not (rough.table[best.table < _FAINT] > _FAINT).any():
                continue
            trial = _settle(scenario, rough, alpha, paper)
            if trial and trial.information > best.information * (1 + 1e-8):
                best = trial
                break
        else:
            break
    return distinct([best, *states[1:]])


# A cell with less mass than this has too little gradient to grow by itself.
_FAINT = 1e-6


def _openings(scenario: Scenario, state: State, paper: bool) -> Iterator[State]:
    closed = allowed_cells(scenario, paper) & (state.table < _FAINT)
    lowest = state.bonus[state.table >= _FAINT].min()
    for a, b in np.argwhere(np.triu(closed)).tolist():
        cells = np.zeros_like(closed)
        cells[a, b] = cells[b, a] = True
        if state.mirrored:
            cells |= cells[::-1, ::-1]
        bonus = np.where(cells, lowest - 1.5 * state.sigma**2, without_shut_cells(state).bonus)
        yield replace(state, bonus=bonus)
