"""Every trainer resumes to the same bytes, and no checkpoint is lost unasked."""

import signal
import time
from functools import partial

import numpy as np
import pytest
from rbm.clustered import clusters, letter_clusters

from olmcore import InputError
from olmcore.rbm import RBM
from olmcore.rbm._training import checkpoint

BITS = clusters(0, bits=12, rows=200).train
LETTERS = letter_clusters(0, sites=6, letters=3, rows=200).train
RUNS = {
    "pcd": ({"method": "pcd", "centred": False, "epochs": 100}, BITS),
    "grey pcd": ({"method": "pcd", "chains": 7, "l2": 0.01}, 0.9 * BITS),
    "potts cd": ({"method": "cd", "units": "potts", "epochs": 100}, LETTERS),
    "exact": ({"l2": 0.01}, BITS),
    "tempering": ({"method": "tempering", "epochs": 8, "batch_size": 20, "l2": 0.01}, BITS),
}

pytestmark = pytest.mark.filterwarnings("ignore::olmcore.OlmcoreWarning")


def fit(run, settings=(), **options):
    machine, rows = RBM(4, snapshots=3, **RUNS[run][0] | dict(settings)), RUNS[run][1]
    weights = np.linspace(0, 1, len(rows))
    found = machine.fit(rows, held_out=rows[:9], sample_weight=weights, threads=1, **options)
    arrays = [x for each in found.trajectory_.snapshots for x in (each.weights, each.hidden_bias)]
    return b"".join(map(np.ndarray.tobytes, [*arrays, found.trajectory_.learning_curve.gap]))


def stop_after(calls, error=KeyboardInterrupt):
    left = iter(range(calls))

    def progress(done, total):
        if next(left, None) is None:
            raise error

    return progress


@pytest.mark.parametrize("run", RUNS)
# A signal can also fall into a finaliser, where Python ignores it.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_at_random_moments_changes_no_byte(tmp_path, run):
    fit(run)
    start, whole = time.process_time(), fit(run)
    seconds, stops = time.process_time() - start, 0
    handler = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        for share in np.random.default_rng(0).uniform(0.02, 0.4, 25):
            try:
                signal.setitimer(signal.ITIMER_PROF, share * seconds)
                fit(run, checkpoint=tmp_path / "c")
                signal.setitimer(signal.ITIMER_PROF, 0)
                if stops:
                    break
            except KeyboardInterrupt:
                stops += 1
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
    assert stops and fit(run, checkpoint=tmp_path / "c") == whole


@pytest.mark.parametrize("run", RUNS)
def test_a_crash_loses_little(tmp_path, monkeypatch, run):
    monkeypatch.setattr(checkpoint, "INTERVAL_SECONDS", 0)
    with pytest.raises(RuntimeError):
        fit(run, checkpoint=tmp_path / "c", progress=stop_after(3, RuntimeError))
    assert len(np.load(tmp_path / "c").files) > 2
    assert fit(run, checkpoint=tmp_path / "c") == fit(run)


def test_resuming_does_not_repeat_the_work(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit("pcd", checkpoint=tmp_path / "c", progress=stop_after(50))
    seen = []
    fit("pcd", checkpoint=tmp_path / "c", progress=lambda done, total: seen.append(done / total))
    assert 0.4 < seen[0] < 0.6 and seen[-1] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epochs": 10}, "epochs = 100, and not 10"),
        ({"seed": 1}, "seed = 0, and not 1"),
        ("cut", "corrupt"),
        ("rbm-checkpoint-v1.npz", "another version"),
        ("rbm-checkpoint-potts-v1.npz", "another version"),
    ],
)
def test_the_checkpoint_of_another_run_is_kept(tmp_path, fixtures, change, message):
    path = tmp_path / "c"
    with pytest.raises(KeyboardInterrupt):
        fit("pcd", checkpoint=path, progress=stop_after(5))
    if isinstance(change, str):
        saved = path.read_bytes()[:-99] if change == "cut" else (fixtures / change).read_bytes()
        path.write_bytes(saved)
    before, again = (
        path.read_bytes(),
        partial(fit, "pcd", () if isinstance(change, str) else change),
    )
    with pytest.raises(InputError, match=f"{message}.*restart"):
        again(checkpoint=path)
    assert path.read_bytes() == before
    assert (
        again(checkpoint=path, restart=True)
        == again(checkpoint=path, restart="if stale")
        == again()
    )


def test_other_rows_do_not_resume(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        RBM(2).fit(BITS, checkpoint=tmp_path / "c", progress=stop_after(1))
    with pytest.raises(InputError, match="other data"):
        RBM(2).fit(1 - BITS, checkpoint=tmp_path / "c")
