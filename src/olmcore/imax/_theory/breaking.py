"""The largest alpha at which a table is feasible, after one step of replica symmetry breaking.

It is the least A / B of `_clusters` over q0, w and the bonuses. As w -> 0 that is the symmetric
capacity, so breaking can only lower it.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from olmcore._numerics import sigmoid
from olmcore.imax._contingency import table_information
from olmcore.imax._theory.clusters import ORDER, Overlaps, cluster_integrals
from olmcore.imax._theory.marginal import State
from olmcore.imax._theory.scenario import Floats

# The box of ln(w (1 - q0)) and ln((q0 - R^2) / (1 - q0)), in which the grid stays small.
_LOWEST, _HIGHEST = np.array([-5.0, -6.0]), np.array([16.0, 5.0])
_ITERATIONS = 40
# Newton's method stops once its next step would change ln(alpha) by less than this.
_GAIN = 1e-11


@dataclass(frozen=True, eq=False)
class Broken(State):
    """A state with clusters. Its `bonus` is g D, which has about the symmetric theory's size.

    `breaking` holds ln(w (1 - q0)) and ln((q0 - R^2) / (1 - q0)). `slopes` are the derivatives of
    ln(capacity) by ln(1 - R^2), the thresholds and the cells. `curvature` is the Hessian that the
    search for the least A / B ended with, which the next search starts from.
    """

    breaking: Floats = field(default_factory=lambda: np.array([2.0, 0.0]))
    slopes: Floats = field(default_factory=lambda: np.empty(0))
    curvature: Floats | None = None

    @property
    def overlaps(self) -> Overlaps:
        within, shared = math.exp(self.log_variance) * sigmoid(self.breaking[1] * np.array([-1, 1]))
        return Overlaps(float(within), float(shared))

    @property
    def w(self) -> float:
        return math.exp(self.breaking[0]) / self.overlaps.within


def cell_groups(state: State) -> NDArray[np.float64]:
    """Return a row of 0 and 1 for each set of open cells that symmetry keeps equal."""
    places = np.arange(state.bonus.size)
    return np.array([np.isin(places, cells) for cells in state.orbits()], dtype=float)


def inverse_capacity(teacher: Floats, state: Broken, order: int = ORDER) -> tuple[float, Floats]:
    """Return B / A, and its derivatives at fixed `bonus` and `breaking`.

    They are by the two of `breaking`, each bonus, ln(1 - R^2), each threshold and each cell.
    """
    overlaps, w = state.overlaps, state.w
    within, shared = overlaps.within, overlaps.shared
    stiffness, odds = np.exp(state.breaking).tolist()
    d = 1 + stiffness
    is_open = np.isfinite(state.bonus)
    bonus = (state.bonus - state.bonus.max()) / d
    found = cluster_integrals(
        teacher[: 0 if state.blind else None], state.thresholds, bonus, overlaps, w, order
    )
    gains = np.where(is_open, w / 2 * bonus, 0)
    excess = np.where(is_open, state.table - found.table, 0)
    a = math.log1p(stiffness) + odds * stiffness / d
    b = float(np.vdot(gains, state.table)) - found.value

    by_gains, by_log_w = float(np.vdot(gains, excess)), -w * found.by_w
    part = shared / overlaps.unexplained
    by_stiffness = by_log_w + by_gains / d
    by_odds = part * (by_log_w + by_gains - within * found.by_q0)
    by_variance = within * found.by_q0 + overlaps.unexplained * found.by_r2 - by_log_w - by_gains
    breaking = [
        by_stiffness - b / a * stiffness / d * (1 + odds / d),
        by_odds - b / a * odds * stiffness / d,
    ]
    parts = [breaking, w / (2 * d) * excess, by_variance, -found.by_thresholds, gains]
    return b / a, np.concatenate([np.ravel(each) for each in parts]) / a


def least_capacity(teacher: Floats, start: Broken, order: int = ORDER) -> Broken | None:
    """Descend to a minimum of A / B at the start's table, R and thresholds, or return None."""
    shape, size = start.bonus.shape, 2 + start.bonus.size
    groups = cell_groups(start)
    # Only differences of bonuses count, so that of the first group stays.
    axes = np.zeros((1 + len(groups), size))
    axes[:2, :2], axes[2:, 2:] = np.eye(2), groups[1:] * start.sigma**1.5

    def moved(state: Broken, step: Floats) -> Broken:
        shift = step @ axes
        breaking = np.clip(state.breaking + shift[:2], _LOWEST, _HIGHEST)
        return replace(state, breaking=breaking, bonus=state.bonus + shift[2:].reshape(shape))

    def evaluate(state: Broken) -> tuple[float, Floats, Floats]:
        value, slopes = inverse_capacity(teacher, state, order)
        return value, axes @ slopes[:size], slopes[size:]

    def hessian(state: Broken, slope: Floats) -> Floats:
        steps: Floats = np.diag(np.full(len(axes), -1e-3))
        rows = np.array([evaluate(moved(state, step))[1] - slope for step in steps]) / 1e-3
        return positive_definite((rows + rows.T) / 2)

    state, curvature, radius = start, start.curvature, 1.0
    value, slope, outer = evaluate(state)
    for iteration in range(_ITERATIONS):
        if not np.isfinite(slope).all():
            return None
        if curvature is None or len(curvature) != len(axes) or iteration % 8 == 7:
            curvature = hessian(state, slope)
        step = np.linalg.solve(curvature, slope).astype(np.float64)
        pinned = np.flatnonzero(state.breaking == np.where(step[:2] > 0, _HIGHEST, _LOWEST))
        if len(pinned):
            free = np.setdiff1d(np.arange(len(axes)), pinned)
            step[:] = 0
            step[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        if step @ slope < _GAIN * value and np.abs(step).max() < 1e-2:
            return replace(
                state,
                capacity=1 / value,
                information=table_information(state.table),
                slopes=-outer / value,
                curvature=curvature,
            )
        step *= min(1, radius / np.abs(step).max())
        trial = moved(state, step)
        step[:2] = trial.breaking - state.breaking
        reached = evaluate(trial)
        change = slope - reached[1]
        if step @ change > 0:
            pushed = curvature @ step
            curvature = curvature - np.outer(pushed, pushed) / (step @ pushed)
            curvature = positive_definite(curvature + np.outer(change, change) / (step @ change))
        # The grid moves with the state, so a loss within its error is no reason to go back.
        if reached[0] > value - 1e-5 * abs(value):
            state, (value, slope, outer), radius = trial, reached, min(2, 1.5 * radius)
        else:
            radius = np.abs(step).max() / 3
    return None


def is_interior(state: Broken) -> bool:
    """Tell whether q0 and w have stayed off the edges of their box, but for q0 = R^2."""
    return bool((state.breaking < _HIGHEST).all() and state.breaking[0] > _LOWEST[0])


def positive_definite(matrix: Floats) -> Floats:
    """Make a symmetric matrix positive definite, whatever the units of its coordinates."""
    units = np.sqrt(np.abs(np.diag(matrix))) + 1e-12
    scales = np.outer(units, units)
    values, vectors = np.linalg.eigh(matrix / scales)
    return np.asarray((vectors * np.maximum(np.abs(values), 1e-4)) @ vectors.T * scales)
