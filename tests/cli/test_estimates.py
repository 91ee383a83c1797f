"""`olmcore energies`, and what `olmcore rbm` estimates."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sampling_support import random_model

from olmcore.measures import measure_energies
from olmcore.rbm import RBM, RBMParameters, measure_spectrum

VALUES = np.random.default_rng(0).normal(-30, 2, 4000).round(4)


@pytest.fixture
def large(olmcore):
    model = random_model(40, 40, 0.3)
    RBM.from_parameters(model).save("large.npz")
    np.save("rows.npy", np.eye(40, dtype=int))
    return model


def test_energies_of_a_column(olmcore):
    np.savetxt("p.txt", VALUES + 7)
    result = olmcore.json(
        "energies p.txt --delta 1 --log-z 7 --unit bits --levels l.csv --plot p.png"
    )
    found = measure_energies(VALUES, 1)
    for key in ("resolution", "relevance", "resolution_error", "relevance_error"):
        assert result[key] == pytest.approx(getattr(found, key) / math.log(2), rel=1e-3)
    assert pd.read_csv("l.csv")["probability"].sum() == pytest.approx(1)
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_energies_of_chains_in_either_layout(olmcore):
    labels = np.arange(4000) % 4
    pd.DataFrame({"run": np.array(list("abcd"))[labels], "logp": VALUES}).to_csv(
        "long.csv", index=False
    )
    np.save("wide.npy", VALUES.reshape(-1, 4))
    expected = measure_energies(VALUES, chains=labels).resolution_error
    for arguments in ("long.csv --chains run", "wide.npy --chains columns"):
        assert olmcore.json(f"energies {arguments}")["resolution_error"] == pytest.approx(expected)
    assert "--columns" in olmcore.error("energies wide.npy")


def test_energies_refuse_or_flag_what_cannot_be_right(olmcore):
    for name, text in {"loss.txt": "3.5\n2.25\n", "nan.txt": "-3.5\nnan\n-2.25\n"}.items():
        Path(name).write_text(text)
        assert name in olmcore.error("energies", name)
    np.savetxt("few.txt", VALUES[:40])
    assert "too few" in olmcore.run("energies few.txt").stderr


def test_a_large_model_is_estimated(olmcore, large):
    result = olmcore.json("rbm spectrum large.npz --chains 128 --levels l.csv --plot p.png")
    found = measure_spectrum(large, chains=128)
    for key in ("resolution", "relevance_error", "log_z_lower", "ideal_relevance", "converged"):
        assert result[key] == getattr(found, key)
    assert (result["method"], result["null"]["resolution"]) == ("estimate", found.null.resolution)
    assert pd.read_csv("l.csv")["probability"].sum() == pytest.approx(1)
    assert "--method estimate" in olmcore.error("rbm spectrum large.npz --method exact")
    (row,) = olmcore.json("rbm spectrum large.npz --all --method auto --chains 128 --plot t.png")[
        "snapshots"
    ]
    assert row["relevance_is"] == "H[E]" and abs(row["resolution"] - found.resolution) < 0.5


@pytest.mark.parametrize("command", ["rbm spectrum", "rbm sample --samples 100"])
def test_a_doubtful_likelihood_is_a_range(olmcore, large, command):
    run = olmcore.run(f"{command} large.npz --data rows.npy --max-sweeps 2 --unit bits -o r.json")
    result = json.loads(Path("r.json").read_text())
    interval = f"{result['log_likelihood_lower']:.6f} to {result['log_likelihood_upper']:.6f}"
    assert re.search(rf"log_likelihood +{interval} bits", run.stdout)
    assert (run.exit_code, result["log_likelihood"], result["log_z"]) == (0, None, None)
    assert "not converged" in run.stderr


def test_a_sample_of_singletons_points_to_the_estimate(olmcore, large):
    assert (
        "`olmcore rbm spectrum` estimates"
        in olmcore.run("rbm sample large.npz --samples 200").stderr
    )
    RBM.from_parameters(random_model(3, 4)).save("small.npz")
    assert not olmcore.run("rbm sample small.npz --samples 200").stderr


def test_the_spectrum_says_whether_a_machine_matches_its_data(olmcore):
    RBM.from_parameters(RBMParameters([[12, 12]], [-12], [-6, -6])).save("twins.npz")
    np.save("like.npy", 200 * [[0, 0], [1, 1]])
    np.save("unlike.npy", 200 * [[0, 1], [1, 0]])
    assert olmcore.json("rbm spectrum twins.npz --data like.npy")["matches_data"] is True
    found = olmcore.json("rbm spectrum twins.npz --data unlike.npy")
    assert found["converged"] and found["matches_data"] is False
    assert "worse than independent units" in found["mismatch_reason"]
    assert olmcore.json("rbm spectrum twins.npz --data unlike.npy --all")["matches_data"] is False


def test_a_sample_keeps_its_own_measures_if_only_ln_z_is_in_doubt(olmcore):
    rng = np.random.default_rng(0)
    model = RBMParameters(rng.normal(0, 0.1, (40, 40)), np.zeros(40), np.zeros(40))
    RBM.from_parameters(model).save("m.npz")
    found = olmcore.json("rbm sample m.npz --samples 100 --log-z --chains 4")
    assert not found["converged"] and found["log_z"] is None
    assert found["log_z_lower"] < found["log_z_upper"] and found["resolution"] > 4
