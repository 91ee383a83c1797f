"""The census of the paper's sizes, with the tables behind Figure 2 and its Tables 1 and 2."""

import math
from collections.abc import Iterator

import numpy as np

from olmcore._engine.job import Job
from olmcore._engine.tables import Row, as_rows
from olmcore._pipeline.census import printed
from olmcore._pipeline.census.components import (
    as_printed,
    component_sizes,
    labelled_matrices,
    neighbours,
)
from olmcore._pipeline.census.five_spins import NEGATIVE_LINKS, five_spin_signs
from olmcore._pipeline.census.rows import counts_of, describe, fit_exponential
from olmcore.ising._census.optimal import OptimalMachine, contenders, optimal_machines
from olmcore.ising._census.switching import negative_links
from olmcore.ising._census.table import Census
from olmcore.ising._census.take import take_census
from olmcore.measures._spectrum import Spectrum

_CURVE_POINTS = 80


def run(job: Job) -> None:
    """Take each census whole, since all of them together take a fraction of a second."""
    censuses = {n: take_census(n, threads=job.threads) for n in job.params["sizes"]}
    for census, path in zip(censuses.values(), job.outputs["censuses"], strict=True):
        census.save(path)
    described = [describe(contenders(census), counts_of(census)) for census in censuses.values()]
    job.write_table("sizes", [size for size, _ in described])
    job.write_table("optimal", [row for _, rows in described for row in rows])
    job.write_table("table2", table_2(censuses[5]))

    census = censuses[printed.FIGURE_2_SPINS]
    named = dict(zip(printed.TABLE_1, optimal_machines(census)[::-1], strict=False))
    job.write_table("table1", table_1(census, named))
    names = {census.find_spectrum(machine.couplings): name for name, machine in named.items()}
    names[census.find_spectrum(np.ones((census.n_spins,) * 2))] = "FM"
    spectra = [census.spectrum(index) for index in range(census.n_spectra)]
    job.write_table("spectra", _spectra(spectra, names))
    job.write_table("curves", _curves(spectra, census.n_spins))


def table_1(census: Census, machines: dict[str, OptimalMachine]) -> Iterator[Row]:
    """Yield each named machine's set of matrices beside the paper's."""
    n = census.n_spins
    sets = {
        name: labelled_matrices(census, census.find_spectrum(machine.couplings))
        for name, machine in machines.items()
    }
    for name, machine in machines.items():
        paper, sizes = printed.TABLE_1[name], component_sizes(sets[name], n)
        others = np.sort(np.concatenate([sets[other] for other in sets if other != name]))
        low, high = np.array(machine.resolutions[-1]) / (n * math.log(2))
        yield {
            "machine": name,
            "multiplicity": machine.multiplicity,
            "paper_multiplicity": paper.multiplicity,
            "components": as_printed(sizes),
            "paper_components": paper.components,
            "low": low,
            "high": high,
            "paper_low": paper.low,
            "paper_high": paper.high,
            "largest_component": sizes[0],
            "near_other_machine": len(np.unique(neighbours(sets[name], others, n)[0])),
            "n_classes": machine.n_classes,
            "negative_links": negative_links(machine.couplings),
        }


def table_2(census: Census) -> Iterator[Row]:
    """Yield each class of five spins beside the paper's, and say where the paper's lists belong."""
    classes = {name: five_spin_signs(links) for name, links in NEGATIVE_LINKS.items()}
    names = {census.find_spectrum(couplings): name for name, couplings in classes.items()}
    for index, name in names.items():
        paper, spectrum = printed.TABLE_2[name], census.spectrum(index)
        listed = [names[census.find_spectrum(five_spin_signs(links))] for links in paper.lists]
        yield {
            "class": name,
            "msr": spectrum.msr(),
            "paper_msr": paper.msr,
            "stochastic_complexity": spectrum.stochastic_complexity(),
            "cut_complexity": spectrum.stochastic_complexity(printed.COMPLEXITY_CUT),
            "paper_complexity": paper.stochastic_complexity,
            "n_classes": len(census.classes_of(index)),
            "negative_links": negative_links(classes[name]),
            "paper_lists_belong_to": " ".join(listed),
            "levels": _levels(spectrum),
        }


def _spectra(spectra: list[Spectrum], names: dict[int, str]) -> Iterator[Row]:
    for index, spectrum in enumerate(spectra):
        fit = fit_exponential(spectrum)
        yield {
            "spectrum": index,
            "name": names.get(index),
            "msr": spectrum.msr(),
            "stochastic_complexity": spectrum.stochastic_complexity(),
            "cut_complexity": spectrum.stochastic_complexity(printed.COMPLEXITY_CUT),
            "nu": fit.nu,
            "intercept": fit.intercept,
            "levels": _levels(spectrum),
        }


def _curves(spectra: list[Spectrum], n_spins: int) -> Iterator[Row]:
    for index, spectrum in enumerate(spectra):
        curve = spectrum.curve(_CURVE_POINTS)
        h_s, h_e = curve.resolution / (n_spins * math.log(2)), curve.relevance / math.log(n_spins)
        yield from as_rows({"spectrum": index}, coupling=curve.coupling, h_s=h_s, h_E=h_e)


def _levels(spectrum: Spectrum) -> str:
    pairs = zip(spectrum.energy, spectrum.degeneracy or (), strict=True)
    return " ".join(f"W({energy:g})={count}" for energy, count in pairs)
