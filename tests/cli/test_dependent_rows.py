"""The commands on rows that depend on each other, or are too few."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from series import switching, wandering

FIT = "imax fit --classes 4 --student softmax --restarts 1 --null 0"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def failed(olmcore, line):
    result = olmcore.run(line, "--json")
    assert result.exit_code == 3
    return json.loads(result.stdout), result.stderr


def test_copies_of_rows_are_no_information(olmcore, rng):
    for name in ("a.csv", "b.csv"):
        np.savetxt(name, rng.normal(size=(150, 20)).repeat(4, axis=0), "%.2f", ",")
    found = olmcore.json(f"{FIT} a.csv b.csv")
    assert found["p_value"] > 0.05 and "150 distinct rows" in found["rows"]
    assert olmcore.json(f"{FIT} a.csv b.csv --independent")["p_value"] == 0.001


@pytest.mark.parametrize("shuffled", [False, True])
def test_numbers_of_rows_are_no_information(olmcore, rng, shuffled):
    numbers = rng.permutation(400) if shuffled else np.arange(400)
    for name, first in (("a.csv", 0), ("b.csv", 0 if shuffled else 1)):
        np.savetxt(name, np.c_[numbers + first, rng.normal(size=(400, 3))], "%g", ",")
    assert olmcore.json(f"{FIT} a.csv b.csv")["held_out_information"] < 0.15


def test_groups_from_a_column_of_both_views_or_a_file(olmcore, rng):
    subject = rng.permutation(np.arange(20).repeat(10))
    for name, place in (("a.csv", 0), ("b.csv", 2)):
        frame = pd.DataFrame(rng.normal(size=(200, 3)), columns=list("xyz"))
        frame.insert(place, "subject", subject)
        frame.to_csv(name, index=False)
    np.save("subjects.npy", subject)
    found = olmcore.json(f"{FIT} a.csv b.csv --groups subject --predictions p.csv")
    assert found == olmcore.json(f"{FIT} a.csv b.csv --groups subjects.npy --drop subject")
    assert found["n_features"] == [3, 3]
    assert len(set(subject[pd.read_csv("p.csv")["held_out"]])) == 4


def test_views_that_only_drift_get_no_number(olmcore, rng):
    for name in ("a.npy", "b.npy"):
        np.save(name, rng.normal(size=(800, 3)).cumsum(axis=0))
    found, said = failed(olmcore, "imax fit a.npy b.npy --classes 2 --null 0")
    assert found["held_out_information"] is None and "drift" in said


@pytest.mark.parametrize("command", ["relevance", "select --size 2"])
def test_groups_are_left_out_of_the_data(olmcore, rng, command):
    frame = pd.DataFrame(switching(rng, 600, 4, 0.05), columns=list("abcd"))
    frame.assign(day=np.repeat(list("mtwrfs"), 100)).to_csv("d.csv", index=False)
    line = f"{command} d.csv --null 2 --subsamples 3"
    for flags, words in (
        ("--groups day", "6 named groups"),
        ("--drop day", "blocks"),
        ("--drop day --independent", "declared"),
    ):
        found = olmcore.json(f"{line} {flags}")
        found = found.get("results", [found])[0]
        assert found["n_variables"] == 4 and words in found["rows"]
    assert "not both" in olmcore.error(f"{line} --groups day --independent")
    assert "names no file" in olmcore.error(f"{line} --groups week")
    Path("short.txt").write_text("1\n2\n1\n")
    assert "has 3 rows" in olmcore.error(f"{line} --drop day --groups short.txt")


def test_a_slow_file_sets_the_halves_of_those_beside_it(olmcore, rng):
    np.save("noise.npy", rng.integers(2, size=(2000, 4)))
    np.save("slow.npy", switching(rng, 2000, 4, 0.05))
    assert all(
        "blocks" in row["rows"] for row in olmcore.json("relevance noise.npy slow.npy")["results"]
    )


def test_chains_in_turn_need_not_be_named(olmcore, rng):
    values = -50 + 3 * wandering(rng, 100, 64, 0.99).ravel()
    pd.DataFrame({"chain": np.arange(6400) % 64, "log_p": values}).to_csv("w.csv", index=False)
    named, found = (
        olmcore.json(f"energies w.csv --columns log_p {x}") for x in ("--chains chain", "")
    )
    assert found["resolution_error"] == named["resolution_error"] > 0.2


def test_counted_levels_converge(olmcore, rng):
    levels = pd.Series(-6 - 1.4 * rng.binomial(30, 0.3, 5000), name="log_p").value_counts()
    levels.sort_index().to_csv("c.csv")
    found = olmcore.json("energies c.csv --weights count")
    assert (found["converged"], found["effective_size"]) == (True, pytest.approx(5000, rel=0.01))


def test_few_energies_give_only_the_resolution(olmcore, rng):
    np.save("e.npy", rng.normal(-50, 5, 100))
    found, _ = failed(olmcore, "energies e.npy --levels l.csv")
    assert (found["relevance"], found["resolution"]) == (None, pytest.approx(50, abs=1.5))
    assert not Path("l.csv").exists()


def test_distinct_rows_give_no_ranking_and_no_mapping_entropy(olmcore, rng):
    np.save("wide.npy", rng.integers(2, size=(100, 30)))
    found, said = failed(olmcore, "select wide.npy --size 29")
    assert "singleton" in said and not found["ranking"]
    assert [found["subsets"][0][key] for key in ("relevance", "columns")] == [None, None]
    (small,) = olmcore.json("select wide.npy --size 2")["subsets"]
    assert small["mapping_entropy"] is None and small["relevance"] > 0


def test_biased_label_information_is_a_range(olmcore, rng):
    np.save("d.npy", rng.integers(2, size=(300, 10)))
    (found,) = olmcore.json("relevance d.npy --labels 10")["results"]
    assert found["label_information"] is None
    assert found["label_information_lower"] == 0 < 0.4 < found["label_information_upper"]


@pytest.mark.parametrize("command", ["relevance --null 5", "select --size 2 --null 5", "ising fit"])
def test_copies_are_found_before_real_numbers_are_cut(olmcore, rng, command):
    np.savetxt("a.csv", rng.permutation(rng.normal(size=(100, 5)).repeat(5, axis=0)), "%.3f", ",")
    result = olmcore.run(f"{command} a.csv --threshold 0 --json")
    assert "100 distinct rows" in result.stdout + result.stderr


@pytest.mark.parametrize("command", ["relevance", "select --size 2"])
def test_families_are_found_before_sites_are_chosen(olmcore, rng, command):
    codes = rng.integers(20, size=(100, 60)).repeat(6, axis=0)
    codes = np.where(rng.random(codes.shape) < 0.03, rng.integers(20, size=codes.shape), codes)
    lines = map("".join, np.array(list("ACDEFGHIKLMNPQRSTVWY"))[rng.permutation(codes)])
    Path("a.fasta").write_text("".join(f">{i}\n{line}\n" for i, line in enumerate(lines)))
    result = olmcore.run(f"{command} a.fasta --columns 1-3 --null 5 --json")
    assert "100 families" in result.stdout + result.stderr


@pytest.mark.parametrize(("name", "length"), [("trial", 10), ("k", 50)])
def test_numbers_that_start_again_in_each_session_are_no_information(olmcore, rng, name, length):
    for path in ("a.csv", "b.csv"):
        frame = pd.DataFrame(rng.normal(size=(500, 3)), columns=list("xyz"))
        frame.assign(**{name: np.arange(500) % length + 1}).to_csv(path, index=False)
    assert olmcore.json(f"{FIT} a.csv b.csv")["held_out_information"] < 0.15


@pytest.mark.parametrize("columns", ["--columns 2-", "--columns 2-5", "--drop 6-"])
@pytest.mark.parametrize("letters", ["ACGT", "ACDEFGHIKLMNPQRSTVWY"])
def test_families_are_found_in_a_table_of_letters(olmcore, rng, letters, columns):
    codes = rng.integers(len(letters), size=(100, 40)).repeat(4, axis=0)
    codes[np.arange(400), rng.integers(40, size=400)] = 0
    rows = [[f"seq{n}", *row] for n, row in enumerate(np.array([*letters])[rng.permutation(codes)])]
    rows[7][3] = ""
    lines = [["id", *(f"site{n}" for n in range(40))], *rows]
    Path("a.csv").write_text("\n".join(map(",".join, lines)))
    result = olmcore.run(f"relevance a.csv {columns} --null 3 --missing drop")
    assert "100 families" in result.stdout + result.stderr


def test_drifting_rows_can_be_drawn(olmcore, rng):
    for name in "ab":
        np.save(f"{name}.npy", rng.normal(size=(1000, 5)).cumsum(axis=0))
    np.save("bits.npy", np.load("a.npy") > np.median(np.load("a.npy"), axis=0))
    assert olmcore.run(f"{FIT} a.npy b.npy --plot views.png").exit_code in (0, 3)
    assert "own error" in olmcore.run("relevance bits.npy --subsamples 20 --plot bits.png").stderr
    assert Path("views.png").exists() and Path("bits.png").exists()


def test_a_plot_that_is_withheld_is_named(olmcore, rng):
    np.save("coins.npy", rng.integers(2, size=(100, 30)))
    said = olmcore.run("select coins.npy --size 28 --starts 1 --plot p.png").stderr
    assert "p.png was not written" in said and not Path("p.png").exists()


def test_held_out_rows_may_have_the_column_of_groups_or_lack_it(olmcore, rng):
    frame = pd.DataFrame(rng.integers(2, size=(200, 4)), columns=list("abcd"))
    frame.to_csv("bare.csv", index=False)
    frame.assign(subject=np.arange(200) // 10).to_csv("named.csv", index=False)
    line = "rbm train named.csv --hidden 2 --groups subject -o m.npz --held-out"
    bare, named = (olmcore.json(line, file) for file in ("bare.csv", "named.csv"))
    assert bare["held_out_log_likelihood"] == named["held_out_log_likelihood"]
