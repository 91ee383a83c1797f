"""`rbm train` with its later options, and the `dbn` commands."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from olmcore.rbm import DBN, RBM

DEEP = "dbn train bits.npy --layers 5,3 --epochs 30 --batch-size 20"


def weights(path):
    return RBM.load(path).parameters_.weights


def test_the_command_trains_as_python_does(olmcore, bits):
    frame = pd.DataFrame(0.9 * bits, columns=list("abcdefghij"))
    counts = np.arange(300) % 3
    frame.assign(seen=counts)[:200].to_csv("a.csv", index=False)
    frame.assign(seen=counts).iloc[200:, ::-1].to_csv("b.csv", index=False)
    result = olmcore.json(
        "rbm train a.csv --hidden 3 --method pcd --epochs 10 --centred --chains 7 --l2 0.01 "
        "--probabilities --weights seen --held-out b.csv --plot curve.png -o m.npz"
    )
    machine = RBM(3, method="pcd", epochs=10, centred=True, chains=7, l2=0.01)
    machine.fit(frame[:200], sample_weight=counts[:200])
    assert np.array_equal(weights("m.npz"), machine.parameters_.weights)
    assert RBM.load("m.npz").get_params() == machine.get_params()
    last = result["learning_curve"][-1]
    assert last["held_out_log_likelihood"] == pytest.approx(result["held_out_log_likelihood"])
    assert last["epoch"] == 10 and Path("curve.png").stat().st_size


def test_weights_count_in_the_log_likelihood(olmcore, bits):
    rows, counts = np.unique(bits, axis=0, return_counts=True)
    np.save("counted.npy", np.c_[rows, counts])
    result = olmcore.json("rbm train counted.npy --hidden 3 --weights 11 -o m.npz")
    assert result["log_likelihood"] == pytest.approx(RBM.load("m.npz").score(bits))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rbm train bits.npy --hidden 2 --method cd --chains 5", "needs the method 'pcd'"),
        ("rbm train bits.npy --hidden 2 --l2 nan", "l2 must be finite"),
        ("rbm train bits.npy --hidden 2 --held-out narrow.npy", "have 9 columns"),
        ("rbm train grey.npy --hidden 2 --probabilities", "grey.npy: The data must be 0 or 1, or"),
        ("rbm train bits.npy --hidden 2 --centred --learning-rate 1e5", "diverged"),
        ("dbn train bits.npy --layers 4,0", "such as 120,40,16"),
        ("dbn train bits.npy --layers 4,2 --learning-rate 1e5", "diverged"),
    ],
)
def test_a_refusal_leaves_the_old_model_and_nothing_else(olmcore, bits, line, message):
    np.save("narrow.npy", bits[:, 1:])
    np.save("grey.npy", bits * 1.5)
    Path("m.npz").write_text("old")
    before = set(Path().iterdir())
    assert message in olmcore.error(f"{line} -o m.npz")
    assert (Path("m.npz").read_text(), set(Path().iterdir())) == ("old", before)


@pytest.mark.parametrize("flag", ["--cut", "--sampled"])
def test_layers_are_reported_like_any_samples(olmcore, bits, flag):
    assert olmcore.json(f"{DEEP} -o d.npz")["layers"] == [5, 3]
    states = DBN([5, 3], epochs=30, batch_size=20).fit(bits).states(bits, sampled=flag != "--cut")
    np.savez("layers.npz", **{"layer 1": states[0], "layer 2": states[1]})
    options = "--null 2 --subsamples 3 --unit bits"
    result = olmcore.json(f"dbn relevance d.npz bits.npy {flag} {options}")
    assert result == olmcore.json(f"relevance layers.npz {options}")
    assert "3 columns" in olmcore.error("dbn relevance d.npz layers.npz --array", "layer 2")
    assert "not a deep belief network" in olmcore.error("dbn relevance layers.npz bits.npy")


def test_any_layer_generates(olmcore, bits):
    olmcore.json(f"{DEEP} -o d.npz")
    result = olmcore.json("dbn generate d.npz --layer 1 --states s.npy --shape 2x5 --plot s.png")
    assert (result["layer"], result["converged"]) == (1, True)
    assert np.array_equal(np.load("s.npy"), DBN.load("d.npz").generate(1000, 1).states)
    assert olmcore.json("dbn generate d.npz --start bits.npy --sweeps 2")["source"] == "data"
    assert "at most 2" in olmcore.error("dbn generate d.npz --layer 3")
