"""What the entries under `analyses` ask for, and what their step writes."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from olmcore import InputError, OlmcoreWarning, analyse
from olmcore._analyses._catalogue import ANALYSES, find_analysis
from olmcore._engine.config import as_written, load_config, with_study
from olmcore._engine.job import Job
from olmcore._pipeline.study import analysis as step
from olmcore._pipeline.study.entries import plan_entries
from olmcore._storage.bundle import bundle_root

HOME = Path("results/analyses")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("bits.csv", np.random.default_rng(0).integers(2, size=(200, 5)), "%d", ",")


def plan(analyses, mine="{path: bits.csv}", **overrides):
    Path("study.yaml").write_text(f"datasets: {{mine: {mine}}}\nanalyses: {{{analyses}}}")
    config = load_config(bundle_root(), with_study(overrides))
    return {entry.name: entry for entry in plan_entries(config, Path("results"))}


def settings(entry):
    return [case.settings for case in entry.cases.values()]


def run(entry):
    (case,) = entry.cases.values()
    outputs = {key: [path] for key, path in entry.files(case).items()}
    (HOME / case.folder).mkdir(parents=True, exist_ok=True)
    params = {"command": entry.command, "settings": case.settings}
    step.run(Job("", {"files": case.inputs}, outputs, params, fingerprint="new"))
    return json.loads((HOME / case.folder / "result.json").read_text())


@pytest.mark.parametrize("name", ANALYSES)
def test_every_flag_is_the_key_of_its_name(name):
    for each in find_analysis(name).parameters().values():
        assert each.setting.positional or each.flag in each.for_click().opts


def test_an_entry_gives_what_its_command_gives():
    entry = plan(
        "a: {command: select, data: mine, size: 2, 'null': 3}",
        "{path: bits.csv, drop: [1]}",
        seed=4,
    )["a"]
    assert (
        run(entry) == analyse("select", data="bits.csv", size=2, null=3, drop=1, seed=4).to_dict()
    )
    assert (HOME / "a/figure.pdf").read_bytes().startswith(b"%PDF")


def test_keys_that_yaml_does_not_read_as_words():
    entry = plan("a: {command: relevance, data: mine, null: 3, each-column: yes}")["a"]
    assert settings(entry) == [{"data": ["bits.csv"], "null": 3, "each_column": True}]


def test_lists_are_swept_unless_the_setting_takes_one():
    entries = plan(
        "a: {command: ising fit, data: mine, l2: [1e-2, 0.1], drop: [1, 2]}, "
        "b: {command: dbn train, data: mine, layers: [4, 2], columns: [[1, 2], [3, 4]]}"
    )
    assert list(entries["a"].cases) == ["a/l2=1e-2", "a/l2=0.1"]
    assert [(each["l2"], each["drop"]) for each in settings(entries["a"])] == [
        (0.01, [1, 2]),
        (0.1, [1, 2]),
    ]
    assert [(x["layers"], x["columns"]) for x in settings(entries["b"])] == [
        ([4, 2], [1, 2]),
        ([4, 2], [3, 4]),
    ]


def test_what_follows_a_sweep_keeps_its_choices_together():
    entries = plan(
        "last: {command: rbm spectrum, model: fit, data: drawn}, "
        "drawn: {command: rbm generate, model: fit, samples: [10, 20]}, "
        "fit: {command: rbm train, data: mine, hidden: [2, 3]}"
    )
    assert list(entries) == ["fit", "drawn", "last"]
    assert [(each["model"], each["data"]) for each in settings(entries["last"])] == [
        (f"{HOME}/fit/hidden={n}/fit.npz", f"{HOME}/drawn/samples={k}@fit.hidden={n}/drawn.npy")
        for n in (2, 3)
        for k in (10, 20)
    ]
    assert "png" not in entries["drawn"].outputs


def test_retyping_a_setting_changes_no_job():
    one = plan("a: {command: ising fit, data: mine, l2: 1}")["a"]
    two = plan("a: {command: ising  fit, data: bits.csv, l2: '1.0', coding: spin, threads: 2}")["a"]
    assert json.dumps(settings(one)) == json.dumps(settings(two))


def test_patterns_folders_and_partners_are_inputs():
    for name in (
        "c/2.txt",
        "c/1.txt",
        "phy/spike_times.npy",
        "phy/raw.bin",
        "r.res.1",
        "r.clu.1",
        "r.xml",
    ):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    (case,) = plan("a: {command: msr, spikes: [mine, phy, r.res.1], dt: 1}", "{path: c/*.txt}")[
        "a"
    ].cases.values()
    assert case.settings["spikes"] == ["c/1.txt", "c/2.txt", "phy", "r.res.1"]
    assert list(map(str, case.inputs[2:])) == ["phy/spike_times.npy", "r.res.1", "r.clu.1", "r.xml"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("command: ising fitt, data: mine", "Did you mean ising fit"),
        ("comand: select, data: mine", "needs the key command"),
        ("command: ising fit, data: mine, held_ot: 0.2", "Did you mean held_out"),
        ("command: ising fit, data: mien", "Did you mean mine"),
        ("command: ising fit", "data is needed"),
        ("command: ising fit, data: mine, l2: [0.1, much]", "l2: 'much' is not"),
        ("command: ising fit, data: mine, l2: []", "empty list"),
        ("command: ising fit, data: mine, l2: [1, 1.0]", "same settings twice"),
        ("command: ising fit, data: mine, save: ../../mine.npz", "plain name"),
        ("command: ising fit, data: mine, output: a.json", "not needed"),
        ("command: ising fit, data: a", "a reads a"),
        ("command: ising fit, data: b", "b.all_subsets"),
        ("command: ising fit, data: '*.*'", "one file"),
        ("command: select, data: mine, drop: [no]", "quotes"),
        ("command: ising curve, family: star", "--family with --spins"),
        (f"command: select, data: mine, seed: {[*range(20)]}, size: {[*range(1, 21)]}", "400 comb"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(entry, message):
    with pytest.raises(InputError, match=f"config key analyses.a: .*{message}"):
        plan(f"a: {{{entry}}}, b: {{command: select, data: mine}}")
    assert not Path("results").exists()


def test_a_data_set_is_never_read_without_its_options():
    with pytest.raises(InputError, match="sets threshold"):
        plan("a: {command: energies, file: mine}", "{path: bits.csv, threshold: 0.5}")


def test_samples_that_have_not_converged_go_no_further():
    weights = np.random.default_rng(0).normal(size=(40, 40))
    np.savez("m.npz", weights=weights, hidden_bias=np.zeros(40), visible_bias=np.zeros(40))
    entries = plan(
        "a: {command: rbm sample, model: m.npz, method: mcmc, max_sweeps: 1, plot: false}, "
        "b: {command: relevance, data: a}"
    )
    with pytest.warns(OlmcoreWarning, match="not converged"):
        assert run(entries["a"])["resolution"] is None
    with pytest.raises(InputError, match="has not converged"):
        run(entries["b"])


def test_a_checkpoint_of_other_settings_does_not_stop_a_job():
    entry = plan("a: {command: rbm train, data: mine, hidden: 2, epochs: 020, plot: no}")["a"]
    assert settings(entry)[0]["epochs"] == 20
    (HOME / "a").mkdir(parents=True)
    (HOME / "a/a.npz.checkpoint").write_text("of another job")
    assert run(entry)["n_hidden"] == 2


def test_no_config_file_is_read_as_octal():
    Path("more.yaml").write_text(
        "seed: 010\nrbm: {experiments: {e: {epochs: [020, 050], steps: 010}}}"
    )
    theirs = yaml.safe_load(Path("more.yaml").read_text()) | {"seed": 3}
    assert as_written(theirs, [Path("more.yaml")]) == {
        "seed": 3,
        "rbm": {"experiments": {"e": {"epochs": [20, 50], "steps": 10}}},
    }


def test_a_data_set_is_not_read_with_the_options_of_another():
    sets = "{path: bits.csv, drop: [1]}, whole: {path: bits.csv}"
    with pytest.raises(InputError, match="differ in drop"):
        plan("both: {command: relevance, data: [mine, whole]}", sets)
    entry = plan("views: {command: imax fit, view1: mine, view2: whole, classes: 2}", sets)["views"]
    assert "drop1" in settings(entry)[0] and "drop2" not in settings(entry)[0]
