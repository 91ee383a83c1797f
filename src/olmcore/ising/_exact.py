"""The spectrum of any Ising model, by visiting every state, and the measures of a machine."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_positive
from olmcore._native.threads import Progress, resolve_threads
from olmcore.ising._form import energy_form
from olmcore.ising._integer_levels import TooManyLevelsError, integer_levels
from olmcore.ising._model import Array, IsingModel
from olmcore.ising._real_levels import MIN_DELTA, RealScan
from olmcore.measures._spectrum import CurvePoint, Spectrum

# A relative change of J that outweighs the error of grouped levels, and the least jump in nats.
_STEP_BACK, _JUMP = 1e-5, 1e-4


@dataclass(frozen=True, eq=False)
class MachineMeasures:
    """What `olmcore ising curve` reports. Entropies are in nats, and `msr` in bits squared.

    `spectrum` gives the curve. `levels` is W(E): the same for integer couplings, and for real ones
    the bins of Eq. 28 at unit coupling, or None if there are more than 2^18.
    """

    spectrum: Spectrum
    levels: Spectrum | None
    peak: CurvePoint
    at: CurvePoint | None
    msr: float
    stochastic_complexity: float


def exact_spectrum(
    model: IsingModel | ArrayLike,
    delta: float | None = None,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Spectrum:
    """Return the spectrum of a model, or of a matrix of couplings between +-1 spins.

    Whole couplings and fields give the exact integer W(E). Real ones need the precision `delta`
    of H_Delta[E], in nats; their levels are groups of states whose heights above the ground
    agree to one part in 4096.
    """
    return _enumerate(model, delta, threads, progress, n_points=0)[0]


def measure_machine(
    machine: Spectrum | IsingModel | ArrayLike,
    delta: float | None = None,
    *,
    at: float | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> MachineMeasures:
    """Return the peak, the MSR, the stochastic complexity and the point at the coupling `at`.

    For real couplings, the entropies at the peak and at `at` are summed again over every state.
    """
    if at is not None and not (math.isfinite(at) and at >= 0):
        raise InputError(f"The coupling J (--at) must be finite and 0 or more, not {at:g}.")
    scan = None
    if isinstance(machine, Spectrum):
        spectrum = machine if delta is None else replace(machine, delta=_checked(delta))
    else:
        spectrum, scan = _enumerate(machine, delta, threads, progress, 2 + (at not in (None, 1)))
    levels: Spectrum | None = spectrum
    points = {} if at is None else {"at": spectrum.at(at)}
    points["peak"] = spectrum.peak()
    if scan is not None and delta is not None:
        points["peak"] = _off_the_edge(spectrum, points["peak"])
        unit, bins = scan.at(1.0, delta) if scan.resolves(1.0) else (None, None)
        levels = None if bins is None else _spectrum(*bins, None)
        for name, point in points.items():
            if unit is not None and point.coupling == 1:
                points[name] = unit
            elif scan.resolves(point.coupling):
                points[name] = scan.at(point.coupling, delta)[0]
    integrals = spectrum.msr(), spectrum.stochastic_complexity()
    return MachineMeasures(spectrum, levels, points["peak"], points.get("at"), *integrals)


def _enumerate(
    given: IsingModel | ArrayLike,
    delta: float | None,
    threads: int | None,
    progress: Progress | None,
    n_points: int,
) -> tuple[Spectrum, RealScan | None]:
    """Return the spectrum, and if its levels are not exact, a scan for `n_points` couplings."""
    model = given if isinstance(given, IsingModel) else IsingModel(given)
    threads = resolve_threads(threads)
    delta = None if delta is None else _checked(delta)
    if model.is_integer:
        with suppress(*([] if delta is None else [TooManyLevelsError])):
            form, copies = energy_form(model)
            energy, counts = integer_levels(form, threads, progress)
            return _spectrum(energy.astype(np.float64), counts * copies, delta), None
    if delta is None:
        raise InputError(
            "The couplings or fields are not all whole numbers, so the relevance needs a "
            "precision. Give --delta, such as 0.5 nats, or scale them to whole numbers."
        )
    scan = RealScan(model, threads, progress, n_passes=2 + 2 * n_points)
    return _spectrum(*scan.fine_levels(), delta), scan


def _off_the_edge(spectrum: Spectrum, peak: CurvePoint) -> CurvePoint:
    """Step back from a jump of H_Delta[E], where sums over states could land on the low side."""
    sides = (spectrum.at(peak.coupling * (1 + step)) for step in (-_STEP_BACK, _STEP_BACK))
    low, high = sorted(sides, key=lambda point: point.relevance)
    return high if low.relevance < peak.relevance - _JUMP <= high.relevance else peak


def _checked(delta: float) -> float:
    if require_positive("delta", delta) < MIN_DELTA:
        raise InputError(f"delta must be at least {MIN_DELTA:g} nats, not {delta:g}.")
    return float(delta)


def _spectrum(energy: Array, counts: NDArray[np.int64], delta: float | None) -> Spectrum:
    return Spectrum(energy, np.log(counts), tuple(counts.tolist()), delta)
