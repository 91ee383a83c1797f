"""The best of each of the paper's architectures, to compare a machine with."""

import math
from functools import cache
from typing import NamedTuple

from olmcore.ising._exact.families import Family, family_couplings, family_spectrum
from olmcore.ising._exact.solvable import solvable_spectrum
from olmcore.measures._spectrum import CurvePoint, Spectrum

# Up to this size every ell is tried. Beyond, a grid is, and then every ell near its best.
_MAX_SCANNED_SPINS = 32
_GRID = 16


class Rival(NamedTuple):
    """A family's best `ell`, its spectrum, and the point at which it was compared."""

    ell: int
    spectrum: Spectrum
    point: CurvePoint


def best_of_family(family: Family, n_spins: int, resolution: float | None = None) -> Rival:
    """Return the member of highest relevance, at its peak or else at `resolution` nats."""

    @cache
    def member(ell: int) -> Rival:
        # The compiled count is some ten times as quick for the recursive model.
        couplings = family_couplings(family, n_spins, ell)
        spectrum = solvable_spectrum(couplings) or family_spectrum(family, n_spins, ell)
        return Rival(ell, spectrum, compared_at(spectrum, resolution))

    def relevance(ell: int) -> float:
        found = member(ell).point.relevance
        return -math.inf if math.isnan(found) else found

    # A change of gauge turns the star's ell into n - 1 - ell.
    most = {"ferromagnet": 0, "star": (n_spins - 1) // 2, "recursive": n_spins}[family]
    step = 1 if n_spins <= _MAX_SCANNED_SPINS else max(most // _GRID, 1)
    rough = max([*range(0, most, step), most], key=relevance)
    near = range(max(rough - step + 1, 0), min(rough + step, most + 1))
    return member(max(near, key=relevance))


def compared_at(spectrum: Spectrum, resolution: float | None) -> CurvePoint:
    """Return the peak, or the point at `resolution`, which is NaN if that is out of reach."""
    if resolution is None:
        return spectrum.peak()
    coupling = spectrum.coupling_at(resolution)
    if math.isnan(coupling):
        return CurvePoint(math.nan, resolution, math.nan)
    return spectrum.at(coupling)
