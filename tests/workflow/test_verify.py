import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner

from olmcore.cli import main

STUDY = {
    "datasets": {"mine": {"path": "bits.csv"}},
    "rbm": {
        "experiments": {
            "mine": {"dataset": "mine", "hidden": [2], "epochs": 2, "snapshots": 2, "seeds": [0]}
        }
    },
}
MODEL = "results/models/mine/n2_seed0.npz"
FIGURE = "results/figures/study_likelihood.png"


def olmcore(folder, *args, env=None):
    command = [sys.executable, "-c", "from olmcore.cli import main; main()", *args]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def verify(*args, status):
    done = CliRunner().invoke(main, ["verify", *map(str, args), "--json"], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stderr if status == 2 else json.loads(done.stdout)


def findings(folder, status=1):
    rows = verify(folder, status=status)["findings"]
    return {row["path"]: f"{row['status']}: {row['reason']}" for row in rows}


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def change(folder, **settings):
    study = yaml.safe_load((folder / "study.yaml").read_text())
    study["rbm"]["experiments"]["mine"] |= settings
    (folder / "study.yaml").write_text(yaml.safe_dump(study))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    rows = (",".join(f"{row * 7 % 23:05b}") for row in range(60))
    (folder / "bits.csv").write_text("a,b,c,d,e\n" + "\n".join(rows))
    (folder / "study.yaml").write_text(yaml.safe_dump(STUDY))
    done = olmcore(folder, "run", "--cores", "2")
    assert done.returncode == 0, done.stderr
    shutil.rmtree(folder / ".snakemake")
    return folder


@pytest.fixture
def study(original, tmp_path):
    """A finished study that has moved, and has lost .snakemake/ and its file times."""
    return shutil.copytree(original, tmp_path / "Zoë's copy", copy_function=shutil.copy)


def test_a_moved_study_is_well_and_is_left_untouched(study):
    shutil.copytree(study / "results/tables", study / "results/quick/tables")
    before = snapshot(study)
    assert findings(study / "results", status=0) == {}
    assert snapshot(study) == before
    assert findings((study / "results").rename(study / "kept"), status=0) == {}


@pytest.mark.slow
def test_each_fault_is_named_and_the_remedy_rebuilds_only_that(study):
    tables = study / "results/tables"
    (study / FIGURE).write_bytes(b"retouched")
    (study / "results/figures/study_trajectories.pdf").unlink()
    for file in tables.glob("study_columns.csv*"):
        file.unlink()
    (tables / "study_summary.csv.provenance.json").write_text("{")
    (tables / "notes.txt").touch()
    found = findings(study)
    assert {path.rpartition("/")[2]: text.split(":")[0] for path, text in found.items()} == {
        "study_likelihood.png": "edited",
        "study_trajectories.pdf": "missing",
        "study_columns.csv": "missing",
        "study_summary.csv": "unproven",
        "notes.txt": "stray",
        "index.html": "stale",
    }

    (tables / "notes.txt").unlink()
    remedy = CliRunner().invoke(main, ["verify", str(study)]).stderr.partition("run: olmcore")[2]
    before = snapshot(study / "results")
    done = olmcore(study, *shlex.split(remedy))
    assert f"{FIGURE} is edited" in done.stdout + done.stderr
    redone = snapshot(study / "results").items() - before.items()
    assert not [path for path, _ in redone if "rbm_" in path.name or path.suffix == ".npz"]
    assert findings(study, status=0) == {}


def test_a_changed_setting_is_named_and_passes_downstream(study):
    change(study, epochs=3)
    found = findings(study)
    assert found[MODEL] == "stale: setting training.epochs was 2, is now 3"
    assert found[FIGURE].startswith("stale: made from results/tables/")
    assert "results/data/mine.npz" not in found

    change(study, epochs=2, hidden=[3])
    found = findings(study)
    assert found[MODEL].startswith("unused")
    assert verify(study, "--chain", study / MODEL, status=0)["ok"]
    assert found[MODEL.replace("n2", "n3")] == "missing: today's config asks for it"

    change(study, epochs="many")
    assert "epochs" in verify(study, status=2)


def test_changed_or_lost_raw_data_are_named(study):
    with (study / "bits.csv").open("a") as file:
        file.write("\n1,1,1,1,1")
    assert findings(study)["results/data/mine.npz"] == "stale: input bits.csv has changed"
    assert verify(study, "--chain", FIGURE, status=1)["chain"][-1]["status"] == "changed"
    (study / "bits.csv").unlink()
    found = findings(study)
    assert found["bits.csv"].startswith("missing")
    assert found[FIGURE].startswith("stale")


def test_the_chain_leads_from_a_figure_to_the_raw_data(study):
    chain = verify(study, "--chain", "study_likelihood", status=0)["chain"]
    paths = [link["path"] for link in chain]
    assert (paths[0], paths[-1], chain[-1]["step"]) == (FIGURE, "bits.csv", None)
    assert MODEL in paths
    assert all(paths.index(x) > i for i, link in enumerate(chain) for x in link["inputs"])
    assert "Did you mean study_likelihood" in verify(study, "--chain", "study_likely", status=2)


def test_what_is_no_results_folder_is_bad_input(study, tmp_path):
    assert "no such folder" in verify(tmp_path / "nothing", status=2)
    assert "not the top" in verify(study / "results/tables", status=2)
    (tmp_path / "empty/quick").mkdir(parents=True)
    assert "Did you mean" in verify(tmp_path / "empty", status=2)


@pytest.mark.slow
def test_edited_code_and_an_edited_config_file_are_named(project):
    shutil.rmtree(project.folder / ".snakemake")
    project.edit("plots/_style.py", "\nEDITED = True\n")
    config = yaml.safe_load((project.folder / "tiny.yaml").read_text())
    config["rbm"]["experiments"]["pcd"]["samples"] = 300
    (project.folder / "tiny.yaml").write_text(yaml.safe_dump(config))
    environment = os.environ | {"PYTHONPATH": str(project.code / "src")}
    done = olmcore(project.code, "verify", project.results, "--json", env=environment)
    reasons = {row["path"]: row["reason"] for row in json.loads(done.stdout)["findings"]}
    assert done.returncode == 1
    assert reasons["results/figures/relevance_fig9.png"] == "code changed: plots/_style.py"
    assert reasons["results/runs/pcd/n5_seed0.samples.csv"] == "setting samples was 200, is now 300"
    assert not [path for path in reasons if "/models/" in path]

    project.run()
    assert project.ran == {"rbm.sample pcd 5 0", "rbm.tables", "rbm.draw_relevance_fig9"}
