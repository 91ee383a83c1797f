"""Marginal feasibility (Eqs. 17 and 18): the local optimum that a starting point leads to.

Each cell has a bonus g, and the fields move to the cell whose squared distance minus g is least.
That gives a table t at a mean squared shift D, and is feasible while alpha D <= 2 (1 - R^2).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import minimize

from olmcore.imax._kernels._integrals import information_terms
from olmcore.imax._theory.scenario import Floats, Scenario

# A cell with less mass than this counts as closed.
SHUT = 1e-10
# The error allowed in ln(alpha D / 2 (1 - R^2)), and in a cell of a prescribed table.
CONSTRAINT_TOLERANCE = 1e-6
_LEAST_LOG_VARIANCE = -32.0
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class State:
    """A point of the search: ln(1 - R^2), thresholds, and bonuses, -inf in closed cells.

    `mirrored` keeps it symmetric under y -> -y, and `blind` keeps R at zero. `capacity` is the
    alpha at which its table is marginally feasible.
    """

    log_variance: float
    thresholds: Floats
    bonus: Floats
    mirrored: bool = False
    blind: bool = False
    information: float = math.nan
    capacity: float = math.nan
    table: Floats = field(default_factory=lambda: np.empty((0, 0)))

    @property
    def overlap(self) -> float:
        """R."""
        return math.sqrt(abs(math.expm1(self.log_variance)))

    @property
    def sigma(self) -> float:
        """The part of a student's field that the teacher does not explain, sqrt(1 - R^2)."""
        return math.exp(self.log_variance / 2)

    @property
    def point(self) -> Floats:
        """The variables in one row, as the integrals take them."""
        return np.concatenate([[self.log_variance], self.thresholds, self.bonus.ravel()])

    def orbits(self) -> list[tuple[int, ...]]:
        """Return each set of open cells that symmetry keeps equal, as places in the flat table."""
        n, orbits = len(self.bonus), set()
        for a, b in np.argwhere(np.isfinite(self.bonus)).tolist():
            cells = {a * n + b, b * n + a}
            if self.mirrored:
                cells |= {n * n - 1 - cell for cell in cells}
            orbits.add(tuple(sorted(cells)))
        return sorted(orbits)


def measure(scenario: Scenario, state: State, *, fine: bool = True) -> State:
    """Return `state` with its table, information and capacity."""
    information, cost, *table = scenario.integrals.evaluate(state.point[None], fine)[0].tolist()
    return replace(
        state,
        information=information,
        capacity=2 * state.sigma**2 / max(cost, _TINY),
        table=np.reshape(table, state.bonus.shape),
    )


def maximise_information(
    scenario: Scenario, start: State, alpha: float, *, fine: bool = True
) -> State | None:
    """Climb to a local maximum of I on the start's open cells, or return None.

    A rough climb only ranks starting points. A fine one has converged, and meets Eq. 18.
    """

    def terms(chart: Chart, points: Floats, values: Floats) -> Floats:
        # The logarithm and sigma keep the objective's changes near one at any alpha.
        return information_terms(points, values, chart.start.sigma, math.log(alpha))

    def error(state: State) -> float:
        return abs(math.log(state.capacity / alpha))

    state = _climb(scenario, start, alpha, terms, error, fine)
    if state is None and not fine and start.sigma < 0.01:
        # Very near the teacher, the gain can be smaller than the error of the rough integrals.
        return _climb(scenario, start, alpha, terms, error, True)
    return state


def maximise_capacity(scenario: Scenario, start: State, *, fine: bool = True) -> State | None:
    """Climb to the largest alpha at which each of the start's open cells holds 1/K."""
    share = 1 / scenario.n_classes

    def terms(chart: Chart, points: Floats, values: Floats) -> Floats:
        excess = (values[:, 2 + chart.free_cells] - share) / chart.start.sigma
        log_capacity = math.log(2) + points[:, 0] - np.log(np.maximum(values[:, 1], _TINY))
        return np.vstack([-log_capacity, excess.T])

    def error(state: State) -> float:
        return float(np.abs(state.table[np.isfinite(start.bonus)] - share).max())

    return _climb(scenario, start, 1.0, terms, error, fine)


def without_shut_cells(state: State) -> State:
    """Close the cells that hold no mass, where the bonus has no gradient."""
    shut = state.table < SHUT
    if state.mirrored:
        shut &= shut[::-1, ::-1]
    return replace(state, bonus=np.where(shut, -np.inf, state.bonus))


class Chart:
    """Scaled coordinates around a state, which respect its symmetries and bounds."""

    def __init__(self, start: State, alpha: float) -> None:
        self.start = start
        n = len(start.bonus)
        self.origin = start.point
        self._axes: list[Floats] = []
        self.bounds: list[tuple[float, float]] = []

        if not start.blind:
            # Its sign is turned, so that a forward difference stays within R^2 >= 0.
            self._add([0], -1.0, start.log_variance, start.log_variance - _LEAST_LOG_VARIANCE)
        step = start.sigma / 2
        if not start.mirrored:
            self._add(list(range(1, n)), step, -2 / step, 2 / step)
        gaps = np.diff(start.thresholds).tolist()
        for k, gap in enumerate(gaps[: (n - 1) // 2] if start.mirrored else gaps):
            # Opening a gap moves the thresholds on its two sides apart.
            shift = np.where(np.arange(n - 1) > k, step / 2, -step / 2)
            if start.mirrored and 2 * k != n - 3:
                shift = shift - shift[::-1]
            self._add(list(range(1, n)), shift, -max(gap, 0) / step, 4 / step)

        orbits = start.orbits()
        # Only differences of bonuses count, so that of the heaviest cell stays.
        anchor = max(orbits, key=lambda cells: start.table.flat[cells[0]])
        orbits.remove(anchor)
        least = start.sigma * min(0.4, 3 / math.sqrt(alpha))
        for cells in orbits:
            size = max(least, abs(start.bonus.flat[cells[0]] - start.bonus.flat[anchor[0]]))
            self._add([n + cell for cell in cells], size, -30, 30)
        self.free_cells = np.array([cells[0] for cells in orbits], dtype=np.intp)
        self.axes = np.reshape(self._axes, (-1, self.origin.size))

    def _add(self, places: list[int], size: float | Floats, low: float, high: float) -> None:
        axis = np.zeros(self.origin.size)
        axis[places] = size
        self._axes.append(axis)
        self.bounds.append((low, high))

    def state(self, x: Floats) -> State:
        n = len(self.start.bonus)
        point = self.origin + x @ self.axes
        thresholds = np.maximum.accumulate(point[1:n])
        log_variance = float(point[0]) if point[0] < -2e-7 else 0.0
        bonus = point[n:].reshape(n, n)
        return replace(self.start, log_variance=log_variance, thresholds=thresholds, bonus=bonus)


# Maps points and their integrals to rows: what to minimise, and then what must vanish.
_Terms = Callable[[Chart, Floats, Floats], Floats]


def _climb(
    scenario: Scenario,
    start: State,
    alpha: float,
    terms: _Terms,
    error: Callable[[State], float],
    fine: bool,
) -> State | None:
    """Run SLSQP, and again with fresh scales until it stays within the region that they suit."""
    state = measure(scenario, start, fine=fine)
    for _ in range(6 if fine else 2):
        chart = Chart(state, alpha)
        x, finished = _slsqp(scenario, chart, terms, fine)
        if not np.isfinite(x).all():
            return None
        state = measure(scenario, chart.state(x), fine=fine)
        moved = np.abs(x).max(initial=0)
        if not fine and moved < 3:
            break
        if fine and moved < (1 if finished else 1e-4) and error(state) < CONSTRAINT_TOLERANCE:
            return state
    return state if not fine and error(state) < 1e-3 else None


def _slsqp(scenario: Scenario, chart: Chart, terms: _Terms, fine: bool) -> tuple[Floats, bool]:
    size = len(chart.axes)
    if not size:
        return np.zeros(0), True
    # The overlap's axis comes last, because moving along it rebuilds the teacher's tables.
    step = 1e-6 if fine and chart.start.sigma > 1e-2 else 1e-5
    shifts = step * chart.axes[::-1]
    values: dict[bytes, Floats] = {}
    slopes: dict[bytes, Floats] = {}

    def evaluate(points: Floats) -> Floats:
        return terms(chart, points, scenario.integrals.evaluate(points, fine))

    def value(x: Floats) -> Floats:
        if (key := x.tobytes()) not in values:
            values[key] = evaluate((chart.origin + x @ chart.axes)[None])[:, 0]
        return values[key]

    def slope(x: Floats) -> Floats:
        if (key := x.tobytes()) not in slopes:
            here = value(x)[:, None]
            slopes[key] = (evaluate(chart.origin + x @ chart.axes + shifts)[:, ::-1] - here) / step
        return slopes[key]

    x = np.zeros(size)
    level = value(x)[0]
    constraint = {"type": "eq", "fun": lambda x: value(x)[1:], "jac": lambda x: slope(x)[1:]}
    result = minimize(
        lambda x: value(x)[0] - level,
        x,
        jac=lambda x: slope(x)[0].copy(),
        method="SLSQP",
        bounds=chart.bounds,
        constraints=[constraint] if len(value(x)) > 1 else [],
        options={
            "maxiter": 40 + 5 * size if fine else 15 + 2 * size,
            "ftol": max(1e-11, 1e-12 / chart.start.sigma) if fine else 1e-5,
        },
    )
    return result.x, bool(result.success)
