"""The quick workflow, killed again and again, ends with the bytes of an unbroken run.

OLMCORE_TEST_KILLS sets the number of kills and OLMCORE_TEST_SEED their moments.
"""

import os
import random
import sys
import time
from contextlib import suppress
from signal import SIGINT, SIGKILL, SIGTERM

import pytest
from processes import Process

from olmcore._engine.provenance import SUFFIX
from olmcore._storage.bundle import bundle_root

pytestmark = pytest.mark.slow

N_KILLS = int(os.environ.get("OLMCORE_TEST_KILLS", "4"))
SEED = int(os.environ.get("OLMCORE_TEST_SEED", "0"))
KILLS_IN_A_PASS = 12

# A signal, and whether the jobs get it too.
KILLS = [(SIGINT, True), (SIGKILL, False), (SIGTERM, True), (SIGKILL, True)]
KILLS += [(SIGTERM, False), (SIGINT, False)]
LAUNCHERS = [["olmcore", "run"], ["snakemake", "--snakefile", str(bundle_root() / "Snakefile")]]


def start(folder, rng):
    arguments = [*rng.choice(LAUNCHERS), "--cores", "2", "--config", "preset=quick"]
    return Process([sys.executable, "-m", *arguments], cwd=folder)


def contents(folder):
    """Return the bytes of every file but the logs. Jobs may be running."""
    found = {}
    for parent, _, names in os.walk(folder / "results"):
        for path in (folder / parent / name for name in names if not name.endswith(".log")):
            with suppress(FileNotFoundError):
                found[path.relative_to(folder)] = path.read_bytes()
    return found


def differing(found, clean):
    return {path for path in found if found[path] != clean.get(path)}


def n_finished(folder):
    return sum(name.endswith(SUFFIX) for *_, names in os.walk(folder / "results") for name in names)


def kill_once(folder, rng, target, number, group):
    """Start a run, and kill it at a random moment after `target` results are there."""
    with start(folder, rng) as run:
        run.wait_until(lambda: "] rule " in run.output)
        run.wait_until(lambda: n_finished(folder) >= target)
        time.sleep(rng.uniform(0, 0.7))
        status = run.kill(number, group)
        whom = "the group" if group else "Snakemake"
        print(f"{number.name} to {whom} at {n_finished(folder)} results: status {status}")
        assert status != 0, run.output
        if number != SIGKILL:
            assert status == 128 + number, run.output
            assert "Traceback" not in run.output
            assert "Give the same command again" in run.output


def test_killed_runs_end_as_a_clean_one(quick_run, tmp_path):
    clean, total, rng = contents(quick_run), n_finished(quick_run), random.Random(SEED)
    assert total > 50
    for first in range(0, N_KILLS, KILLS_IN_A_PASS):
        # A later pass makes everything again over the earlier results.
        for provenance in tmp_path.rglob(f"*{SUFFIX}"):
            provenance.unlink()
        count = min(KILLS_IN_A_PASS, N_KILLS - first)
        for index, target in enumerate(sorted(rng.sample(range(int(0.85 * total)), count)), first):
            kill_once(tmp_path, rng, target, *KILLS[index % len(KILLS)])
            assert all(path.name.startswith(".") for path in differing(contents(tmp_path), clean))

        with start(tmp_path, rng) as run:
            assert run.wait() == 0, run.output
        found = contents(tmp_path)
        assert (differing(found, clean), clean.keys() - found.keys()) == (set(), set())
