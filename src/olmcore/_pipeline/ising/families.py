"""Step: the curves, peaks and levels of the ferromagnet, the star and the recursive model."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import NamedTuple

from olmcore._engine.job import Job
from olmcore._engine.tables import as_rows
from olmcore.ising._exact.families import Family, family_spectrum

_CURVE_POINTS = 200
# J n, either side of the critical point and on it.
_FERROMAGNET_PROBES = (0, 0.5, 1, 2)
# h_s
_STAR_PROBES = (0.25, 0.5, 0.75)
_WEAK_STAR = 2


class Machine(NamedTuple):
    """A member of a series, and whether its curve and its levels are wanted beside its peak."""

    series: str
    family: Family
    n_spins: int
    ell: int
    curve: bool = True
    levels: bool = False


def run(job: Job) -> None:
    tables: dict[str, list[dict[str, object]]] = {name: [] for name in job.outputs}
    for machine in _plan(job.params):
        n = machine.n_spins
        spectrum = family_spectrum(machine.family, n, machine.ell)
        keys = {"series": machine.series, "n_spins": n, "ell": machine.ell}
        tables["peaks"].append(keys | {"n_levels": spectrum.n_levels} | asdict(spectrum.peak()))
        if machine.curve:
            tables["curves"] += as_rows(keys, **asdict(spectrum.curve(_CURVE_POINTS)))
        if machine.levels:
            levels = spectrum.energy.astype(int)
            tables["levels"] += as_rows(keys, energy=levels, log_degeneracy=spectrum.log_degeneracy)
        probes = {}
        if machine.series == "ferromagnet":
            probes = {probe: probe / n for probe in _FERROMAGNET_PROBES}
        elif machine.series == "star":
            couplings = spectrum.coupling_at([h * n * math.log(2) for h in _STAR_PROBES])
            probes = dict(zip(_STAR_PROBES, couplings.tolist(), strict=True))
        for probe, coupling in probes.items():
            if not math.isnan(coupling):
                tables["probes"].append(keys | {"probe": probe} | asdict(spectrum.at(coupling)))
    for name, rows in tables.items():
        job.write_table(name, rows)


def _plan(sizes: Mapping[str, list[int]]) -> Iterator[Machine]:
    for n in sorted(sizes["ferromagnet"]):
        yield Machine("ferromagnet", "ferromagnet", n, 0)
    for n in sorted(sizes["star"]):
        yield Machine("star", "star", n, n // 2)
    for n in sizes["star_scan"]:
        # The others follow from the gauge symmetry ell -> n - 1 - ell.
        for ell in range(n // 2 + 1):
            drawn = n == sizes["star_scan"][0] and ell in (_WEAK_STAR, n // 2)
            yield Machine("star_scan", "star", n, ell, curve=False, levels=drawn)
    for n in sorted(sizes["recursive"]):
        yield Machine("recursive_one", "recursive", n, 1, levels=True)
        yield Machine("recursive_half", "recursive", n, n // 2, levels=True)
