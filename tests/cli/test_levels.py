"""Later files are read as the training data were, whichever two values a column had."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from olmcore import InputError, rbm
from olmcore._pipeline.data.prepared import save_prepared
from olmcore._pipeline.data.splits import load_split
from olmcore.data import read_binary, recorded_levels
from olmcore.ising import IsingModel
from olmcore.models import score_rows

PAIRS = {"a": (1, 2), "b": ("left", "right"), "c": (0, 1), "d": (-1, 0)}
BITS = (np.random.default_rng(0).random((200, 4)) < [0.2, 0.7, 0.4, 0.6]).astype(np.uint8)
# On its own, no column of these rows shows what it is.
LATER = np.array([[0, 1, 1, 1]] * 3)
RBM = "rbm train train.csv --hidden 2 --epochs 2 --threads 1 -o m.npz"
DBN = "dbn train train.csv --layers 2 --epochs 2 --threads 1 -o m.npz"
COMPARE = "compare train.csv --hidden none --threads 1"


def written(bits):
    return pd.DataFrame({x: np.array(PAIRS[x])[bits[:, j]] for j, x in enumerate(PAIRS)})


@pytest.fixture(autouse=True)
def files(olmcore):
    written(BITS).to_csv("train.csv", index=False)
    written(LATER)[list("bcda")].to_csv("later.csv", index=False)
    written(BITS).assign(a=BITS[:, 0] + 2).to_csv("other.csv", index=False)


def scores(olmcore, data):
    olmcore.json(f"score m.npz {data} -o scores.csv")
    return pd.read_csv("scores.csv").log_p.to_numpy()


@pytest.mark.parametrize(
    "fit",
    [
        RBM,
        DBN,
        "ising fit train.csv --threads 1 --save m.npz",
        f"{COMPARE} --save m.npz",
        f"{COMPARE} --save-all .",
    ],
)
def test_every_saved_model_knows_which_value_is_one(olmcore, fit):
    olmcore.run(fit)
    if "--save-all" in fit:
        Path("pairwise.npz").rename("m.npz")
    assert scores(olmcore, "later.csv") == pytest.approx(score_rows("m.npz", LATER).log_p)
    assert "'3' is neither '1' nor '2'" in olmcore.error("score m.npz other.csv")


@pytest.mark.parametrize(
    ("fit", "lines"),
    [
        (RBM, ["rbm spectrum m.npz --data", "rbm generate m.npz --start", "heat m.npz --data"]),
        (DBN, ["dbn relevance m.npz", "dbn generate m.npz --start"]),
        ("info", [f"{RBM} --held-out", f"{COMPARE} --held-out"]),
    ],
)
def test_every_command_refuses_another_pair(olmcore, fit, lines):
    olmcore.run(fit)
    for line in lines:
        assert "'3' is neither '1' nor '2'" in olmcore.error(line, "other.csv")


@pytest.mark.parametrize("name", ["made.csv", "made.npy"])
@pytest.mark.parametrize("count", [1, 30])
def test_a_model_reads_its_generated_rows(olmcore, name, count):
    olmcore.run(RBM)
    for each in name, "same.csv":
        olmcore.json(f"rbm generate m.npz --samples {count} --states {each}")
    bits = pd.read_csv("same.csv") == pd.Series({x: pair[1] for x, pair in PAIRS.items()})
    assert scores(olmcore, name) == pytest.approx(score_rows("m.npz", bits).log_p)


@pytest.mark.parametrize("pair", [("01", "02"), (0.1, 2.5), ("-", "+"), ("=a", "=b"), ("no", "so")])
def test_odd_values_are_generated_as_they_were_read(olmcore, pair):
    pd.DataFrame(np.array(pair)[BITS], columns=list(PAIRS)).to_csv("train.csv", index=False)
    olmcore.run(RBM)
    for name in "made.csv", "made.npy":
        olmcore.json(f"rbm generate m.npz --samples 5 --states {name}")
    assert scores(olmcore, "made.csv") == pytest.approx(scores(olmcore, "made.npy"))


def test_a_model_of_plain_bits_guesses_no_pair(olmcore):
    pd.DataFrame(BITS, columns=list(PAIRS)).to_csv("train.csv", index=False)
    olmcore.run(RBM)
    assert "levels" not in np.load("m.npz")
    assert "which of '2' and '3' is 1" in olmcore.error("score m.npz other.csv")


@pytest.mark.parametrize(
    ("first", "later", "options", "expected"),
    [
        ("a,b\n1,y\n2,n\n1,y\n2,n\n", "a,b\n?,y\n?,y\n", {"missing": "mask"}, [[0, 1]] * 2),
        ("a,b\n1,y\n2,n\n1,y\n2,n\n", "1,n\n1,y\n", {}, [[0, 0], [0, 1]]),
        ("a,b\nUp,1\nUp,0\nDown,0\n", "a,b\nup,1\nUP,0\n", {"spelling": "loose"}, [[1, 1], [1, 0]]),
        (">x\nHP\n>y\nPH\n", ">x\nPP\n", {}, [[1, 1]]),
    ],
)
def test_a_table_is_read_by_the_levels_of_another(first, later, options, expected):
    Path("first").write_text(first)
    Path("later").write_text(later)
    levels = read_binary("first").levels
    assert read_binary("later", levels=levels, **options).values.tolist() == expected


def test_a_study_refuses_a_test_set_that_is_coded_otherwise(olmcore):
    for name in "train", "other":
        table = read_binary(f"{name}.csv")
        save_prepared(Path(f"{name}.npz"), table.values, table.names, levels=table.levels)
    assert (load_split(Path("train.npz"), 0, 0, Path("train.npz"))[1] == BITS).all()
    said = "'a' was read as '2' or '3', but in training as '1' or '2'"
    with pytest.raises(InputError, match=said):
        load_split(Path("train.npz"), 0, 0, Path("other.npz"))
    assert said in olmcore.error("init study --data train.csv --held-out other.csv")


@pytest.mark.parametrize(("fit", "kind"), [(RBM, rbm.RBM), (DBN, rbm.DBN)])
def test_a_model_that_is_opened_and_saved_keeps_its_levels_until_it_is_trained(olmcore, fit, kind):
    olmcore.json(fit)
    (model := kind.load("m.npz")).save("copy.npz")
    later = read_binary("later.csv", columns=list(PAIRS), levels=recorded_levels("copy.npz"))
    assert later.values.tolist() == LATER.tolist()
    model.fit(BITS).save("copy.npz")
    assert recorded_levels("copy.npz") == ()


def test_an_ising_model_that_is_opened_and_saved_keeps_its_levels(olmcore):
    olmcore.run("ising fit train.csv --threads 1 --save m.npz")
    before = scores(olmcore, "later.csv")
    IsingModel.load("m.npz").save("m.npz")
    assert [each[0] for each in recorded_levels("m.npz")] == list(PAIRS)
    assert scores(olmcore, "later.csv") == pytest.approx(before)
