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

_SLOWEST, _FAINT_SCORE, _FAINT_WIDENING = 4, 2.5, 1.5
_PARTS = 64
# The drifts that are weighed: their memories in parts, and their variances over that of the noise.
_MEMORIES, _STRENGTHS = np.geomspace(_PARTS / 256, _PARTS / 4, 7), np.geomspace(1e-2, 1e3, 16)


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
    is_slow = drifting_error(means) > _FAINT_WIDENING * means.std() / math.sqrt(len(means))
    return len(values) / _PARTS * is_slow


def drifting_error(values: Array) -> float:
    """Return the standard error of the mean, were the series noise plus a drift with r(k) = e^-k/T.

    Blocks that are not much longer than T miss most of the variance, and T cannot be told from so
    few of them. So the variance is averaged over every T and strength, each by its likelihood.
    """
    if len(values) < _PARTS:
        return 0.0
    starts = np.arange(_PARTS) * len(values) // _PARTS
    means = np.add.reduceat(values - values.mean(), starts) / np.diff(starts, append=len(values))
    if not (power := np.square(_cosines()[1:] @ means)).any():
        return 0.0
    variances = _variances()
    scales = (power / variances[:, 1:]).mean(axis=1)
    logs = -(np.log(variances[:, 1:]).sum(axis=1) + len(power) * np.log(scales)) / 2
    variance = np.average(scales * variances[:, 0], weights=np.exp(logs - logs.max()))
    return math.sqrt(variance / _PARTS)


@cache
def _cosines() -> Array:
    waves = np.cos(np.outer(np.arange(_PARTS), np.arange(_PARTS) + 0.5) * math.pi / _PARTS)
    return np.asarray(waves / np.linalg.norm(waves, axis=1, keepdims=True))


@cache
def _variances() -> Array:
    """Return, for each drift, the variance of each cosine component over that of the noise."""
    lags = np.abs(np.subtract.outer(np.arange(_PARTS), np.arange(_PARTS)))
    own = [(_cosines() @ np.exp(-lags / each) * _cosines()).sum(axis=1) for each in _MEMORIES]
    return 1 + np.multiply.outer(_STRENGTHS, own).reshape(-1, _PARTS)
