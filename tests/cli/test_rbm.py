import itertools
import math
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import entr, logsumexp

from olmcore._pipeline.data.prepared import save_prepared
from olmcore.data import locate
from olmcore.measures import sample_relevance
from olmcore.rbm import RBM
from olmcore.rbm._io.files import load_trajectory
from olmcore.rbm._training.settings import TrainingSettings

TRAIN = "rbm train bits.npy --hidden 4 --method pcd -o out.npz"


def brute_force(arrays, bits):
    """Return ln Z, p(s) and the log-likelihood from the whole joint table."""
    weights = arrays["weights"]
    hidden, visible = (np.array([*itertools.product((0, 1), repeat=n)]) for n in weights.shape)

    def joint(rows):
        biases = (hidden @ arrays["hidden_bias"])[:, None] + rows @ arrays["visible_bias"]
        return hidden @ weights @ rows.T + biases

    log_z = logsumexp(joint(visible))
    probability = np.exp(logsumexp(joint(visible), axis=1) - log_z)
    return log_z, probability, logsumexp(joint(bits), axis=0).mean() - log_z


def test_train_passes_every_option_on(olmcore, bits):
    result = olmcore.json(
        f"{TRAIN} --method cd --steps 2 --batch-size 7 --epochs 3 --learning-rate 0.2 "
        "--schedule constant --snapshots 4 --no-shuffle --seed 5 --threads 1"
    )
    settings = TrainingSettings(4, "cd", 2, 7, 3, 0.2, "constant", False, 4)
    expected = RBM(**vars(settings), seed=5).fit(bits, threads=1).trajectory_
    assert load_trajectory("out.npz").epochs == expected.epochs
    with np.load("out.npz") as saved:
        assert np.array_equal(saved["weights"], expected.final.weights)
        assert result["log_likelihood"] == pytest.approx(brute_force(saved, bits)[2])
    assert (result["epochs"], result["snapshots"], result["unit"]) == (3, 4, "nats")
    assert sorted(path.name for path in Path().iterdir()) == ["bits.npy", "out.npz"]


def test_a_large_model_has_an_estimated_likelihood(olmcore):
    np.save("wide.npy", np.eye(40, dtype=bool))
    result = olmcore.json("rbm train wide.npy --hidden 40 --method pcd -o out.npz")
    assert result["log_likelihood"] == pytest.approx(result["independent_log_likelihood"], abs=0.3)
    assert result["converged"] and result["log_likelihood_error"] > 0


def test_a_saved_spreadsheet_trains_like_the_clean_array(olmcore, bits):
    olmcore.json(TRAIN)
    frame = pd.DataFrame(np.where(bits, "y", "n")).add_prefix("vote ").assign(party="green", age=40)
    frame.loc[len(frame)] = ["?"] * 10 + ["red", 50]
    frame.to_csv("votes.csv", sep=";", index=False, encoding="utf-8-sig")
    command = "rbm train votes.csv --hidden 4 --method pcd --drop party --drop age -o votes.npz"
    assert "--missing" in olmcore.error(command)
    result = olmcore.run(command, "--missing", "drop", "--header")
    assert result.stderr.startswith("Read votes.csv: 300 rows")
    with np.load("votes.npz") as read, np.load("out.npz") as clean:
        np.testing.assert_array_equal(read["weights"], clean["weights"])


def test_a_data_set_of_the_workflow_is_a_plain_table(olmcore, bits):
    olmcore.json(TRAIN)
    save_prepared(Path("prepared.npz"), bits, list("abcdefghij"))
    command = "rbm train prepared.npz --hidden 4 --method pcd -o again.npz"
    olmcore.json(command)
    assert Path("again.npz").read_bytes() == Path("out.npz").read_bytes()


def test_grey_data_need_a_threshold(olmcore, bits):
    olmcore.json(TRAIN)
    np.save("grey.npy", bits * 0.5 + np.random.default_rng(0).uniform(0.1, 0.4, bits.shape))
    command = "rbm train grey.npy --hidden 4 --method pcd -o grey.npz"
    assert "--threshold" in olmcore.error(command)
    assert "--reduce does not apply" in olmcore.error(command, "--reduce")
    assert "not both" in olmcore.error(command, "--reduce", "--threshold", 1)
    olmcore.json(command, "--threshold", 0.5)
    assert Path("grey.npz").read_bytes() == Path("out.npz").read_bytes()


def test_grey_images_are_pointed_to_both_remedies(olmcore):
    np.save("images.npy", np.random.default_rng(0).integers(256, size=(20, 28, 28)))
    command = "rbm train images.npy --hidden 2 --method pcd --epochs 1 -o out.npz"
    assert "Give --reduce" in olmcore.error(command)
    assert olmcore.json(command, "--reduce")["n_visible"] == 144
    assert olmcore.json(command, "--threshold", 127)["n_visible"] == 784


def test_reducing_images_that_are_already_bits_is_refused(olmcore):
    np.save("images.npy", np.ones((3, 784), np.uint8))
    assert "blank" in olmcore.error("rbm train images.npy --reduce --hidden 2 -o out.npz")


def test_a_failed_run_leaves_the_earlier_model_whole(olmcore, bits):
    olmcore.json(TRAIN)
    before = Path("out.npz").read_bytes()
    assert "diverged" in olmcore.error(TRAIN, "--learning-rate", 1e6)
    assert "learning_rate" in olmcore.error(TRAIN, "--learning-rate", "nan")
    Path("bits.npy").write_bytes(Path("bits.npy").read_bytes()[:1000])
    assert "bits.npy" in olmcore.error(TRAIN)
    assert Path("out.npz").read_bytes() == before


def test_an_interrupted_run_resumes_and_ends_with_the_same_bytes(olmcore, bits, monkeypatch):
    olmcore.json("rbm train bits.npy --hidden 4 --method pcd -o unbroken.npz")
    updates, fit = [], RBM.fit

    def progress(done, total):
        updates.append(done)
        if len(updates) == 20:
            raise KeyboardInterrupt

    monkeypatch.setattr(
        RBM, "fit", lambda *given, **how: fit(*given, **how | {"progress": progress})
    )
    stopped = olmcore.run(TRAIN)
    assert stopped.exit_code == 130
    assert "same command" in stopped.stderr
    assert not Path("out.npz").exists()
    kept = Path("out.npz.checkpoint").read_bytes()
    assert "--restart" in olmcore.error(TRAIN, "--seed", 1)
    assert Path("out.npz.checkpoint").read_bytes() == kept
    olmcore.json(TRAIN)
    assert updates[20] > updates[19]
    assert Path("out.npz").read_bytes() == Path("unbroken.npz").read_bytes()
    assert not Path("out.npz.checkpoint").exists()


def test_ctrl_c_stops_a_real_process(olmcore, bits):
    command = [sys.executable, "-m", "olmcore", *TRAIN.split(), "--epochs", "100000000"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        # A job started in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stderr.readline().startswith("Read bits.npy")
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()


def test_spectrum_agrees_with_brute_force(olmcore, model, bits):
    log_z, probability, log_likelihood = brute_force(model, bits)
    result = olmcore.json(
        "rbm spectrum model.npz --delta 1 --delta 0.25 --data bits.npy --unit bits "
        "-o out.csv --levels levels.csv --plot out.png"
    )
    expected = {
        "log_z": log_z,
        "resolution": entr(probability).sum(),
        "log_likelihood": log_likelihood,
    }
    for key, value in expected.items():
        assert result[key] == pytest.approx(value / math.log(2))
    assert result["max_energy"] == pytest.approx(-math.log(probability.min()))

    relevance = [
        entr(np.bincount(np.rint(-np.log(probability) / delta).astype(int), probability)).sum()
        / math.log(2)
        for delta in (1, 0.25)
    ]
    assert result["relevance"] == pytest.approx(relevance[0])
    assert [row["relevance"] for row in result["binned"]] == pytest.approx(relevance)
    assert pd.read_csv("out.csv")["relevance"].tolist() == pytest.approx(relevance)
    totals = pd.read_csv("levels.csv").groupby("delta")[["probability", "degeneracy", "clamped"]]
    assert totals.sum().to_numpy() == pytest.approx(np.array([[1, 64, 300]] * 2))
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_spectrum_reference_on_raw_mnist(olmcore, shared_file):
    arguments = shared_file("slow-mixing-20.npz"), "--data", locate("mnist_train_images")
    result = olmcore.json("rbm spectrum --reduce", *arguments)
    found = [result[key] for key in ("log_z", "resolution", "relevance", "log_likelihood")]
    assert found == pytest.approx([86.444306857, 6.424167342, 2.710034571, -40.559778291], abs=1e-8)


@pytest.mark.parametrize("command", ["rbm spectrum", "rbm sample"])
def test_bad_models_and_data_are_named(olmcore, model, command):
    np.savez("turned.npz", **{**model, "weights": model["weights"].T})
    np.savez("nan.npz", **{**model, "hidden_bias": np.full(6, np.nan)})
    Path("cut.npz").write_bytes(Path("model.npz").read_bytes()[:400])
    for name in ("turned.npz", "nan.npz", "cut.npz", "absent.npz"):
        assert name in olmcore.error(command, name)
    np.save("narrow.npy", np.eye(3))
    assert "narrow.npy: has 3 columns" in olmcore.error(command, "model.npz", "--data=narrow.npy")
    assert "Add --data" in olmcore.error(command, "model.npz", "--no-header")


def test_a_large_model_is_sampled_and_annealed(olmcore):
    zeros = np.zeros(60)
    np.savez("large.npz", weights=np.full((60, 60), 1e-6), hidden_bias=zeros, visible_bias=zeros)
    result = olmcore.json("rbm sample large.npz --samples 500 --log-z")
    assert result["log_z_method"] == "ais"
    assert result["log_z"] == pytest.approx(120 * math.log(2), abs=0.02)
    assert result["resolution"] == pytest.approx(math.log(500))


@pytest.mark.parametrize(("method", "log_z_method"), [("auto", "exact"), ("mcmc", "ais")])
def test_sample_agrees_with_brute_force(olmcore, model, bits, method, log_z_method):
    _, probability, log_likelihood = brute_force(model, bits)
    result = olmcore.json(
        f"rbm sample model.npz --samples 20000 --method {method} --data bits.npy "
        "--states states.npy --plot out.svg"
    )
    assert result["converged"] is True
    assert result["resolution"] == pytest.approx(entr(probability).sum(), abs=0.05)
    assert result["relevance"] == sample_relevance(np.load("states.npy")).relevance
    assert result["relevance"] <= result["max_relevance"]
    assert result["null"]["resolution"] > result["resolution"]
    assert result["log_z_method"] == log_z_method
    tolerance = 5 * result["log_z_error"] + 1e-9
    assert result["log_likelihood"] == pytest.approx(log_likelihood, abs=tolerance)
    assert "independent units" in Path("out.svg").read_text()


def test_sample_depends_on_the_seed_and_not_on_threads(olmcore, model):
    command = "rbm sample model.npz --samples 1000"
    first = olmcore.json(command, "--threads", 1)
    assert first == olmcore.json(command, "--threads", 2)
    assert first["resolution"] != olmcore.json(command, "--seed", 1)["resolution"]


def test_a_short_run_is_flagged(olmcore, model):
    command = "rbm sample model.npz --samples 5000 --method mcmc --max-sweeps 1"
    assert olmcore.json(command)["converged"] is False
    assert "Warning: The result has not converged" in olmcore.run(command).stderr
