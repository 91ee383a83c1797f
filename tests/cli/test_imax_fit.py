from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from olmcore import IMAX
from olmcore.imax import make_views

DATA = make_views(200, (3, 2), 0.5)
FIT = "imax fit --classes 2 --restarts 1 --null 2 --threads 1"


@pytest.fixture(autouse=True)
def views(olmcore):
    np.save("a.npy", DATA.X1)
    pd.DataFrame(DATA.X2, columns=["u", "v"]).to_csv("b.csv", index=False)


def test_result_model_predictions_and_plot(olmcore):
    files = "--model m.npz --predictions p.csv --plot p.png -o r.csv"
    result = olmcore.json(f"{FIT} a.npy b.csv --unit bits {files}")
    model, rows = IMAX.load("m.npz"), pd.read_csv("p.csv")
    out = rows["held_out"].to_numpy()
    np.testing.assert_array_equal(model.predict(DATA.X1, DATA.X2), rows[["class_1", "class_2"]].T)
    for key, part in (("information", ~out), ("held_out_information", out)):
        assert result[key] == pytest.approx(model.score(DATA.X1[part], DATA.X2[part]) / np.log(2))
        assert result[key] > 0.5 > result["null"][key]
    assert (result["n_held_out"], result["n_features"], len(pd.read_csv("r.csv"))) == (
        40,
        [3, 2],
        2,
    )
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_without_held_out_rows_or_a_null(olmcore):
    result = olmcore.json(f"{FIT} a.npy b.csv --held-out 0 --null 0")
    assert result["information"] == IMAX(restarts=1).fit(DATA.X1, DATA.X2).information_
    assert result["held_out_information"] is result["null"]["information"] is None


def test_both_views_in_one_file(olmcore):
    pd.DataFrame(np.hstack([DATA.X1, DATA.X2]), columns=list("xyzuv")).to_csv("c.csv", index=False)
    np.savez("c.npz", left=DATA.X1, right=DATA.X2)
    expected = olmcore.json(f"{FIT} a.npy b.csv")
    assert olmcore.json(f"{FIT} c.csv c.csv --drop1 u,v --columns2 4-5") == expected
    assert olmcore.json(f"{FIT} c.npz c.npz --array1 left --array2 right") == expected


def test_a_missing_cell_drops_its_row_from_both_views(olmcore):
    first, second = DATA.X1.copy(), DATA.X2.copy()
    first[3, 0] = second[150, 1] = np.nan
    for name, view in (("a", first), ("b", second)):
        pd.DataFrame(view).add_prefix("x").to_csv(f"gap_{name}.csv", index=False)
        np.save(f"whole_{name}.npy", np.delete(view, [3, 150], axis=0))
    assert "gap_a.csv: 1 missing cell" in olmcore.error(f"{FIT} gap_a.csv gap_b.csv")
    result = olmcore.json(f"{FIT} gap_a.csv gap_b.csv --missing drop --predictions p.csv")
    assert result == olmcore.json(f"{FIT} whole_a.npy whole_b.npy")
    assert np.flatnonzero(pd.read_csv("p.csv")["class_1"].isna()).tolist() == [3, 150]


def test_constant_and_shared_columns_are_pointed_out(olmcore):
    shared = np.arange(200) * 7 % 50
    np.save("a.npy", np.column_stack([DATA.X1, np.ones(200), shared]))
    np.save("c.npy", np.column_stack([shared, DATA.X2]))
    notes = olmcore.run(f"{FIT} a.npy c.npy --standardise").stderr
    assert "a.npy: constant, and so ignored: 1 of 5 columns" in notes
    assert "column 5 of view 1 equals column 1 of view 2" in notes


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        (DATA.X2[1:], "", "a.npy has 200 rows and c.npy has 199"),
        (np.zeros((200, 2)), "", "c.npy: View 2 is the same in every"),
        (np.full((200, 2), np.nan), "--missing drop", "no row is complete"),
        (DATA.X2, "--missing keep", "--missing drop"),
        (DATA.X2, "--held-out 20", "such as 0.2"),
        (DATA.X2, "--held-out 0.99", "Too few rows"),
        (DATA.X2, "--agreement -1", "agreement"),
        (DATA.X2, "--classes 1", "--classes"),
    ],
)
def test_bad_input_is_refused(olmcore, second, options, message):
    np.save("c.npy", second)
    assert message in olmcore.error(f"{FIT} a.npy c.npy --model m.npz {options}")
    assert not Path("m.npz").exists()


def test_the_student_and_the_number_of_classes_are_chosen(olmcore):
    rng = np.random.default_rng(0)
    first, second = 9 * np.eye(4)[rng.integers(4, size=300)] + rng.normal(size=(2, 300, 4))
    np.save("c.npy", second)
    pd.DataFrame(first, columns=list("wxyz")).to_csv("d.csv", index=False)
    named = olmcore.json(f"{FIT} d.csv c.npy --classes 4 --student threshold")
    assert named["suggested_student"] == "softmax"
    assert olmcore.json(f"{FIT} a.npy b.csv --classes 3")["student"] == "threshold"
    files = "--model m.npz --predictions p.csv --plot p.png"
    result = olmcore.json(f"{FIT} d.csv c.npy --classes 3-4,6 --null 0 {files}")
    assert result["held_out_information"] > named["held_out_information"]
    assert [row["chosen"] for row in result["candidates"]] == [False, True, False]
    model, rows = IMAX.load("m.npz"), pd.read_csv("p.csv")
    assert (result["n_classes"], model.columns_) == (4, (tuple("wxyz"), None))
    np.testing.assert_allclose(rows.filter(like="probability_1"), model.predict_proba(first))
    assert "--classes" in olmcore.error(f"{FIT} d.csv c.npy --classes 2-99")


def test_indexes_in_different_orders_are_refused(olmcore):
    pd.DataFrame(DATA.X1).add_prefix("x").to_csv("c.csv")
    second = pd.DataFrame(DATA.X2).add_prefix("y")
    second.to_csv("same.csv")
    second.sample(frac=1, random_state=0).to_csv("shuffled.csv")
    assert olmcore.json(f"{FIT} c.csv same.csv") == olmcore.json(f"{FIT} a.npy b.csv")
    message = olmcore.error(f"{FIT} c.csv shuffled.csv")
    assert "index columns of c.csv and shuffled.csv are in different orders" in message
