"""The rows that describe one size of the census and its optimal machines."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.tables import Row
from olmcore.ising._census.optimal import OptimalMachine, optimal_machines
from olmcore.ising._census.switching import negative_links
from olmcore.ising._census.table import Census
from olmcore.ising._exact.families import family_spectrum
from olmcore.measures._spectrum import Spectrum

COUNTS = ("n_classes", "n_spectra", "n_matrices")


class Exponential(NamedTuple):
    """The least-squares line ln W = `intercept` + `nu` E."""

    nu: float
    intercept: float
    r_squared: float


def counts_of(census: Census) -> dict[str, int]:
    """Return the numbers that add up over shards."""
    return {name: getattr(census, name) for name in COUNTS}


def describe(contenders: Census, counts: dict[str, int]) -> tuple[Row, list[Row]]:
    """Return the row of a whole census, and one for each stretch of h_s that a machine wins."""
    n = contenders.n_spins
    machines = [
        {"n_spins": n, "machine": number, "low": low, "high": high, **_traits(machine)}
        for number, machine in enumerate(optimal_machines(contenders), 1)
        for low, high in np.array(machine.resolutions) / (n * math.log(2))
    ]
    machines.sort(key=lambda row: row["low"])
    ferromagnet = family_spectrum("ferromagnet", n)
    size = {
        "n_spins": n,
        **counts,
        "n_optimal": len({row["machine"] for row in machines}),
        "highest_relevance": max(row["peak_relevance"] for row in machines),
        "ferromagnet_relevance": ferromagnet.peak().relevance / math.log(n),
        "highest_msr": max(contenders.spectrum(k).msr() for k in range(contenders.n_spectra)),
    }
    widths = [row["high"] - row["low"] for row in machines]
    for trait in ("positive_share", "inhomogeneity", "r_squared"):
        size[trait] = np.average([row[trait] for row in machines], weights=widths)
    return size, machines


def fit_exponential(spectrum: Spectrum) -> Exponential:
    """Fit ln W(E) from the ground state to the most degenerate level; NaN for under 3 levels."""
    rising = slice(int(spectrum.log_degeneracy.argmax()) + 1)
    energy, log_degeneracy = spectrum.energy[rising], spectrum.log_degeneracy[rising]
    if len(energy) < 3:
        return Exponential(math.nan, math.nan, math.nan)
    nu, intercept = np.polyfit(energy, log_degeneracy, 1)
    return Exponential(nu, intercept, np.corrcoef(energy, log_degeneracy)[0, 1] ** 2)


def inhomogeneity(couplings: NDArray[np.int8]) -> float:
    """Return the variance of negative links per spin, over its mean for links placed at random."""
    n, degrees = len(couplings), (couplings < 0).sum(axis=0)
    n_links = math.comb(n, 2)
    share = degrees.sum() / 2 / n_links
    # Each spin's n - 1 links are a draw without replacement.
    expected = (n - 1) * share * (1 - share) * (n_links - n + 1) / (n_links - 1)
    return float(degrees.var() / expected) if expected else math.nan


def _traits(machine: OptimalMachine) -> Row:
    n, negative = len(machine.couplings), machine.couplings < 0
    fit = fit_exponential(machine.spectrum)
    return {
        "negative_links": negative_links(machine.couplings),
        "n_classes": machine.n_classes,
        "multiplicity": machine.multiplicity,
        "peak_relevance": machine.spectrum.peak().relevance / math.log(n),
        "msr": machine.spectrum.msr(),
        "positive_share": 1 - negative.sum() / (n * (n - 1)),
        "ferromagnetic_spins": int((~negative.any(axis=0)).sum()),
        "inhomogeneity": inhomogeneity(machine.couplings),
        "nu": fit.nu,
        "r_squared": fit.r_squared,
    }
