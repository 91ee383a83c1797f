"""Importance weights, given by their logarithms: their mean, their worth, and resampling."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from olmcore._native.blas import lbfgs

Array = NDArray[np.float64]


def log_mean_exp(values: Array) -> float:
    """Return the logarithm of the mean of exp(values)."""
    return float(values.max() + np.log(np.exp(values - values.max()).mean()))


def effective_size(log_weights: Array) -> float:
    """Return (sum w)^2 / sum w^2, the number of equal weights that these are worth."""
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / (weights**2).sum())


def weigh_strata(strata: Sequence[Array]) -> tuple[float, float, Array]:
    """Return ln of the sum of the strata's mean weights, its standard error, and their shares."""
    top = max(each.max() for each in strata)
    weights = [np.exp(each - top) for each in strata]
    means = np.array([each.mean() for each in weights])
    variance = sum(each.var(ddof=1) / len(each) for each in weights)
    total = float(means.sum())
    return float(top) + math.log(total), math.sqrt(variance) / total, means / total


def resample(log_weights: Array, size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return `size` indices in proportion to the weights, in random order.

    Each occurs as often as it should, rounded up or down, so repeats are as few as they can be.
    """
    running = np.exp(log_weights - log_weights.max()).cumsum()
    points = (np.arange(size) + rng.random()) * running[-1] / size
    return rng.permutation(np.searchsorted(running, points).clip(max=len(running) - 1))


def tilt_to(target: Array, places: Array, log_weights: Array, boldest: float) -> Array:
    """Return the tilt a for which weights times exp(a.place) give `places` the mean `target`.

    A Gaussian prior with the standard deviation `boldest` keeps it finite.
    """

    def loss(tilt: Array) -> tuple[float, Array]:
        logs, ridge = log_weights + places @ tilt, tilt / boldest**2
        log_z = log_mean_exp(logs)
        mean = np.exp(logs - log_z) @ places / len(logs)
        return log_z + float(tilt @ (ridge / 2 - target)), mean - target + ridge

    return np.asarray(lbfgs(loss, np.zeros(len(target))).x)


def equal_steps(times: Array, lengths: Array, n_steps: int) -> Array:
    """Return times that cut a path into equal steps, given the positive lengths between `times`."""
    distance = np.concatenate([[0.0], np.cumsum(lengths)])
    return np.interp(np.linspace(0, distance[-1], n_steps + 1), distance, times)
