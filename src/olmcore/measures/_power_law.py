"""The exponent of m_k, by maximum likelihood."""

import math

import numpy as np
from numpy.typing import NDArray

from olmcore._result import Result, Score

_FEWEST_STATES = 20
# Of the largest gap between the observed and the fitted distribution, times sqrt(states).
# A true power law exceeds it about once in a hundred fits.
_MOST_MISFIT = 1.0
_SUMMED_TERMS = 1000
_MAX_STEPS = 100


class PowerLaw(Result, eq=True):
    """The fit of m_k ~ k^-exponent to the states seen at least `min_frequency` times.

    m_k is the number of states that were seen k times. The exponent has no unit, and is 2 for
    Zipf's law. A sample of maximal relevance has 1 + mu, where -mu is the slope of H[k] against
    H[s].

    A frame has one row.

    Attributes
    ----------
    exponent, exponent_error : float or None
        The estimate and its standard error; None if all states are equally frequent. The error is
        also None if the rows depend on each other too much to show it.
    min_frequency : int
        The least of k = 1, 2, 3, 5, 8, ... from which a power law fits, or 1 if there is none.
    n_states : int
        The states that were fitted.
    converged : bool
        Whether a power law fits. If not, `reason` says why, and the exponent is NaN.
    reason : str or None
        Why it has not converged.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.measures import analyse_sample
    >>> counts = np.random.default_rng(0).zipf(2.5, 2000)
    >>> fit = analyse_sample(np.arange(2000), weights=counts).power_law
    >>> round(fit.exponent, 1), round(fit.exponent_error, 2), fit.converged
    (2.5, 0.04, True)
    """

    exponent: Score | None
    exponent_error: float | None
    min_frequency: int
    n_states: int
    converged: bool
    reason: str | None


def fit_power_law(frequencies: NDArray[np.int64], multiplicities: NDArray[np.int64]) -> PowerLaw:
    """Fit P(k) = k^-a / zeta(a, k_min) to the states' frequencies, raising k_min until it fits."""
    n_states = int(multiplicities.sum())
    if len(frequencies) == 1:
        return PowerLaw(None, None, 1, n_states, False, "All states are equally frequent.")
    least = 1
    # With two frequencies, one exponent fits nearly anything.
    while (tail := frequencies >= least).sum() > 2 and multiplicities[tail].sum() >= _FEWEST_STATES:
        k, m = frequencies[tail], multiplicities[tail]
        exponent, error = _maximise(k, m, least)
        if _misfit(k, m, least, exponent) <= _MOST_MISFIT:
            return PowerLaw(exponent, error, least, int(m.sum()), True, None)
        least = math.ceil(1.5 * least)
    reason = "m_k is not a power law." if least > 1 else "Too few states repeat to test the fit."
    return PowerLaw(*_maximise(frequencies, multiplicities, 1), 1, n_states, False, reason)


def tail_exponent(k: NDArray[np.int64], m: NDArray[np.int64], least: int) -> float:
    """Return the exponent of the states seen at least so often, or NaN if they have none."""
    tail = k >= least
    return _maximise(k[tail], m[tail], least)[0] if tail.sum() > 1 else math.nan


def _maximise(k: NDArray[np.int64], m: NDArray[np.int64], least: int) -> tuple[float, float]:
    """Match the mean of ln k by Newton's method. Its variance is the Fisher information."""
    observed = float(m @ np.log(k / least) / m.sum())
    logs = np.log1p(np.arange(_SUMMED_TERMS) / least)
    # Past the summed terms the series is an integral, from half a step before.
    edge = math.log1p((_SUMMED_TERMS - 0.5) / least)
    exponent = 1 + 1 / (observed + 1)
    for _ in range(_MAX_STEPS):
        terms, reach = np.exp(-exponent * logs), 1 / (exponent - 1)
        rest = least * reach * math.exp(-edge / reach)
        total = terms.sum() + rest
        mean = (terms @ logs + rest * (edge + reach)) / total
        variance = (terms @ logs**2 + rest * ((edge + reach) ** 2 + reach**2)) / total - mean**2
        step = (mean - observed) / variance
        exponent = max(exponent + step, (1 + exponent) / 2)
        if abs(step) < 1e-10 * exponent:
            break
    return float(exponent), 1 / math.sqrt(m.sum() * variance)


def _misfit(k: NDArray[np.int64], m: NDArray[np.int64], least: int, exponent: float) -> float:
    """Return Kolmogorov and Smirnov's distance, times the root of the number of states."""
    terms = (1 + np.arange(_SUMMED_TERMS) / least) ** -exponent
    remaining = np.append(terms[::-1].cumsum()[::-1], 0)

    def at_least(frequency: NDArray[np.int64]) -> NDArray[np.float64]:
        edge = (np.maximum(frequency, least + _SUMMED_TERMS) - 0.5) / least
        rest = least * edge ** (1 - exponent) / (exponent - 1)
        return remaining[np.minimum(frequency - least, _SUMMED_TERMS)] + rest

    total, above = at_least(np.array([least])), 1 - m.cumsum() / m.sum()
    gaps = [at_least(k + 1) / total - above, at_least(k) / total - above - m / m.sum()]
    return float(np.abs(gaps).max() * math.sqrt(m.sum()))
