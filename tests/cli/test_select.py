from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from olmcore.measures import select_variables

WW_OPTIMA = [2.653143, 4.359249, 4.354515, 4.319117, 4.282556]


def test_the_command_gives_what_the_function_gives(olmcore, bits):
    result = olmcore.json("select bits.npy --drop 1 --size 2-3 --null 2 --subsamples 3 --unit bits")
    expected = select_variables(bits[:, 1:], [2, 3], n_null=2, n_subsamples=3)
    for row, subset in zip(result["subsets"], expected.subsets, strict=True):
        assert row["columns"] == [column + 2 for column in subset.columns]
        assert row["relevance"] * np.log(2) == pytest.approx(subset.relevance)
        assert row["null"]["score"] * np.log(2) == pytest.approx(subset.null.score)
        assert row["exhaustive"] is True
    assert [row["column"] - 2 for row in result["ranking"]] == expected.ranking.tolist()
    assert result["ranking"][0]["stability"] == expected.stability[expected.ranking[0]]


def test_names_stay_text_in_the_table_the_files_and_the_plot(olmcore, bits):
    names = ["=1+1", "$a$", 'b,"c"', "_d"]
    pd.DataFrame(bits[:, :4], columns=names).to_csv("named.csv", index=False)
    result = olmcore.run(
        "select named.csv --header --all-subsets all.csv -o out.csv --plot out.svg"
    )
    assert "best_tradeoff_size" in result.stdout and "$a$" in result.stdout
    every = pd.read_csv("all.csv")
    assert len(every) == 15
    assert every["names"][:4].tolist() == ["'=1+1", *names[1:]]
    assert pd.read_csv("out.csv")["size"].tolist() == [1, 2, 3, 4]
    assert "random subsets" in Path("out.svg").read_text()


def test_the_list_of_subsets_leaves_out_what_has_not_converged(olmcore):
    rows = np.random.default_rng(0).integers([2, 3, 9, 20, 30], size=(300, 5))
    np.save("letters.npy", rows)
    olmcore.run("select letters.npy --all-subsets all.csv")
    every = pd.read_csv("all.csv", dtype={"columns": str})
    kept = (rows[:, np.array(text.split(), int) - 1] for text in every["columns"])
    once = np.array([(np.unique(x, axis=0, return_counts=True)[1] == 1).sum() for x in kept])
    assert 0 < (once >= 270).sum() < len(every)
    for name in ("resolution", "relevance"):
        assert every[name].isna().tolist() == (once >= 270).tolist()
    assert every["mapping_entropy"].isna().all()


def test_counts_and_unique(olmcore, bits):
    rows, counts = np.unique(bits, axis=0, return_counts=True)
    np.save("counted.npy", np.c_[rows, counts])
    np.save("distinct.npy", rows)
    for line, same in (
        ("counted.npy --weights 11", "bits.npy"),
        ("bits.npy --unique", "distinct.npy"),
    ):
        assert olmcore.json(f"select {line} --size 3") == olmcore.json(f"select {same} --size 3")


def test_refusals(olmcore):
    np.save("wide.npy", np.random.default_rng(0).integers(2, size=(50, 80)))
    assert "1,646,492,110,120 subsets" in olmcore.error(
        "select wide.npy --size 10 --method exhaustive"
    )
    assert "can be listed" in olmcore.error("select wide.npy --all-subsets all.csv")
    assert "at most the 80 columns" in olmcore.error("select wide.npy --size 81")
    for size in ("0", "3-2", "x", "1,2"):
        assert "range such as" in olmcore.error("select wide.npy --size", size)
    assert not Path("all.csv").exists()


@pytest.mark.parametrize("name", ["m1", "m2"])
def test_every_subset_equals_pymaps(olmcore, shared_file, name):
    result = olmcore.json("select --all-subsets all.csv", shared_file(f"{name}.csv"))
    theirs = pd.read_csv(shared_file(f"results_{name}.csv"), sep="\t")
    ours = pd.read_csv("all.csv", dtype={"columns": str}).set_index("columns")
    # The file's first column is an index, which keeps its number.
    keys = [" ".join(str(int(j) + 2) for j in text[1:-1].split()) for text in theirs["mapping"]]
    assert len(ours) == len(theirs)
    found = ours.loc[keys, ["resolution", "relevance", "mapping_entropy"]].to_numpy()
    assert found == pytest.approx(theirs[["hs", "hk", "smap"]].to_numpy(), abs=1e-6)
    best = max(row["score"] for row in result["subsets"])
    assert best == pytest.approx((theirs["hs"] + theirs["hk"]).max(), abs=2e-6)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "search"])
def test_the_optima_of_the_ww_domain(olmcore, shared_file, method):
    path = shared_file("WW_domain_MSA.fasta")
    subsets = olmcore.json(f"select --unique --size 1-5 --method {method}", path)["subsets"]
    assert [row["relevance"] for row in subsets] == pytest.approx(WW_OPTIMA, abs=1e-6)
    assert subsets[3]["columns"] == [5, 9, 12, 31]
    assert {row["exhaustive"] for row in subsets} == {method == "auto"}
