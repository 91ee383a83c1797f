"""The slurm profile, against a real SLURM that `loopback-slurm` starts."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

pytestmark = pytest.mark.slow

LOOPBACK_SLURM = Path(__file__).with_name("loopback-slurm")
UNABLE = 77
OLMCORE = [sys.executable, "-m", "olmcore"]
EXPERIMENT = {"dataset": "mine", "hidden": [5], "epochs": 3, "snapshots": 2, "samples": 200}
STUDY = {"datasets": {"mine": {"path": "bits.npy"}}, "rbm": {"experiments": {"pcd": EXPERIMENT}}}
STUDY["analyses"] = {"pairs": {"command": "ising fit", "data": "mine", "l2": [1, 2], "plot": False}}
TARGETS = [f"results/tables/{name}.csv" for name in ("study_summary", "analyses")]
RUN = [*OLMCORE, "run", *TARGETS, "--config", "seed=3"]
# This SLURM has no accounting database, and no other users to be polite to.
ON_LOOPBACK = [
    *("--profile", "slurm", "--slurm-status-command", "squeue"),
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
]
THEN_LIST_JOBS = '"$@" && squeue --noheader --states all --format "%k %T %C %m %l" >jobs.txt'


def call(command, folder=None, fails=False):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    if done.returncode == UNABLE:
        pytest.skip(done.stderr.strip())
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stdout + done.stderr


def study_in(folder):
    folder.mkdir()
    np.save(folder / "bits.npy", np.random.default_rng(0).random((200, 12)) < 0.3)
    (folder / "study.yaml").write_text(yaml.safe_dump(STUDY))
    return folder


def tables(folder):
    return {path.name: path.read_bytes() for path in (folder / "results/tables").glob("*.csv")}


@pytest.fixture(autouse=True, scope="module")
def slurm():
    if sys.platform != "linux":
        pytest.skip("SLURM runs only on Linux")
    if os.environ.get("OLMCORE_INSTALL_SLURM") == "1":
        call([LOOPBACK_SLURM, "--install"])


def test_slurm_gives_the_tables_of_a_local_run(tmp_path):
    cluster, local = study_in(tmp_path / "on a cluster"), study_in(tmp_path / "local")
    call([LOOPBACK_SLURM, "sh", "-c", THEN_LIST_JOBS, "-", *RUN, *ON_LOOPBACK], cluster)
    call([*RUN, "--cores", "1"], local)

    assert {"study_summary.csv", "analyses.csv"} < tables(local).keys()
    assert tables(cluster) == tables(local)
    assert "Nothing to be done" in call([*RUN, "--dry-run"], cluster)

    listing = (cluster / "jobs.txt").read_text()
    jobs = re.findall(r"^rule_(\w+?)_wildcards.* COMPLETED 1 (\d+)M ([\d:]+):00$", listing, re.M)
    assert len(jobs) == len(listing.splitlines()), listing
    rules, megabytes, minutes = zip(*sorted(jobs)[2:], strict=True)
    assert [job[0] for job in sorted(jobs)[:2]] == ["analysis_pairs"] * 2
    assert rules == ("plane_measure", "rbm_sample", "rbm_spectrum", "rbm_train", "read_dataset")
    # Not Snakemake's fallback of 1000 MB, nor the partition's endless time.
    assert max(map(int, megabytes)) < 1000
    assert max(map(int, minutes)) < 10


@pytest.mark.parametrize(
    ("mishap", "said"),
    [
        ("--config rbm={experiments:{pcd:{learning_rate:1e38}}}", "Error in rbm.train"),
        ("--config seed=1 --set-resources rbm_train:mem_mb=999999", "sbatch"),
    ],
    ids=["the job fails", "sbatch refuses it"],
)
def test_an_earlier_result_outlives_a_failure(tmp_path, mishap, said):
    folder, model = study_in(tmp_path / "study"), "results/models/pcd/n5_seed0.npz"
    run = [*OLMCORE, "run", model]
    call([*run, "--cores", "1"], folder)
    earlier = (folder / model).read_bytes()
    again = [*run, *(word.replace(":", ": ") if "{" in word else word for word in mishap.split())]
    assert said in call([LOOPBACK_SLURM, *again, *ON_LOOPBACK, "--retries", "0"], folder, True)
    assert (folder / model).read_bytes() == earlier
    assert "Nothing to be done" in call([*run, "--dry-run"], folder)
