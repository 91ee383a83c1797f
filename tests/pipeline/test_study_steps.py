"""A study's sweeps, test sets and summary, through the steps themselves."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from olmcore import InputError, OlmcoreWarning
from olmcore._engine.config import load_config
from olmcore._engine.job import Job
from olmcore._engine.runner import run_job
from olmcore._pipeline.data import read_dataset
from olmcore._pipeline.data.splits import load_split
from olmcore._pipeline.plane import measure
from olmcore._pipeline.rbm import spectrum, tables
from olmcore._pipeline.rbm.columns import COLUMNS
from olmcore._pipeline.rbm.experiments import plan_runs
from olmcore._pipeline.study import data, summary
from olmcore._pipeline.study.panels import leading
from olmcore._pipeline.study.verdict import verdict
from olmcore._storage.bundle import bundle_root
from olmcore.rbm import RBM

MODELS = Path("models")
SUMMARIES = (
    "summary",
    "trajectories",
    "plane",
    "plane_trajectories",
    "learning",
    "machines",
    "folders",
)


@pytest.fixture(autouse=True)
def tables_of_bits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    bits = (rng.random((90, 1)) < 0.5) ^ (rng.random((90, 4)) < [0.05, 0.1, 0.2, 0.4])
    frame = pd.DataFrame(bits * 1, columns=list("abcd"))
    frame[:60].to_csv("table.csv", index=False)
    frame[60:][list("dabc")].to_csv("test.csv", index=False)
    return frame


def configure(reading=(), preset="study", **settings):
    datasets = {name: {"path": f"{name}.csv", **dict(reading)} for name in ("table", "test")}
    datasets["letters"] = {"path": "letters.csv", "units": "potts"}
    experiment = {"dataset": "table", "hidden": 2, "method": "pcd", "epochs": 5, "snapshots": 2}
    experiment |= settings
    overrides = {"preset": preset, "datasets": datasets, "rbm": {"experiments": {"a": experiment}}}
    return load_config(bundle_root(), overrides)


def prepare(config):
    for name in ("table", "test"):
        options = dict(config["datasets"][name])
        files = {"table": [Path(options.pop("path"))]}, {"data": [Path(f"{name}.npz")]}
        read_dataset.run(Job("", *files, {"options": options}, {"dataset": name}))


def model_of(run):
    return MODELS / run.folder / f"n{run.n_hidden}_seed{run.seed}.npz"


def data_of(run):
    return {"data": [Path("table.npz")], "test": [Path("test.npz")] * bool(run.test_set)}


def train(**settings):
    """Train, with provenance, the machines that have no file yet. Return all runs and the new."""
    prepare(config := configure(**settings))
    runs = plan_runs(config, MODELS)
    new = [run for run in runs if not model_of(run).exists()]
    for run in new:
        params = {"seed": 0, "held_out": run.held_out, "training": run.training, "check": True}
        request = {"step": "rbm.train", "wildcards": run.wildcards, "params": params}
        context = dict.fromkeys(["code", "config_overrides", "config_arguments", "git_commit"])
        context |= {"module": "olmcore._pipeline.rbm.train", "threads": 1, "inputs": data_of(run)}
        run_job(request | {"code_digest": ""}, context | {"outputs": {"model": [model_of(run)]}})
    assert plan_runs(config, MODELS) == runs
    return runs, new


def summarise(runs):
    """Measure the machines as the rules do, and return the summary."""
    rows = {name: [] for name in ("spectra", "levels", "plane")}
    for run in runs:
        outputs = {name: [model_of(run).with_suffix(f".{name}.csv")] for name in rows}
        params = {"seed": 0, "held_out": run.held_out, "deltas": [0.5], "delta": 0.5}
        params |= {"max_exact_hidden": 26, "tolerance": 0.1, "chains": 16, "max_sweeps": None}
        job = Job("", data_of(run) | {"model": [model_of(run)]}, outputs, params, run.wildcards)
        spectrum.run(job)
        measure.run(job)
        for name, paths in outputs.items():
            rows[name] += paths
    joined = {name: [Path(f"rbm_{name}.csv")] for name in (*COLUMNS, "plane")}
    tables.run(Job("", rows, joined))
    pd.concat(map(pd.read_csv, rows["plane"])).to_csv("rbm_plane.csv", index=False)
    outputs = {name: [Path(f"{name}.csv")] for name in SUMMARIES} | {"verdict": [Path("verdict")]}
    params = {"delta": 0.5, "variants": list({run.folder: run.variant for run in runs}.values())}
    summary.run(Job("", joined | {"models": list(map(model_of, runs))}, outputs, params))
    return pd.read_csv("summary.csv")


def test_a_new_value_trains_only_its_own_machines():
    def added(**settings):
        return [run.folder for run in train(**settings)[1]]

    assert added(steps=2) == ["a"]
    assert added(steps=[1, 2]) == ["a@steps=1"]
    assert added(steps=[3, 2, 1]) == ["a@steps=3"]
    assert added(steps=[1, 2], centred=[True, False]) == [
        "a@steps=1@centred=false",
        "a@steps=2@centred=false",
    ]
    assert added(steps=[3]) == added(steps=2) == added(steps=[1], centred=False) == []


def test_a_folder_with_machines_of_two_settings_goes_to_the_one_that_is_wanted():
    train(steps=1, hidden=[3, 4])
    train(steps=2, hidden=2)
    assert [run.folder for run in train(steps=[1, 2], hidden=2)[0]] == ["a@steps=1", "a"]


def test_the_order_in_which_a_study_grew_changes_no_result():
    settings = {"learning_rate": [None, "1e-1"], "held_out": 0.2}
    train(learning_rate=0.1, held_out=0.2)
    summarise(grown := train(**settings)[0])
    before = [Path(f"{name}.csv").read_bytes() for name in SUMMARIES[:-1]]
    MODELS.rename("old")
    summarise(fresh := train(**settings)[0])
    assert [run.folder for run in grown] != [run.folder for run in fresh]
    assert [Path(f"{name}.csv").read_bytes() for name in SUMMARIES[:-1]] == before


def test_the_summary_names_the_settings_that_vary_and_the_winner(tables_of_bits):
    lists = {"method": ["cd", "pcd"], "learning_rate": [1e-4, 0.2], "steps": [2]}
    runs, _ = train(**lists, seeds=[0, 1], epochs=60, held_out="test")
    table = summarise(runs)
    assert list(table)[:5] == [
        "experiment",
        "learning_rate",
        "training_method",
        "n_hidden",
        "method",
    ]
    scores = [RBM.load(model_of(run)).score(tables_of_bits[60:]) for run in runs]
    means = np.reshape(scores, (4, 2)).mean(axis=1)
    followed = pd.read_csv("learning.csv").query("epoch == 60")
    for each in (table, pd.read_csv("plane.csv"), followed):
        assert each["held_out_log_likelihood"].tolist() == pytest.approx(means)
    best = runs[2 * means.argmax()].training["method"]
    assert f"a (learning_rate 0.2, training_method {best}) with 2" in Path("verdict").read_text()
    exact, plane = pd.read_csv("rbm_spectra.csv"), pd.read_csv("rbm_plane.csv")
    assert exact["null_resolution"].tolist() == pytest.approx(
        list(plane["null_resolution"]), abs=0.06
    )

    outputs = {name: [Path(f"{name}.csv")] for name in ("experiments", "columns")}
    params = {"seed": 0, "experiments": {"a": ["table", 0, "test"]}}
    data.run(Job("", {"data": [Path("table.npz"), Path("test.npz")]}, outputs, params))
    (row,) = pd.read_csv("experiments.csv").itertuples()
    assert (row.training_rows, row.held_out_rows, row.test_set) == (60, 30, "test")


def test_without_a_list_there_is_no_new_column():
    assert list(summarise(train()[0]))[:3] == ["experiment", "n_hidden", "method"]
    assert pd.read_csv("learning.csv").empty


@pytest.mark.parametrize("kind", ["plain", "weights", "probabilities", "potts"])
def test_a_study_trains_the_machine_that_python_does(tables_of_bits, kind):
    rng, settings = np.random.default_rng(1), {"centred": True, "chains": 7, "l2": 0.01}
    frame, reading, weights = tables_of_bits, {}, None
    if kind == "weights":
        reading, weights = {"weights": "w"}, rng.integers(1, 9, 90) / 4
    elif kind == "probabilities":
        reading, frame = {"probabilities": True}, frame / 2 + 0.25
    elif kind == "potts":
        # The test set lacks the first letter, so its own codes differ from those of training.
        frame = frame.replace({0: "C", 1: "G"})
        frame.iloc[:9, 0], reading, settings["identity"] = (
            "A",
            {"units": "potts", "header": True},
            0.7,
        )
    written = frame if weights is None else frame.assign(w=weights)
    written[:60].to_csv("table.csv", index=False)
    written.iloc[60:, ::-1].to_csv("test.csv", index=False)

    (run,), _ = train(reading=reading, held_out="test", **settings)
    stored = RBM.load(model_of(run)).trajectory_
    units = reading.get("units", "binary")
    twin = RBM(2, method="pcd", epochs=5, units=units, seed=stored.settings["seed"], **settings)
    twin.fit(frame[:60], sample_weight=None if weights is None else weights[:60])
    np.testing.assert_array_equal(stored.final.weights, twin.trajectory_.final.weights)
    if kind != "probabilities":
        scores = twin.score_samples(frame[60:])
        expected = np.average(scores, weights=None if weights is None else weights[60:])
        assert stored.learning_curve.held_out_log_likelihood[-1] == pytest.approx(expected, 1e-3)


def test_cd_is_trained_once_whatever_the_chains():
    runs = plan_runs(configure(method=["pcd", "cd"], chains=[5, 50]))
    assert [run.training["chains"] for run in runs] == [5, 50, None]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"steps": []}, "a.steps: [] should be non-empty"),
        ({"l2": [0.001, "1e-3"]}, "a.l2: [0.001, 0.001] has non-unique"),
        ({"steps": [1, 0]}, "a.steps.1: 0 is less than the minimum of 1. Gibbs steps"),
        ({"steps": [[1, 2]]}, "[1, 2] is not of type 'integer'"),
        ({"method": ["cd", "PCD"]}, "'PCD' is not one of"),
        ({"held_out": [0.1, 0.2]}, "a.held_out: [0.1, 0.2] is not of type"),
        ({"method": ["cd"], "chains": [None, 5]}, "cd starts a chain on each row"),
        ({"identity": [None, 0.8]}, "table is binary"),
        ({"steps": [1, 2], "preset": "paper"}, "only a study sweeps"),
        ({"steps": [*range(1, 18)], "epochs": [*range(1, 18)]}, "289 combinations"),
        ({"held_out": "tset"}, "Did you mean test?"),
        ({"held_out": "20%"}, "neither a share of the rows"),
        ({"held_out": "table"}, "is the training set"),
        ({"held_out": "letters"}, "letters has potts units"),
    ],
)
def test_a_bad_list_or_test_set_is_named(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        plan_runs(configure(**settings))


@pytest.mark.parametrize(
    ("text", "reading", "message"),
    [
        ("a,b,c,e\n0,1,0,1\n1,0,0,1\n", {}, "lack the model's column 'd'"),
        ("0,1,0\n1,0,0\n", {}, "It has 3 columns, and not 4"),
        ("a,b,c,d\n0,1,0,1\n1,0,2,1\n", {"units": "potts"}, "Row 2, column 3 holds '2'"),
    ],
)
def test_a_test_set_that_does_not_fit_is_refused(text, reading, message):
    Path("test.csv").write_text(text)
    prepare(configure(reading))
    with pytest.raises(InputError, match=f"test set test does not fit table.*{message}"):
        load_split(Path("table.npz"), 0, 0, Path("test.npz"))


def finals(*rows):
    columns = ["label", "n_hidden", "held_out_log_likelihood", "held_out_log_likelihood_sd"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(experiment=table["label"].str[0], converged=True, n_failed=0, epoch=1)


@pytest.mark.parametrize(
    ("sd", "words"),
    [(0.4, "more than the spread"), (0.6, "within the spread"), (np.nan, "one seed gives no")],
)
def test_the_lead_is_set_against_the_larger_spread(sd, words):
    table = finals(("a", 4, -3.0, sd), ("b", 4, -2.5, 0.1), ("b", 8, -2.6, 0.1), ("c", 4, -1, 0.1))
    text = next(verdict(table, {"a": "these", "b": "these", "c": "others"}))
    assert text.startswith("On these, b with 4 hidden units won")
    assert "next best setting, a with 4 hidden units, by 0.500 nats" in text and words in text
    assert "not converged" not in text


@pytest.mark.parametrize(("n_failed", "why"), [(1, "failed its check"), (0, "has not converged")])
def test_what_cannot_be_trusted_never_wins(n_failed, why):
    table = finals(("a", 4, -3.0, 0.1), ("b", 4, -1, 0.1), ("c", 4, -2, 0.1))
    table.loc[1, ["converged", "n_failed"]] = False, n_failed
    winner, left_out = verdict(table, dict.fromkeys("abc", "these"))
    assert "c with 4 hidden units won" in winner and "b with" not in winner
    assert why in left_out and left_out.endswith("b with 4 hidden units.")
    assert "no winner" in next(verdict(table.assign(converged=False), dict.fromkeys("abc", "")))


def test_a_machine_that_fails_its_check_is_marked(tables_of_bits):
    pd.concat([tables_of_bits] * 8).sample(frac=1, random_state=0).to_csv("table.csv", index=False)
    with pytest.warns(OlmcoreWarning):
        runs, _ = train(
            method=["auto", "pcd"], learning_rate=8, schedule="constant", seeds=[0, 1], epochs=3
        )
    table = summarise(runs)
    assert table[["converged", "n_failed"]].to_numpy().tolist() == [[True, 0], [False, 2]]
    assert pd.read_csv("machines.csv")["reason"].notna().tolist() == [False, False, True, True]
    assert (
        "failed its check against the data: a (training_method pcd)" in Path("verdict").read_text()
    )


def test_a_swept_setting_that_was_set_aside_cannot_win(tables_of_bits):
    pd.concat([tables_of_bits] * 8).sample(frac=1, random_state=0).to_csv("table.csv", index=False)
    runs, _ = train(method="auto", learning_rate=[1e-6, None], epochs=None)
    assert summarise(runs)["converged"].tolist() == [False, True]
    assert set(pd.read_csv("machines.csv")["used_method"]) == {"exact"}
    assert (
        "failed its check against the data: a (learning_rate 1e-06)" in Path("verdict").read_text()
    )


def test_seeds_that_end_at_different_epochs_share_their_final_row(tables_of_bits):
    runs, _ = train(method="auto", epochs=None, seeds=[0, 1, 2], snapshots=6, held_out="test")
    (final,) = summarise(runs).itertuples()
    machines = [RBM.load(model_of(run)) for run in runs]
    assert len({machine.trajectory_.epochs[-1] for machine in machines}) > 1
    scores = [machine.score(tables_of_bits[60:]) for machine in machines]
    assert final.held_out_log_likelihood == pytest.approx(np.mean(scores))
    assert set(pd.read_csv("trajectories.csv")["n_seeds"]) == {3}
    assert set(pd.read_csv("machines.csv")["used_method"]) == {"exact"}


def test_a_long_sweep_draws_its_best_settings():
    table = finals(*((f"a{i}", 4, -abs(i - 5.1), 0.1) for i in range(12)), ("b", 4, -99, 0.1))
    assert leading(table)["label"].tolist() == ["a3", "a4", "a5", "a6", "a7", "a8", "b"]
