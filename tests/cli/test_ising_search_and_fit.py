import math
from pathlib import Path

import numpy as np
import pytest

COUNTED = "a,b,c,count\n" + "".join(
    f"{k & 1},{k >> 1 & 1},{k >> 2},{count}\n" for k, count in enumerate([30, 4, 5, 9, 3, 8, 7, 31])
)


def test_a_found_machine_is_drawn_and_read_back(olmcore):
    found = olmcore.json("ising search 50 --searches 2 --effort 0.02 --save m.npz --plot m.png")
    assert (found["proven"], found["family"]) == (False, "hub and nested")
    assert 1 <= found["agreed"] <= found["searches"] == 2
    read = olmcore.json("ising curve --couplings m.npz")
    assert read["method"] == "exact"
    assert read["peak"] == pytest.approx(found["peak"])
    assert Path("m.png").stat().st_size > 10_000


def test_a_resolution_is_in_nats_whatever_the_unit_of_the_report(olmcore):
    found = olmcore.json("ising search 6 --resolution 2 --unit bits")
    assert found["proven"]
    assert found["resolution"] == pytest.approx(2 / math.log(2))
    assert found["relevance"] < found["peak"]["relevance"]
    assert "above ln 2" in olmcore.error("ising search 6 --resolution 0.5")
    assert "at most 256" in olmcore.error("ising search 300")


def test_a_fit_is_drawn_and_lies_where_the_curve_says(olmcore):
    Path("rows.csv").write_text(COUNTED)
    fit = olmcore.json("ising fit rows.csv --weights count --save fit.npz --plot fit.png")
    assert (fit["n_spins"], fit["n_samples"], fit["converged"]) == (3, 97, True)
    assert fit["log_likelihood"] == pytest.approx(-fit["resolution"])
    read = olmcore.json("ising curve --couplings fit.npz --delta 0.5 --at 1")
    assert (read["resolution"], read["relevance"]) == (fit["resolution"], fit["relevance"])
    assert Path("fit.png").stat().st_size > 10_000


def test_a_sampled_fit_says_so(olmcore):
    Path("rows.csv").write_text(COUNTED)
    result = olmcore.run("ising fit rows.csv --weights 4 --method sampled --steps 9 --held-out 0.1")
    assert "pseudo-likelihood refined by sampling" in result.stderr
    assert {"misfit", "held_out_error"} <= set(result.stdout.split())


def test_a_constant_column_is_named_by_its_place_in_the_file(olmcore, bits):
    np.save("constant.npy", np.column_stack([bits[:, :3], np.ones(300)]))
    message = olmcore.error("ising fit constant.npy --drop 1 --l2 0 --save fit.npz")
    assert "Column 4 is constant" in message
    assert "--l2 0.003" in message
    assert not Path("fit.npz").exists()
    assert olmcore.json("ising fit constant.npy --drop 1 --l2 0.003")["converged"]


def test_counts_that_are_no_bits_point_to_weights(olmcore, tmp_path):
    (tmp_path / "a.csv").write_text("a,b,count\n0,0,5\n0,1,2\n1,0,3\n1,1,7\n")
    assert "give --weights 3" in olmcore.run("ising fit a.csv").stderr
    assert olmcore.json("ising fit a.csv --weights 3")["n_samples"] == 17


def test_few_rows_get_a_penalty_and_say_so(olmcore):
    np.save("coins.npy", np.random.default_rng(0).random((60, 12)) < 0.5)
    result = olmcore.run("ising fit coins.npy")
    assert "chosen by cross-validation" in result.stderr
    chosen, plain = (olmcore.json(f"ising fit coins.npy {flags}") for flags in ("", "--l2 0"))
    assert chosen["resolution"] > 12 * np.log(2) - 0.3 > plain["resolution"]
    assert (chosen["captured"], plain["l2"]) == (None, 0)


def test_too_many_searches_are_refused_at_once(olmcore):
    assert "1000" in olmcore.error("ising search 8 --searches 1000000000")
