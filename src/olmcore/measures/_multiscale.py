"""The multi-scale relevance of a spike train (Cubero, Marsili and Roudi 2020)."""

import math
import warnings
from dataclasses import replace
from functools import lru_cache
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, OlmcoreWarning, require_integer, require_positive
from olmcore._native import cpu, seeds
from olmcore._native.threads import Progress, ordered_map, resolve_threads
from olmcore._result import Result, Score, Seconds
from olmcore.measures._kernels._bin_spikes import binned_entropies
from olmcore.measures._observed import Intervals, duration, intersection, select, when_observed
from olmcore.measures._times import Rounding, as_window, in_seconds, sorted_times, ticks_of

# Up to here the kernel's doubles find every bin exactly: 78 hours in nanoseconds.
MAX_TICKS = 2**48
MAX_NULLS = 10**6
# A wrong unit of time moves the spikes by a factor of a thousand or more.
LEAST_SPAN = 0.01

_SPIKES_PER_TASK = 100_000
_NULLS_PER_TASK = 20
# Different counts can have the same H[s], as 4 ln 4 = 4 (2 ln 2). Rounding must not order them.
_TIE = 1e-14
_WHOLE = 1e-6


class MultiscaleRelevance(Result):
    """One cell's multi-scale relevance (MSR): how richly its firing varies over all time scales.

    Times are in the unit of a plain `dt`, or else seconds. With under two spikes the curve is empty
    and the values are None. A frame has a row for each width of bin.

    Attributes
    ----------
    n_spikes, n_outside : int
        The spikes in the observed part of the window, and the others.
    observed : float
        The length of that part.
    bin_widths : ndarray
        The width of a bin at each point of the curve.
    resolution, relevance : ndarray
        H[s] and H[k] at those widths, divided by ln `n_spikes`, so that they have no unit.
    msr : float or None
        The area under that curve, which has no unit either.
    relevance_width, tradeoff_width : float or None
        The widths with the highest H[k], and the highest H[s] + H[k]. A tie goes to the wider.
    null_mean, null_sd : float or None
        The mean and the standard deviation of the MSR of trains with as many spikes at random.
    reason : str
        Why there is no MSR, or else empty.

    Examples
    --------
    >>> from olmcore.measures import multiscale_relevance
    >>> cell = multiscale_relevance([0.11, 0.12, 0.13, 0.75, 3.0], dt=0.01, window=(0, 1))
    >>> cell.n_spikes, cell.n_outside, list(cell.to_frame())
    (4, 1, ['bin_width', 'resolution', 'relevance'])
    """

    n_spikes: int
    n_outside: int
    observed: Seconds
    bin_widths: NDArray[np.float64]
    resolution: NDArray[np.float64]
    relevance: NDArray[np.float64]
    msr: Score | None = None
    relevance_width: Seconds | None = None
    tradeoff_width: Seconds | None = None
    null_mean: Score | None = None
    null_sd: Score | None = None
    reason: str = ""

    _shown = ("n_spikes", "msr", "excess")

    @property
    def excess(self) -> Score | None:
        """The MSR less the null's mean."""
        return None if self.msr is None or self.null_mean is None else self.msr - self.null_mean

    def _table(self) -> Any:
        return {"bin_width": self.bin_widths, **self._attributes("resolution", "relevance")}


def multiscale_relevance(
    times: ArrayLike,
    dt: float,
    window: ArrayLike,
    *,
    rounding: Rounding = "exact",
    n_null: int = 0,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> MultiscaleRelevance:
    """Return the area under a spike train's curve of H[k] against H[s], both over ln M.

    The window [start, stop) has T = round((stop - start) / dt) ticks, and each of the M spikes
    inside it falls on tick floor((t - start) / dt), or on the last if that is past the end. The
    ticks are cut into n bins, for about 100 log-spaced n from 2 to T, and a spike's state is its
    bin. Time that was not observed is cut out first, and the rest joined, for the null too.

    Parameters
    ----------
    times : array_like
        One cell's spike times, which may be unsorted or repeated. Those of `read_spikes` and of
        pynapple know when they were observed.
    dt : float
        The length of a tick, the finest bin.
    window : (float, float), or rows of them
        The start and the stop of the time to use. Plain numbers in these three arguments share any
        one unit. Values that carry a unit (of Neo, Pint, Astropy, Brian or pynapple, or time
        deltas) are converted to seconds, and any plain numbers beside them are then seconds too.
    rounding : {"exact", "published"}
        A spike on the edge between two ticks belongs to the later. "published" divides in double
        precision as the authors' program does, which puts about one in eight of those a tick early.
    n_null : int
        The null is the MSR of this many trains of M uniform ticks. It depends only on M, T and
        `seed`.
    seed : int
        Fixes the random numbers, so that a call can be repeated.
    threads : int, optional
        For the null; all cores by default. The result does not depend on it.
    progress : callable, optional
        Called with the null trains done and their total.

    Returns
    -------
    MultiscaleRelevance
        The area, which has no unit, with its curve and any null.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.measures import multiscale_relevance
    >>> times = np.arange(10, 1000, 10).astype("timedelta64[ms]")
    >>> round(multiscale_relevance(times, dt=0.01, window=(0, 1)).msr, 4)
    0.0948
    """
    if rounding not in get_args(Rounding):
        raise InputError(f"rounding must be 'exact' or 'published', not {rounding!r}.")
    dt = in_seconds("dt", dt)
    wanted = as_window(window)
    count_ticks(dt, wanted)
    n_null = require_integer("n_null", n_null, 0, MAX_NULLS)
    seed, threads = require_integer("seed", seed), resolve_threads(threads)
    converted = in_seconds("times", times)
    spikes = sorted_times(converted, rounding)
    has_unit = converted is not times and len(spikes) > 9
    if has_unit and spikes[-1] - spikes[0] < LEAST_SPAN * duration(wanted):
        message = f"The spikes span under {LEAST_SPAN:.0%} of the window. Give it in seconds."
        warnings.warn(message, OlmcoreWarning, stacklevel=2)
    stretches = intersection([wanted, when_observed(times)])
    inside, stretch = select(spikes, stretches)
    n_spikes, n_outside, observed = len(inside), len(spikes) - len(inside), duration(stretches)
    n_ticks = round(observed / dt)
    if min(n_spikes, n_ticks) < 2:
        reason = f"{'one spike' if n_spikes else 'no spikes'} in the window; two are needed"
        reason = reason if n_ticks > 1 else "not observed in the window"
        empty = np.empty(0)
        return MultiscaleRelevance(
            n_spikes, n_outside, observed, empty, empty, empty, reason=reason
        )

    lengths = np.diff(stretches)[:, 0] / dt
    # Left to add up, errors of rounding would move the spikes that lie on the edges of ticks.
    lengths = np.where(np.abs(lengths - lengths.round()) < _WHOLE, lengths.round(), lengths)
    ahead = np.r_[0, lengths.cumsum()]
    ticks = ticks_of(inside, stretches[stretch, 0], float(dt), rounding, ahead[stretch])
    ticks = np.minimum(ticks, n_ticks - 1)
    resolution, relevance = _curve(ticks, n_ticks)
    widths = n_ticks * float(dt) / bin_counts(n_ticks)
    result = MultiscaleRelevance(
        n_spikes,
        n_outside,
        observed,
        widths,
        resolution,
        relevance,
        msr=_area(resolution, relevance),
        relevance_width=float(widths[_first_peak(relevance)]),
        tradeoff_width=float(widths[_first_peak(resolution + relevance)]),
    )
    if not n_null:
        return result
    null = _null(n_spikes, n_ticks, n_null, seed, threads, progress)
    spread = float(np.std(null, ddof=1)) if n_null > 1 else None
    return replace(result, null_mean=float(np.mean(null)), null_sd=spread)


def count_ticks(dt: float, window: Intervals) -> int:
    """Return the number of ticks T, having checked it."""
    ticks = duration(window) / require_positive("dt", dt)
    if ticks > MAX_TICKS:
        raise InputError(
            f"The window holds {ticks:.3g} ticks, and the limit is {MAX_TICKS:.3g}. Raise dt."
        )
    if round(ticks) < 2:
        raise InputError(
            f"A window of {duration(window):g} holds under two ticks of dt = {dt:g}. Lower dt, and "
            "check that both are in the same unit."
        )
    return round(ticks)


@lru_cache(maxsize=16)
def bin_counts(n_ticks: int) -> NDArray[np.int64]:
    """Return the numbers of bins, rising. The roundings are part of the published method."""
    exponent = np.round(np.log10(0.99 * n_ticks), 2)
    spaced = np.logspace(0.4, exponent, 100).astype(np.int64)
    counts = np.union1d(np.minimum(spaced, n_ticks), [n_ticks])
    counts.flags.writeable = False
    return counts


def _curve(ticks: NDArray[Any], n_ticks: int) -> NDArray[np.float64]:
    entropies = binned_entropies(cpu.path_index(), ticks, n_ticks, bin_counts(n_ticks))
    return entropies / math.log(len(ticks))


def _area(resolution: NDArray[np.float64], relevance: NDArray[np.float64]) -> float:
    """Return the trapezoid area from (0, 0) to (1, 0), with points in order of H[s], then H[k]."""
    order = resolution.argsort()
    x = np.concatenate(((0.0,), resolution[order], (1.0,)))
    y = np.concatenate(((0.0,), relevance[order], (0.0,)))
    steps = x[1:] - x[:-1]
    y[1:] = y[1:][np.lexsort((y[1:], (steps > _TIE).cumsum()))]
    return float((steps * (y[1:] + y[:-1])).sum() / 2)


def _first_peak(values: NDArray[np.float64]) -> int:
    return int((values >= values.max() - _TIE).argmax())


def _null(
    n_spikes: int, n_ticks: int, n_null: int, seed: int, threads: int, progress: Progress | None
) -> list[float]:
    """Return the MSR of Poisson trains, given their number of spikes."""
    size = min(_NULLS_PER_TASK, max(1, _SPIKES_PER_TASK // n_spikes))

    def score(first: int) -> list[float]:
        rng = seeds.stream(seed, "spike null", n_spikes, n_ticks, first)
        trains = rng.integers(n_ticks, size=(min(size, n_null - first), n_spikes))
        trains.sort()
        return [_area(*_curve(ticks, n_ticks)) for ticks in trains]

    areas: list[float] = []
    for part in ordered_map(score, range(0, n_null, size), threads):
        areas += part
        if progress:
            progress(len(areas), n_null)
    return areas
