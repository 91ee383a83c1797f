"""Real processes that are killed, meet a rival, or cannot write."""

import sys
from pathlib import Path
from signal import SIGCONT, SIGINT, SIGKILL, SIGTERM

import pytest
from processes import Process, nearly_full, read_only

TRAIN = "rbm train bits.npy --hidden 4 --method pcd --epochs 50000 -o"
CHECKPOINT = Path("out.npz.checkpoint")


def start(line, prefix=()):
    return Process([*prefix, sys.executable, "-m", "olmcore", *line.split()])


def freeze_in_training(run):
    run.wait_until(Path(".out.npz.lock").exists)
    run.freeze_when(CHECKPOINT.exists)


def names():
    return {path.name for path in Path().iterdir()}


@pytest.fixture
def unbroken(olmcore, bits):
    olmcore.json(TRAIN, "out.npz")
    content = Path("out.npz").read_bytes()
    Path("out.npz").unlink()
    return content


@pytest.mark.slow
@pytest.mark.parametrize(("number", "status"), [(SIGINT, 130), (SIGTERM, 143), (SIGKILL, -9)])
def test_killed_training_resumes_to_the_same_bytes(olmcore, unbroken, number, status):
    with start(f"{TRAIN} out.npz") as run:
        freeze_in_training(run)
        assert run.kill(number) == status
        assert ("Give the same command again" in run.output) == (number != SIGKILL)
        assert "Traceback" not in run.output
    assert "out.npz" not in names()

    # What a kill in the middle of a write leaves.
    Path(".out.npz.checkpoint.0123abcd.partial").touch()
    notes = olmcore.run(TRAIN, "out.npz").stderr
    assert "Found the checkpoint" in notes and "afresh" not in notes
    assert (Path("out.npz").read_bytes(), names()) == (unbroken, {"bits.npy", "out.npz"})


@pytest.mark.slow
def test_a_corrupt_checkpoint_is_discarded_only_on_request(olmcore, unbroken):
    CHECKPOINT.write_bytes(unbroken[:500])
    assert "checkpoint is corrupt" in olmcore.error(TRAIN, "out.npz")
    olmcore.json(TRAIN, "out.npz", "--restart")
    assert (Path("out.npz").read_bytes(), names()) == (unbroken, {"bits.npy", "out.npz"})


@pytest.mark.slow
def test_a_second_training_of_one_model_is_refused(olmcore, unbroken):
    with start(f"{TRAIN} out.npz") as first:
        freeze_in_training(first)
        kept = CHECKPOINT.read_bytes()
        assert "out.npz: another run is writing it" in olmcore.error(TRAIN, "out.npz", "--seed", 1)
        assert CHECKPOINT.read_bytes() == kept
        assert first.kill(SIGCONT) == 0
    assert (Path("out.npz").read_bytes(), names()) == (unbroken, {"bits.npy", "out.npz"})


@pytest.mark.parametrize(
    "line",
    [
        "rbm train bits.npy --hidden 200 --method pcd --epochs 1 -o old.npz",
        "rbm spectrum model.npz --plot old.png",
    ],
)
@pytest.mark.parametrize("disk", ["fills up", "read-only"])
def test_a_disk_that_takes_no_more(olmcore, bits, model, tmp_path, line, disk):
    old = Path(line.split()[-1])
    old.write_bytes(b"earlier")
    before = names()
    prefix = nearly_full(tmp_path, 8192) if disk == "fills up" else read_only(tmp_path)
    with start(line, prefix) as run:
        assert run.wait() == 2
        cause = "No space left on device" if disk == "fills up" else "is read-only"
        assert run.output.splitlines()[-1].startswith(f"Error: {old}: {cause}")
        assert "Traceback" not in run.output
    assert ((tmp_path / old).read_bytes(), {p.name for p in tmp_path.iterdir()}) == (
        b"earlier",
        before,
    )
