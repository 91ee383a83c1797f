"""The integrals of one step of replica symmetry breaking, at marginal feasibility.

Students form clusters. Two of one cluster have the overlap q1 -> 1, two of different clusters have
q0, and w = m / (1 - q1) stays finite, where m is Parisi's parameter. A field is
y = sqrt(q0) z + sqrt(1 - q0) t, with z common to all clusters. With c(y) the least cost of
`_marginal` and D = 1 + w (1 - q0), a table is feasible while alpha B <= A for all q0, w and g:

    A = ln D + w (q0 - R^2) / D
    B = (w / 2) sum_u g_u t_u - < f(z) ln < exp(-w c(y) / 2) >_t >_z

This module gives the last term of B, L, and its derivatives. The mean over t is a Gaussian
smoothing, so on a grid of Gauss-Legendre panels it is two matrix products. The kinks of c would
spoil that rule. So panels of y1 end at them, and a panel of y2 that a kink crosses is integrated
on each side of it, through the polynomial on its nodes.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import legendre
from scipy.special import ndtr

from olmcore.imax._theory.scenario import Floats, class_shares

# The nodes in a panel of the working grid, and of the second grid that checks it.
ORDER, FINE_ORDER = 6, 9
_Z_LIMIT, _Y_LIMIT, _FAR = 7.0, 7.5, 100.0
_TINY = 1e-280


@dataclass(frozen=True)
class Overlaps:
    """The parts of a field's unit variance: 1 - q0 `within` the clusters' reach, q0 - R^2 `shared`.

    They are kept apart because both vanish near the teacher, where R and q0 round to 1.
    """

    within: float
    shared: float

    @property
    def unexplained(self) -> float:
        """1 - R^2."""
        return self.within + self.shared

    @property
    def q0(self) -> float:
        return max(1 - self.within, 1e-14)


@dataclass(frozen=True, eq=False)
class ClusterIntegrals:
    """L, and its derivatives by q0, R^2, w and each threshold, at fixed w g.

    The derivative by w g_u / 2 is the `table`.
    """

    value: float
    by_q0: float
    by_r2: float
    by_w: float
    by_thresholds: Floats
    table: Floats


def cluster_integrals(
    teacher: Floats,
    thresholds: Floats,
    bonus: Floats,
    overlaps: Overlaps,
    w: float,
    order: int = ORDER,
) -> ClusterIntegrals:
    """Integrate at the symmetric bonuses g, which are -inf in closed cells and at most about 0."""
    ends = np.concatenate([[-_FAR], thresholds, [_FAR]])
    root, within = math.sqrt(overlaps.q0), overlaps.within
    y_edges, z_edges = _panels(teacher, ends, bonus, overlaps, w)
    (y, y_weights), (z, z_weights) = _nodes(y_edges, order), _nodes(z_edges, order)

    # Far from the thresholds the panels are wider than the Gaussian. Nothing varies there, so it
    # is enough that each row sums to one.
    noise = y - root * z[:, None]
    exponent = noise**2 / (-2 * within)
    smoothing = _exp(exponent - exponent.max(axis=1, keepdims=True)) * y_weights
    smoothing /= smoothing.sum(axis=1, keepdims=True)

    shifts = y - np.clip(y, ends[:-1, None], ends[1:, None])
    costs = shifts[:, None] ** 2 - bonus[:, :, None]
    first_class, least = costs.argmin(axis=0), np.minimum(costs.min(axis=0), _FAR**2)
    parts = _class_weights(y_edges, _boundaries(ends, least), order)
    parts *= _exp(-w / 2 * least)[:, :, None]
    parts *= _exp(-w / 2 * shifts**2)[:, None, :]
    half_smoothed = smoothing @ parts.sum(axis=0)
    smoothed = half_smoothed @ smoothing.T
    logarithm = np.log(np.maximum(smoothed, _TINY))

    z_weights = z_weights * np.exp(-(z**2) / 2)
    classes, by_rho2 = _teacher_classes(teacher, z, overlaps) * (z_weights / z_weights.sum())
    density = classes.T @ classes
    pull = np.divide(density, smoothed, out=np.zeros_like(density), where=smoothed > _TINY)
    parts *= smoothing.T @ (pull @ smoothing)

    # The students are alike, so each derivative is twice that through the second one.
    score = noise * (z[:, None] / (2 * root * within)) + exponent / within
    score -= (smoothing * score).sum(axis=1, keepdims=True)
    by_smoothing = 2 * float(np.vdot(pull.T @ half_smoothed, smoothing * score))
    by_teacher = 2 * float(np.vdot(classes @ logarithm, by_rho2)) / overlaps.q0
    mass = parts.sum(axis=1)
    up, down = ((mass * side(shifts, 0)).sum(axis=1) for side in (np.maximum, np.minimum))
    chosen = first_class == np.arange(len(bonus))[:, None, None]
    table = (chosen * parts.sum(axis=2)).sum(axis=2)
    return ClusterIntegrals(
        value=float(np.vdot(density, logarithm)),
        by_q0=by_smoothing - by_teacher * (1 - overlaps.shared / overlaps.q0),
        by_r2=by_teacher,
        by_w=-float(np.vdot(mass, shifts**2)),
        by_thresholds=2 * w * (up[:-1] + down[1:]),
        table=(table + table.T) / 2,
    )


def _exp(exponent: Floats) -> Floats:
    """Exponentiate, with zero for what is so small that its products would be slow subnormals."""
    return np.where(exponent > -150, np.exp(np.maximum(exponent, -150)), 0.0)


def _teacher_classes(teacher: Floats, z: Floats, overlaps: Overlaps) -> Floats:
    """Return each P_k(z) / sqrt(Z_k), whose products sum to f, and its derivative by R^2 / q0."""
    if not teacher.size:
        return np.stack([np.ones((1, len(z))), np.zeros((1, len(z)))])
    rho, spread = _correlation(overlaps)
    scaled = (teacher[:, None] - rho * z) / spread
    slopes = np.exp(-(scaled**2) / 2) * (scaled * rho / spread - z)
    slopes /= math.sqrt(2 * math.pi) * spread * 2 * rho
    both = [
        np.diff(ndtr(scaled), axis=0, prepend=0, append=1),
        np.diff(slopes, axis=0, prepend=0, append=0),
    ]
    return np.asarray(np.stack(both) / np.sqrt(class_shares(teacher))[:, None])


def _correlation(overlaps: Overlaps) -> tuple[float, float]:
    """Return rho = R / sqrt(q0), between z and the teacher's field, and sqrt(1 - rho^2)."""
    rest = overlaps.shared / overlaps.q0
    return math.sqrt(max(1 - rest, 1e-12)), math.sqrt(rest)


def _panels(
    teacher: Floats, ends: Floats, bonus: Floats, overlaps: Overlaps, w: float
) -> tuple[Floats, Floats]:
    """Return the edges of the panels of y and of z, which are narrow near the thresholds."""
    thresholds, root = ends[1:-1], math.sqrt(overlaps.q0)
    blur, reach = math.sqrt(overlaps.within), 4 * math.sqrt(overlaps.unexplained)
    # The favoured cell draws fields in from this much further away.
    reach += math.sqrt(np.ptp(bonus[np.isfinite(bonus)]))
    steps = _steps(1.5 / math.sqrt(w + 1 / overlaps.within), 2 * blur, reach)
    cells = np.argwhere(np.isfinite(bonus)).tolist()
    kinks = [
        _crossing(ends, a, b, np.array([bonus[a, c] - bonus[b, d]]))
        for (a, c), (b, d) in itertools.combinations(cells, 2)
        if a < b
    ]
    y_edges = np.concatenate([_around(thresholds, steps, _Y_LIMIT), *kinks])

    anchors, width = thresholds / root, blur / root
    if teacher.size:
        rho, spread = _correlation(overlaps)
        if spread < 0.7 * rho:
            anchors, width = np.append(anchors, teacher / rho), min(width, spread / rho)
    z_edges = _around(anchors, _steps(1.5 * width, 1.5 * width, reach / 2), _Z_LIMIT)
    return np.unique(np.clip(y_edges, -_Y_LIMIT, _Y_LIMIT).round(13)), z_edges


def _steps(first: float, widest: float, reach: float) -> Floats:
    """Return distances whose steps grow from `first` to `widest`, and again beyond `reach`."""
    distances = [0.0]
    while (last := distances[-1]) < 2 * _Y_LIMIT:
        step = min(first + 0.4 * last, widest + 0.6 * max(0, last - reach), 1.4)
        distances.append(last + step)
    return np.array(distances)


def _around(anchors: Floats, steps: Floats, limit: float) -> Floats:
    """Return edges at `steps` to both sides of each anchor, as far as halfway to the next."""
    anchors = np.sort(np.clip(anchors, -limit, limit))
    fences = np.concatenate([[-limit], (anchors[1:] + anchors[:-1]) / 2, [limit]])
    edges = anchors[:, None] + np.concatenate([-steps, steps])
    return np.unique(np.clip(edges, fences[:-1, None], fences[1:, None]))


@cache
def _rule(order: int) -> tuple[Floats, Floats, Floats]:
    """Return Gauss-Legendre nodes and weights, and each node's share of its weight below x.

    The shares are polynomials in x: the integrals of the Lagrange polynomials on the nodes.
    """
    nodes, weights = legendre.leggauss(order)
    integrals = legendre.legint(np.linalg.inv(legendre.legvander(nodes, order - 1)), lbnd=-1)
    shares = np.column_stack([legendre.leg2poly(each) for each in (integrals / weights).T])
    return nodes, weights, shares


def _nodes(edges: Floats, order: int) -> tuple[Floats, Floats]:
    nodes, weights, _ = _rule(order)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (1 + nodes)).ravel(), (halves * weights).ravel()


def _class_weights(edges: Floats, boundaries: Floats, order: int) -> Floats:
    """Return the share of each node's weight that each class of y2 has, as [class, y1, y2]."""
    n_panels, n_nodes = len(edges) - 1, boundaries.shape[1]
    below = np.zeros((len(boundaries) + 2, n_nodes, n_nodes))
    below[-1] = 1
    for shares, boundary in zip(below[1:], np.clip(boundaries, edges[0], edges[-1]), strict=False):
        panel = np.minimum(np.searchsorted(edges, boundary, side="right"), n_panels) - 1
        place = 2 * (boundary - edges[panel]) / (edges[panel + 1] - edges[panel]) - 1
        shares[:] = np.arange(n_nodes) < order * panel[:, None]
        crossed = np.vander(place, order + 1, increasing=True) @ _rule(order)[2]
        shares.reshape(n_nodes, n_panels, order)[np.arange(n_nodes), panel] = crossed
    return np.diff(below, axis=0)


def _boundaries(ends: Floats, least: Floats) -> Floats:
    """Return, at each y1, the y2 up to which the best cell has each class of y2 or a lower one."""
    n = len(least)
    pairs = itertools.combinations(range(n), 2)
    ties = {(a, c): _crossing(ends, a, c, least[c] - least[a]) for a, c in pairs}
    blocks = ([[ties[a, c] for c in range(b + 1, n)] for a in range(b + 1)] for b in range(n - 1))
    return np.array([np.min(block, axis=1).max(axis=0) for block in blocks])


def _crossing(ends: Floats, a: int, b: int, excess: Floats) -> Floats:
    """Return the y whose squared distance to class a exceeds that to a higher class b by this."""
    a_low, a_high, b_low, b_high = ends[[a, a + 1, b, b + 1]].tolist()

    def between(one: float, other: float) -> Floats:
        return (one + other) / 2 + excess / (2 * max(other - one, 1e-12))

    root, gap = np.sqrt(np.abs(excess)), b_low - a_high
    inside_a = np.where(root > b_low - a_low, between(a_low, b_low), b_low - root)
    inside_b = np.where(root > b_high - a_high, between(a_high, b_high), a_high + root)
    return np.where(root < gap, between(a_high, b_low), np.where(excess < 0, inside_a, inside_b))
