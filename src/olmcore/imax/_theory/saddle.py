"""The saddle point below capacity (Eqs. 11 to 16), where the table pairs K equal classes.

    s = max_{R, lambda} min_{q, l} alpha (<f T> - l.t) + (q - R^2) / (1 - q) + ln(1 - q)

The variables are x = ln(1 - R^2), the thresholds, w = -ln((1 - q) / (1 - R^2)), and the
multipliers l of the paired cells, as l exp(-w), which stays finite at capacity.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtr

from olmcore.imax._kernels._integrals import pair_sums
from olmcore.imax._theory.marginal import State
from olmcore.imax._theory.scenario import Floats, Pairing, Scenario

_LEAST_W = 1e-4
# Closer to q = 1 than this, a grid no longer resolves the borders between cells.
_MOST_W = 5.7
_REACH = 6.8
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


@dataclass(frozen=True, eq=False)
class Saddle:
    """A solution. One that is `interpolated` to the capacity has only a bound for its entropy."""

    pairing: Pairing
    overlap: float
    student_overlap: float
    thresholds: Floats
    entropy: float
    variables: Floats
    interpolated: bool = False


class FreeEntropy:
    """The function s of one pairing of labels."""

    def __init__(self, scenario: Scenario, pairing: Pairing) -> None:
        self.scenario, self.pairing, self.n = scenario, pairing, scenario.n_classes
        self._partner = np.array(pairing, dtype=np.intp)
        # A cell and its transpose share a multiplier, and that of the first class is zero.
        orbit = np.minimum(self._partner, np.arange(self.n))
        self.orbits = (np.unique(orbit)[1:, None] == orbit).astype(np.float64)

    def __call__(self, variables: Floats, alpha: float) -> tuple[float, Floats]:
        """Return s and its gradient."""
        energy, slope = self.energy(variables)
        x, w = variables[0], variables[self.n]
        slope = alpha * slope
        slope[0] += 1
        slope[self.n] += math.expm1(w)
        return float(alpha * energy + math.expm1(w) - w + x), slope

    def energy(self, variables: Floats) -> tuple[float, Floats]:
        """Return <f T> - l.t and its gradient."""
        n, teacher = self.n, self.scenario.teacher
        x, thresholds, w = variables[0], variables[1:n], variables[n]
        multipliers = math.exp(w) * (variables[n + 1 :] @ self.orbits)
        rest, q = math.exp(x - w), -math.expm1(x - w)
        spread = math.exp(x) * -math.expm1(-w) / q
        # The floor lets the slope in rho^2 be found from that in rho, also at R = 0.
        rho = max(math.sqrt(abs(math.expm1(x)) / q), 1e-4)
        y, weight = _grid(thresholds, math.exp(x / 2), w, teacher / rho, math.sqrt(spread) / rho)

        z = (thresholds - math.sqrt(q) * y[:, None]) / math.sqrt(rest)
        log_p = _log_class_probabilities(z)
        u = (teacher - rho * y[:, None]) / math.sqrt(spread)
        scale = weight[:, None] / np.sqrt(self.scenario.shares)
        f = scale * _by_class(ndtr(u), 1.0)
        second = np.ascontiguousarray(log_p[:, self._partner])
        posterior, response = pair_sums(log_p + multipliers, second, self._partner, f)

        log_phi = -z * z / 2 - _LOG_ROOT_TWO_PI
        by_z = 2 * posterior[:, :-1] * np.exp(log_phi - log_p[:, :-1])
        by_z -= 2 * posterior[:, 1:] * np.exp(log_phi - log_p[:, 1:])
        by_q = (by_z * (z / rest - y[:, None] / math.sqrt(q * rest))).sum() / 2
        u_by_rho = u * rho / spread - y[:, None] / math.sqrt(spread)
        f_by_rho = scale * _by_class(np.exp(-u * u / 2 - _LOG_ROOT_TWO_PI) * u_by_rho, 0.0)
        by_rho_squared = (response * f_by_rho).sum() / rho
        excess = posterior.sum(axis=0) - 1 / n

        by_w = rest * (by_q - by_rho_squared * (1 - spread) / q)
        slope = [
            [-by_w - by_rho_squared * math.exp(x) / q],
            by_z.sum(axis=0) / math.sqrt(rest),
            [by_w + multipliers @ excess],
            math.exp(w) * (self.orbits @ excess),
        ]
        return float((response * f).sum() - multipliers.mean()), np.concatenate(slope)


def solve_saddle(
    scenario: Scenario, edge: State, alpha: float, starts: list[Floats] | None = None
) -> Saddle | None:
    """Return the saddle of most entropy for the pairing whose capacity is reached at `edge`."""
    pairing = tuple(np.isfinite(edge.bonus).argmax(axis=1).tolist())
    function = FreeEntropy(scenario, pairing)
    found = []
    for start in starts or _starts(function, edge, alpha):
        if (variables := _newton(function, start, alpha)) is not None:
            found.append(_saddle(function, variables, edge, alpha))
    return max(filter(None, found), key=lambda saddle: saddle.entropy, default=None)


def _starts(function: FreeEntropy, edge: State, alpha: float) -> list[Floats]:
    scenario = function.scenario
    rest = np.zeros(len(function.orbits))
    load = alpha / edge.capacity
    w = 0.5 + 2.5 * load**2
    levels = [0.0]
    if scenario.teacher.size and function.pairing == scenario.identity:
        learned = min(-0.7, 2 * math.log(3 / alpha))
        levels = [max(learned, min(edge.log_variance, -0.7))] + [0.0] * (alpha < 30)
    starts = [np.concatenate([[x], scenario.quantiles, [w], rest]) for x in levels]
    if load > 0.8:
        bonus = edge.bonus.max(axis=1) / (2 * edge.sigma**2)
        scaled = function.orbits @ (bonus - bonus[0]) / function.orbits.sum(axis=1)
        thresholds = 0.9 * edge.thresholds + 0.1 * scenario.quantiles
        start = np.concatenate([[edge.log_variance], thresholds, [w], scaled])
        starts = [start] if load > 0.97 or len(levels) == 1 else [start, *starts]
    return starts


def _saddle(function: FreeEntropy, variables: Floats, edge: State, alpha: float) -> Saddle | None:
    n, pairing = function.n, function.pairing
    x, thresholds, w = variables[0], variables[1:n], variables[n]
    entropy, annealed = function(variables, alpha)[0], -alpha * math.log(n)
    if x == 0 and (w <= _LEAST_W or entropy > annealed):
        # q = 0 is always stationary, and s is a minimum over q.
        return Saddle(pairing, 0.0, 0.0, function.scenario.quantiles, annealed, variables)
    square, q = abs(math.expm1(x)), -math.expm1(x - w)
    if w < _MOST_W:
        return Saddle(pairing, math.sqrt(square), q, thresholds, entropy, variables)

    # Find the alpha whose saddle lies on the last resolved q, and go on linearly to capacity.
    last, reached = variables, alpha
    for _ in range(3):
        reached = -math.expm1(_MOST_W) / function.energy(last)[1][n]
        if (moved := _newton(function, last, reached, hold_q=True)) is None:
            return None
        last = moved
    if not 0 <= (share := (alpha - reached) / (edge.capacity - reached)) <= 1:
        share = float(share > 1)
    square = (1 - share) * abs(math.expm1(last[0])) + share * edge.overlap**2
    q = 1 - (1 - share) * math.exp(last[0] - _MOST_W)
    thresholds = (1 - share) * last[1:n] + share * edge.thresholds
    return Saddle(pairing, math.sqrt(square), q, thresholds, entropy, variables, True)


def _newton(
    function: FreeEntropy, start: Floats, alpha: float, *, hold_q: bool = False
) -> Floats | None:
    """Run Newton's method with curvatures turned so that only a max-min point attracts it."""
    n, size, has_teacher = function.n, len(start), function.scenario.teacher.size > 0
    low, high = np.full(size, -np.inf), np.full(size, np.inf)
    high[0], low[n], high[n] = 0, _MOST_W if hold_q else _LEAST_W, _MOST_W
    point, last, trust = start.copy(), np.zeros(size), 1.0
    curvature, length, settling = np.empty((0, 0)), math.inf, False
    for _ in range(80):
        sigma = math.exp(point[0] / 2)
        # The longest step along each variable. That of x points away from its bound.
        unit = np.concatenate(
            [[-0.6], np.full(n - 1, 0.25 * sigma), [0.8], np.full(size - n - 1, 0.5 / sigma)]
        )
        slope = function(point, alpha)[1]
        if not settling:
            # Without a teacher x is held, so the curvature along it is never read.
            shifted = [
                function(point + shift, alpha)[1] if axis or has_teacher else slope
                for axis, shift in enumerate(np.diag(1e-5 * unit))
            ]
            curvature = (np.array(shifted) - slope) * unit / 1e-5
            curvature = (curvature + curvature.T) / 2
        if not (np.isfinite(slope).all() and np.isfinite(curvature).all()):
            return None
        free = np.ones(size, dtype=bool)
        free[0] = has_teacher and (point[0] < 0 or slope[0] < 0)
        free[n] = not (point[n] <= low[n] if slope[n] > 0 else point[n] >= high[n])
        step = _max_min_step(slope * unit, curvature, free, n)
        settling = np.abs(step).max() < min(0.02, length / 5)
        length = np.abs(step).max()
        if length < 2e-6:
            return point
        trust = trust / 2 if step @ last < 0 and length > trust else min(1.0, 1.3 * trust)
        step *= min(1.0, trust / length)
        # No gap between thresholds may lose more than two thirds of its width.
        shrink = -np.diff((step * unit)[1:n]) / np.diff(point[1:n])
        last = step / max(1.0, 1.5 * shrink.max(initial=0))
        point = np.clip(point + last * unit, low, high)
    return None


def _max_min_step(
    slope: Floats, curvature: Floats, free: NDArray[np.bool_], n_outer: int
) -> Floats:
    """Return a step that climbs in the first `n_outer` variables and descends in the others."""
    places = np.flatnonzero(free)
    outer, inner = places[places < n_outer], places[places >= n_outer]
    step = np.zeros(len(slope))
    inverse = _positive_inverse(curvature[np.ix_(inner, inner)])
    step[inner] = -inverse @ slope[inner]
    if np.abs(step).max() < 1:
        # Only near the inner minimum does the slope of the outer variables mean anything.
        cross = curvature[np.ix_(inner, outer)]
        reduced = curvature[np.ix_(outer, outer)] - cross.T @ inverse @ cross
        climb = _positive_inverse(reduced) @ (slope[outer] + cross.T @ step[inner])
        answer = -inverse @ cross @ climb
        shorten = max(1.0, np.abs(climb).max(), np.abs(answer).max(initial=0))
        step[outer] = climb / shorten
        step[inner] += answer / shorten
    return step


def _positive_inverse(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray((vectors / np.maximum(np.abs(values), 1e-12)) @ vectors.T)


def _grid(
    thresholds: Floats, sigma: float, w: float, steps: Floats, blur: float
) -> tuple[Floats, Floats]:
    """Return nodes and Gaussian weights of a trapezoid rule in a stretched coordinate.

    It is finer within `sigma` of the students' thresholds, and within `blur` of the teacher's
    `steps`, by as much as these are narrow.
    """
    spacing = 0.02 + 0.25 * math.exp(-0.8 * w)
    centres = np.concatenate([thresholds, steps])
    widths = np.repeat([sigma, blur], [len(thresholds), len(steps)])
    strength = np.repeat(
        [0.6 * (1 - sigma) ** 2 / spacing, 2.5 / (1 + (2 * blur) ** 2)],
        [len(thresholds), len(steps)],
    )

    def stretch(y: Floats) -> tuple[Floats, Floats]:
        offset = y[:, None] - centres
        density = 1 / spacing + (1 / np.hypot(offset, widths)) @ strength
        return y / spacing + np.arcsinh(offset / widths) @ strength, density

    near = centres[:, None] + widths[:, None] * np.sinh(np.arange(-14, 14.1, 0.5))
    known = np.sort(np.append(near[np.abs(near) < _REACH], np.linspace(-_REACH, _REACH, 41)))
    places = stretch(known)[0]
    # A quarter off the integers, so that no row of nodes lies on a symmetric border.
    targets = np.arange(math.ceil(places[0]), math.floor(places[-1])) + 0.25
    y = np.interp(targets, places, known)
    for _ in range(3):
        place, density = stretch(y)
        y = y - (place - targets) / density
    weight = np.exp(-y * y / 2) / stretch(y)[1]
    return y, weight / weight.sum()


def _by_class(below: Floats, total: float) -> Floats:
    """Turn what lies below each threshold into what lies in each class."""
    result = np.full((len(below), below.shape[1] + 1), total)
    result[:, :-1] = below
    result[:, 1:] -= below
    return result


def _log_class_probabilities(z: Floats) -> Floats:
    """Return ln(Phi(z_k) - Phi(z_{k-1})), from whichever tail keeps its digits (Eq. 14)."""
    below, above = log_ndtr(z), log_ndtr(-z)
    upper = z[:, :-1] + z[:, 1:] > 0
    large = np.where(upper, above[:, :-1], below[:, 1:])
    small = np.where(upper, above[:, 1:], below[:, :-1])
    middle = large + np.log(np.maximum(-np.expm1(small - large), 1e-300))
    return np.hstack([below[:, :1], middle, above[:, -1:]])
