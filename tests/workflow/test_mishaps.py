"""Killed training, a second run, and disks that take no more: a clear word, and nothing lost."""

import time
from signal import SIGCONT, SIGINT, SIGKILL, SIGTERM

import pytest
from processes import nearly_full, read_only

pytestmark = pytest.mark.slow

MODEL = "results/models/cd/n4_seed0.npz"
ONE_MODEL = {"targets": [MODEL]}
OTHER_SEED = ("--config", "seed=1")


def epochs(count):
    return "--config", f"rbm={{experiments: {{cd: {{epochs: {count}}}}}}}"


def checkpoints(project):
    return list(project.results.rglob("*.checkpoint"))


def freeze_in_training(project, run):
    run.wait_until(lambda: "rule rbm_train" in run.output)
    run.freeze_when(lambda: checkpoints(project))


def last_word(output):
    assert "Traceback" not in output
    return "\n".join(output.splitlines()[-2:])


def test_training_resumes_after_sigterm_and_sigkill_or_warns_of_a_corrupt_checkpoint(project):
    long = epochs(4000)
    earlier = (project.folder / MODEL).read_bytes()
    with project.start(*long, **ONE_MODEL) as run:
        freeze_in_training(project, run)
        assert run.kill(SIGKILL) == -SIGKILL
    (checkpoint,) = checkpoints(project)
    first = checkpoint.read_bytes()

    with project.start(*long, **ONE_MODEL) as run:
        run.wait_until(lambda: "rule rbm_train" in run.output)
        run.freeze_when(lambda: checkpoint.read_bytes() != first)
        assert run.kill(SIGTERM) == 143
        assert "Give the same command again" in last_word(run.output)
    assert (project.folder / MODEL).read_bytes() == earlier

    assert "afresh" not in project.run(*long, **ONE_MODEL)
    resumed = project.contents()
    assert not checkpoints(project)

    checkpoint.write_bytes(first[:-100])
    output = project.run("--force", *long, **ONE_MODEL)
    assert "Warning in rbm.train experiment=cd n=4 seed=0: Training starts afresh" in output
    assert "is corrupt" in output
    assert project.contents() == resumed


@pytest.mark.parametrize("delay", [0.1, 0.4])
def test_ctrl_c_stops_a_job_that_is_just_starting(project, delay):
    with project.start(*epochs(1_000_000), **ONE_MODEL) as run:
        run.wait_until(lambda: "rule rbm_train" in run.output)
        time.sleep(delay)
        assert run.kill(SIGINT) == 130
        assert "Give the same command again" in last_word(run.output)


def test_a_second_run_is_refused_until_the_first_dies_and_then_stops_its_jobs(project):
    before = project.contents()
    with project.start(*epochs(1_000_000), **ONE_MODEL) as first:
        first.wait_until(lambda: "rule rbm_train" in first.output)
        first.freeze_when(lambda: True)
        refusal = last_word(project.run(*OTHER_SEED, status=2, **ONE_MODEL))
        assert f"Another run is using {project.folder} (process {first.pid} on" in refusal
        assert project.contents() == before

        first.signal(SIGCONT)
        first.wait_until(lambda: checkpoints(project))
        first.kill(SIGKILL, group=False)
    assert "Waiting for the jobs of an earlier run" in project.run(**ONE_MODEL)
    assert project.contents() == before


@pytest.mark.parametrize("room", ["none", "for the backup"])
def test_a_full_disk(project, room):
    before = project.contents()
    free = 0 if room == "none" else len(before[project.folder / MODEL]) + 24_000
    prefix = nearly_full(project.folder, free)
    # More snapshots make a model too large for the room that is left.
    larger = "--config", "rbm={experiments: {cd: {snapshots: 30}}}"
    output = project.run(*larger, status=2, prefix=prefix, **ONE_MODEL)
    assert "No space left on device. Free some space" in last_word(output)
    assert ("Error in rbm.train" in output) == (room != "none")
    assert project.contents() == before

    project.run(*larger, **ONE_MODEL)
    assert project.ran == {"rbm.train cd 4 0"}


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        (".", "Read-only file system. Write to another folder."),
        ("results", f"Error: {MODEL}: is read-only."),
        ("results/logs", "n4_seed0.log: Read-only file system."),
    ],
)
def test_a_read_only_folder(project, place, cause):
    before = project.contents()
    prefix = read_only(project.folder / place)
    output = project.run(*OTHER_SEED, status=2, prefix=prefix, **ONE_MODEL)
    assert cause in last_word(output)
    assert project.contents() == before


@pytest.mark.parametrize("free", [12_000, 16_000, 24_000])
def test_a_rerun_on_a_nearly_full_disk_ends_with_the_cause(project, free):
    before = project.contents()
    output = project.run(*OTHER_SEED, status=2, prefix=nearly_full(project.folder, free))
    assert "No space left on device. Free some space" in last_word(output)
    assert project.contents().keys() == before.keys()


INTERRUPTED_INPUT = """
checkpoint early:
    output: touch("early")

def interrupted(wildcards):
    checkpoints.early.get()
    import signal
    signal.raise_signal(signal.SIGINT)

rule late:
    input: interrupted
"""


def test_an_interrupt_while_snakemake_plans_again_is_no_failure(project):
    with (project.code / "Snakefile").open("a") as file:
        file.write(INTERRUPTED_INPUT)
    output = project.run(targets=["late"], status=130)
    assert "Give the same command again" in last_word(output) and "Exception" not in output
