from itertools import combinations

import numpy as np
import pytest

from olmcore._engine.job import Job
from olmcore._engine.tables import read_tidy
from olmcore._pipeline.census import claims as census_claims
from olmcore._pipeline.census import merge, shard, small
from olmcore._pipeline.census.components import component_sizes, labelled_matrices
from olmcore._pipeline.census.rows import fit_exponential, inhomogeneity
from olmcore._pipeline.claim import read_claims
from olmcore.ising import take_census
from olmcore.ising._census.switching import from_links
from olmcore.measures import Spectrum


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("census")
    names = ("sizes", "optimal", "spectra", "curves", "table1", "table2")
    files = {name: [folder / f"{name}.csv"] for name in names}
    censuses = [folder / f"n{n}.npz" for n in (5, 8)]
    small.run(Job("small", outputs=files | {"censuses": censuses}, params={"sizes": [5, 8]}))
    return files


def test_the_papers_sizes_meet_every_reference(tables, tmp_path):
    census_claims.run(Job("claims", inputs=tables, outputs={"claims": [tmp_path / "c.csv"]}))
    claims = read_claims([tmp_path / "c.csv"])
    assert sum(claim.reference is not None for claim in claims) == 42
    assert [claim.id for claim in claims if claim.misses_reference] == []


def test_a_wrong_component_misses_its_reference(tables):
    sets = read_tidy(tables["table1"][0])
    sets.loc[sets["machine"] == "e", "components"] = "40320 x 1"
    missed = [claim.id for claim in census_claims.table_1(sets) if claim.misses_reference]
    assert missed == ["relevance.table1.e_components"]


def test_merged_shards_give_the_rows_of_the_whole(tables, tmp_path):
    inputs = {"contenders": [], "counts": []}
    for low, high in [("0", "19"), ("20", "27"), ("28", "56")]:
        outputs = {name: [tmp_path / f"{name}{low}"] for name in ("census", *inputs)}
        shard.run(Job("shard", outputs=outputs, wildcards={"n": "8", "low": low, "high": high}))
        inputs = {name: paths + outputs[name] for name, paths in inputs.items()}
    outputs = {name: [tmp_path / name] for name in ("sizes", "optimal", "claims")}
    merge.run(Job("merge", inputs=inputs, outputs=outputs))
    for name in ("sizes", "optimal"):
        whole = [row for row in tables[name][0].read_text().splitlines() if row.startswith("8,")]
        assert (tmp_path / name).read_text().splitlines()[1:] == whole


def test_the_labelled_matrices_of_all_spectra_are_all_matrices():
    census = take_census(6)
    sets = [labelled_matrices(census, index) for index in range(census.n_spectra)]
    assert sorted(np.concatenate(sets)) == list(range(2**10))
    for index, words in enumerate(sets):
        assert census.find_spectrum(from_links(6, int(words[-1]))) == index


def test_neighbours_differ_in_at_most_two_links():
    assert component_sizes(np.array([0b000000, 0b000001, 0b000111, 0b111100]), 5) == [3, 1]


def test_links_placed_at_random_have_an_inhomogeneity_of_one():
    values = []
    for links in combinations(combinations(range(5), 2), 3):
        couplings = np.ones((5, 5), np.int8)
        i, j = np.array(links).T
        couplings[i, j] = couplings[j, i] = -1
        values.append(inhomogeneity(couplings))
    assert np.mean(values) == pytest.approx(1)


def test_the_exponential_is_fitted_up_to_the_maximum():
    fit = fit_exponential(Spectrum.from_counts([-4, -2, 0, 2], [2, 6, 18, 4]))
    assert fit == pytest.approx((np.log(3) / 2, np.log(18), 1))
