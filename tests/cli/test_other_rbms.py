"""Files of the rbms package, learning trajectories, and columns matched by name."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn.neural_network import BernoulliRBM

from olmcore import InputError, OlmcoreWarning
from olmcore.plots import plot_trajectory
from olmcore.rbm import RBM, RBMParameters, exact_spectrum, log_partition, measure_trajectory

UPDATES = (9, 10, 200, 1000)
LAST = "update_1000/params"
NAMES = ["<b>x</b>", "=1+1", "Été", *"abcdefg"]


def write_rbms(path="m.h5", *, n_hidden=10, inner="/params"):
    """Square weights by default, so that only the values show a missed transposition."""
    rng, models = np.random.default_rng(0), []
    with h5py.File(path, "w") as file:
        file["model_type"] = "BBRBM"
        for update in UPDATES:
            shapes = {"weight_matrix": (10, n_hidden), "hbias": n_hidden, "vbias": 10}
            arrays = {key: rng.normal(size=size).astype("f4") for key, size in shapes.items()}
            for key, array in arrays.items():
                file[f"update_{update}{inner}/{key}"] = array
            models.append(
                RBMParameters(arrays["weight_matrix"].T, arrays["hbias"], arrays["vbias"])
            )
    return models


def test_ln_z_equals_that_of_rbms_itself(olmcore, shared_file):
    rows = olmcore.json("rbm spectrum --all", shared_file("rbms-12.h5"))["snapshots"]
    assert {row["update"]: row["log_z"] for row in rows} == pytest.approx(
        {200: 45.695323802, 1000: 46.018848997, 10000: 59.486141912}, abs=1e-8
    )


@pytest.mark.parametrize("inner", ["/params", ""])
def test_both_layouts_are_read_in_numeric_order(olmcore, inner):
    spectra = [exact_spectrum(model) for model in write_rbms(inner=inner)]
    rows = olmcore.json("rbm spectrum m.h5 --all -o rows.csv --plot rows.png")["snapshots"]
    assert [(r["update"], r["method"], r["log_z"], r["relevance"]) for r in rows] == [
        (update, "exact", s.log_z, s.relevance) for update, s in zip(UPDATES, spectra, strict=True)
    ]
    assert pd.read_csv("rows.csv")["update"].tolist() == list(UPDATES)
    assert Path("rows.png").read_bytes().startswith(b"\x89PNG")
    last = olmcore.json("rbm spectrum m.h5")
    assert (last["update"], last["resolution"]) == (1000, spectra[-1].resolution)
    assert olmcore.json("rbm sample m.h5 --samples 9 --log-z")["log_z"] == last["log_z"]

    RBM.load("m.h5").save("m.npz")
    assert olmcore.json("rbm spectrum m.npz --all")["snapshots"] == rows


def test_a_large_model_is_sampled_in_a_trajectory(olmcore, bits):
    models = write_rbms(n_hidden=40)
    own = olmcore.json("rbm spectrum m.h5 --all")["snapshots"]
    assert {(row["method"], row["relevance_is"]) for row in own} == {("estimate", "H[E]")}
    command = "rbm spectrum m.h5 --all --method sample --samples 300 --data bits.npy"
    rows = olmcore.json(command)["snapshots"]
    assert {(row["method"], row["relevance_is"]) for row in rows} == {("sampled", "H[k]")}
    assert all(row["relevance"] <= row["resolution"] <= np.log(300) + 1e-9 for row in rows)
    assert rows[0]["log_likelihood"] == pytest.approx(RBM.from_parameters(models[0]).score(bits))
    ax = plot_trajectory(measure_trajectory(RBM.load("m.h5"), method="sample", n_samples=300))
    assert "H[k]" in ax.get_ylabel() and "sampled" in ax.get_title("left")


def test_annealing_serves_where_no_layer_is_enumerated(olmcore, bits):
    machine = RBM.from_parameters(write_rbms()[0])
    (row,) = measure_trajectory(machine, data=bits, method="estimate")
    assert 0 < abs(row.log_z - log_partition(machine)) < 5 * row.log_z_error


def test_chains_that_are_cut_short_say_so(olmcore):
    write_rbms(n_hidden=40)
    with h5py.File("m.h5", "a") as file:
        for update in UPDATES:
            group = file[f"update_{update}/params"]
            del group["weight_matrix"], group["vbias"]
            group["weight_matrix"], group["vbias"] = (
                np.random.default_rng(0).normal(size=(40, 40)),
                np.zeros(40),
            )
    result = olmcore.run(
        "rbm spectrum m.h5 --all --samples 50 --max-sweeps 2 -o t.csv --plot t.png"
    )
    assert "has not converged" in result.stderr
    assert not pd.read_csv("t.csv")["converged"].any()


def test_our_own_snapshots_are_a_trajectory(olmcore, bits):
    trained = olmcore.json(
        "rbm train bits.npy --hidden 4 --method pcd --epochs 8 --snapshots 5 -o m.npz"
    )
    rows = olmcore.json("rbm spectrum m.npz --all --data bits.npy --plot t.svg")["snapshots"]
    assert (len(rows), rows[-1]["epoch"]) == (5, 8)
    assert rows[-1]["log_likelihood"] == pytest.approx(trained["log_likelihood"])
    assert "one --delta" in olmcore.error("rbm spectrum m.npz --all --delta 1 --delta 2")
    assert "needs --all" in olmcore.error("rbm spectrum m.npz --method sample")


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("model_type", "PBRBM", "type PBRBM, but its weight_matrix has 2 axes"),
        ("model_type", np.bytes_("IIRBM"), "'IIRBM', with +-1"),
        ("model_type", ["NewRBM"], "'NewRBM'"),
        ("model_type", 3, "damaged"),
        (f"{LAST}/weight_matrix", np.ones((10, 3, 10)), "Potts"),
        (f"{LAST}/weight_matrix", np.ones((10, 4)), "visible x hidden"),
        (f"{LAST}/hbias", np.full(10, np.nan), "in update_1000, hidden_bias[0] is nan"),
        (f"{LAST}/hbias", ["a"] * 10, "real numbers"),
        (f"{LAST}/hbias", None, f"lacks {LAST}/hbias"),
        (f"{LAST}/hbias", {"shape": (10,)}, "never written"),
        (f"{LAST}/hbias", {"shape": (10,), "external": [("other.h5", 0, 40)]}, "never followed"),
        (f"{LAST}/hbias", h5py.ExternalLink("other.h5", f"{LAST}/hbias"), "never followed"),
        (LAST, h5py.SoftLink("/update_9/params"), "never followed"),
        ("update_1000", h5py.ExternalLink("other.h5", "update_1000"), "never followed"),
        ("update_1000", 5, "not a group"),
    ],
)
def test_what_is_not_a_binary_rbm_is_refused(olmcore, place, value, message):
    write_rbms()
    write_rbms("other.h5")
    with h5py.File("m.h5", "a") as file:
        del file[place]
        if isinstance(value, dict):
            file.create_dataset(place, dtype="f4", **value)
        elif value is not None:
            file[place] = value
    error = olmcore.error("rbm spectrum m.h5")
    assert error.startswith("Error: m.h5: ") and message in error


def test_vast_foreign_and_truncated_files_are_refused(olmcore):
    with h5py.File("vast.h5", "w") as file:
        file["model_type"] = "BBRBM"
        for key, shape in {"weight_matrix": (10**6,) * 2, "hbias": 10**6, "vbias": 10**6}.items():
            file.create_dataset(f"update_1/{key}", shape, "f4", chunks=True)
    assert "past the limit" in olmcore.error("rbm sample vast.h5")
    h5py.File("empty.h5", "w").close()
    assert "no group update_" in olmcore.error("rbm spectrum empty.h5")
    write_rbms()
    Path("m.h5").write_bytes(Path("m.h5").read_bytes()[:3000])
    assert "damaged" in olmcore.error("rbm spectrum m.h5")


def test_a_file_without_a_type_opens_with_a_warning(olmcore):
    write_rbms(inner="")
    with h5py.File("m.h5", "a") as file:
        del file["model_type"]
    with pytest.warns(OlmcoreWarning, match="taken to be 0 or 1"):
        assert RBM.load("m.h5").trajectory_.updates == UPDATES


@pytest.mark.parametrize("command", ["spectrum", "sample --samples 5"])
def test_columns_are_matched_by_name_or_refused(olmcore, bits, command):
    frame = pd.DataFrame(bits, columns=NAMES)
    frame.to_csv("a.csv", index=False)
    expected = olmcore.json("rbm train a.csv --hidden 3 -o m.npz")["log_likelihood"]
    line = f"rbm {command} m.npz --data b.csv"

    frame[np.roll(NAMES, 3)].rename(columns=str.upper).to_csv("b.csv", index=False)
    assert olmcore.json(line)["log_likelihood"] == pytest.approx(expected)
    frame.rename(columns={"a": "z"}).to_csv("b.csv", index=False)
    assert "lack the model's column 'a', but have column 'z'" in olmcore.error(line)
    frame.assign(extra=1).to_csv("b.csv", index=False)
    assert "not trained on the column 'extra'" in olmcore.error(line)
    frame[[*NAMES, "a"]].to_csv("b.csv", index=False)
    assert "share a name" in olmcore.error(line, "--header")
    frame.to_csv("b.csv", index=False, header=False)
    assert "order of training" in olmcore.run(line).stderr


def test_data_frames_are_matched_too(bits):
    frame = pd.DataFrame(bits, columns=NAMES)
    peer = BernoulliRBM(3, n_iter=2, random_state=0).fit(frame)
    for machine in (RBM(3, epochs=5).fit(frame), RBM.from_sklearn(peer)):
        rolled = frame[np.roll(NAMES, 3)]
        np.testing.assert_array_equal(machine.transform(rolled), machine.transform(bits))
        assert machine.score(rolled) == machine.score(bits) != machine.score(rolled.to_numpy())
        assert machine.spectrum(data=rolled).log_likelihood == pytest.approx(machine.score(bits))
        with pytest.raises(InputError, match="lack the model's"):
            machine.score(frame.add_prefix("new "))
