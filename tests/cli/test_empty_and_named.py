"""Rows of empty cells, few rows, and names that say which column is which."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from olmcore import RBM, InputError
from olmcore.data import read_binary, read_ising_model, read_states
from olmcore.ising import IsingModel
from olmcore.models import score_rows

TICKS = np.random.default_rng(0).random((200, 3)) < 0.2
TICKS[[0, -1]] = False


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
def test_a_row_without_a_tick_is_a_sample(olmcore, suffix):
    frame = pd.DataFrame(np.where(TICKS, "x", None), columns=list("abc"))
    frame.to_csv("a.csv", index=False)
    frame.to_csv("a.tsv", index=False, sep="\t")
    frame.to_excel("a.xlsx", index=False)
    # A sheet ends with its last filled cell.
    end = np.flatnonzero(TICKS.any(axis=1))[-1] + 1 if suffix == "xlsx" else None
    assert np.array_equal(read_binary(f"a.{suffix}", missing="keep").values, TICKS[:end])


def test_empty_rows_that_frame_a_table_are_no_samples(olmcore):
    Path("a.csv").write_text("a,b\n,\n1,\n,1\n1,1\n" + ",\n" * 9)
    Path("b.csv").write_text("a,b\n1,0\n,\n0,1\n1,\n")
    for name in "a.csv", "b.csv":
        assert len(read_states(name, missing="keep").values) == 3


def test_the_spacers_of_a_survey_with_some_missing_answers_are_no_samples(olmcore):
    cells = np.random.default_rng(0).choice(["0", "1", ""], (12, 10, 6), p=[0.45, 0.45, 0.1])
    blocks = ("".join(",".join(row) + "\n" for row in block) for block in cells)
    Path("a.csv").write_text("a,b,c,d,e,f\n" + ",,,,,\n".join(blocks))
    assert len(read_states("a.csv", missing="keep").values) == 120


def test_one_column_of_a_single_answer_is_summed_over(olmcore):
    Path("j.txt").write_text("a b 1\nb c -2\n")
    Path("a.csv").write_text("a,b,c\n" + "1,0,1\n,1,0\n" * 20)
    assert olmcore.json("score j.txt a.csv")["n_incomplete"] == 20


@pytest.mark.parametrize("name", ["case", "has_id"])
def test_a_single_row_keeps_a_bit_that_is_named_like_a_label(olmcore, name):
    Path("a.csv").write_text(f"{name},b\n1,0\n")
    assert read_binary("a.csv").values.tolist() == [[1, 0]]


def test_a_wild_type_in_fasta_serves_a_table_of_mutants(olmcore):
    rows = ["".join(row) for row in np.random.default_rng(0).choice(list("ACGT"), (60, 12))]
    RBM(2, units="potts").fit(rows).save("m.npz")
    pd.DataFrame({"sequence": rows, "score": np.linspace(0, 1, 60)}).to_csv("a.csv", index=False)
    Path("wild.fasta").write_text(f">wild\n{rows[3]}\n")
    olmcore.json("score m.npz a.csv --columns sequence --reference wild.fasta -o p.csv")
    assert pd.read_csv("p.csv")["difference"][3] == pytest.approx(0, abs=1e-9)


def test_init_takes_even_times_for_the_bins_of_a_table(olmcore):
    frame = pd.DataFrame(TICKS * 1, columns=["cell", "stim", "lick"], index=np.arange(200) / 50)
    frame.to_csv("a.csv", index_label="time")
    assert olmcore.run("init . --data a.csv").exit_code == 0
    assert "raster" not in Path("study.yaml").read_text()


def test_ticks_are_not_summed_over_as_missing_answers(olmcore):
    pd.DataFrame(np.where(TICKS, "1", ""), columns=list("abc")).to_csv("a.csv", index=False)
    assert "--missing keep" in olmcore.error("compare a.csv --hidden none")
    assert olmcore.json("compare a.csv --hidden none --missing keep")["n_samples"] == 200


def test_a_second_level_of_names_is_no_sample(olmcore):
    frame = pd.DataFrame(TICKS[:, :2] * 1, columns=pd.MultiIndex.from_product([["x"], [0, 1]]))
    frame.to_csv("a.csv")
    assert np.array_equal(read_binary("a.csv").values, TICKS[:, :2])


def test_one_rare_answer_throughout_is_asked_about(olmcore):
    rows = np.random.default_rng(0).choice(["Agree", "Neutral", "Disagree"], (40, 4))
    body = "".join(",".join(row) + "\n" for row in rows)
    Path("a.csv").write_text("a,b,c,d\n" + ",".join(["Strongly agree"] * 4) + "\n" + body)
    with pytest.raises(InputError, match="If it is a sample"):
        read_states("a.csv")
    Path("a.csv").write_text("a,b,c,d\n" + ",".join(["Response"] * 4) + "\n" + body)
    assert len(read_states("a.csv").values) == 40


@pytest.mark.parametrize("text", ["id,a,b\n1001,0,1\n", "name,a,b\nAnn,0,1\nBo,0,1\n"])
def test_a_row_or_two_keep_their_names(olmcore, text):
    Path("a.csv").write_text(text)
    table = read_binary("a.csv")
    assert table.values[0].tolist() == [0, 1] and table.row_names[0] in ("1001", "Ann")


@pytest.mark.parametrize("names", ["abcd", "0123"])
def test_columns_are_matched_to_the_spins_that_a_file_names(olmcore, names):
    a, b, c, d = names
    Path("j.txt").write_text(f"{a} {b} 1\n{b} {c} -2\n{c} {d} 0.5\n{a} {a} 0.3\n")
    frame = pd.DataFrame([[1, 1, 0, 0], [0, 1, 1, 1]], columns=list(names))
    model = read_ising_model("j.txt")
    expected = score_rows(model, frame.to_numpy()).log_p
    assert expected[0] - expected[1] == pytest.approx(6.6)
    frame[[d, a, c, b]].to_csv("a.csv", index=False)
    olmcore.json("score j.txt a.csv --header -o p.csv")
    assert pd.read_csv("p.csv")["log_p"].tolist() == pytest.approx(expected)
    model.save("m.npz")
    assert IsingModel.load("m.npz").names == (None if names.isdigit() else tuple(names))


@pytest.mark.parametrize("columns", [["unit", "time"], ["time_s", "unit", "channel"]])
def test_init_knows_spikes_in_the_order_of_time(olmcore, columns):
    rng = np.random.default_rng(0)
    units, times = rng.integers(5, size=500), np.sort(rng.uniform(0, 50, 500))
    frame = pd.DataFrame({"unit": units, "time": times, "time_s": times, "channel": units // 2})
    frame[columns].to_csv("a.csv", index=False)
    assert olmcore.run("init . --data a.csv").exit_code == 0
    entries = yaml.safe_load(Path("study.yaml").read_text())["analyses"].values()
    assert next(iter(entries))["command"] == "raster"
