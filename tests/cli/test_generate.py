"""`olmcore rbm generate`, and Potts units from one command to the next."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rbm.potts_twin import random_potts
from rbm.spectrum_twin import random_model
from rbm.test_potts_training import two_families

from olmcore.rbm import RBM, compare_moments, generate

TRAIN = "--units potts --hidden 3 --epochs 30 --learning-rate 0.1 -o m.npz"


def write_fasta(path, rows):
    Path(path).write_text("".join(f">s{i}\n{''.join(row)}\n" for i, row in enumerate(rows)))


def test_an_alignment_goes_through_every_command(olmcore):
    write_fasta("a.fasta", np.char.replace(two_families(400), "T", "-"))
    trained = olmcore.json(f"rbm train a.fasta {TRAIN} --identity 1 --held-out a.fasta")
    assert (trained["n_visible"], trained["n_letters"]) == (8, 4)
    for command in ("spectrum m.npz", "sample m.npz --samples 50"):
        found = olmcore.json(f"rbm {command} --data a.fasta")["log_likelihood"]
        assert found == pytest.approx(trained["log_likelihood"])

    scores = []
    for name in ("g.fasta", "g.csv", "g.npy"):
        made = olmcore.json(f"rbm generate m.npz --samples 999 --data a.fasta --states {name}")
        assert (made["source"], made["converged"]) == ("equilibrium", True)
        assert made["correlations_r"] > 0.9
        scores.append(olmcore.json(f"rbm spectrum m.npz --data {name}")["log_likelihood"])
    machine = RBM.load("m.npz")
    assert scores == pytest.approx([machine.score(generate(machine, 999).states)] * 3)
    assert Path("g.fasta").read_text().startswith(">sample_1 from equilibrium\n")


@pytest.mark.parametrize("names", [[1, 2, 3, 4], [-1, 0, 1, 300], ["low", "mid", "high", "été"]])
def test_a_table_keeps_its_categories_and_columns(olmcore, names):
    frame = pd.DataFrame(two_families(200)[:, :3], columns=["p", "q", "r"])
    frame = frame.map(dict(zip("ACGT", names, strict=True)).get)
    frame.to_csv("t.csv", index=False)
    frame[["r", "p", "q"]].to_csv("other.csv", index=False)
    trained = olmcore.json(f"rbm train t.csv {TRAIN} --snapshots 2 --held-out other.csv")
    last = olmcore.json("rbm spectrum m.npz --all --data other.csv")["snapshots"][-1]
    scores = last["log_likelihood"], trained["held_out_log_likelihood"]
    assert scores == pytest.approx([RBM.load("m.npz").score(frame)] * 2)

    made = olmcore.json("rbm generate m.npz --start other.csv --states g.csv --plot g.png")
    assert (made["source"], made["sweeps"]) == ("data", 100) and made["means_r"] > 0.9
    written = pd.read_csv("g.csv")
    assert list(written) == ["p", "q", "r"] and set(written["p"]) == set(names)


@pytest.mark.parametrize("weighing", ["", "--identity 0.8"])
def test_training_on_an_alignment_gives_its_effective_size(olmcore, weighing):
    write_fasta("a.fasta", ["ACDEF", "ACDEY", "KLMNP"] * 4)
    found = olmcore.json(f"rbm train a.fasta {TRAIN} {weighing}")
    assert found["effective_rows"] == pytest.approx(2)


def test_missing_cells_can_be_a_category(olmcore):
    Path("t.csv").write_text("a,b\nyes,big\n,small\nno,big\n")
    olmcore.json(f"rbm train t.csv {TRAIN} --missing keep")
    assert RBM.load("m.npz").parameters_.alphabet == (("?", "no", "yes"), ("big", "small"))


def test_binary_samples_are_written_and_drawn(olmcore):
    RBM.from_parameters(model := random_model(3, 6)).save("m.npz")
    olmcore.json("rbm generate m.npz --samples 7 --states g.npy --shape 2x3 --plot g.png --seed 4")
    olmcore.json("rbm generate m.npz --samples 7 --states g.csv --seed 4")
    assert np.array_equal(np.load("g.npy"), generate(model, 7, seed=4).states)
    assert np.array_equal(np.load("g.npy"), np.loadtxt("g.csv", delimiter=","))
    assert Path("g.png").read_bytes().startswith(b"\x89PNG")
    result = olmcore.run("rbm generate m.npz --start g.npy --sweeps 1")
    assert "has not converged" in result.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rbm generate bits.npz --states g.fasta", "FASTA is for a Potts model"),
        ("rbm generate bits.npz --plot g.png", "--shape to draw images, or --data"),
        ("rbm generate bits.npz --shape 2x2", "has 4 pixels, but the model has 3"),
        ("rbm generate bits.npz --shape big", "such as 28x28"),
        ("rbm generate bits.npz --sweeps 5", "needs --start"),
        ("rbm generate bits.npz --start a.fasta --max-sweeps 5", "give --sweeps"),
        ("rbm generate bits.npz --start a.fasta", "alignment"),
        ("rbm generate bits.npz --samples 999999999999", "at most"),
        ("rbm generate potts.npz --start a.fasta", "a.fasta: Row 2, column 3 holds 'X'"),
        ("rbm spectrum potts.npz --data a.fasta --threshold 1", "Potts units take letters"),
        ("rbm train a.fasta --hidden 2 -o m.npz", "give --units potts"),
        ("rbm train a.fasta --hidden 2 -o m.npz --identity 0.8", "needs Potts units"),
        (f"rbm train ragged.fasta {TRAIN}", "Align the sequences"),
        (f"rbm train reals.npy {TRAIN}", "reals.npy: Row 1, column 2 holds 0.5"),
    ],
)
def test_what_does_not_fit_is_refused_and_nothing_is_written(olmcore, command, message):
    RBM.from_parameters(random_model(2, 3)).save("bits.npz")
    RBM.from_parameters(random_potts(2, 3, 3, alphabet="ACG")).save("potts.npz")
    write_fasta("a.fasta", ["ACG", "GCX"])
    write_fasta("ragged.fasta", ["ACG", "GC", "AAA"])
    np.save("reals.npy", [[1, 0.5], [2, 1]])
    before = set(Path().iterdir())
    assert message in olmcore.error(command)
    assert set(Path().iterdir()) == before


def test_moments_match_their_definition():
    rng, model = np.random.default_rng(0), random_potts(1, 4, 3)
    data, samples, weights = (
        rng.integers(3, size=(50, 4)),
        rng.integers(3, size=(9, 4)),
        rng.random(50),
    )
    found = compare_moments(model, samples, data, sample_weight=weights)
    sites = np.repeat(np.arange(4), 3)
    expected = [
        np.cov(np.eye(3)[rows].reshape(-1, 12).T, aweights=w, ddof=0)[sites[:, None] < sites]
        for rows, w in ((data, weights), (samples, None))
    ]
    np.testing.assert_allclose(
        [found.data_correlations, found.sample_correlations], expected, 0, 1e-12
    )
    assert found.correlations_r == pytest.approx(np.corrcoef(*expected)[0, 1])
    np.testing.assert_allclose(found.data_means, np.average(np.eye(3)[data], 0, weights).ravel())
    assert len(found.to_frame()) == 12 + 54


@pytest.mark.slow
def test_the_ww_domain_is_learnt_and_generated(olmcore, shared_file):
    lines = shared_file("WW_domain_MSA.fasta").read_text().split()
    rows = np.random.default_rng(0).permutation([list(line) for line in lines[1::2]])
    write_fasta("train.fasta", rows[2000:])
    olmcore.json("rbm train train.fasta --units potts --hidden 50 -o m.npz")
    made = olmcore.json("rbm generate m.npz --samples 5000 --data train.fasta")
    assert made["converged"] and made["correlations_r"] > 0.8

    machine = RBM.load("m.npz")
    counts = [(rows[2000:] == row).sum(axis=0) for row in rows[:2000:10]]
    independent = np.log((np.array(counts) + 0.5) / len(rows[2000:])).sum(axis=1).mean()
    assert machine.score(rows[:2000:10]) > independent + 3


def test_an_array_is_refused_for_letters_that_mix_numbers_and_words(olmcore):
    RBM(2, units="potts", epochs=1).fit([["1", "yes"], ["2", "no"]]).save("survey.npz")
    assert "as .csv" in olmcore.error("rbm generate survey.npz --states new.npy")
