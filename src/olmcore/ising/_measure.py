"""The curve, peak and MSR of any machine: exact where that is possible, and else with errors."""

import math
import numbers
from dataclasses import astuple, field, replace
from typing import Annotated, Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from olmcore._errors import InputError, argument, require_choice, require_integer
from olmcore._montecarlo.budget import Clock, OutOfTimeError
from olmcore._montecarlo.jackknife import halves_error
from olmcore._native.threads import Progress, ordered_map, resolve_threads
from olmcore._result import Result, Unit
from olmcore.ising._exact.real_levels import RealScan
from olmcore.ising._exact.spectrum import OutOfReachError, checked_delta, solve
from olmcore.ising._model import Array, IsingModel, as_bits
from olmcore.ising._sampling.estimate import (
    MAX_SWEEPS,
    MIN_SWEEPS,
    Estimate,
    estimate_spectrum,
)
from olmcore.ising._spin_form import spin_form
from olmcore.measures._boltzmann import averages
from olmcore.measures._spectrum import Curve, CurvePoint, Spectrum

Method = Literal["auto", "exact", "estimate"]

# A relative change of J that outweighs the error of grouped levels, and the least jump in nats.
_STEP_BACK, _JUMP = 1e-5, 1e-4
# No estimate is quicker than this.
_LEAST_COUNT_SECONDS = 0.2
_NO_ERROR, _UNKNOWN = CurvePoint(0.0, 0.0, 0.0), CurvePoint(math.nan, math.nan, math.nan)


class MachineMeasures(Result):
    """An Ising machine's curve of relevance against resolution. Entropies are in nats.

    A frame has a row for each point of the curve, with its errors and whether it `holds`.

    Attributes
    ----------
    spectrum : Spectrum
        Gives the curve of H[E] against H[s]. An estimate has only the levels that were visited.
    levels : Spectrum or None
        W(E). It is `spectrum`, except for enumerated real couplings: there it has the bins of
        Eq. 28 at unit coupling, or is None if they are more than 2^18.
    peak, at : CurvePoint
        The point of highest relevance, and that at the coupling asked for, or None.
    msr : float
        The area under the curve, in bits squared.
    stochastic_complexity : float
        The integral of the energy's standard deviation over J.
    method : {"exact", "estimate"}
        Whether the states were counted, or their numbers estimated by sampling.
    peak_error, at_error : CurvePoint
        The standard error of each coordinate. Like the next two, they are 0 for an exact result.
    msr_error, stochastic_complexity_error : float
        The standard errors of those two.
    converged : bool
        Whether the whole curve holds, down to the ground states.
    max_coupling : float
        The curve holds for J from 0 to this, which is infinite if it has converged. Whatever
        lies beyond is NaN, and so are `msr` and `stochastic_complexity`. Only `spectrum` stays.
    reason : str
        Why it holds no further.
    sweeps : int
        The sweeps that each replica made.

    Examples
    --------
    >>> from olmcore.ising import measure_machine
    >>> measure_machine([[0, 1], [1, 0]])
    MachineMeasures(exact, peak relevance 0.6931 nats, msr 0.5)
    """

    spectrum: Spectrum
    levels: Spectrum | None
    peak: CurvePoint
    at: CurvePoint | None
    msr: Annotated[float, Unit("bits^2")]
    stochastic_complexity: float
    method: Literal["exact", "estimate"]
    peak_error: CurvePoint
    at_error: CurvePoint
    msr_error: float
    stochastic_complexity_error: float
    converged: bool
    max_coupling: float
    reason: str
    sweeps: int
    _halves: tuple[Spectrum, ...] = field(default=(), kw_only=True)

    def __repr__(self) -> str:
        state = self.method if self.converged else f"holds to J = {self.max_coupling:.4g}"
        peak = f"peak relevance {self.peak.relevance:.4f} nats"
        return f"MachineMeasures({state}, {peak}, msr {self.msr:.5g})"

    def errors(self, coupling: ArrayLike) -> Curve:
        """Return a `Curve` of the standard errors of H[s] and H[E] at each `coupling`, in nats."""
        given = np.asarray(coupling, dtype=np.float64).ravel()
        if not (np.isfinite(given) & (given >= 0)).all():
            raise InputError("Each coupling J must be finite and 0 or more.")
        if not self._halves:
            return Curve(given, np.zeros(len(given)), np.zeros(len(given)))
        whole, *halves = (_sums(spectrum, given) for spectrum in (self.spectrum, *self._halves))
        resolution, relevance, log_z = halves_error(whole, halves)
        if self.spectrum.delta is not None:
            jumps = [self._jump(*point) for point in zip(given, whole[1], log_z, strict=True)]
            # On the wrong side of a jump, the noise comes on top of it.
            relevance = relevance + np.array(jumps) / 2
        return Curve(given, resolution, relevance)

    def log_z(self, coupling: float = 1.0) -> tuple[float, float]:
        """Return ln Z = ln sum_s exp(-J E(s)) in nats at a finite `coupling` J, and its error."""
        if coupling > self.max_coupling:
            return math.nan, math.nan
        whole, *halves = (
            float(np.logaddexp.reduce(spectrum.log_degeneracy - coupling * spectrum.energy))
            for spectrum in (self.spectrum, *self._halves)
        )
        return whole, float(halves_error(whole, halves or [whole]))

    def _jump(self, coupling: float, relevance: float, log_z_error: float) -> float:
        """Return the most that H_Delta[E] changes as the doubt in ln Z moves the bins.

        The halves seldom move them far enough to show a level that is about to change its bin.
        """
        moved = (
            replace(self.spectrum, log_degeneracy=self.spectrum.log_degeneracy + k * log_z_error)
            for k in (-3, -1.5, 1.5, 3)
        )
        return max(abs(spectrum.relevance(coupling) - relevance) for spectrum in moved)

    def log_degeneracy_error(self) -> Array:
        """Return the standard error of each ln W(E) of `levels`; infinite if few runs saw it."""
        if self.levels is None or not self._halves:
            return np.zeros(self.levels.n_levels if self.levels else 0)
        halves = np.full((len(self._halves), self.levels.n_levels), -np.inf)
        for row, half in zip(halves, self._halves, strict=True):
            row[np.searchsorted(self.levels.energy, half.energy)] = half.log_degeneracy
        return halves_error(self.levels.log_degeneracy, halves)

    def lowest_energy(self) -> float:
        """Return the energy down to which W(E) holds: its mean at `max_coupling`."""
        if self.converged:
            return -math.inf
        levels = self.spectrum.energy, self.spectrum.log_degeneracy
        excess = averages(*levels, np.array([self.max_coupling]), None).excess
        return self.spectrum.ground_energy + float(excess[0])

    def _table(self) -> Any:
        curve = self.spectrum.curve()
        errors, holds = self.errors(curve.coupling), curve.coupling <= self.max_coupling
        found = curve._attributes("resolution", "relevance")
        found |= {"resolution_error": errors.resolution, "relevance_error": errors.relevance}
        known = {name: np.where(holds, column, math.nan) for name, column in found.items()}
        return {"coupling": curve.coupling, **known, "holds": holds}


def measure_machine(
    machine: Spectrum | IsingModel | ArrayLike,
    delta: float | None = None,
    *,
    at: float | None = None,
    method: Method = "auto",
    data: ArrayLike | None = None,
    sweeps: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> MachineMeasures:
    """Trace H[E] against H[s] for p(s) ~ exp(-J E(s)), as the coupling J goes from 0 to infinity.

    Parameters
    ----------
    machine : Spectrum, IsingModel or array_like
        Known levels, a model of up to 2,048 spins, or a matrix of couplings between +-1 spins.
    delta : float, optional
        The precision of H_Delta[E], in nats. Real couplings need it.
    at : float, optional
        A coupling at which to measure as well. The model as written is J = 1.
    method : {"auto", "exact", "estimate"}
        "auto" is exact where `exact_spectrum` can be, and otherwise estimates W(E) by replica
        exchange, in 16 independent runs.
    data : array_like, optional
        Likely states, such as the rows that the model was fitted to, as 0 and 1 or as -1 and +1.
        An estimate also looks for modes from them.
    sweeps : int, optional
        The most sweeps that a replica may make; an estimate stops sooner once it is precise. The
        default depends on the model's size, and takes up to about two minutes on two cores,
        or twice that if the curve would not yet hold past its peak.
    time_limit : float, optional
        Stop an estimate after about so many seconds, and let "auto" estimate what it could not
        count in that time. A seed then no longer fixes the result.
    seed : int
        Seed of the estimate's random numbers.
    threads : int, optional
        All cores by default. The result does not depend on it.
    progress : callable, optional
        Called with the work done and the total.

    Returns
    -------
    MachineMeasures
        The curve, its peak and its area, with their errors. Entropies are in nats.

    Examples
    --------
    >>> from olmcore.ising import family_couplings, measure_machine
    >>> star = family_couplings("star", 12)
    >>> exact, found = measure_machine(star), measure_machine(star, method="estimate")
    >>> found.converged, abs(found.peak.relevance - exact.peak.relevance) < 0.02
    (True, True)
    """
    if at is not None and not (math.isfinite(at) and at >= 0):
        raise InputError(
            f"The coupling J ({argument('at')}) must be finite and 0 or more, not {at:g}."
        )
    require_choice("method", method, get_args(Method))
    if sweeps is not None:
        sweeps = require_integer("sweeps", sweeps, MIN_SWEEPS, MAX_SWEEPS)
    seed, threads = require_integer("seed", seed), resolve_threads(threads)
    clock = Clock(progress, checked_time_limit(time_limit))
    if not isinstance(machine, Spectrum | IsingModel):
        machine = IsingModel(machine)
    delta = checked_delta(delta, machine)
    if isinstance(machine, Spectrum):
        if method == "estimate":
            raise InputError("The method 'estimate' needs couplings, not a known spectrum.")
        return _measure(machine if delta is None else replace(machine, delta=delta), at)

    bits = None if data is None else as_bits(data, machine.n_spins)
    if method != "estimate":
        try:
            report = _in_time(progress, clock) if method == "auto" else progress
            n_passes = 2 + (0 if at is None else 1 if at == 1 else 2)
            found = solve(machine, delta, threads, report, n_passes)
            return _summed_again(found, at) if isinstance(found, RealScan) else _measure(found, at)
        except (OutOfReachError, OutOfTimeError):
            if method == "exact":
                raise
    estimate = estimate_spectrum(spin_form(machine), delta, bits, sweeps, seed, threads, clock)
    return _with_errors(estimate, at, threads)


def checked_time_limit(time_limit: float | None) -> float:
    """Return the limit in seconds, which for None is infinite."""
    if time_limit is None:
        return math.inf
    if not (isinstance(time_limit, numbers.Real) and time_limit >= 0):
        raise InputError(f"{argument('time_limit')} must be 0 or more seconds, not {time_limit!r}.")
    return float(time_limit)


def _in_time(progress: Progress | None, clock: Clock) -> Progress:
    """Report the progress of a count, and give it up once its pace shows that it is too slow."""

    def report(done: int, total: int) -> None:
        if progress is not None:
            progress(done, total)
        limit = max(clock.time_limit, _LEAST_COUNT_SECONDS)
        if clock.elapsed > limit * max(done / total, 0.1) and done < total:
            raise OutOfTimeError

    return report


def _sums(spectrum: Spectrum, coupling: Array) -> Array:
    """Return rows of H[s], H[E] and ln Z."""
    levels = spectrum.energy, spectrum.log_degeneracy
    resolution, relevance, excess, _ = averages(*levels, coupling, spectrum.delta)
    mean = spectrum.ground_energy + excess
    return np.array([resolution, relevance, resolution - coupling * mean])


def _measure(spectrum: Spectrum, at: float | None) -> MachineMeasures:
    return MachineMeasures(
        spectrum=spectrum,
        levels=spectrum,
        peak=spectrum.peak(),
        at=None if at is None else spectrum.at(at),
        msr=spectrum.msr(),
        stochastic_complexity=spectrum.stochastic_complexity(),
        method="exact",
        peak_error=_NO_ERROR,
        at_error=_NO_ERROR,
        msr_error=0.0,
        stochastic_complexity_error=0.0,
        converged=True,
        max_coupling=math.inf,
        reason="",
        sweeps=0,
    )


def _summed_again(scan: RealScan, at: float | None) -> MachineMeasures:
    """Measure grouped levels, and replace what they give at single couplings by exact sums."""
    found = _measure(scan.spectrum, at)
    peak = scan.refined(_off_the_edge(found.spectrum, found.peak))
    return replace(found, levels=scan.bins, peak=peak, at=found.at and scan.refined(found.at))


def _off_the_edge(spectrum: Spectrum, peak: CurvePoint) -> CurvePoint:
    """Step back from a jump of H_Delta[E], where sums over states could land on the low side."""
    sides = (spectrum.at(peak.coupling * (1 + step)) for step in (-_STEP_BACK, _STEP_BACK))
    low, high = sorted(sides, key=lambda point: point.relevance)
    return high if low.relevance < peak.relevance - _JUMP <= high.relevance else peak


def _with_errors(estimate: Estimate, at: float | None, threads: int) -> MachineMeasures:
    spectra = estimate.spectrum, *estimate.halves
    measured = list(ordered_map(lambda spectrum: _measure(spectrum, at), spectra, threads))
    whole, *halves = ((*astuple(m.peak), m.msr, m.stochastic_complexity) for m in measured)
    *peak, msr, complexity = halves_error(whole, halves).tolist()
    found = replace(measured[0], _halves=tuple(estimate.halves))
    errors = found.errors(at or 0.0)
    found = replace(
        found,
        method="estimate",
        peak_error=CurvePoint(*peak),
        at_error=_NO_ERROR
        if at is None
        else CurvePoint(0.0, *map(float, (errors.resolution[0], errors.relevance[0]))),
        msr_error=msr,
        stochastic_complexity_error=complexity,
        converged=not estimate.reason,
        max_coupling=estimate.max_coupling,
        reason=estimate.reason,
        sweeps=estimate.sweeps,
    )
    return found if found.converged else _withheld(found)


def _withheld(found: MachineMeasures) -> MachineMeasures:
    """Put NaN in place of whatever depends on couplings at which the curve does not hold."""
    if found.peak.coupling >= found.max_coupling:
        reason = f"{found.reason} The peak may lie past that coupling."
        found = replace(found, peak=_UNKNOWN, peak_error=_UNKNOWN, reason=reason)
    if found.at and found.at.coupling > found.max_coupling:
        found = replace(found, at=replace(_UNKNOWN, coupling=found.at.coupling), at_error=_UNKNOWN)
    integrals = ("msr", "msr_error", "stochastic_complexity", "stochastic_complexity_error")
    return replace(found, **dict.fromkeys(integrals, math.nan))  # type: ignore[arg-type]
