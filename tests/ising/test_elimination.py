import math

import numpy as np
import pytest

from olmcore import InputError
from olmcore.ising import (
    IsingModel,
    exact_spectrum,
    family_couplings,
    family_spectrum,
    measure_machine,
)
from olmcore.ising._exact.elimination import eliminate, plan_elimination
from olmcore.ising._spin_form import spin_form
from tests.ising_twin import degeneracies, disguised, lattice, levels_of


@pytest.mark.parametrize("coding", ["spin", "binary"])
@pytest.mark.parametrize("has_fields", [False, True])
@pytest.mark.parametrize("density", [0, 0.15, 0.4, 1])
def test_elimination_matches_brute_force(density, has_fields, coding):
    rng = np.random.default_rng(0)
    for n in (1, 2, 5, 11):
        couplings = 3 * np.triu(rng.integers(-4, 5, (n, n)) * (rng.random((n, n)) < density), 1)
        model = couplings, 3 * rng.integers(-2, 3, n) if has_fields else None, coding
        found = eliminate(plan_elimination(spin_form(IsingModel(*model))))
        assert levels_of(found) == degeneracies(*model)


def test_the_eight_by_eight_torus():
    found = measure_machine(disguised(lattice(8, 8)), at=0.44)
    assert (found.method, found.spectrum.n_levels) == ("exact", 63)
    lowest = {-128: 2, -120: 128, -116: 256, -112: 4672, -108: 17920}
    assert levels_of(found.spectrum).items() >= lowest.items()
    assert sum(found.spectrum.degeneracy) == 2**64
    assert (found.peak.relevance, found.at.resolution, found.at.relevance) == pytest.approx(
        (3.039148, 18.187588, 2.873709), abs=1e-6
    )


def test_a_tree_of_512_spins_has_binomial_counts():
    tree = np.zeros((512, 512))
    tree[np.random.default_rng(0).integers(np.arange(1, 512)), np.arange(1, 512)] = 1
    counts = tuple(2 * math.comb(511, broken) for broken in range(512))
    assert exact_spectrum(disguised(tree)).degeneracy == counts


def test_large_counts_in_doubles_keep_their_precision(monkeypatch):
    ladder = lattice(3, 30)
    exact = exact_spectrum(ladder)
    monkeypatch.setattr("olmcore.ising._exact.elimination._MAX_BIG_INTEGER_WORK", 0)
    rounded = exact_spectrum(ladder)
    assert rounded.degeneracy is None
    assert rounded.log_degeneracy == pytest.approx(exact.log_degeneracy, abs=1e-12)


def test_multiples_of_one_real_number_are_exact():
    whole = exact_spectrum(IsingModel(3 * lattice(3, 15), np.full(45, 2)))
    real = exact_spectrum(IsingModel(0.3 * lattice(3, 15), np.full(45, 0.2)), 0.5)
    assert real.degeneracy == whole.degeneracy
    assert real.energy == pytest.approx(whole.energy / 10)


def test_a_nested_machine_is_recognised():
    found = measure_machine(2 * disguised(family_couplings("recursive", 100, 7)))
    truth = family_spectrum("recursive", 100, 7)
    assert found.method == "exact"
    assert found.spectrum.energy.tolist() == (2 * truth.energy).tolist()
    assert found.spectrum.log_degeneracy == pytest.approx(truth.log_degeneracy)


def test_what_is_out_of_reach_is_refused():
    weights = np.random.default_rng(0).normal(size=(50, 50))
    for couplings in (np.triu(np.sign(weights), 1), np.eye(50, k=1) * weights):
        with pytest.raises(InputError, match=r"at most 40.*'estimate'"):
            exact_spectrum(couplings, 0.5)


def test_a_sparse_model_with_a_common_unit_is_not_enumerated():
    found = exact_spectrum(0.44 * np.eye(40, k=1), 0.5)
    assert found.degeneracy == tuple(2 * math.comb(39, k) for k in range(40))
