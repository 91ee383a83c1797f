"""A study of analyses alone, from its files to its page."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

STUDY = """
datasets: {cells: {path: 'x<a> {b}/*.txt'}}
analyses:
  bins: {command: raster, spikes: cells, dt: 0.1, window: [0, 40], plot: false}
  pairs: {command: ising fit, data: bins, l2: L2, plot: false}
  scores: {command: score, model: pairs, data: bins, plot: false}
  sites: {command: select, data: bins, size: 2}
"""


def olmcore(*arguments):
    command = [sys.executable, "-m", "olmcore", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def jobs(l2):
    Path("study.yaml").write_text(STUDY.replace("L2", l2))
    done = olmcore("run", "--cores", "2")
    assert done.returncode == 0, done.stderr
    return {line.partition("folder=")[2] for line in done.stderr.splitlines()} - {""}


@pytest.mark.slow
def test_a_chain_reruns_only_what_a_change_touches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("x<a> {b}").mkdir()
    rng = np.random.default_rng(0)
    for name in ("<img src=x>", "b", "c"):
        np.savetxt(f"x<a> {{b}}/{name}.txt", np.sort(rng.uniform(0, 40, 200)))

    assert jobs("0.1") == {"bins", "pairs", "scores", "sites"}
    assert jobs("[0.1, 1]") == {"pairs/l2=1", "scores/pairs.l2=1"}
    table = pd.read_csv("results/tables/analyses.csv").query("analysis == 'pairs'")
    assert table["l2"].tolist() == [0.1, 1]
    page = Path("results/index.html").read_text()
    assert page.count("<img") == 1 and "&lt;img src=x&gt;" in page
    assert f"{table['log_likelihood'].iloc[1]:.3f}" in page
    assert olmcore("verify").returncode == 0
    assert jobs("[1]") == set()

    np.savetxt("x<a> {b}/d.txt", [1.0, 2.0])
    findings = json.loads(olmcore("verify", "--json").stdout)["findings"]
    assert {"results/analyses/sites/result.json"} < {each["path"] for each in findings}
