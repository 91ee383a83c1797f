"""The local optima of the theory with one step of replica symmetry breaking.

The outer variables are R, the thresholds and the table. `_breaking` gives the capacity at each, and
its gradient comes free, since the inner variables are at a minimum.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg import null_space

from olmcore.imax._theory.breaking import Broken, cell_groups, least_capacity, positive_definite
from olmcore.imax._theory.marginal import CONSTRAINT_TOLERANCE, Chart
from olmcore.imax._theory.scenario import Floats

# A cell whose mass is below this part of sqrt(1 - R^2) is not worth opening.
FAINT = 1e-5
_ITERATIONS = 40
# The step of the Hessian's differences, and the gain in ln(alpha) at which a climb has ended.
_STEP, _GAIN = 5e-3, 1e-9


def climb(teacher: Floats, start: Broken, alpha: float | None) -> Broken | None:
    """Return the local maximum of I among tables that are feasible at `alpha`, or None.

    Without `alpha`, the table stays and its capacity is maximised. The method is Newton's, on the
    Lagrangian. SLSQP's line search stalls here, on the slight mismatch of values and gradients.
    """
    state, radius, previous = least_capacity(teacher, start), 1.0, np.empty(0)
    for _ in range(_ITERATIONS):
        if state is None:
            return None
        around = _Around(teacher, state, alpha)
        if (proposal := around.newton_step()) is None:
            return None
        step, gain = proposal
        if gain < _GAIN and abs(around.excess) < CONSTRAINT_TOLERANCE / 4:
            return state
        turned_back = len(step) == len(previous) and step @ previous < 0
        radius = radius / 2 if turned_back else min(1.0, 1.5 * radius)
        previous = step / max(1, np.abs(step / around.box).max(initial=0) / radius)
        state = least_capacity(teacher, _without_faint_cells(around.moved(previous)))
    return None


def information_slope(state: Broken) -> float:
    """Return -dI / d ln(alpha) at an optimum, which is the multiplier of its constraint."""
    axes = _table_axes(state)
    gain, cost = (axes @ (state.table.ravel() * each) for each in cell_slopes(state))
    return abs(float(gain @ cost) / max(float(cost @ cost), 1e-300))


def cell_slopes(state: Broken) -> Floats:
    """Return the derivatives of I and of ln(capacity) by each cell, as the others make room."""
    table = state.table
    chance = np.outer(table.sum(axis=1), table.sum(axis=0))
    pointwise = np.log(np.where(table > 0, table / chance, 1)).ravel()
    slopes = np.array([pointwise, state.slopes[-table.size :]])
    return np.asarray(slopes - (slopes @ table.ravel())[:, None])


def _table_axes(state: Broken) -> Floats:
    """Return the changes of ln(table) that keep its symmetry. The heaviest cell stays."""
    groups = cell_groups(state)
    groups = np.delete(groups, (groups * state.table.ravel()).max(axis=1).argmax(), axis=0)
    is_diagonal = groups @ np.eye(len(state.table)).ravel() > 0
    # A light cell curves the objective in proportion to its mass.
    scales = np.where(is_diagonal, state.sigma, 0.5 / np.sqrt(groups @ state.table.ravel()))
    return np.asarray(groups * scales[:, None])


def _without_faint_cells(state: Broken) -> Broken:
    faint = (state.table > 0) & (state.table < FAINT * state.sigma)
    # A mirrored table has no other way to give up information.
    if state.mirrored or not faint.any():
        return state
    table = np.where(faint, 0, state.table)
    return replace(state, table=table / table.sum(), bonus=np.where(faint, -np.inf, state.bonus))


class _Around:
    """Scaled coordinates around a state: R and the thresholds, and then the table."""

    def __init__(self, teacher: Floats, state: Broken, alpha: float | None) -> None:
        self.teacher, self.state, self.alpha = teacher, state, alpha
        self.excess = math.log(state.capacity / alpha) if alpha else 0.0
        self.chart = Chart(state, 1.0)
        self.n_moving = len(self.chart.axes) - len(self.chart.free_cells)
        self.table_axes = _table_axes(state)[: None if alpha else 0]
        reaches = np.minimum(1, 2 / self.table_axes.max(axis=1, initial=0))
        self.box = np.append(np.ones(self.n_moving), reaches)
        lowest = [low for low, _ in self.chart.bounds[: self.n_moving]]
        self.lowest = np.append(lowest, -np.inf * reaches)

    def newton_step(self) -> tuple[Floats, float] | None:
        """Return the step to the constrained maximum of a quadratic model, and what it gains."""
        size = len(self.box)
        slopes = self.slopes(self.state)
        # The Lagrangian is in units of ln(alpha), since I hardly changes near the teacher.
        mix = np.array([1 / max(information_slope(self.state), 1e-12) if self.alpha else 0, 1])
        gradient, hessian = mix @ slopes, np.zeros((size, size))
        for axis in range(size) if size > bool(self.alpha) else []:
            step = _STEP * self.box[axis]
            near = least_capacity(self.teacher, self.moved(step * np.eye(size)[axis]))
            if near is None:
                return None
            hessian[axis] = (gradient - mix @ self.slopes(near)) / step
        free = ~((self.lowest > -1e-9) & (gradient < 0))
        gradient, normal = gradient[free], slopes[1:, free][: bool(self.alpha)]
        hessian = ((hessian + hessian.T) / 2)[np.ix_(free, free)]
        back = -self.excess * np.linalg.pinv(normal).sum(axis=1)
        along = null_space(normal) if self.alpha else np.eye(len(gradient))
        # Far from the constraint, the model says nothing about the way along it.
        back /= max(1, np.abs(back / self.box[free]).max(initial=0))
        pull = along.T @ (gradient - hessian @ back)
        advance = np.linalg.solve(positive_definite(along.T @ hessian @ along), pull)
        gain, forward = float(advance @ pull), along @ advance
        forward /= max(1, np.abs(forward / self.box[free]).max(initial=0))
        full = np.zeros(size)
        full[free] = back + forward
        return full, gain

    def moved(self, step: Floats) -> Broken:
        step = np.maximum(step, self.lowest)
        padding = np.zeros(len(self.chart.free_cells))
        place = self.chart.state(np.concatenate([step[: self.n_moving], padding]))
        growth = np.exp(step[self.n_moving :] @ self.table_axes)
        table = self.state.table * growth.reshape(self.state.table.shape)
        return replace(
            self.state,
            log_variance=place.log_variance,
            thresholds=place.thresholds,
            table=table / table.sum(),
        )

    def slopes(self, state: Broken) -> Floats:
        """Return the gradients of I and of ln(capacity)."""
        n = len(state.table)
        moving = self.chart.axes[: self.n_moving, :n] @ state.slopes[:n]
        cells = (cell_slopes(state) * state.table.ravel()) @ self.table_axes.T
        return np.hstack([[np.zeros_like(moving), moving], cells])
