import numpy as np
import pytest

from olmcore.rbm import DBN, RBM

TRAIN = "dbn train bits.npy --layers 4,2 --epochs 20 -o network.npz"


def test_the_commands_agree_with_the_library(olmcore, bits):
    olmcore.json(TRAIN)
    network = DBN([4, 2], epochs=20).fit(bits)
    assert np.array_equal(DBN.load("network.npz").transform(bits), network.transform(bits))
    made = olmcore.json("dbn generate network.npz --layer 1 --samples 50 --states new.npy")
    assert (made["source"], made["converged"]) == ("equilibrium", True)
    assert np.array_equal(np.load("new.npy"), network.generate(50, 1).states)


def test_training_says_how_it_held_out_rows(olmcore, bits):
    run = olmcore.run("dbn train bits.npy --layers 2 --independent -o network.npz")
    assert "The rows were declared independent." in run.stderr


def test_a_diverging_run_leaves_the_earlier_network(olmcore, bits, tmp_path):
    olmcore.json(TRAIN)
    before = (tmp_path / "network.npz").read_bytes()
    assert "Layer 1: Training diverged" in olmcore.error(TRAIN, "--learning-rate", 5000)
    assert (tmp_path / "network.npz").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sweeps 3", "--sweeps needs --start"),
        ("--start bits.npy --max-sweeps 3", "give --sweeps"),
    ],
)
def test_options_of_the_other_source_are_refused(olmcore, bits, options, message):
    olmcore.json(TRAIN)
    assert message in olmcore.error(f"dbn generate network.npz {options}")


def test_a_potts_model_is_not_taken_for_a_newer_network(olmcore):
    RBM(2, units="potts", epochs=1).fit(["AC", "CG"]).save("potts.npz")
    assert "not a deep belief network" in olmcore.error("dbn generate potts.npz")


def test_a_few_wide_rows_lie_as_the_training_rows_did(olmcore):
    bits = np.random.default_rng(0).integers(2, size=(1030, 784))
    np.savetxt("train.csv", bits[30:], "%d", ",")
    np.savetxt("test.csv", bits[:30], "%d", ",")
    training = "train train.csv --method pcd --epochs 1"
    assert (
        olmcore.json(f"rbm {training} --hidden 2 --held-out test.csv -o m.npz")["n_visible"] == 784
    )
    olmcore.json(f"dbn {training} --layers 2 -o net.npz")
    assert olmcore.run("dbn relevance net.npz test.csv").exit_code == 0
