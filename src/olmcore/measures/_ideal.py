"""The ideal learning machine of Appendix B of the relevance paper.

Its energies have a density proportional to exp(nu E) on [0, Ebar]. In terms of the tilt
x = nu Ebar, with L(x) = ln((e^x - 1) / x), Eqs. 55 to 57 read

    H[s] = Ebar L'(x)        h[E] = ln Ebar + L(x) - x L'(x)        ln N = L(x + Ebar) - L(x)

L is smooth, so nu = 0 (x = 0) and nu = -1 (x + Ebar = 0) need no special case.
"""

from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import require_positive
from olmcore._numerics import Array

# The search runs over asinh(x). At this limit h[E] has long reached its asymptote.
_REACH = 80.0
_BISECTIONS = 64


@overload
def ideal_relevance(resolution: float, log_n_states: float) -> float: ...
@overload
def ideal_relevance(resolution: NDArray[Any] | list[float], log_n_states: float) -> Array: ...
def ideal_relevance(resolution: ArrayLike, log_n_states: float) -> float | Array:
    """Return the relevance of the ideal machine, which a trained one can be compared with.

    That machine has N states, and their number grows exponentially with the energy (Appendix B of
    the relevance paper). It is the best machine of that shape, not a proven bound.

    Parameters
    ----------
    resolution : float or array_like
        H[s], in nats.
    log_n_states : float
        ln N: n ln 2 for n binary units, or the logarithm of a sample's size.

    Returns
    -------
    float or ndarray
        The differential entropy h[E] of Eq. 56, in nats. With bins of width Delta, the relevance is
        h[E] - ln Delta (Eq. 47). It is NaN unless 1 - 1/N < H[s] < ln N.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.measures import ideal_relevance
    >>> round(ideal_relevance(8.0, 20 * np.log(2)), 2)
    2.82
    """
    log_n_states = require_positive("log_n_states", log_n_states)
    given = np.asarray(resolution, dtype=np.float64)
    solvable = ((given >= 1) | (given > -np.expm1(-log_n_states))) & (given < log_n_states)
    targets = given[solvable]

    # At a fixed H[s], N falls as the tilt grows.
    low, high = np.full_like(targets, -_REACH), np.full_like(targets, _REACH)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        too_many = _log_n_states(np.sinh(middle), targets) > log_n_states
        low, high = np.where(too_many, middle, low), np.where(too_many, high, middle)

    tilt = np.sinh(low)
    size = np.abs(tilt)
    entropy = np.full_like(given, np.nan)
    entropy[solvable] = np.log(targets / _mean(tilt)) + _log_norm(size) + size * _mean(-size)
    return entropy if entropy.ndim else float(entropy)


def _log_n_states(tilt: Array, resolution: Array) -> Array:
    """Return ln N of Eq. 57, with Ebar taken from Eq. 55."""
    top = resolution / _mean(tilt)
    # Far to the left Ebar = -x H[s], and the plain sum would cancel to noise near nu = -1.
    shifted = np.where(tilt < -50, tilt * (1 - resolution), tilt + top)
    linear = np.where(tilt > 0, top, np.maximum(shifted, 0))
    return linear + _log_norm(np.abs(shifted)) - _log_norm(np.abs(tilt))


def _log_norm(size: Array) -> Array:
    """Return L(-size), for size >= 0. For either sign, L(x) = max(x, 0) + L(-|x|)."""
    size = np.maximum(size, np.finfo(float).tiny)
    return np.log(-np.expm1(-size) / size)


def _mean(tilt: Array) -> Array:
    """Return L'(x), the mean of E / Ebar."""
    small = np.abs(tilt) < 0.02
    size = np.where(small, 1.0, np.abs(tilt))
    left = 1 / size + np.exp(-size) / np.expm1(-size)
    series = 1 / 2 + tilt / 12 - tilt**3 / 720 + tilt**5 / 30240
    return np.where(small, series, np.where(tilt < 0, left, 1 - left))
