import numpy as np
import pytest

from olmcore import InputError
from olmcore.rbm import RBM
from olmcore.rbm._io.files import load_model, load_trajectory, save_trajectory

PLAIN = {"weights": np.ones((2, 3)), "hidden_bias": np.zeros(2), "visible_bias": np.zeros(3)}


def test_trajectory_survives_a_round_trip(tmp_path):
    trajectory = RBM(3, epochs=9, snapshots=4, seed=7).fit(np.eye(5)).trajectory_
    save_trajectory(tmp_path / "m.npz", trajectory)
    loaded = load_trajectory(tmp_path / "m.npz")
    assert (loaded.epochs, loaded.settings) == (trajectory.epochs, trajectory.settings)
    for saved, read in zip(trajectory.snapshots, loaded.snapshots, strict=True):
        assert np.array_equal(saved.weights, read.weights)
    with np.load(tmp_path / "m.npz") as file:
        assert np.array_equal(file["weights"], trajectory.final.weights)


def test_plain_npz_opens_whatever_else_it_holds(tmp_path):
    np.savez_compressed(tmp_path / "m.npz", **PLAIN, epochs=60)
    assert load_model(tmp_path / "m.npz").weights.shape == (2, 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": np.ones((3, 2))}, "Transpose"),
        ({"weights": np.ones(6)}, "matrix"),
        ({"hidden_bias": [0, np.nan]}, r"hidden_bias\[1\] is nan"),
        ({"visible_bias": ["a", "b", "c"]}, "real numbers"),
        ({"format_version": 1, "epochs": [1, 2]}, "do not match"),
    ],
)
def test_bad_models_are_refused(tmp_path, change, message):
    np.savez(tmp_path / "m.npz", **PLAIN | change)
    with pytest.raises(InputError, match=rf"m\.npz.*{message}"):
        load_model(tmp_path / "m.npz")


def test_version_1_model_opens(fixtures):
    trajectory = load_trajectory(fixtures / "rbm-model-v1.npz")
    assert trajectory.epochs == (1, 2)
    assert [s.weights.tolist() for s in trajectory.snapshots] == [[[0.5, -1]], [[1, -2]]]
    assert trajectory.final.hidden_bias.tolist() == [3]
    assert trajectory.final.visible_bias.tolist() == [4, 5]
    assert trajectory.settings["method"] == "cd"
