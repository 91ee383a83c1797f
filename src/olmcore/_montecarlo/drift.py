"""What a slow drift under much noise does to the error of one mean.

Both functions work on the series' cosine components, which are nearly independent of each other.
The mean is the slowest of them all, so its variance is read from those that come next.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.dependence import HARMLESS, POINTS, Array
from olmcore._montecarlo.weights import log_mean_exp

_SLOWEST, _FAINT_SCORE, _FAINT_WIDENING = 4, 2.5, 1.5
_PARTS, _FINE_PARTS = 64, 512
# The drifts that are weighed: their variances over that of the noise, and for those that never
# forget, Hurst's exponent H. Those are taken to be this likely before the series is seen.
_STRENGTHS, _HURST, _ENDLESS = np.geomspace(1e-2, 1e3, 16), np.linspace(0.6, 0.95, 8), 0.1


def faint_memory(values: NDArray[Any]) -> float:
    """Return the memory of a drift that widens the error of this one mean, or 0 if none shows.

    The power of the slowest 4, 8, 16, ... cosines is set against that of all. With one series and
    a chi-squared law this is keener than `find_dependence`, at a false alarm in 20.
    """
    run = -(-len(values) // (POINTS // 2))
    means = values[: len(values) // run * run].reshape(-1, run).mean(axis=1, dtype=np.float64)
    if len(means) < 8 * _SLOWEST or np.ptp(means) <= 1e-9 * np.abs(means).max():
        return 0.0
    power = np.abs(np.fft.rfft(np.append(means, means[::-1]))[1:-1]) ** 2
    counts = _SLOWEST * 2 ** np.arange(int(math.log2(len(means) / (8 * _SLOWEST))) + 1)
    ratios = power.cumsum()[counts - 1] / counts / power.mean()
    # Wilson and Hilferty's normal score.
    scores = (np.cbrt(ratios) - 1) * np.sqrt(4.5 * counts) + 1 / np.sqrt(4.5 * counts)
    scores[ratios < 1 + HARMLESS] = 0
    if scores[best := scores.argmax()] >= _FAINT_SCORE:
        return float(len(values) / (2 * counts[best]) * (1 - 1 / ratios[best]))
    # A drift as slow as a few cosines shows better in its likelihood.
    is_slow = _weigh(means, _PARTS)[1] > _FAINT_WIDENING**2 * means.var() / len(means)
    return len(values) / _PARTS * is_slow


def drifting_error(values: Array, *, is_faint: bool) -> float:
    """Return the standard error of the mean, were the series noise plus a drift.

    Its r(k) is e^-k/T, or k^(2H - 2) as in 1/f noise. Blocks that are not much longer than T miss
    most of the variance, and T cannot be told from so few of them. So the variance is averaged over
    every T, H and strength, each by its likelihood. Only many scales tell the two laws apart,
    and a faint drift shows at too few.
    """
    if is_faint:
        return math.sqrt(_weigh(values, _PARTS)[1])
    parts = min(_FINE_PARTS, 2 ** (len(values).bit_length() - 1))
    fading, (endless, variance) = _weigh(values, parts)[0], _weigh(values, parts, endless=True)
    share = (1 + math.tanh((endless - fading + math.log(_ENDLESS / (1 - _ENDLESS))) / 2)) / 2
    return math.sqrt(share * variance + (1 - share) * _weigh(values, _PARTS)[1])


def _weigh(values: Array, parts: int, endless: bool = False) -> tuple[float, float]:
    """Return ln of the likelihood of one law of drift, and the variance of the mean under it."""
    if len(values) < _PARTS:
        return 0.0, 0.0
    starts = np.arange(parts) * len(values) // parts
    means = np.add.reduceat(values, starts) / np.diff(starts, append=len(values)) - values.mean()
    if not (power := np.square(_cosines(parts)[1:] @ means)).any():
        return 0.0, 0.0
    variances = _variances(parts, endless)
    scales = (power / variances[:, 1:]).mean(axis=1)
    logs = -(np.log(variances[:, 1:]).sum(axis=1) + len(power) * np.log(scales)) / 2
    variance = np.average(scales * variances[:, 0], weights=np.exp(logs - logs.max()))
    return log_mean_exp(logs), float(variance) / parts


@cache
def _cosines(parts: int) -> Array:
    waves = np.cos(np.outer(np.arange(parts), np.arange(parts) + 0.5) * math.pi / parts)
    return np.asarray(waves / np.linalg.norm(waves, axis=1, keepdims=True))


@cache
def _variances(parts: int, endless: bool) -> Array:
    """Return, for each drift, the variance of each cosine component over that of the noise."""
    lags = np.abs(np.arange(2.0 * parts) - parts)
    if endless:
        # Fractional Gaussian noise. A weak one would explain any series, and widen every error.
        twice, strengths = 2 * _HURST[:, None], _STRENGTHS[_STRENGTHS > 0.4]
        correlations = ((lags + 1) ** twice + np.abs(lags - 1) ** twice) / 2 - lags**twice
    else:
        memories = 2.0 ** np.arange(-2, parts.bit_length() - 2.9, 0.5)
        correlations, strengths = np.exp(-lags / memories[:, None]), _STRENGTHS
    overlaps = np.fft.irfft(np.abs(np.fft.rfft(_cosines(parts), 2 * parts)) ** 2)
    own = np.einsum("dl,cl->dc", np.fft.fftshift(correlations, 1), overlaps)
    return 1 + np.multiply.outer(strengths, own).reshape(-1, parts)
