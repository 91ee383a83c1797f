"""The most that the relevance H[k] of N samples can be, at a given resolution.

Relaxing the constraints on H[s] and on sum_k k m_k = N, with multipliers a = 1 + mu >= 0 and
lambda, leaves a separate maximum over each whole number m_k:

    H[k] <= H[s] + B(a, lambda) - a H[s]
    B = a ln N - lambda + (1/N) sum_k k max_m [m (lambda - a ln k) - m ln m],   0 <= m <= N/k

B is convex and piecewise linear, so both multipliers are found by cutting planes. Every pair gives
a true bound, so the tolerances below decide only how tight it is.
"""

import math
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import require_integer

MAX_SAMPLES = 10**12

_TOLERANCE = 1e-7
_INNER_TOLERANCE = 1e-9
# Samples that attain the bound must not exceed it through rounding.
_ROUNDING = 1e-12
_MAX_CUTS = 200


class _Plane(NamedTuple):
    """B at fixed a for one choice of the m_k: offset + a resolution + lambda surplus."""

    price: float  # the lambda at which this choice is the best
    value: float
    offset: float
    resolution: float
    surplus: float


class _Vertex(NamedTuple):
    """The least B at one slope a, and the point of the curve at which it is tangent."""

    slope: float
    value: float
    offset: float  # H[k] - H[s]
    resolution: float
    low_price: float
    high_price: float


@overload
def max_relevance(resolution: float, n_samples: int) -> float: ...
@overload
def max_relevance(
    resolution: NDArray[Any] | list[float], n_samples: int
) -> NDArray[np.float64]: ...
def max_relevance(resolution: ArrayLike, n_samples: int) -> float | NDArray[np.float64]:
    """Return the most that the relevance H[k] of a sample could be, given its size and resolution.

    It is a proven upper bound. It is 0 at H[s] = 0 and at H[s] = ln N, and never exceeds H[s].

    Parameters
    ----------
    resolution : float or array_like
        The sample's H[s], in nats.
    n_samples : int
        Its number of rows, N.

    Returns
    -------
    float or ndarray
        The bound in nats, or NaN outside 0 <= H[s] <= ln N, where there is no such sample.

    Examples
    --------
    >>> from olmcore.measures import max_relevance
    >>> round(max_relevance(8.0, 60_000), 4)
    4.6712
    """
    n_samples = require_integer("n_samples", n_samples, 1, MAX_SAMPLES)
    given = np.asarray(resolution, dtype=np.float64)
    highest = math.log(n_samples)
    bound = np.where((given >= -1e-9) & (given <= highest + 1e-9), 0.0, np.nan)
    inside = (given > 0) & (given < highest - 4 * math.ulp(highest))
    if inside.any():
        targets = given[inside]
        gap = _Relaxation(n_samples).minimise(targets)
        bound[inside] = np.clip(targets + gap + _ROUNDING, 0.0, targets)
    return bound if bound.ndim else float(bound)


class _Relaxation:
    def __init__(self, n_samples: int) -> None:
        self.n_samples = n_samples
        # One state at each frequency up to sqrt(2N) already uses every sample. So the best lambda
        # leaves all higher frequencies empty, and the sum has only this many terms.
        terms = min(n_samples, math.isqrt(2 * n_samples) + 1)
        frequencies = np.arange(1.0, terms + 1)
        self.log_frequencies = np.log(frequencies)
        self.weights = frequencies / n_samples
        self.most_states = n_samples // frequencies

    def minimise(self, targets: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the least B - a H[s] for each H[s] of `targets`, sharing cuts between them."""
        log_n = math.log(self.n_samples)
        # The ends of the curve: one state seen N times, and N states seen once. Past this
        # slope no frequency but 1 is worth its price.
        price = 2 + log_n
        slope = price / math.log(2)
        first = _Vertex(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        last = _Vertex(slope, (slope - 1) * log_n, -log_n, log_n, price, price)

        best = np.minimum(0.0, last.value - last.slope * targets)
        pending = [(first, last, np.arange(targets.size), 0)]
        while pending:
            left, right, chosen, cuts = pending.pop()
            if right.resolution <= left.resolution or cuts == _MAX_CUTS:
                continue
            slope = (left.offset - right.offset) / (right.resolution - left.resolution)
            chord = left.offset - slope * (targets[chosen] - left.resolution)
            chosen = chosen[best[chosen] - chord > _TOLERANCE]
            if chosen.size == 0 or not left.slope < slope < right.slope:
                continue
            # The best lambda rises with a, so the neighbours bracket it.
            middle = self._vertex(slope, left.low_price, right.high_price)
            best[chosen] = np.minimum(best[chosen], middle.value - slope * targets[chosen])
            below = targets[chosen] < middle.resolution
            pending += [
                (left, middle, chosen[below], cuts + 1),
                (middle, right, chosen[~below], cuts + 1),
            ]
        return best

    def _vertex(self, slope: float, low_price: float, high_price: float) -> _Vertex:
        """Minimise B over lambda, between a price that fills too few samples and one enough."""
        low = self._plane(slope, low_price)
        high = self._plane(slope, min(high_price, slope * math.log(self.weights.size + 1)))
        value = min(low.value, high.value)
        for _ in range(_MAX_CUTS):
            rise = high.value - low.value - high.surplus * (high.price - low.price)
            step = rise / (low.surplus - high.surplus)
            if value - (low.value + step * low.surplus) <= _INNER_TOLERANCE:
                break
            plane = self._plane(slope, low.price + step)
            value = min(value, plane.value)
            low, high = (plane, high) if plane.surplus < 0 else (low, plane)
        share = low.surplus / (low.surplus - high.surplus)
        offset = low.offset + share * (high.offset - low.offset)
        resolution = low.resolution + share * (high.resolution - low.resolution)
        return _Vertex(slope, value, offset, resolution, low.price, high.price)

    def _plane(self, slope: float, price: float) -> _Plane:
        terms = int(np.searchsorted(self.log_frequencies, price / slope, side="right"))
        log_k = self.log_frequencies[:terms]
        gain = price - slope * log_k
        # m gain - m ln m is concave, so the best whole m is next to its peak at exp(gain - 1).
        fewer = np.minimum(np.floor(np.exp(gain - 1)), self.most_states[:terms] - 1)
        step_cost = np.log1p(fewer) + fewer * np.log1p(1 / np.maximum(fewer, 1))
        states = fewer + (gain > step_cost)
        shares = self.weights[:terms] * states
        offset = -float((shares * np.log(np.maximum(states, 1))).sum())
        resolution = math.log(self.n_samples) - float((shares * log_k).sum())
        # Counted in whole samples, so that its sign is never a matter of rounding.
        surplus = round(float(shares.sum()) * self.n_samples) / self.n_samples - 1
        value = offset + slope * resolution + price * surplus
        return _Plane(price, value, offset, resolution, surplus)
