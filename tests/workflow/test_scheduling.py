"""What the engine asks of Snakemake: its profile, its timers and its file times."""

import os
import time

import pytest

pytestmark = pytest.mark.slow

FIGURE = "results/figures/relevance_fig9.png"


def test_a_run_does_not_wait_for_the_schedulers_timers(project):
    (project.results / "figures/relevance_fig9.png").unlink()
    project.run("--max-jobs-per-timespan", "1000/1d")
    assert project.ran == {"rbm.draw_relevance_fig9"}


def test_the_users_profiles_add_to_ours_and_a_folder_named_default_is_none(project):
    (project.folder / "default").mkdir()
    assert "Nothing to be done" in project.run()

    (project.folder / "profiles/default").mkdir(parents=True)
    (project.folder / "profiles/default/config.yaml").write_text("printshellcmds: true")
    # What a killed run leaves where Snakemake's own lock is on.
    (project.folder / ".snakemake/locks").mkdir(exist_ok=True)
    (project.folder / ".snakemake/locks/0.output.lock").write_text(FIGURE)
    (project.folder / FIGURE).unlink()
    output = project.run()
    assert "olmcore._engine.runner" in output
    assert "displaced" not in output


def test_a_displaced_profile_is_named(project):
    (project.folder / FIGURE).unlink()
    assert "has displaced olmcore's" in project.run("--rerun-triggers", "mtime", "code")


def test_touch_is_refused(project):
    assert "--touch cannot mark" in project.run("--touch", status=2).splitlines()[-1]


def test_a_result_from_a_fast_clock_is_made_again(project):
    figure = project.folder / FIGURE
    earlier = figure.read_bytes()
    figure.write_bytes(b"edited")
    for file in figure.parent.iterdir():
        os.utime(file, (time.time() + 9999,) * 2)
    project.run()
    assert figure.read_bytes() == earlier


def test_a_chosen_rate_limit_is_kept(project):
    (project.results / "figures/relevance_fig9.png").unlink()
    assert "'_job_count': 7" in project.run("--verbose", "--max-jobs-per-timespan", "7/1s")
