import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from olmcore.data import read_ising_model
from tests.ising_twin import binned, degeneracies, energies

# The first row could pass for a header.
MATRIX = np.array([[0, 1, 2, 3], [1, 0, -1, 1], [2, -1, 0, -1], [3, 1, -1, 0]])
FIELDS = np.array([0, 1, 2, 3])
NAMES = list("abcd")
FRAME = pd.DataFrame(MATRIX, NAMES, NAMES)
EVERY = np.ones((4, 4), bool)


def test_a_family_with_every_output(olmcore):
    line = "ising curve --family star --spins 5 --ell 1 --at 0 --unit bits"
    result = olmcore.json(line, "--levels", "w.csv", "--curve", "c.csv", "--plot", "c.png")
    assert (result["n_levels"], result["ground_energy"]) == (4, -8)
    assert result["resolution"] == pytest.approx(5)
    assert result["peak"]["relevance"] == pytest.approx(0.7792 * math.log2(5), abs=2e-4)
    assert result["msr"] == pytest.approx(4.7804, abs=1e-4)
    assert result["stochastic_complexity"] == pytest.approx(3.0001, abs=1e-4)
    assert pd.read_csv("w.csv")["degeneracy"].tolist() == [2, 4, 18, 8]
    assert pd.read_csv("c.csv")["resolution"].iloc[[0, -1]].tolist() == pytest.approx([5, 1])
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")
    assert "peak_relevance" in olmcore.run(line).stdout


@pytest.mark.parametrize("coding", ["spin", "binary"])
def test_a_model_with_fields(olmcore, coding):
    np.savez("model.npz", J=MATRIX, h=FIELDS)
    olmcore.json(f"ising curve --couplings model.npz --coding {coding} --levels w.csv")
    levels = pd.read_csv("w.csv", index_col="energy")["degeneracy"].to_dict()
    assert levels == degeneracies(MATRIX, FIELDS, coding)


def test_real_couplings_need_a_precision(olmcore):
    np.save("real.npy", MATRIX * 0.37)
    assert "--delta" in olmcore.error("ising curve --couplings real.npy")
    result = olmcore.json("ising curve --couplings real.npy --delta 0.5 --at 0.8")
    energy = energies(MATRIX * 0.37)
    assert (result["resolution"], result["relevance"]) == pytest.approx(
        binned(energy, 0.8, 0.5)[:2]
    )
    assert result["n_levels"] == len(binned(energy, 1, 0.5)[2])


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(),
        FRAME.to_csv(index=False),
        FRAME.to_csv(header=False),
        FRAME.to_csv(header=False, index=False),
        FRAME.to_csv(index_label="spin", sep=";"),
        FRAME.to_csv(index_label=False, sep=" "),
        FRAME.iloc[::-1].to_csv(),
        FRAME.rename(columns=str.upper).to_csv(),
        FRAME.assign(spin=NAMES).to_csv(index=False),
        FRAME.reset_index(drop=True).to_csv(),
        pd.DataFrame(MATRIX).to_csv(),
        pd.DataFrame(MATRIX).to_csv(index=False),
        pd.DataFrame(MATRIX, [5, 9, 7, 2], [5, 9, 7, 2]).to_csv(),
        pd.DataFrame(np.triu(MATRIX), range(1, 5), range(1, 5)).to_csv(index_label="spin"),
        FRAME.where(np.triu(EVERY)).to_csv(header=False, index=False),
        FRAME.where(np.triu(EVERY)).to_csv(index=False),
        FRAME.where(np.triu(EVERY, 1)).to_csv(),
        FRAME.where(np.tril(EVERY)).to_csv(sep="\t"),
        "0,1,2,3\n,0,-1,1\n,,0,-1\n,,,0\n",
        "0,,,\n1,0,,\n2,-1,0,\n3,1,-1,0\n",
    ],
)
def test_matrices_as_people_save_them(tmp_path, text):
    (tmp_path / "j.csv").write_text(text)
    assert (read_ising_model(tmp_path / "j.csv").couplings == MATRIX).all()


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2,3\n",
        "0\n1\n2\n3\n",
        "h\n0\n1\n2\n3\n",
        "d,c,b,a\n3,2,1,0\n",
        "spin,h\nb,1\na,0\nd,3\nc,2\n",
        pd.Series(FIELDS).to_csv(),
        pd.Series(FIELDS).to_csv(index=False),
    ],
)
def test_fields_as_people_save_them(tmp_path, text):
    FRAME.to_csv(tmp_path / "j.csv")
    (tmp_path / "h.csv").write_text(text)
    assert (read_ising_model(tmp_path / "j.csv", tmp_path / "h.csv").fields == FIELDS).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1,1\n1,0,1\n1,-1,0\n", "not symmetric"),
        ("0,1,1\n1,0,NaN\n1,NaN,0\n", "row 2, column 3 is empty or NaN"),
        ("0,1,1\n1,0,x\n1,1,0\n", "row 2, column 3 is 'x'"),
        (",1,-1\n1,0,1\n-1,1,0\n", "row 1, column 1 is empty or NaN"),
        ("nan,1,2\n1,0,1\n2,1,0\n", "row 1, column 1 is empty or NaN"),
        ("0,1,1\n,0,\n,,0\n", "is empty or NaN"),
        ("0,1,1\n,0,1\n1,,0\n", "row 2, column 1 is empty or NaN"),
        ("0,1\nNaN,0\n", "row 2, column 1 is empty or NaN"),
        ("0,1,1\n1,0,1\n", "square"),
        (",a,b\na,0,1\nc,1,0\n", "labelled 'b'"),
        pytest.param(
            "".join(f"{k},{k + 1},1\n" for k in range(2049)), "at most 2,048", id="too large"
        ),
    ],
)
def test_bad_matrices_are_refused_with_file_and_cause(olmcore, text, cause):
    Path("j.csv").write_text(text)
    message = olmcore.error("ising curve --couplings j.csv")
    assert "j.csv" in message
    assert cause in message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "either"),
        ("--family star", "--spins"),
        ("--family star --spins 5 --couplings j.csv", "either"),
        ("--family star --spins 5 --coding binary", "--coding"),
        ("--family star --spins 5 --ell 5", "at most 4"),
        ("--family star --spins 5 --at -1", "--at"),
        ("--family star --spins 5 --delta nan", "delta"),
        ("--couplings j.csv --ell 1", "--ell"),
        ("--couplings j.csv", "j.csv"),
    ],
)
def test_bad_options_are_refused(olmcore, options, cause):
    assert cause in olmcore.error(f"ising curve {options}")


def test_an_estimate_has_errors_in_every_output(olmcore):
    line = "ising curve --family recursive --spins 12 --at 0.1"
    exact = olmcore.json(line)
    assert (exact["method"], exact["converged"], exact["max_coupling"]) == ("exact", True, None)
    files = "--levels w.csv --curve c.csv --plot c.png"
    found = olmcore.json(f"{line} --method estimate {files}")
    assert (found["method"], found["converged"]) == ("estimate", True)
    for got, truth, key in [(found, exact, "msr"), (found["peak"], exact["peak"], "relevance")]:
        assert 0 < abs(got[key] - truth[key]) < 4 * got[f"{key}_error"]
    assert (pd.read_csv("w.csv")["log_degeneracy_error"] > 0).all()
    assert pd.read_csv("c.csv")["holds"].all()


def test_a_short_estimate_says_how_far_it_holds(olmcore):
    np.save("j.npy", np.triu(np.random.default_rng(0).choice([-1, 1], (100, 100)), 1))
    assert "'estimate'" in olmcore.error("ising curve --couplings j.npy --method exact")
    result = olmcore.run("ising curve --couplings j.npy --sweeps 256 --curve c.csv --plot c.png")
    assert result.exit_code == 0
    assert "holds for couplings J from 0 to" in result.stderr
    assert "max_coupling" in result.stdout
    assert not pd.read_csv("c.csv")["holds"].iloc[-1]


def test_an_estimate_gives_only_the_part_that_holds(olmcore):
    np.save("glass.npy", np.triu(np.random.default_rng(0).choice([-1, 1], (200, 200)), 1))
    files = "--curve curve.csv --levels levels.csv --plot glass.png"
    found = olmcore.json(f"ising curve --couplings glass.npy --sweeps 1024 --at 5 {files}")
    assert (found["converged"], found["peak_converged"]) == (False, True)
    assert [found[key] for key in ("msr", "ground_energy", "resolution")] == [None] * 3
    assert found["peak"]["relevance"] == pytest.approx(5.67, abs=0.03)
    curve = np.genfromtxt("curve.csv", delimiter=",", names=True)
    assert (np.isnan(curve["relevance"]) == (curve["coupling"] > found["max_coupling"])).all()
