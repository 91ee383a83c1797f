import math
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components

from olmcore._engine.job import Job
from olmcore._pipeline.claim import read_claims
from olmcore._pipeline.ising import claims, families, large_glass, spin_glass, structure
from olmcore._pipeline.ising.scaling import extrapolate, slope_error
from olmcore.ising import family_couplings
from tests.ising_twin import binned, energies

SIZES = {"ferromagnet": [101, 51], "star": [16, 32], "star_scan": [8, 9], "recursive": [16, 32]}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ising")
    paths = {name: [folder / f"{name}.csv"] for name in ("curves", "peaks", "levels", "probes")}
    families.run(Job("families", {}, paths, SIZES))
    paths |= {name: [folder / f"{name}.csv"] for name in ("structure", "glass")}
    structure.run(Job("structure", {}, paths, {"spins": [6]}))
    spin_glass.run(Job("glass", {}, paths, {"spins": [4, 6], "samples": 150, "seed": 0}))
    paths["large_glass"] = [folder / "large_glass.csv"]
    settings = {"spins": [12, 30], "samples": 6, "sweeps": 4096, "seed": 0}
    large_glass.run(Job("large_glass", {}, {"glass": paths["large_glass"]}, settings))
    return paths


def judge(tables, folder):
    claims.run(Job("claims", tables, {"claims": [folder / "claims.csv"]}, {"full_glass": True}))
    return {c.id.removeprefix("relevance."): c for c in read_claims([folder / "claims.csv"])}


@pytest.mark.parametrize("ell", range(1, 5))
@pytest.mark.parametrize("family", ["star", "recursive"])
def test_components_match_a_comparison_of_all_pairs(family, ell):
    couplings = family_couplings(family, 6, ell)
    graphs = {
        frozenset((i, j) for i, j in combinations(range(6), 2) if couplings[p[i], p[j]] < 0)
        for p in permutations(range(6))
    }
    assert structure.relabellings(couplings) == graphs
    linked = [[len(a ^ b) == 2 and len(set().union(*a ^ b)) == 3 for a in graphs] for b in graphs]
    assert structure.count_components(graphs) == connected_components(np.array(linked))[0]


def test_the_glass_averages_agree_with_all_64_machines_of_four_spins(tables):
    row = pd.read_csv(tables["glass"][0]).query("n_spins == 4 and scaled_coupling == 1").iloc[0]
    exact = []
    for signs in range(64):
        couplings = np.zeros((4, 4))
        couplings[np.triu_indices(4, 1)] = 1 - 2 * (signs >> np.arange(6) & 1)
        exact.append(binned(energies(couplings), 1 / 2, 1e-3)[1])
    assert row["relevance_error"] == pytest.approx(np.std(exact) / math.sqrt(150), rel=0.3)
    assert abs(row["relevance"] - np.mean(exact)) < 4 * row["relevance_error"]


def test_extrapolation_uses_the_three_largest_sizes():
    sizes = np.exp([1, 4, 5, 6])
    rows = pd.DataFrame({"n_spins": sizes, "relevance": [0, 5, 6, 7], "relevance_error": 0.2})
    assert extrapolate(rows) == pytest.approx((1, 1))
    assert slope_error(rows) == pytest.approx(0.2 / math.sqrt(2))


def test_verdicts_follow_the_tables(tables, tmp_path):
    judged = judge(tables, tmp_path)
    assert not any(claim.misses_reference for claim in judged.values())
    assert judged["recursive.components"].verdict == "reproduced"
    assert judged["recursive.symmetric"].verdict == "reproduced"
    assert "holds for n = 6: 1, 2." in judged["star.ground_state"].note

    spoiled = {name: [tmp_path / f"{name}.csv"] for name in ("peaks", "levels", "structure")}
    changes = {"peaks": "relevance = relevance + 0.001", "levels": "energy = energy + 2"}
    spoiled["large_glass"] = [tmp_path / "large_glass.csv"]
    changes |= {"structure": "n_components = 6", "large_glass": "bias = bias + 0.03"}
    for name, change in changes.items():
        pd.read_csv(tables[name][0]).eval(change).to_csv(spoiled[name][0])
    judged = judge(tables | spoiled, tmp_path)
    assert judged["spin_glass.estimate"].misses_reference
    assert judged["ferromagnet.n101_peak"].misses_reference
    assert judged["recursive.components"].verdict == "differs"
    assert judged["recursive.symmetric"].verdict == "differs"
    assert judged["star.components"].verdict == "reproduced"
