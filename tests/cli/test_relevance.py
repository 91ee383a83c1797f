import csv
import math
from pathlib import Path

import numpy as np
import pytest

from olmcore.measures import analyse_sample, sample_relevance


def test_one_file_gives_what_the_function_gives(olmcore, bits):
    (row,) = olmcore.json("relevance bits.npy --null 4 --subsamples 5 --seed 2 --unit bits")[
        "results"
    ]
    expected = analyse_sample(bits, n_null=4, n_subsamples=5, seed=2)
    assert (row["name"], row["n_samples"], row["n_variables"]) == ("bits.npy", 300, 10)
    assert row["multiplicities"] == expected.multiplicities.tolist()
    for key in ("resolution", "relevance", "max_relevance", "gap"):
        assert row[key] == pytest.approx(getattr(expected, key) / math.log(2))
    assert row["null"]["relevance"] == pytest.approx(expected.null.relevance / math.log(2))
    assert row["subsample"]["relevance_sd"] * math.log(2) == pytest.approx(
        expected.subsample.relevance_sd
    )


def test_the_table_and_the_files(olmcore, bits):
    result = olmcore.run("relevance bits.npy --null 1 --subsamples 1 -o out.csv --plot out.svg")
    assert "300 rows, 10 columns" in result.stderr
    assert f"{sample_relevance(bits).relevance:.6f} nats" in result.stdout
    assert "m_k" in result.stdout
    (row,) = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert float(row["relevance"]) == sample_relevance(bits).relevance
    assert "columns shuffled" in Path("out.svg").read_text()


def test_layers_need_a_threshold_or_bins(olmcore):
    layer = np.random.default_rng(0).random((200, 6))
    np.savez("net.npz", wide=layer, narrow=layer[:, :2], thin=layer[:, :1], version=1)
    assert "--threshold or --bins" in olmcore.error("relevance net.npz")
    rows = olmcore.json("relevance net.npz --threshold 0.5")["results"]
    assert [row["name"] for row in rows] == ["wide", "narrow", "thin"]
    assert rows[0]["relevance"] == sample_relevance(layer > 0.5).relevance
    rows = olmcore.json("relevance net.npz --array thin,narrow --bins 0,0.2,0.5,1")["results"]
    assert [(row["name"], row["n_states"]) for row in rows] == [("thin", 3), ("narrow", 9)]
    assert olmcore.json("relevance net.npz --array thin --bins 5")["results"][0]["n_states"] == 5
    assert "edges such as" in olmcore.error("relevance net.npz --bins many")


def test_columns_of_cluster_labels(olmcore):
    rows = zip(range(10), "aaaabbbccd", "aabbcccdef", strict=True)
    Path("labels.csv").write_text("id,k4,k6\n" + "".join(f"{i},{a},{b}\n" for i, a, b in rows))
    result = olmcore.json("relevance labels.csv --drop id --each-column")
    assert (result["highest_relevance"], result["best_tradeoff"]) == ("k4", "k6")
    assert [row["n_states"] for row in result["results"]] == [4, 6]


def test_files_of_one_name_are_told_apart(olmcore, bits):
    Path("other").mkdir()
    np.save("other/bits.npy", 2 * bits.astype(int) - 1)
    first, second = olmcore.json("relevance bits.npy other/bits.npy --null 2")["results"]
    assert (first.pop("name"), second.pop("name")) == ("bits.npy", "other/bits.npy")
    assert first == second
    assert "no such file" in olmcore.error("relevance bits.npy absent.npy")


@pytest.mark.parametrize(
    ("name", "options", "expected", "warns"),
    [
        ("SCOTUS_n9_N895_Data.dat", "", (895, 128, 3.058058281, 2.378978937), False),
        (
            "house-votes-84.csv",
            "--drop 1 --missing drop",
            (232, 160, 4.846680485, 1.407351171),
            False,
        ),
        (
            "house-votes-84.csv",
            "--drop 1 --missing keep",
            (435, 342, 5.670672995, 1.135240726),
            False,
        ),
        ("Big5-IPC1_VS3_N5e4.dat", "", (50_000, 49_882, 10.814918599, 0.028883676), True),
        (
            "train-images-idx3-ubyte.gz",
            "--reduce",
            (60_000, 57_904, 10.92369141, 0.308905862),
            True,
        ),
    ],
)
def test_reference_values(olmcore, shared_file, name, options, expected, warns):
    result = olmcore.run(f"relevance {options} -o out.csv", shared_file(name))
    (row,) = csv.DictReader(Path("out.csv").read_text().splitlines())
    found = [float(row[key]) for key in ("n_samples", "n_states", "resolution", "relevance")]
    assert found == pytest.approx(expected, abs=1e-9)
    assert ("singleton" in result.stderr) == warns


def test_unnamed_columns_keep_their_numbers_in_the_file(olmcore, bits):
    results = olmcore.json("relevance bits.npy --each-column --columns 7,3")["results"]
    assert [row["name"] for row in results] == ["column 7", "column 3"]
    assert results[0]["resolution"] == sample_relevance(bits[:, 6]).resolution
