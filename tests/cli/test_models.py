"""olmcore compare, score and heat."""

import numpy as np
import pandas as pd
import pytest

from olmcore.rbm import RBM, RBMParameters


@pytest.fixture
def votes(tmp_path):
    """votes.csv: two parties, with names, and a tenth of the answers missing."""
    rng = np.random.default_rng(0)
    yes = (rng.random((240, 1)) < 0.5) ^ (rng.random((240, 5)) < 0.15)
    cells = np.where(rng.random(yes.shape) < 0.1, "?", np.where(yes, "y", "n"))
    frame = pd.DataFrame(cells, columns=["tax", "aid", "oil", "arms", "water"])
    frame.insert(0, "name", ["=member one", *(f"member {k}" for k in range(2, 241))])
    frame.to_csv(tmp_path / "votes.csv", index=False)
    return frame


def test_from_a_table_to_a_comparison_scores_and_the_heat(olmcore, votes, tmp_path):
    found = olmcore.json(
        "compare votes.csv --hidden 2 --held-out 0.25 --keep pairwise --save kept.npz",
        *("--save-all", "all", "--plot", "compare.png"),
    )
    models = {model["name"]: model for model in found["models"]}
    assert list(models) == ["independent", "pairwise", "rbm2"]
    assert (found["n_samples"], found["n_incomplete"]) == (240, (votes == "?").any(axis=1).sum())
    assert "independent" not in (found["best"], *found["tied"]) and "25%" in found["split"]
    assert (tmp_path / "kept.npz").read_bytes() == (tmp_path / "all/pairwise.npz").read_bytes()

    held = pd.read_csv("all/split.csv").fold == 1
    for name, model in models.items():
        olmcore.json(f"score all/{name}.npz votes.csv -o rows.csv --unit bits --plot rows.png")
        rows = pd.read_csv("rows.csv")
        assert rows.log_p[held].mean() * np.log(2) == pytest.approx(model["log_likelihood"])
    assert rows.name[:2].tolist() == ["'=member one", "member 2"]

    heat = olmcore.json("heat kept.npz --data votes.csv --refits 3 --plot heat.png")
    assert heat["specific_heat"] > 5 * heat["null"]["specific_heat"]
    assert heat["peak"]["specific_heat"] >= heat["specific_heat"]
    assert heat["peak"]["temperature_error"] > 0 and heat["n_refits"] == 3


def test_dropped_rows_keep_the_numbers_that_they_have_in_the_file(olmcore, votes):
    whole = np.flatnonzero((votes != "?").all(axis=1)) + 1
    olmcore.json("compare votes.csv --hidden none --missing drop --save m.npz --save-split s.csv")
    olmcore.json(f"score m.npz votes.csv --missing drop --reference {whole[-1]} -o rows.csv")
    rows = pd.read_csv("rows.csv")
    assert rows.row.tolist() == pd.read_csv("s.csv").row.tolist() == whole.tolist()
    np.testing.assert_allclose(rows.difference, rows.log_p - rows.log_p.iloc[-1], atol=1e-12)


def test_held_out_rows_from_a_file_are_matched_by_name(olmcore, votes):
    votes[:160].to_csv("first.csv", index=False)
    votes[160:].iloc[:, [0, 5, 4, 3, 2, 1]].to_csv("rest.csv", index=False)
    found = olmcore.json("compare first.csv --hidden none --held-out rest.csv --save m.npz")
    scored = olmcore.json("score m.npz rest.csv")["log_likelihood"]
    assert found["models"][1]["log_likelihood"] == pytest.approx(scored)


def test_mutants_are_set_against_a_name_a_sequence_or_a_file(olmcore, tmp_path):
    bias = np.tile([0.0, 1, 2, 3], (4, 1))
    RBM.from_parameters(RBMParameters(np.zeros((1, 4, 4)), [0], bias, "ACGT")).save("m.npz")
    (tmp_path / "mutants.fasta").write_text(">wild type\nACGT\n>A1T\nTCGT\n>T4C\nACGC\n")
    (tmp_path / "wild.fasta").write_text(">wild\nACGT\n")
    for reference in "wild", "ACGT", "wild.fasta", "1":
        found = olmcore.json(f"score m.npz mutants.fasta --reference {reference}")["extremes"]
        assert [row["name"] for row in found] == ["A1T", "wild type", "T4C"]
        assert [row["difference"] for row in found] == pytest.approx([3, 0, -2])
    assert "No row is named 'wilde'" in olmcore.error("score m.npz mutants.fasta --reference wilde")


def test_answers_on_a_scale_are_categories_and_no_table_is_its_own_test(olmcore):
    answers = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (300, 3)), columns=list("abc"))
    answers.to_csv("scale.csv", index=False)
    found = olmcore.json("compare scale.csv --hidden none")
    assert found["models"][0]["log_likelihood"] == pytest.approx(-3 * np.log(5), abs=0.06)
    assert "training rows" in olmcore.error("compare scale.csv --held-out scale.csv")


def test_a_file_of_couplings_is_a_model(olmcore):
    np.savetxt("pair.csv", [[0, -1], [-1, 0]], delimiter=",", fmt="%d")
    np.save("rows.npy", [[1, 1], [0, 0], [1, 1]])
    found = olmcore.json("heat pair.csv")
    assert found["specific_heat"] == pytest.approx(0.5 / np.cosh(1) ** 2)
    assert found["peak"]["temperature"] == pytest.approx(1 / 1.1996786)
    found = olmcore.json("score pair.csv rows.npy --negate")
    assert found["log_likelihood"] == pytest.approx(1 - np.log(4 * np.cosh(1)))


def test_what_has_not_converged_gives_no_number_and_no_file(olmcore, tmp_path):
    rng = np.random.default_rng(0)
    np.savez("m.npz", couplings=np.triu(rng.choice([-1, 1], (150, 150)), 1))
    np.save("rows.npy", rng.integers(2, size=(200, 150)))
    found = olmcore.json("score m.npz rows.npy --sweeps 256 -o rows.csv")
    assert (found["converged"], found["log_likelihood"]) == (False, None)
    assert not (tmp_path / "rows.csv").exists()
    found = olmcore.json("heat m.npz --sweeps 256 --plot heat.png")
    assert (found["converged"], found["specific_heat"]) == (False, None)
    assert not [point for point in found["curve"] if point["temperature"] <= 1]


def test_a_slip_among_bits_is_not_taken_for_a_category(olmcore, bits):
    bits[7, 3] = 2
    np.savetxt("slip.csv", bits, delimiter=",", fmt="%d")
    assert "--units potts" in olmcore.error("compare slip.csv")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("compare bits.npy --hidden 8,x", "such as 8,32"),
        ("compare bits.npy --held-out 20", "share such as 0.2"),
        ("compare bits.npy --keep rbm9", "rbm8, rbm32"),
        ("heat model.npz --refits 5", "Add --data"),
        ("score model.npz bits.npy --drop 1", "9 columns"),
        ("score model.npz bits.npy --reference 301", "no row 301"),
    ],
)
def test_a_mistake_is_named(olmcore, bits, model, line, said):
    assert said in olmcore.error(line)


def test_without_rows_the_layout_is_that_of_the_couplings(olmcore, tmp_path):
    (tmp_path / "plain.csv").write_text("i,j,J\n1,2,0.5\n2,3,-1\n")
    (tmp_path / "noted.csv").write_text("i,j,J,p\n1,2,0.5,0.1\n2,3,-1,0.2\n")
    plain, noted = (olmcore.json(f"heat {x}") for x in ("plain.csv", "noted.csv --drop p"))
    assert noted["specific_heat"] == plain["specific_heat"]
