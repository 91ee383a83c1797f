import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from olmcore._engine.provenance import provenance_path, read_provenance
from olmcore._engine.runner import run_job
from olmcore._errors import InputError
from olmcore._native.cpu import available_paths
from olmcore._pipeline.data.prepared import load_prepared, save_prepared
from olmcore._pipeline.data.splits import load_split
from olmcore._pipeline.rbm import train

BITS = (np.arange(40)[:, None] >> np.arange(11) & 1).astype(np.uint8)
CONTEXT = {
    "inputs": {"data": ["data.npz"]},
    "outputs": {"model": ["model.npz"]},
    "module": "olmcore._pipeline.rbm.train",
    "threads": 1,
    "code": {"rbm/_training.py": "0123456789ab"},
    "config_arguments": {"files": [], "values": {}},
    "config_overrides": {},
    "git_commit": None,
}


def request(seed=0, code="code"):
    params = {
        "seed": seed,
        "held_out": 0,
        "training": {"method": "pcd", "epochs": 1},
        "check": False,
    }
    return {"step": "rbm.train", "wildcards": {"n": "2"}, "params": params, "code_digest": code}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_prepared(Path("data.npz"), BITS)


def test_a_checkpoint_is_found_only_by_the_same_job_and_goes_on_success(monkeypatch):
    def interrupted(*args, checkpoint, **kwargs):
        checkpoint.touch()
        raise KeyboardInterrupt

    def checkpoints_after(attempt):
        with pytest.raises(KeyboardInterrupt):
            run_job(attempt, CONTEXT)
        return len(list(Path().glob(".*.checkpoint")))

    with monkeypatch.context() as patch:
        patch.setattr(train.RBM, "fit", interrupted)
        patch.setenv("OLMCORE_CPU", available_paths()[0])
        attempts = [request(), request(), request(seed=1), request(code="new")]
        assert list(map(checkpoints_after, attempts)) == [1, 1, 2, 3]
        save_prepared(Path("data.npz"), BITS[:30])
        assert checkpoints_after(request()) == 4
        patch.setenv("OLMCORE_CPU", available_paths()[-1])
        assert checkpoints_after(request()) == 4 + (len(available_paths()) > 1)
    run_job(request(seed=2), CONTEXT)
    assert not list(Path().glob(".*.checkpoint"))


def test_the_runner_can_limit_blas_before_numpy_loads():
    code = "import sys, olmcore._engine.runner; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_split_is_a_partition_that_follows_the_seed():
    kept, held_out = load_split(Path("data.npz"), 0.25, seed=0)
    assert len(held_out) == 10
    assert sorted(map(bytes, [*kept, *held_out])) == sorted(map(bytes, BITS))
    assert not np.array_equal(held_out, load_split(Path("data.npz"), 0.25, seed=1)[1])
    with pytest.raises(InputError, match="rows on both sides"):
        load_split(Path("data.npz"), 0.001, seed=0)


def test_files_of_version_1_still_open(fixtures):
    np.testing.assert_array_equal(load_prepared(fixtures / "prepared-v1.npz"), BITS)
    record = read_provenance(fixtures / "output-v1")
    assert (record.step, record.inputs[0].path) == ("rbm.train", "data.npz")


def test_a_newer_or_damaged_provenance_is_refused(fixtures):
    path = Path(shutil.copy(provenance_path(fixtures / "output-v1"), "x.provenance.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="Upgrade"):
        read_provenance(Path("x"))
    edited = json.loads(path.read_text()) | {"format_version": 1, "seed": 1}
    for text in ("[", "[]", json.dumps(edited)):
        path.write_text(text)
        with pytest.raises(InputError, match="damaged"):
            read_provenance(Path("x"))
