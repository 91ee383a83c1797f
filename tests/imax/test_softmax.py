import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import mutual_info_score

from olmcore import IMAX, InputError, OlmcoreWarning
from olmcore.imax import make_views
from olmcore.imax._learner import canonical as _canonical
from olmcore.imax._learner.canonical import shared_directions
from olmcore.imax._learner.softmax import information_gradient


def clusters(n_rows, width, n_classes, distance=4):
    rng = np.random.default_rng(0)
    classes = rng.integers(n_classes, size=n_rows)
    centres = distance * rng.normal(size=(2, n_classes, width))
    return *(rng.normal(size=(2, n_rows, width)) + centres[:, classes]), classes


X1, X2, CLASSES = clusters(300, 5, 4)
FRAMES = pd.DataFrame(X1, columns=list("abcde")), pd.DataFrame(X2, columns=list("vwxyz"))


def softmax(n_classes=4, **settings):
    return IMAX(n_classes, **{"student": "softmax", "restarts": 1, "threads": 1, **settings})


@pytest.fixture(scope="module")
def model():
    return softmax().fit(*FRAMES)


@pytest.mark.parametrize("penalty", [0, 0.7])
def test_the_gradient_matches_finite_differences(penalty):
    rng = np.random.default_rng(0)
    weights, way = 0.1 * rng.normal(size=(2, 2, 3, 5))
    up, down = (
        information_gradient((X1, X2), weights + h * way, penalty)[0] for h in (1e-5, -1e-5)
    )
    gradient = information_gradient((X1, X2), weights, penalty)[1]
    assert np.vdot(gradient, way) == pytest.approx((up - down) / 2e-5, rel=1e-5)


@pytest.mark.parametrize(("width", "n_classes"), [(10, 5), (8, 12), (30, 20)])
def test_it_recovers_clusters(width, n_classes):
    first, second, truth = clusters(3000, width, n_classes)
    found = softmax(n_classes).fit(first[:1000], second[:1000]).score(first[1000:], second[1000:])
    assert found > 0.95 * mutual_info_score(truth[1000:], truth[1000:])


@pytest.mark.filterwarnings("ignore:View 1 has columns")
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * 1e-3 + 1e8,
        lambda X: X * 1e-200,
        lambda X: np.rint(5 * X).astype(np.int8),
        lambda X: np.column_stack([np.ones(len(X)), X, X]),
        lambda X: np.column_stack([X, np.random.default_rng(1).normal(0, 30, (len(X), 10))]),
        lambda X: X @ np.random.default_rng(1).normal(size=(5, 400)),
        lambda X: CLASSES,
    ],
    ids=["far", "tiny", "bytes", "redundant", "drowned", "wide", "vector"],
)
def test_the_form_of_a_view_does_not_matter(change):
    assert mutual_info_score(softmax().fit(change(X1), X2).predict(change(X1)), CLASSES) > 1.3


def test_a_column_that_the_sample_misses_is_still_used(monkeypatch):
    monkeypatch.setattr(_canonical, "_SAMPLE_CELLS", 0)
    monkeypatch.setattr(_canonical, "_SAMPLE_ROWS", 20)
    view = np.eye(300)[:, :3]
    assert np.isfinite(_canonical.whiten(view, np.arange(300), "View 1", False, 0).scales).all()


def test_weights_probabilities_and_classes_agree(model):
    scores = X1 @ model.weights_[0].T + model.biases_[0]
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    np.testing.assert_allclose(model.predict_proba(X1), odds / odds.sum(axis=1, keepdims=True))
    np.testing.assert_array_equal(model.predict(X1), scores.argmax(axis=1))
    assert model.table_.trace() > 0.98 * len(X1)
    assert model.score(X1, X2) == model.information_
    assert (np.diff(model.table_.sum(axis=1)) <= 0).all()
    assert not hasattr(model, "thresholds_")


def test_held_out_rows_the_null_and_progress():
    model, steps = softmax(), []
    found = model.fit_evaluate(X1, X2, n_null=1, progress=lambda *step: steps.append(step))
    alone = clone(model).fit(X1[~found.held_out], X2[~found.held_out])
    np.testing.assert_array_equal(alone.weights_, model.weights_)
    assert (found.p_value, steps[-1]) == (0.001, (len(steps),) * 2)
    assert found.held_out_information > 1.2 > 0.3 > found.null_held_out_information[0]


def test_a_collapse_warns():
    with pytest.warns(OlmcoreWarning, match="has collapsed"):
        softmax(6).fit(CLASSES, CLASSES)


def test_same_bytes_for_any_number_of_threads(tmp_path):
    for threads in (1, 3):
        model = softmax(restarts=2, agreement=1, threads=threads).fit(*clusters(1100, 6, 4)[:2])
        model.save(tmp_path / f"{threads}.npz")
    assert (tmp_path / "1.npz").read_bytes() == (tmp_path / "3.npz").read_bytes()


def test_a_saved_model_comes_back_whole(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = IMAX.load(tmp_path / "model.npz")
    assert (loaded.student, loaded.columns_) == ("softmax", (tuple("abcde"), tuple("vwxyz")))
    np.testing.assert_array_equal(loaded.predict_proba(X2=X2), model.predict_proba(X2=X2))


@pytest.mark.parametrize(
    ("name", "value"), [("biases_1", [0.0]), ("weights_2", [1.0]), ("columns_1", ["a"])]
)
def test_the_second_format_opens_unless_damaged(fixtures, tmp_path, name, value):
    model = IMAX.load(fixtures / "imax-model-v2.npz")
    assert model.predict(pd.DataFrame({"b": [0, 9, 0], "a": [9, 0, 0]})).tolist() == [0, 1, 2]
    with np.load(fixtures / "imax-model-v2.npz") as arrays:
        np.savez(tmp_path / "bad.npz", **{**arrays, name: value})
    with pytest.raises(InputError, match="damaged"):
        IMAX.load(tmp_path / "bad.npz")


@pytest.mark.parametrize("student", ["threshold", "softmax"])
def test_columns_are_matched_by_name_or_refused(student):
    first, second = FRAMES
    model = softmax(2, student=student).fit(first, second)
    assert model.score(first.iloc[:, ::-1], second[list("zvwxy")]) == model.information_
    np.testing.assert_array_equal(model.predict_proba(first.iloc[:, ::-1]), model.predict_proba(X1))
    with pytest.raises(InputError, match=r"View 1: .*'a'"):
        model.score(second, first)


def test_indexes_in_different_orders_are_refused(model):
    first, second = FRAMES
    for method in (softmax().fit, model.score):
        with pytest.raises(InputError, match="different orders: row 1 is '0' in one and '299'"):
            method(first, second[::-1])
    with pytest.warns(OlmcoreWarning, match="shifted"):
        model.score(first[5:-1], second[6:])
    assert model.score(first, second.set_axis(range(1, 301))) == model.information_


def test_the_number_of_classes_is_chosen():
    choice = softmax().choose_classes(X1, X2, [6, 3, 4, 5], held_out=0.5)
    assert choice.to_frame().query("chosen")["n_classes"].tolist() == [choice.n_classes] == [4]
    for candidates, share in (([], 0.2), (4, 0.2), ([1, 2], 0.2), ([2], 0)):
        with pytest.raises(InputError):
            softmax().choose_classes(X1, X2, candidates, held_out=share)


def test_shared_directions_are_counted():
    teacher, independent = make_views(2000, 50, [-0.5, 0.5]), make_views(100, 80)
    pairs = [(X1, X2), (teacher.X1, teacher.X2), (independent.X1, independent.X2)]
    assert [shared_directions(*pair, False, 0) for pair in pairs] == [3, 1, 0]


@pytest.mark.slow
def test_large_views_are_not_copied():
    first, second = np.tile(np.float32(clusters(1000, 1000, 4)[:2]), (1, 30, 1))
    tracemalloc.start()
    softmax().fit(first, second)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.8 * (first.nbytes + second.nbytes)


def test_the_students_and_the_classes_are_compared_within_a_single_training_group():
    one, two, _ = clusters(800, 6, 5)
    learner, groups = IMAX(5, restarts=2), np.arange(800) // 400
    assert learner.fit_evaluate(one, two, n_null=0, groups=groups).student == "softmax"
    assert learner.choose_classes(one, two, [2, 5], groups=groups).n_classes == 5
