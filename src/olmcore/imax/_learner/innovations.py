"""Evidence that two series move together, which their slow parts cannot hide.

A few hundred rows of a slow series hold only a few independent values, but nearly as many
independent *innovations*: what each row adds to the one before.
"""

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.dependence import Array, Index, principal_components, standardised

_AXES = 3


def coincidence(one: Array, two: Array, rows: Index) -> Array:
    """Return how well the innovations of `one` at `rows` match those of `two`, at each shift.

    It is the sum over pairs of axes of (sum x y)^2 / sum x^2 y^2. The divisor keeps unrelated
    jumps at the same rows, as where subjects change, from counting as agreement.
    """
    n_rows, is_tested = len(one), np.zeros(len(one))
    is_tested[rows] = 1
    first, second = _innovations(one) * is_tested, _innovations(two)

    def shifted(x: Array, y: Array) -> Array:
        return np.fft.irfft(np.fft.rfft(x).conj() * np.fft.rfft(y), n_rows)

    terms = (shifted(x, y) ** 2 / (shifted(x**2, y**2) + 1e-6) for x in first for y in second)
    return sum(terms, np.zeros(n_rows))


def joint_p_value(*scores: Array) -> float:
    """Return the rank of the first candidate by Fisher's product of its ranks, as a share."""
    product = np.prod([_as_high(each) for each in scores], axis=0)
    return float((product <= product[0]).mean())


def _as_high(scores: Array) -> NDArray[np.intp]:
    """Count for each score those that reach it. Equal ones may differ by rounding."""
    return len(scores) - np.searchsorted(np.sort(scores), scores - 1e-12)


def _innovations(fields: Array) -> Array:
    """Return a row for each leading axis of the fields, less what the step before predicts."""
    scaled = standardised(fields.reshape(len(fields), -1))
    if scaled.shape[1] > 1:
        scaled = principal_components(scaled, _AXES)
    axes = scaled.T.astype(np.float64)
    slope = (axes[:, 1:] * axes[:, :-1]).mean(axis=1, keepdims=True)
    return np.pad(axes[:, 1:] - slope * axes[:, :-1], ((0, 0), (1, 0)))
