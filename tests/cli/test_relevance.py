import csv
import math
from pathlib import Path

import numpy as np
import pytest
import scipy.io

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


def test_a_column_of_counts(olmcore):
    Path("counts.csv").write_text("a,b,count\n0,0,5\n0,1,2\n1,,7\n1,1,1\n0,0,0\n")
    result = olmcore.run("relevance counts.csv --missing drop")
    assert "give --weights 3" in result.stderr
    (row,) = olmcore.json("relevance counts.csv --missing drop --weights count")["results"]
    assert (row["n_samples"], row["n_variables"], row["frequencies"]) == (8, 2, [1, 2, 5])
    for cell in ("-1", "0.5", ""):
        Path("bad.csv").write_text(f"a,b,count\n0,0,5\n0,1,{cell}\n")
        assert "row 2" in olmcore.error("relevance bad.csv --weights count")
    assert "one column" in olmcore.error("relevance counts.csv --weights 2-3")


def test_dimods_counts_are_taken_as_weights(olmcore):
    Path("set.csv").write_text(",a,b,energy,num_occurrences\n0,1,-1,0,5\n1,1,1,0,7\n")
    assert olmcore.json("relevance set.csv --drop energy")["results"][0]["n_samples"] == 12
    assert "--weights num_occurrences" in olmcore.run("relevance set.csv").stderr
    assert olmcore.json("relevance set.csv --drop 5")["results"][0]["n_samples"] == 2


def test_labels_from_a_file_a_column_or_an_array(olmcore, bits):
    labels = np.where(bits[:, 0], "cat", "dog")
    expected = analyse_sample(bits[:, 1:], labels=labels).labels
    np.savez("net.npz", layer=bits[:, 1:], y=labels)
    np.save("one_hot.npy", np.eye(2)[bits[:, 0]])
    Path("bare.txt").write_text("\n".join(labels))
    Path("headed.csv").write_text("\n".join(["animal", *labels]))
    files = (
        f"bits.npy --drop 1 --labels {name}" for name in ("bare.txt", "headed.csv", "one_hot.npy")
    )
    for line in ("bits.npy --labels 1", "net.npz --labels y", *files):
        (row,) = olmcore.json(f"relevance {line}")["results"]
        assert row["label_information_lower"] == pytest.approx(expected.information_lower)
        assert row["label_information_null"] == pytest.approx(expected.null)
    np.save("short.npy", labels[:9])
    assert "9 labels" in olmcore.error("relevance bits.npy --labels short.npy")
    assert "10 columns" in olmcore.error("relevance net.npz --array layer --labels bits.npy")
    assert "names no file" in olmcore.error("relevance bits.npy --labels absent.txt")
    assert "is an input" in olmcore.error("relevance bits.npy --labels headed.csv -o headed.csv")


def test_labels_and_weights_as_matlab_saves_them(olmcore, bits):
    labels, counts = bits[:, 0], 1 + np.arange(len(bits)) % 3
    expected = analyse_sample(bits, labels=labels, weights=counts)
    variables = {"X": bits, "y": labels, "hot": np.eye(2)[labels], "w": counts}
    scipy.io.savemat("a.mat", variables, oned_as="row")
    scipy.io.savemat("y.mat", {"y": labels}, oned_as="row")
    for name in ("y", "hot", "y.mat"):
        (row,) = olmcore.json(f"relevance a.mat --array X --weights w --labels {name}")["results"]
        assert row["n_samples"] == counts.sum()
        assert row["label_information_lower"] == pytest.approx(expected.labels.information_lower)
    assert "file of their own" in olmcore.error("relevance bits.npy --labels a.mat")


def test_a_slip_in_a_label_is_asked_about(olmcore):
    Path("data.csv").write_text("a,y\n" + "0,cat\n1,dog\n" * 5 + "0,cat.\n")
    assert "'cat.' may be 'cat'" in olmcore.error("relevance data.csv --labels y")
    assert olmcore.run("relevance data.csv --labels y --spelling loose").exit_code == 0


def test_labels_follow_their_rows_past_missing_cells(olmcore):
    Path("data.csv").write_text("a,y\n0,p\n,q\n0,p\n1,\n1,q\n1,q\n")
    (row,) = olmcore.json("relevance data.csv --labels y --missing drop")["results"]
    assert (row["n_samples"], row["label_information"]) == (4, pytest.approx(math.log(2)))
    assert (
        olmcore.json("relevance data.csv --labels y --missing keep")["results"][0]["n_states"] == 3
    )


def test_a_narrow_lead_is_a_tie(olmcore, bits):
    nearly = bits.copy()
    nearly[0] = nearly[1]
    np.savez("net.npz", first=bits, second=nearly, thin=bits[:, :1])
    assert olmcore.json("relevance net.npz")["best_tradeoff_ties"] == ["first", "second"]
    assert "first, second" in olmcore.run("relevance net.npz").stdout
