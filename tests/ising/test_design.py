import math

import numpy as np
import pytest

from olmcore import InputError
from olmcore._native.cpu import path_index
from olmcore.data import read_ising_model
from olmcore.ising import (
    exact_spectrum,
    family_couplings,
    family_spectrum,
    optimal_machines,
    search_machine,
    take_census,
)
from olmcore.ising._census.switching import all_states
from olmcore.ising._design.rivals import best_of_family
from olmcore.ising._exact.solvable import aligned_gauge, nested_couplings, solvable_spectrum
from olmcore.ising._kernels._design import Workspace

LN2 = math.log(2)


def counted(couplings):
    """The twin of the kernel: every state, one by one."""
    states = all_states(len(couplings))
    energy, counts = np.unique(-((states @ couplings) * states).sum(1) // 2, return_counts=True)
    return energy.tolist(), tuple(2 * counts)


def random_signs(rng, n, share):
    upper = np.triu(np.where(rng.random((n, n)) < share, -1, 1), 1)
    return (upper + upper.T).astype(np.int8)


def disguised(couplings, rng):
    order, gauge = rng.permutation(len(couplings)), rng.choice([-1, 1], len(couplings))
    return (couplings * np.outer(gauge, gauge))[np.ix_(order, order)]


@pytest.mark.parametrize("n", [2, 3, 4, 7, 12])
def test_counts_are_those_of_every_state(cpu_path, n):
    rng = np.random.default_rng(n)
    for share in (0, 0.1, 0.3, 0.5, 0.9, 1):
        couplings = nested_couplings(rng.choice([-1, 1], n).astype(np.int8))
        core = rng.integers(2, n + 1)
        couplings[:core, :core] = random_signs(rng, core, share)
        spectrum = solvable_spectrum(couplings)
        assert (spectrum.energy.tolist(), spectrum.degeneracy) == counted(couplings)


@pytest.mark.parametrize(("family", "n", "ell"), [("recursive", 101, 40), ("star", 128, 50)])
def test_the_papers_families_are_recognised_in_any_order_and_gauge(cpu_path, family, n, ell):
    couplings = disguised(family_couplings(family, n, ell), np.random.default_rng(0))
    found, known = solvable_spectrum(couplings), family_spectrum(family, n, ell)
    assert np.array_equal(found.energy, known.energy)
    assert found.log_degeneracy == pytest.approx(known.log_degeneracy, abs=1e-10)


def test_a_large_hub_machine_has_the_moments_that_its_matrix_fixes():
    n, couplings = 90, 1 - np.eye(90)
    couplings[:5] = random_signs(np.random.default_rng(1), n, 0.2)[:5]
    couplings[:, :5] = couplings[:5].T
    spectrum = solvable_spectrum(couplings)
    p = np.exp(spectrum.log_degeneracy - n * LN2)
    triangles = np.trace(couplings @ couplings @ couplings)
    moments = [p @ spectrum.energy**power for power in range(4)]
    assert moments == pytest.approx([1, 0, math.comb(n, 2), -triangles], abs=1e-6)


def test_other_matrices_are_not_recognised():
    assert solvable_spectrum(random_signs(np.random.default_rng(0), 64, 0.5)) is None
    assert solvable_spectrum(2 * (1 - np.eye(5))) is None
    assert solvable_spectrum(np.eye(5, k=1) + np.eye(5, k=-1)) is None


def test_the_aligned_gauge_undoes_a_disguise():
    star = family_couplings("star", 40, 7)
    found = aligned_gauge(disguised(star, np.random.default_rng(0)).astype(np.int8))
    assert (found < 0).sum(axis=0).tolist() == [0] * 32 + [1] * 7 + [7]


def test_the_kernels_scores_are_those_of_a_spectrum(cpu_path):
    census = take_census(6)
    spectra = [census.spectrum(row) for row in range(census.n_spectra)]
    for resolution in (1.0, 3.0, 6 * LN2):
        scores = Workspace(path_index(), 6, resolution).score(census.degeneracy)
        for score, spectrum in zip(scores, spectra, strict=True):
            if math.isnan(coupling := spectrum.coupling_at(resolution)):
                assert score < -100
            else:
                found = resolution - LN2 - math.exp(-score)
                assert found == pytest.approx(spectrum.relevance(coupling), abs=1e-9)
    peaks = Workspace(path_index(), 6).score(census.degeneracy)
    missed = [spectrum.peak().relevance for spectrum in spectra] - peaks
    # One of the 16 curves has two peaks, and the kernel may climb the lower.
    assert np.sort(missed)[:-1] == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize(("n", "highest"), [(3, 0.6309), (4, 1.125), (7, 0.9172), (12, 1.3162)])
def test_annealing_alone_finds_the_censuss_peak(n, highest):
    found = search_machine(n, searches=2, effort=0.2, prove=False)
    assert found.peak.relevance / math.log(n) == pytest.approx(highest, abs=1e-4)
    assert (found.proven, found.agreed) == (False, 2)
    assert (found.spectrum.energy.tolist(), found.spectrum.degeneracy) == counted(found.couplings)


@pytest.mark.parametrize("n", [8, pytest.param(10, marks=pytest.mark.slow)])
def test_annealing_alone_finds_each_optimal_machine_of_the_census(n):
    for machine in optimal_machines(take_census(n)):
        resolution = np.mean(machine.resolutions[0])
        found = search_machine(n, resolution, searches=3, effort=0.2, prove=False)
        assert found.spectrum.degeneracy == machine.spectrum.degeneracy
        assert found.optimum.resolution == pytest.approx(resolution)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("h_s", "links"),
    [
        (0.1, "6,12 7,12 8,12 9,12 10,11 11,12"),
        (0.3, "1,11 2,10 3,12 4,12 5,12 6,12 7,12 8,11 9,10 9,11 10,11"),
        (0.63, "3,12 4,12 5,12 6,11 7,11 7,12 8,10 8,12 9,10 9,11 10,11"),
        (0.9, "5,12 6,12 7,12 8,11 9,10 9,12 10,11 11,12"),
        (0.989, "4,11 5,10 6,12 7,12 8,10 8,12 9,11 9,12 10,11 11,12"),
    ],
)
def test_annealing_finds_the_optimal_machines_of_twelve_spins(h_s, links):
    couplings = 1 - np.eye(12, dtype=int)
    i, j = np.array([link.split(",") for link in links.split()], int).T - 1
    couplings[i, j] = couplings[j, i] = -1
    found = search_machine(12, h_s * 12 * LN2, searches=2)
    assert found.spectrum.degeneracy == counted(couplings)[1]


@pytest.mark.parametrize("resolution", [None, 5.0])
def test_the_census_corrects_a_search_that_was_too_short(resolution):
    hasty = search_machine(9, resolution, searches=1, effort=1e-6)
    full = search_machine(9, resolution, searches=1)
    assert (hasty.proven, hasty.agreed, full.agreed) == (True, 0, 1)
    assert hasty.optimum == full.optimum


@pytest.mark.parametrize(("n", "resolution"), [(15, None), (30, 8.0), (70, None), (70, 20.0)])
def test_a_saved_machine_reads_back_exactly_whatever_the_threads(tmp_path, n, resolution):
    one, three = (search_machine(n, resolution, searches=3, effort=0.03, threads=k) for k in (1, 3))
    assert np.array_equal(one.couplings, three.couplings)
    assert one.to_frame().equals(three.to_frame())
    one.save(tmp_path / "machine.npz")
    spectrum = exact_spectrum(read_ising_model(tmp_path / "machine.npz"))
    assert np.array_equal(spectrum.energy, one.spectrum.energy)
    assert spectrum.relevance(one.optimum.coupling) == pytest.approx(one.optimum.relevance)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "floor"), [(16, 1.38927), (32, 1.52822), (64, 1.59688), (128, 1.6)])
def test_the_search_passes_an_independent_one_and_the_recursive_model(n, floor):
    found = search_machine(n, searches=2, effort=0.3)
    assert found.peak.relevance / math.log(n) > floor
    assert found.peak.relevance > best_of_family("recursive", n).point.relevance


@pytest.mark.parametrize(("n", "highest"), [(20, 1.41858), (64, 1.57546)])
def test_the_best_recursive_model_is_found(n, highest):
    found = best_of_family("recursive", n).point.relevance / math.log(n)
    assert found == pytest.approx(highest, abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"n_spins": 2}, "at least 3"),
        ({"n_spins": 257}, "at most 256"),
        ({"n_spins": 8, "resolution": 0.5}, "Multiply the paper's h_s by 5.545177"),
        ({"n_spins": 8, "resolution": 6}, "at most at 5.545177 nats"),
        ({"n_spins": 8, "effort": math.nan}, "effort must be finite"),
        ({"n_spins": 13, "prove": True}, "stops at 12 spins"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(InputError, match=words):
        search_machine(**settings)
