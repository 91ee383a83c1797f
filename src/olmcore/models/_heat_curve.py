"""What a model's levels say of heat: the curve, its peak, and ln W(E) with its slope."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from olmcore._numerics import Array
from olmcore._result import Result, Score, Unit
from olmcore.measures._boltzmann import NEGLIGIBLE
from olmcore.models._levels import Levels, States, standard_error

# A peak of n spins is at least about 1 / n wide, so this step in ln T finds the slopes of any.
_SEARCH_STEP = 0.01
_CURVE_POINTS, _MOST_BINS = 201, 1000
# Below this, a specific heat is rounding.
_FLAT = 1e-12
# A bin of ln W(E) is shown while its error is below this.
_LOG_PRECISION = 0.3


class HeatPeak(Result, eq=True):
    """Where a model's specific heat is highest. A frame has one row.

    Attributes
    ----------
    temperature, temperature_error : float
        T, at which the model as it stands is 1.
    specific_heat, specific_heat_error : float
        c there.

    Examples
    --------
    >>> from olmcore.ising import IsingModel
    >>> from olmcore.models import specific_heat
    >>> specific_heat(IsingModel([[0, 2], [2, 0]])).peak
    HeatPeak(temperature=1.6671, specific_heat=0.21961)
    """

    temperature: Score
    specific_heat: Score
    temperature_error: float
    specific_heat_error: float

    _shown = ("temperature", "specific_heat")


class HeatCurve(Result):
    """A model's specific heat against temperature. A frame has a row for each point.

    Attributes
    ----------
    temperature : ndarray
        Rising temperatures, which include 1.
    specific_heat, specific_heat_error : ndarray
        c at each, or NaN where an estimate cannot vouch for it.

    Examples
    --------
    >>> from olmcore.ising import IsingModel
    >>> from olmcore.models import specific_heat
    >>> list(specific_heat(IsingModel([[0, 1], [1, 0]])).curve.to_frame())
    ['temperature', 'specific_heat', 'specific_heat_error']
    """

    temperature: Array
    specific_heat: Annotated[Array, Unit(known=True)]
    specific_heat_error: Array

    def _table(self) -> Any:
        return dict(vars(self))


class Degeneracies(Result):
    """The number of states W(E) in bins of E = -ln p(s), in nats. A frame has a row for each bin.

    Attributes
    ----------
    energy, probability : ndarray
        The mean E of the states of each bin that is known, and its p(E) at T = 1.
    log_degeneracy, log_degeneracy_error : ndarray
        ln W(E).
    slope, slope_error : ndarray
        d ln W / dE, from a line through the bins nearby. It is 1 / T at the temperature whose
        likeliest energy this is. Zipf's law has a slope of 1 over a wide range.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.ising import IsingModel
    >>> from olmcore.models import specific_heat
    >>> levels = specific_heat(IsingModel(np.eye(4, k=1))).levels
    >>> np.exp(levels.log_degeneracy).round().tolist()
    [2.0, 6.0, 6.0, 2.0]
    """

    energy: Array
    probability: Array
    log_degeneracy: Array
    log_degeneracy_error: Array
    slope: Array
    slope_error: Array

    def _table(self) -> Any:
        return dict(vars(self))


def heat_at(levels: Levels, temperature: Array) -> tuple[Array, Array]:
    """Return c and its error, which are NaN outside the temperatures that hold."""
    beta = 1 / temperature
    heats = np.where(
        (levels.hottest <= beta) & (beta <= levels.coldest), levels.heats(beta), np.nan
    )
    return heats[0], standard_error(heats) + 0 * heats[0]


def find_peak(levels: Levels) -> HeatPeak | None:
    """Return the highest specific heat, unless it is not clearly above both ends of the range."""
    energy, log_degeneracy = (
        part[np.isfinite(levels.whole.log_degeneracy)] for part in levels.whole
    )
    gaps = energy[1:] - energy[0]
    if not len(gaps) or gaps[-1] < 1e-9 or math.isnan(levels.coldest):
        return None
    frozen = (np.abs(log_degeneracy[1:] - log_degeneracy[0]) + NEGLIGIBLE) / np.maximum(gaps, 1e-9)
    low, high = max(levels.hottest, 0.1 / gaps[-1]), min(levels.coldest, frozen.max())
    if low >= high:
        return None
    beta = np.geomspace(low, high, math.ceil(math.log(high / low) / _SEARCH_STEP) + 2)
    heat = levels.whole.variance(beta) * beta**2 / levels.n_units
    top = int(heat.argmax())
    ends = levels.heats(beta[[top, 0, -1]])
    drops = ends[:, :1] - ends[:, 1:]
    if (drops[0] <= 2 * standard_error(drops) + _FLAT).any():
        return None
    # The halves seek their own top on the same hill.
    lower = np.flatnonzero(heat < 0.7 * heat[top])
    hill = beta[max(lower[lower < top], default=0) : min(lower[lower > top], default=len(beta)) + 1]
    tops = np.array([_climb(each, hill) for each in (levels.whole, *levels.halves)])
    tops[:, 1] /= levels.n_units
    return HeatPeak(*tops[0].tolist(), *standard_error(tops).tolist())


def _climb(states: States, beta: Array) -> tuple[float, float]:
    for _ in range(8):
        heat = states.variance(beta) * beta**2
        top = int(heat.argmax())
        best = float(1 / beta[top]), float(heat[top])
        beta = np.linspace(beta[max(top - 1, 0)], beta[min(top + 1, len(beta) - 1)], 11)
    return best


def temperatures_for(models: Sequence[Levels]) -> Array:
    """Return temperatures about 1 and about each model's peak, with more points on the peaks."""
    peaks = [peak.temperature for peak in map(find_peak, models) if peak]
    # A null without structure has its peak far off, and should not squeeze the model's.
    near = [each for each in peaks if 0.1 < each / peaks[0] < 10]
    broad = np.geomspace(min([1, *near]) / 3, max([1, *near]) * 3, _CURVE_POINTS)
    fine = [each * np.exp(np.linspace(-0.03, 0.03, 13)) for each in near]
    return np.unique(np.concatenate([broad, [1], *fine]))


def degeneracies(levels: Levels, delta: float) -> Degeneracies:
    """Gather the levels into bins of `delta` nats, or wider ones if those would be too many."""
    energy, log_degeneracy = (
        part[np.isfinite(levels.whole.log_degeneracy)] for part in levels.whole
    )
    width = delta * max(math.ceil((energy[-1] - energy[0]) / delta / _MOST_BINS), 1)
    bins, starts, place = np.unique(np.rint(energy / width), return_index=True, return_inverse=True)
    logs = np.full((1 + len(levels.halves), len(bins)), -np.inf)
    for row, each in zip(logs, (levels.whole, *levels.halves), strict=True):
        places = np.searchsorted(bins, np.rint(each.energy / width)).clip(max=len(bins) - 1)
        np.logaddexp.at(row, places, each.log_degeneracy)
    mean = np.add.reduceat(energy * np.exp(log_degeneracy - logs[0, place]), starts)
    probability = np.add.reduceat(np.exp(log_degeneracy - energy), starts)

    low, high = (
        _reach(energy, log_degeneracy, *end) for end in ((levels.coldest, -1), (levels.hottest, 1))
    )
    is_known = (standard_error(logs) < _LOG_PRECISION) & (low <= mean) & (mean <= high)
    mean, logs = mean[is_known], logs[:, is_known]
    spread = math.sqrt(levels.whole.variance(np.ones(1))[0])
    slopes = _slopes(mean, logs, max(width, spread / 4))
    error = np.hypot(standard_error(logs), levels.log_z_error)
    return Degeneracies(
        mean, probability[is_known], logs[0], error, slopes[0], standard_error(slopes)
    )


def _reach(energy: Array, log_degeneracy: Array, beta: float, side: int) -> float:
    """Return the energy two standard deviations to one `side` of the mean at this beta."""
    if not 0 < beta < math.inf:
        return math.nan if math.isnan(beta) else side * math.inf
    logs = log_degeneracy - beta * energy
    mean = np.average(energy, weights=(odds := np.exp(logs - logs.max())))
    return float(mean + 2 * side * math.sqrt(np.average((energy - mean) ** 2, weights=odds)))


def _slopes(energy: Array, logs: Array, width: float) -> Array:
    """Fit a line about each bin, to each row of `logs`, with Gaussian weights."""
    if len(energy) < 2:
        return np.full(logs.shape, np.nan)
    apart = energy - energy[:, None]
    # Where levels are sparse, the weights widen until they take in the neighbours.
    widths = np.maximum(width, np.sort(np.abs(apart), axis=1)[:, 1:2])
    weights = np.exp(-((apart / widths) ** 2) / 2)
    apart -= np.average(apart, axis=1, weights=weights)[:, None]
    lines = weights * apart / (weights * apart**2).sum(axis=1, keepdims=True)
    return np.asarray(np.einsum("hl,bl->hb", logs, lines))
