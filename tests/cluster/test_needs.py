"""What jobs ask of the scheduler, and how `olmcore run` finds the slurm profile."""

import re
from dataclasses import replace

import numpy as np
import pytest

from olmcore._engine.config import load_config
from olmcore._engine.needs import needs, threads_for
from olmcore._errors import InputError
from olmcore._pipeline.data.prepared import save_prepared
from olmcore._pipeline.rbm import work
from olmcore._pipeline.rbm.experiments import plan_runs
from olmcore._storage.bundle import bundle_root
from olmcore.cli._commands import run as _run

PACKAGED = str(bundle_root() / "profiles/slurm")


def test_every_rule_that_runs_a_step_states_its_resources():
    text = "".join(path.read_text() for path in (bundle_root() / "workflow/rules").glob("*.smk"))
    rules = [rule for rule in re.split(r"^ *rule\b", text, flags=re.M) if " shell:" in rule]
    assert rules
    assert [rule.split()[0] for rule in rules if " resources:" not in rule] == []


def test_requests_exceed_the_use_and_double_with_each_attempt():
    resources = needs(megabytes=4000, seconds=lambda wildcards, input: 3600)
    for name, used in (("mem_mb", 4000), ("runtime", 60)):
        first, second = (resources[name](None, None, attempt) for attempt in (1, 2))
        assert used < first == second / 2


def test_rbm_jobs_grow_with_the_data_and_the_machine():
    run = plan_runs(load_config(bundle_root(), {}, []))[0]
    for estimate in (work.training, work.enumeration, work.sampling):
        small, large = estimate(run, work.Shape()), estimate(run, work.Shape(10**6, 1000))
        assert large.megabytes > 1000 > small.megabytes
        assert large.seconds > 10 * small.seconds
    seconds = [work.enumeration(replace(run, n_hidden=n), work.Shape()).seconds for n in (10, 32)]
    assert list(map(threads_for, seconds)) == [1, 8]


def test_the_size_of_a_data_set_is_read_unless_it_is_to_be_made_again(tmp_path):
    path = tmp_path / "data.npz"
    assert work.shape_of(path) == work.Shape()
    save_prepared(path, np.zeros((7, 3), np.uint8))
    assert work.shape_of(path) == (7, 3)
    path.write_bytes(path.read_bytes()[:100])
    assert work.shape_of(path) == work.Shape()


@pytest.fixture
def no_own_profile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path))


def test_the_packaged_profile_yields_to_the_users_own(no_own_profile, tmp_path):
    args = ["slurm", "--profile", "slurm", "--profile=slurm", "--profile", "my/slurm"]
    packaged = ["slurm", "--profile", PACKAGED, f"--profile={PACKAGED}", "--profile", "my/slurm"]
    assert _run._with_packaged_profile(args) == packaged
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm/config.yaml").write_text("jobs: 5")
    assert _run._with_packaged_profile(args) == args


def test_a_missing_extra_is_named(no_own_profile, monkeypatch):
    monkeypatch.setattr(_run, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install"):
        _run._with_packaged_profile(["--profile", "slurm"])
