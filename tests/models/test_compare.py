import itertools

import numpy as np
import pandas as pd
import pytest

from olmcore import InputError
from olmcore.ising import IsingModel, fit_pairwise, measure_machine
from olmcore.ising._pairwise.incomplete import fit_incomplete
from olmcore.ising._pairwise.terms import Terms
from olmcore.models import compare_models, score_rows
from olmcore.rbm import RBM

STATES = np.array(list(itertools.product((0, 1), repeat=5)))
TRUE = IsingModel(np.triu(np.random.default_rng(0).normal(0, 0.5, (5, 5)), 1), np.full(5, 0.2))
LOG_P = score_rows(TRUE, STATES).log_p


def drawn(size, seed=0):
    return STATES[np.random.default_rng(seed).choice(32, size, p=np.exp(LOG_P))]


def by_name(found):
    return {each.name: each for each in found.models}


def test_two_words_do_not_silently_lose_the_pairwise_model():
    with pytest.raises(InputError, match="Code them as 0 and 1"):
        compare_models(np.where(drawn(100), "high", "low"), 2)


def test_saved_models_give_the_table_on_the_saved_split(tmp_path):
    frame = pd.DataFrame(drawn(3000), columns=list("abcde"))
    found = compare_models(frame, 2, threads=1)
    found.save(tmp_path)
    held = frame[pd.read_csv(tmp_path / "split.csv").fold == 1].iloc[:, ::-1]
    assert len(held) == 600
    assert list(by_name(found)) == ["independent", "pairwise", "rbm2"]
    scores = {name: score_rows(tmp_path / f"{name}.npz", held).log_p for name in by_name(found)}
    for name, model in by_name(found).items():
        gaps = scores[found.best] - scores[name]
        assert model.log_likelihood == pytest.approx(scores[name].mean())
        assert model.behind == pytest.approx(gaps.mean())
        assert model.behind_error == pytest.approx(gaps.std() / 600**0.5, rel=0.01)
        assert (name in found.tied) == (0 < model.behind <= 2 * model.behind_error)
    assert "pairwise" in (found.best, *found.tied) and "independent" not in found.tied

    for name in "independent", "pairwise":
        at, model = measure_machine(found.model(name), 0.5, at=1).at, by_name(found)[name]
        assert (model.resolution, model.states) == (pytest.approx(at.resolution), "rows")
        assert model.relevance == pytest.approx(at.relevance, abs=0.02)
    hidden = found.model("rbm2").spectrum().resolution
    assert (found.models[2].resolution, found.models[2].states) == (pytest.approx(hidden), "hidden")


def test_a_model_that_has_not_converged_neither_wins_nor_ties(monkeypatch):
    rng = np.random.default_rng(0)
    rows = (rng.random((3, 8)) < 0.5)[rng.integers(3, size=2000)] ^ (rng.random((2000, 8)) < 0.1)
    assert compare_models(rows, 3, pairwise=False, threads=1).best == "rbm3"
    monkeypatch.setattr(RBM, "reason_", "Its samples are unlike the data.")
    found = compare_models(rows, 3, pairwise=False, threads=1)
    independent, failed = found.models
    assert (found.best, found.tied, independent.behind) == ("independent", (), 0)
    assert (failed.converged, failed.reason) == (False, "Its samples are unlike the data.")


def test_few_rows_get_no_large_machine_unless_size_pays():
    found = compare_models(drawn(60)[:, :2], folds=2, threads=1)
    assert list(by_name(found)) == ["independent", "pairwise", "rbm4", "rbm8"]


def test_few_rows_are_each_held_out_once():
    found = compare_models(drawn(200), [], threads=1)
    assert np.bincount(found.fold).tolist() == [0, 40, 40, 40, 40, 40]
    assert found.best == "pairwise"


def test_counted_rows_compare_as_repeated_ones():
    rows = drawn(50_000)
    states, counts = np.unique(rows, axis=0, return_counts=True)
    plain, counted = (
        compare_models(data, [], weights=weights, folds=2, threads=1).models[0]
        for data, weights in ((rows, None), (states, counts))
    )
    assert counted.behind == pytest.approx(plain.behind, abs=0.003)
    assert counted.behind_error == pytest.approx(plain.behind_error, rel=0.05)


def test_the_fit_to_incomplete_rows_is_at_the_top_of_their_likelihood():
    rng = np.random.default_rng(1)
    rows, missing, terms = drawn(300), rng.random((300, 5)) < 0.3, Terms(5)
    found, reason = fit_incomplete(np.where(missing, 0.0, 2.0 * rows - 1), np.ones(300), 0.01, 1)

    def height(parameters):
        scores = score_rows(IsingModel(*terms.model(parameters)), np.ma.masked_array(rows, missing))
        return scores.log_likelihood - 0.005 * parameters @ parameters

    slopes = [(height(found + step) - height(found - step)) / 2e-4 for step in 1e-4 * np.eye(15)]
    assert not reason and np.abs(slopes).max() < 1e-4


def test_rows_with_missing_cells_are_kept():
    # No row is complete.
    rows, rng = drawn(6000), np.random.default_rng(2)
    missing = rng.permuted(np.tile(np.arange(5) < 2, (6000, 1)), axis=1)
    found = compare_models(np.ma.masked_array(rows, missing), 4, threads=1)
    assert (found.n_samples, found.n_incomplete) == (6000, 6000)
    for name in "pairwise", "rbm4":
        assert np.exp(LOG_P) @ (LOG_P - score_rows(found.model(name), STATES).log_p) < 0.03


def test_letters_get_no_pairwise_model_and_an_unseen_letter_has_a_probability():
    rng = np.random.default_rng(3)
    kind = rng.integers(2, size=(400, 1))
    rows = np.array(["red", "green", "blue"])[np.where(rng.random((400, 4)) < 0.8, kind, 2)]
    other = np.vstack([rows[:50], [["grey", "red", "red", "red"]]])
    found = compare_models(rows[50:], 2, held_out=other, threads=1)
    assert (list(by_name(found)), found.best, found.tied) == (["independent", "rbm2"], "rbm2", ())
    assert all(np.isfinite(model.log_likelihood) for model in found.models)


@pytest.mark.slow
@pytest.mark.parametrize("memory", [1, 10])
def test_the_paired_error_covers_the_true_gap(memory):
    errors = []
    for seed in range(30):
        rows = np.repeat(drawn(2000, seed), memory, axis=0)
        found = compare_models(rows, [], seed=seed, threads=1)
        first, second = (score_rows(found.model(name), STATES).log_p for name in by_name(found))
        assert found.converged
        model = found.models[0]
        errors.append((model.behind - np.exp(LOG_P) @ (second - first)) / model.behind_error)
    assert np.mean(np.abs(errors) < 2) >= 0.85
    assert 0.6 < np.std(errors) < 1.4


@pytest.mark.parametrize(
    ("data", "options", "said"),
    [
        (drawn(5), {}, "at least 10 rows"),
        (drawn(50), {"hidden": [0]}, "hidden must be at least 1"),
        (drawn(50), {"held_out": 0.2, "folds": 3}, "not both"),
        (drawn(50), {"held_out": drawn(9)[:, :3]}, "have 3 columns"),
        (np.ma.masked_array(drawn(50), np.tile([0, 1, 0, 0, 0], (50, 1))), {}, "Column 2 is empty"),
        (drawn(50) + 0.5, {}, "put real numbers into bins"),
    ],
)
def test_bad_input_is_refused(data, options, said):
    with pytest.raises(InputError, match=said):
        compare_models(data, **options)


def test_the_model_of_a_fit_knows_its_columns():
    frame = pd.DataFrame(drawn(500), columns=list("abcde"))
    model = fit_pairwise(frame).model
    np.testing.assert_array_equal(
        *(score_rows(model, x).log_p for x in (frame, frame.iloc[:, ::-1]))
    )
