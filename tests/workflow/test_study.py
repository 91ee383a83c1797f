"""A user's study on real Snakemake, in a folder that is awkwardly named and then moved."""

import html
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from olmcore._pipeline.data.splits import load_split
from olmcore.rbm import RBM

pytestmark = pytest.mark.slow

NAMES = ["<b>x</b>", "=1+1", "Été", *"abc"]
DATA = 'l\'été "$HOME" {n} <i>.csv'


def olmcore(folder, *arguments, status=0):
    command = [sys.executable, "-m", "olmcore", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stderr
    return done.stderr


def run(folder):
    """Run the study, and return the jobs that it finished."""

    def stamps():
        return {(path, path.stat().st_mtime_ns) for path in folder.rglob("*.provenance.json")}

    before = stamps()
    olmcore(folder, "run", "--cores", "2")
    records = [json.loads(path.read_text()) for path, _ in stamps() - before]
    return {" ".join([record["step"], *record["wildcards"].values()]) for record in records}


def edit(folder, *changes):
    text = (folder / "study.yaml").read_text(encoding="utf-8")
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (folder / "study.yaml").write_text(text, encoding="utf-8")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study") / 'Zoë\'s {first} "study"'
    folder.mkdir()
    rng = np.random.default_rng(0)
    bits = (rng.random((100, 1)) < 0.5) ^ (rng.random((100, 6)) < 0.1)
    pd.DataFrame(bits * 1, columns=NAMES).to_csv(folder / DATA, index=False)
    olmcore(folder.parent, "init", folder.name, "--data", str(folder / DATA))
    edit(
        folder,
        ("[2, 4, 8]", "[2]"),
        ("[0, 1, 2]", "[0, 1]"),
        ("method: auto", "method: pcd\n      epochs: 1000"),
    )
    text = (folder / "study.yaml").read_text(encoding="utf-8")
    edit(folder, (text[text.index("analyses:") : text.index("rbm:")], ""))
    ran = run(folder)
    return folder.rename(folder.with_name("moved {too}")), ran


@pytest.fixture
def folder(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "a copy", symlinks=True)


def test_a_study_ends_by_naming_its_page(folder):
    (folder / "results/index.html").unlink()
    said = olmcore(folder, "run", "--cores", "2").splitlines()
    assert said[-1] == f"Read the report: {folder / 'results/index.html'}"


def test_only_the_study_runs(first_run):
    assert {job.split()[0] for job in first_run[1]} == {
        "data.read_dataset",
        *(f"rbm.{step}" for step in ("train", "spectrum", "tables", "limits")),
        *("plane.measure", "plane.table", "study.data", "study.summary", "report.page"),
        *("study.draw_study_trajectories", "study.draw_study_likelihood"),
    }


def test_the_summary_is_that_of_the_stored_machines(folder):
    training, held_out = load_split(folder / "results/data/table.npz", 0.2, 0)
    machines = [RBM.load(path) for path in (folder / "results/models/rbm").glob("*.npz")]
    assert [machine.trajectory_.columns for machine in machines] == [tuple(NAMES)] * 2
    (summary,) = pd.read_csv(folder / "results/tables/study_summary.csv").to_dict("records")
    for name, values in {
        "held_out_log_likelihood": [machine.score(held_out) for machine in machines],
        "relevance": [machine.spectrum().relevance for machine in machines],
    }.items():
        assert summary[name] == pytest.approx(np.mean(values))
        assert summary[f"{name}_sd"] == pytest.approx(np.std(values, ddof=1))

    p = (training.sum(axis=0) + 0.5) / 81
    (baseline,) = pd.read_csv(folder / "results/tables/study_data.csv").independent_log_likelihood
    assert baseline == pytest.approx(np.log(np.where(held_out, p, 1 - p)).sum() / 20)
    assert summary["held_out_log_likelihood"] > baseline


def test_users_text_stays_text(folder):
    page = (folder / "results/index.html").read_text(encoding="utf-8")
    assert "<b>" not in page and "<i>" not in page
    assert all(text in html.unescape(page) for text in (DATA, "<td><b>x</b></td>", "<td>=1+1</td>"))
    names = pd.read_csv(folder / "results/tables/study_columns.csv")["name"]
    assert names.tolist() == ["<b>x</b>", "'=1+1", *NAMES[2:]]


def test_in_the_moved_folder_a_new_size_runs_only_its_own_machines(folder):
    assert run(folder) == set()
    edit(folder, ("hidden: [2]", "hidden: [2, 30]"), ("[0, 1]", "[0, 2]"))
    assert {job for job in run(folder) if " " in job} == {
        *("rbm.train rbm 2 2", "rbm.train rbm 30 0", "rbm.train rbm 30 2"),
        *("rbm.spectrum rbm 2 2", "rbm.sample rbm 30 0", "rbm.sample rbm 30 2"),
        *("plane.measure rbm 2 2", "plane.measure rbm 30 0", "plane.measure rbm 30 2"),
    }
    summary = pd.read_csv(folder / "results/tables/study_summary.csv")
    assert summary[["n_hidden", "method", "relevance_is", "n_seeds"]].to_numpy().tolist() == [
        [2, "exact", "H[E]", 2],
        [30, "sampled", "H[k]", 2],
    ]
    plane = pd.read_csv(folder / "results/tables/study_plane.csv")
    assert plane["method"].tolist() == ["exact", "estimate"]
    # No sample of 10,000 states has a resolution above ln 10,000.
    assert plane["resolution"][1] > np.log(10_000) >= summary["resolution"][1] - 1e-9
    assert (folder / "results/figures/study_plane.png").exists()


def test_a_value_that_becomes_a_list_keeps_its_machines(folder):
    before = pd.read_csv(folder / "results/tables/study_summary.csv")
    edit(folder, ("epochs: 1000", "epochs: 1000\n      learning_rate: [1e-5, null]"))
    assert {job for job in run(folder) if " " in job} == {
        f"{step} rbm@learning_rate=1e-05 2 {seed}"
        for step in ("rbm.train", "rbm.spectrum", "plane.measure")
        for seed in (0, 1)
    }
    after = pd.read_csv(folder / "results/tables/study_summary.csv")
    assert after.pop("learning_rate")[0] == 1e-5
    pd.testing.assert_frame_equal(after[1:].reset_index(drop=True), before)
    verdict = (folder / "results/study_verdict.txt").read_text()
    assert "only rbm (learning_rate null) with 2 hidden units can be trusted" in verdict
    assert "failed its check against the data: rbm (learning_rate 1e-05)" in verdict


def test_a_change_of_the_data_is_noticed_and_loses_nothing(folder):
    page = (folder / "results/index.html").read_bytes()
    with (folder / DATA).open("a") as file:
        file.write("1,1,?,0,0,0\n")
    last = "".join(olmcore(folder, "run", "--cores", "1", status=2).splitlines()[-4:])
    assert DATA in last and "line 102" in last and "datasets.table" in last
    assert (folder / "results/index.html").read_bytes() == page
