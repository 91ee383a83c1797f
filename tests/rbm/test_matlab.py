import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from rbm.potts_twin import random_potts
from rbm.spectrum_twin import random_model

from olmcore import InputError
from olmcore.rbm import RBM, log_partition
from olmcore.rbm._io.files import load_model

# Square, so that only the values show a missed transposition.
MODEL = random_model(4, 4)
OURS = {name: getattr(MODEL, name) for name in ("weights", "hidden_bias", "visible_bias")}
HINTONS = {
    "vishid": MODEL.weights.T,
    "hidbiases": MODEL.hidden_bias,
    "visbiases": MODEL.visible_bias,
}


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        (OURS, {}),
        (OURS, {"oned_as": "column", "do_compression": True}),
        (OURS | {"weights": scipy.sparse.csc_array(MODEL.weights)}, {}),
        (HINTONS | {"note": "text", "epoch": 5}, {}),
        (HINTONS, {"format": "4"}),
        ({key.replace("hidb", "hidrecb"): value for key, value in HINTONS.items()}, {}),
        ({"rbm": HINTONS}, {}),
    ],
)
def test_each_way_to_save_gives_the_same_machine(tmp_path, variables, options):
    scipy.io.savemat(tmp_path / "m.mat", variables, **options)
    np.testing.assert_equal(vars(load_model(tmp_path / "m.mat")), vars(MODEL))


def test_a_potts_machine_opens_from_either_version(tmp_path):
    model = random_potts(3, 3, 3)
    arrays = {name: np.atleast_2d(getattr(model, name)) for name in OURS}
    scipy.io.savemat(tmp_path / "5.mat", arrays)
    with h5py.File(tmp_path / "73.mat", "w", userblock_size=512) as file:
        file.update({name: array.T for name, array in arrays.items()})
    with (tmp_path / "73.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    for name in ("5.mat", "73.mat"):
        np.testing.assert_equal(vars(load_model(tmp_path / name)), vars(model))


def test_reference_value(shared_file):
    assert log_partition(RBM.load(shared_file("mnistvh.mat"))) == pytest.approx(
        215.138406, abs=1e-6
    )


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"W": np.eye(2)}, r"\.mat file with no RBM.*vishid.*It holds: W\."),
        (OURS | HINTONS, "2 machines"),
        (HINTONS | {"vishid": np.ones((4, 3))}, "must be visible x hidden"),
        (OURS | {"weights": 1j * MODEL.weights}, "complex"),
        (OURS | {"hidden_bias": np.ones((2, 2))}, "vector"),
    ],
)
def test_what_is_not_one_machine_is_refused(tmp_path, variables, message):
    scipy.io.savemat(tmp_path / "m.mat", variables)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "m.mat")


def test_a_file_cut_short_or_in_octaves_format_is_named(tmp_path):
    path = tmp_path / "m.mat"
    scipy.io.savemat(path, OURS)
    whole = path.read_bytes()
    for size in range(1, len(whole), 7):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"\.mat file"):
            load_model(path)
    path.write_text("# Created by Octave 8.4.0\n# name: weights\n# type: scalar\n1\n")
    with pytest.raises(InputError, match=r"Octave.*save -v7"):
        load_model(path)
