import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from olmcore import InputError, analyse
from olmcore._engine.config import load_config, with_study
from olmcore._engine.job import Job
from olmcore._pipeline.data import read_dataset
from olmcore._pipeline.data.prepared import load_prepared, load_source
from olmcore._pipeline.data.splits import load_split, load_training, split_of
from olmcore._pipeline.rbm.experiments import plan_runs
from olmcore._pipeline.study.entries import plan_entries
from olmcore._pipeline.study.template import Shape, table_study
from olmcore._storage.bundle import bundle_root
from olmcore.data._datasets.mnist import reduce_images


def study(**overrides):
    return load_config(bundle_root(), with_study(overrides))


def prepare():
    """Read the data of the study in the working folder, as its rule does."""
    options = study()["datasets"]["table"]
    files = {"table": [Path(options.pop("path"))]}, {"data": [Path("out/table.npz")]}
    read_dataset.run(Job("", *files, {"options": options}, {"dataset": "table"}))
    return load_prepared(Path("out/table.npz"))


def test_the_house_votes_are_told_what_to_add(olmcore, shared_file):
    error = olmcore.error("init votes --data", shared_file("house-votes-84.csv"))
    assert error.endswith("of its 435 rows and 17 columns, add: --missing drop\n")
    assert not Path("votes").exists()


@pytest.mark.parametrize("header", [True, False])
def test_the_advice_works_and_reaches_the_workflow(olmcore, bits, header):
    frame = (
        pd.DataFrame(bits, dtype=str)
        .add_prefix("vote ")
        .assign(**{"it's #1: {x}": "red", "2020": 7})
    )
    frame.loc[len(frame)] = ["?"] * 10 + ["red", 7]
    frame.to_csv("a.csv", sep=";", index=False, header=header)
    line = f"init . --data a.csv --{'' if header else 'no-'}header"
    advice = shlex.split(olmcore.error(line).partition("add: ")[2])
    assert olmcore.run(line, *advice).stderr.startswith("Read a.csv: 300 rows, 10 columns")
    np.testing.assert_array_equal(prepare(), bits)
    assert load_source(Path("out/table.npz"))[0] == (tuple(frame)[:10] if header else None)


def test_counts_reach_the_workflow_as_observations(olmcore, bits):
    counts = np.arange(300) % 3
    frame = pd.DataFrame(bits, dtype=object).add_prefix("x").assign(seen=counts)
    frame.loc[4, "x0"] = None
    frame.to_csv("a.csv", index=False)
    assert olmcore.run("init . --data a.csv --weights seen --missing drop").exit_code == 0
    counts[4] = 0
    prepare()
    scored = load_split(Path("out/table.npz"), 0, 0)[0]
    np.testing.assert_array_equal(scored, np.repeat(bits, counts, axis=0))
    assert plan_runs(study())[0].training["centred"]


def test_weights_and_probabilities_reach_the_workflow(olmcore, bits):
    chances, weights = 0.1 + 0.8 * bits, 0.1 + 0.5 * bits[:, 0]
    np.save("a.npy", np.c_[chances, weights])
    assert olmcore.run("init . --data a.npy --weights 11 --probabilities").exit_code == 0
    drawn = prepare()
    assert (drawn == bits).mean() == pytest.approx(0.9, abs=0.02)
    values, kept = load_training(Path("out/table.npz"), 0, 0)
    np.testing.assert_allclose(np.c_[values, kept], np.c_[chances, weights], rtol=1e-6)
    scored = load_split(Path("out/table.npz"), 0, 0)[0]
    np.testing.assert_allclose(scored.mean(0), np.average(drawn, 0, weights), atol=0.002)
    trained = load_training(Path("out/table.npz"), 0.2, 0)[1]
    assert trained.sum() == pytest.approx(0.8 * weights.sum(), rel=0.01)


def test_a_fifth_of_the_observations_is_held_out_past_a_million(olmcore, bits):
    rows = np.unique(bits, axis=0)
    counts = 10**6 // np.arange(1, len(rows) + 1)
    pd.DataFrame(rows).add_prefix("x").assign(count=counts).to_csv("a.csv", index=False)
    assert "add:" not in olmcore.run("init . --data a.csv").stderr
    olmcore.run("init . --data a.csv --weights count")
    prepare()
    values, trained = load_training(Path("out/table.npz"), 0.2, 0)
    np.testing.assert_array_equal(values, rows)
    np.testing.assert_allclose(trained / counts, 0.8, atol=0.02)


@pytest.mark.parametrize("flags", ["", "--groups subject"])
def test_rows_that_depend_on_each_other_are_held_out_together(olmcore, flags):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame((rng.random((5000, 12)) < 0.05).cumsum(axis=0) % 2).add_prefix("x")
    frame = frame.assign(subject=np.arange(5000) // 50).sample(frac=1) if flags else frame
    frame.to_csv("a.csv", index=False)
    olmcore.run(f"init . --data a.csv {flags}")
    prepare()
    times = np.sort(frame.index[split_of(Path("out/table.npz"), 0.2, 0).held_out])
    assert len(times) == pytest.approx(1000, abs=50)
    assert np.mean(np.diff(times) == 1) > 0.95


def commands():
    return [entry.command for entry in plan_entries(study(), Path("results"))]


def test_the_comparison_keeps_rows_that_other_analyses_drop(olmcore):
    rng = np.random.default_rng(0)
    cells = rng.choice(["y", "n", "?"], (200, 4), p=[0.45, 0.45, 0.1])
    pd.DataFrame(cells, columns=list("abcd")).to_csv("a.csv", index=False)
    olmcore.run("init . --data a.csv --missing drop")
    (case,) = plan_entries(study(), Path("results"))[0].cases.values()
    assert analyse("compare", **case.settings, hidden="none").to_dict()["n_samples"] == 200


def test_a_table_of_bits_gets_models_and_the_specific_heat(olmcore, bits):
    olmcore.run("init . --data bits.npy")
    assert commands() == ["compare", "ising fit", "heat", "relevance"]


@pytest.mark.parametrize(("name", "last"), [("a.fasta", "select"), ("a.csv", "relevance")])
def test_letters_are_recognised(olmcore, name, last):
    rows = np.random.default_rng(0).choice(list("ACDE"), (60, 12))
    Path("a.fasta").write_text("".join(f">s{i}\n{''.join(row)}\n" for i, row in enumerate(rows)))
    pd.DataFrame(rows).add_prefix("q").to_csv("a.csv", index=False)
    assert olmcore.run(f"init . --data {name}").exit_code == 0
    assert commands() == ["compare", last]
    assert plan_runs(study())[0].training["units"] == "potts"


@pytest.mark.parametrize(
    "data", ["c[1]", "c[1]/a.txt c[1]/b.txt", "c[[]1]/*.txt", "both.csv", "c[1]/b.txt one.txt"]
)
def test_a_recording_is_recognised(olmcore, data):
    times = np.sort(np.random.default_rng(0).uniform(0, 9, (2, 50)))
    Path("c[1]").mkdir()
    for name, each in (("c[1]/a.txt", times[0]), ("c[1]/b.txt", times[1]), ("one.txt", times[0])):
        np.savetxt(name, each)
    pd.DataFrame({"unit": np.repeat([1, 2], 50), "time": times.flat}).to_csv(
        "both.csv", index=False
    )
    assert olmcore.run(f"init . --data {data}").exit_code == 0
    assert commands() == ["raster", "compare", "ising fit", "heat", "msr"]
    assert not plan_runs(study())
    (case,) = plan_entries(study(), Path("results"))[0].cases.values()
    assert analyse("raster", **case.settings, output="r.csv").to_dict()["n_variables"] == 2


def test_measurements_are_not_taken_for_spike_times(olmcore):
    for shape in ((200, 1), (200, 2), (200, 6)):
        np.savetxt("a.csv", np.random.default_rng(0).random(shape), delimiter=",")
        assert "--threshold" in olmcore.error("init . --data a.csv")


def test_a_slip_is_no_reason_to_drop_a_column(olmcore, bits):
    bits[5, 2] = 7
    np.savetxt("a.csv", bits, "%d", ",")
    error = olmcore.error("init . --data a.csv")
    assert "line 6" in error and "add:" not in error


@pytest.mark.parametrize("option", ["--reduce", "--threshold 127 --columns 1-9,20 --missing keep"])
def test_options_for_images_reach_the_workflow(olmcore, option):
    images = np.random.default_rng(0).integers(256, size=(20, 784))
    np.savez("a.npz", none=images, other=images[:3])
    assert olmcore.run(f"init . --data a.npz --array none {option}").exit_code == 0
    expected = reduce_images(images) if option == "--reduce" else images[:, [*range(9), 19]] > 127
    np.testing.assert_array_equal(prepare(), expected)


def test_nothing_is_overwritten(olmcore, bits):
    olmcore.run("init s --data bits.npy")
    assert yaml.safe_load(Path("s/study.yaml").read_text())["datasets"]["table"] == {
        "path": str(Path("bits.npy").resolve())
    }
    Path("s/study.yaml").write_text("mine")
    assert "exists already" in olmcore.error("init s --data bits.npy")
    assert Path("s/study.yaml").read_text() == "mine"
    Path("results").mkdir()
    assert "results: exists already" in olmcore.error("init . --data bits.npy")
    assert "is a file" in olmcore.error("init bits.npy --data bits.npy")


@pytest.mark.parametrize(("n_rows", "held_out", "compared"), [(3, 0, False), (232, 0.2, True)])
def test_a_tiny_table_is_not_split(n_rows, held_out, compared):
    written = yaml.safe_load(table_study({"table": {"path": "a"}}, Shape(n_rows, 16)))
    assert written["rbm"]["experiments"]["rbm"]["held_out"] == held_out
    assert ("models" in written["analyses"]) == compared


def test_the_example_study_holds_none_of_the_papers_experiments(olmcore):
    shutil.copy(bundle_root() / "config/study.yaml", ".")
    runs = plan_runs(study(rbm={"experiments": {"cd": None}}))
    assert {(run.experiment, run.n_hidden, run.enumerated) for run in runs} == {
        ("pcd", 8, True),
        ("pcd", 16, True),
        ("pcd", 30, False),
    }


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"preset": "quick"}, "holds study.yaml"),
        ({"rbm": {"experiments": {"new": {"hidden": 3}}}}, "needs the key dataset"),
        ({"rbm": {"experiments": {"rbm": None}}, "analyses": None}, "needs an experiment"),
        ({"rbm": {"experiments": {"rbm": {"spectrum": False}}}}, "nothing would be measured"),
        ({"datasets": {"table": {"drop": [False]}}}, "quotes"),
    ],
)
def test_a_study_that_makes_no_sense_is_refused(olmcore, bits, overrides, message):
    olmcore.run("init . --data bits.npy")
    with pytest.raises(InputError, match=message):
        plan_runs(study(**overrides))


def test_a_test_set_is_checked_and_named(olmcore, bits):
    np.save("narrow.npy", bits[:, 1:])
    assert "narrow.npy: The data have" in olmcore.error(
        "init . --data bits.npy --held-out narrow.npy"
    )
    np.save("other.npy", bits[:9])
    olmcore.run("init . --data bits.npy --held-out other.npy")
    assert {(run.held_out, run.test_set) for run in plan_runs(study())} == {(0, "test")}
    assert study()["datasets"]["test"]["path"] == "other.npy"


@pytest.mark.parametrize("dt", [0, -1])
def test_bins_must_have_a_length(olmcore, dt):
    Path("cell.txt").write_text("0.5\n1.25\n2.5\n")
    assert "--dt must" in olmcore.error(f"init s --data cell.txt --dt={dt}")
