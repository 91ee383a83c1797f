"""The slurm profile, against a real SLURM that `loopback-slurm` starts."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

LOOPBACK_SLURM = Path(__file__).with_name("loopback-slurm")
UNABLE = 77
OLMCORE = [sys.executable, "-m", "olmcore"]
EXPERIMENT = {"dataset": "mine", "hidden": [5], "epochs": 3, "snapshots": 2, "samples": 200}
STUDY = {"datasets": {"mine": {"path": "bits.npy"}}, "rbm": {"experiments": {"pcd": EXPERIMENT}}}
RUN = [*OLMCORE, "run", "results/tables/study_summary.csv", "--config", "seed=3"]
# This SLURM has no accounting database, and no other users to be polite to.
ON_LOOPBACK = [
    *("--profile", "slurm", "--slurm-no-account", "--slurm-status-command", "squeue"),
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
]
THEN_LIST_JOBS = '"$@" && squeue --noheader --states all --format "%k %T %C %m %l" >jobs.txt'


def call(command, folder=None):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    if done.returncode == UNABLE:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def study_in(folder):
    folder.mkdir()
    np.save(folder / "bits.npy", np.random.default_rng(0).random((200, 12)) < 0.3)
    (folder / "study.yaml").write_text(yaml.safe_dump(STUDY))
    return folder


def tables(folder):
    return {path.name: path.read_bytes() for path in (folder / "results/tables").glob("*.csv")}


def test_slurm_gives_the_tables_of_a_local_run(tmp_path):
    if sys.platform != "linux":
        pytest.skip("SLURM runs only on Linux")
    if os.environ.get("OLMCORE_INSTALL_SLURM") == "1":
        call([LOOPBACK_SLURM, "--install"])
    cluster, local = study_in(tmp_path / "on a cluster"), study_in(tmp_path / "local")
    call([LOOPBACK_SLURM, "sh", "-c", THEN_LIST_JOBS, "-", *RUN, *ON_LOOPBACK], cluster)
    call([*RUN, "--cores", "1"], local)

    assert "study_summary.csv" in tables(local)
    assert tables(cluster) == tables(local)
    assert "Nothing to be done" in call([*RUN, "--dry-run"], cluster)

    listing = (cluster / "jobs.txt").read_text()
    jobs = re.findall(r"^rule_(\w+?)_wildcards.* COMPLETED 1 (\d+)M (\d+):00$", listing, re.M)
    assert len(jobs) == len(listing.splitlines()), listing
    rules, megabytes, minutes = zip(*sorted(jobs), strict=True)
    assert rules == ("rbm_sample", "rbm_spectrum", "rbm_train", "read_dataset")
    # Not Snakemake's fallback of 1000 MB, nor the partition's endless time.
    assert max(map(int, megabytes)) < 1000
    assert max(map(int, minutes)) < 10
