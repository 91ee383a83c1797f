import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import mutual_info_score
from threadpoolctl import threadpool_limits

from olmcore import IMAX, InputError, OlmcoreWarning
from olmcore.imax import make_views

BIT = np.log(2)
DATA = make_views(600, (6, 4), 0.5)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def quiet():
    with warnings.catch_warnings(action="ignore", category=OlmcoreWarning):
        yield


def fit(X1=DATA.X1, X2=DATA.X2, n_classes=2, **settings):
    return IMAX(n_classes, **{"student": "threshold", "restarts": 1, "threads": 1, **settings}).fit(
        X1, X2
    )


def accuracy(predicted, truth=DATA.classes):
    return max(np.mean(predicted == truth), np.mean(predicted == truth.max() - truth))


@pytest.mark.parametrize(
    ("thresholds", "alpha", "least"),
    [([0.5], 10, 0.93), ([1], 15, 0.93), ([-1.21, 1.21], 15, 0.95)],
)
def test_it_finds_the_papers_teachers(thresholds, alpha, least):
    overlaps = []
    for seed in range(5):
        data = make_views(100 * alpha, 100, thresholds, seed=seed)
        model = fit(data.X1, data.X2, len(thresholds) + 1, seed=seed)
        overlaps.append(np.abs(np.vecdot(model.weights_, data.teachers)).mean())
    assert np.median(overlaps) > least


def test_attributes_predictions_and_score_agree(cpu_path):
    views = DATA.X1 + 5, DATA.X2 * 3
    model = fit(*views)
    classes = model.predict(*views)
    for parts in zip(views, model.weights_, model.thresholds_, classes, strict=True):
        view, weights, thresholds, labels = parts
        np.testing.assert_array_equal(np.searchsorted(thresholds, view @ weights), labels)
        assert accuracy(labels) > 0.97
    assert np.mean(classes[0] == classes[1]) > 0.97
    np.testing.assert_array_equal([model.predict(views[0]), model.predict(X2=views[1])], classes)
    assert model.score(*views) == model.information_ == pytest.approx(mutual_info_score(*classes))


@pytest.mark.parametrize(
    ("change", "standardize"),
    [
        (lambda X: X * 1e-3 + 1e8, False),
        (lambda X: X * 1e-200, False),
        (lambda X: X * -1e90, False),
        (lambda X: X * np.logspace(-8, 8, 6) + 7, True),
        (lambda X: X @ np.random.default_rng(0).normal(size=(6, 6)), False),
        (lambda X: np.column_stack([np.full(len(X), 0.1), X, X]), True),
        (lambda X: X @ DATA.teachers[0], False),
        (lambda X: DATA.classes == 1, False),
        (lambda X: pd.DataFrame(np.rint(20 * X).astype(np.int8)), False),
    ],
    ids=["far", "tiny", "huge", "units", "mixed", "redundant", "vector", "bit", "frame"],
)
def test_the_form_of_a_view_does_not_matter(change, standardize):
    view = change(DATA.X1)
    assert accuracy(fit(view, standardize=standardize).predict(view)) > 0.96


def test_a_constant_column_is_ignored_even_if_it_later_varies():
    noise = np.where(DATA.classes, 0.3, 0.1 + 0.2)
    assert fit(np.column_stack([noise, DATA.X1]), standardize=True).weights_[0][0] == 0


def clusters(n_rows, width, n_classes, distance):
    rng = np.random.default_rng(0)
    classes = rng.integers(n_classes, size=n_rows)
    centres = distance * rng.normal(size=(2, n_classes, width))
    return rng.normal(size=(2, n_rows, width)) + centres[:, classes]


def test_more_columns_than_rows():
    first, second = clusters(200, 500, 2, 0.4)
    assert fit(first[:60], second[:60]).score(first[60:], second[60:]) > 0.9 * BIT


def test_classes_lost_in_the_warm_stages_come_back():
    assert fit(*clusters(1000, 10, 3, 3), 3, restarts=2).information_ > 0.95 * np.log(3)


@pytest.mark.usefixtures("quiet")
def test_restarts_keep_the_best():
    values = [
        [fit(*clusters(300, 10, k, 3), k, restarts=n).information_ for n in (1, 2, 4)]
        for k in (4, 5, 6)
    ]
    gains = np.diff(values)
    assert gains.min() > -1e-12
    assert gains.max() > 0.01


@pytest.mark.usefixtures("quiet")
def test_the_penalty_lowers_disagreement():
    samples = [make_views(240, 30, [-0.5, 0.5], seed=seed) for seed in range(8)]
    free, penalised = (
        sum(240 - fit(data.X1, data.X2, 3, agreement=weight).table_.trace() for data in samples)
        for weight in (0, 1)
    )
    assert penalised < free


@pytest.mark.usefixtures("quiet")
def test_independent_views_reach_a_bit_only_in_training():
    data = make_views(400, 200)
    found = IMAX().fit_evaluate(data.X1, data.X2, held_out=0.5, n_null=2)
    assert min(found.information, *found.null_information) > 0.9 * BIT
    assert max(found.held_out_information, *found.null_held_out_information) < 0.05


def test_held_out_rows_play_no_part_in_training():
    model, steps = IMAX(standardize=True, restarts=2), []
    found = model.fit_evaluate(
        DATA.X1, DATA.X2, n_null=2, progress=lambda *step: steps.append(step)
    )
    out = found.held_out
    alone = clone(model).fit(DATA.X1[~out], DATA.X2[~out])
    np.testing.assert_array_equal(alone.weights_[0], model.weights_[0])
    assert (out.sum(), found.p_value, steps[-1]) == (120, 0.001, (len(steps),) * 2)
    assert found.held_out_information == alone.score(DATA.X1[out], DATA.X2[out])
    assert found.held_out_information > 5 * found.null_information.max() > 0


@pytest.mark.usefixtures("quiet")
def test_p_values_are_fair_when_the_views_are_independent():
    samples = (make_views(300, 2, seed=seed) for seed in range(12))
    values = [
        IMAX(student="threshold", restarts=1).fit_evaluate(d.X1, d.X2, n_null=0).p_value
        for d in samples
    ]
    assert 0.25 < np.mean(values) < 0.9


def test_doubtful_fits_warn():
    with pytest.warns(OlmcoreWarning, match="class of view . has collapsed"):
        fit(DATA.classes, DATA.classes, 3)
    with pytest.warns(OlmcoreWarning, match="View 1 .* ignored: 1, 2, 3, 4, 5 .* standardize"):
        fit(DATA.X1 * [1, 1, 1, 1, 1, 1e4])
    with pytest.warns(OlmcoreWarning) as caught:
        fit(X2=np.vstack([DATA.X2[:-1], np.full(4, 1e5)]))
    assert any("extreme rows dominate view 2" in str(each.message) for each in caught)
    with pytest.warns(OlmcoreWarning, match="no more than chance"):
        IMAX().fit_evaluate(DATA.X1, DATA.X2, held_out=0.005, n_null=0)  # three rows prove nothing


def test_exactly_uncorrelated_views():
    assert fit([0, 0, 1, 1], [0, 1, 0, 1]).information_ == 0


def test_same_bytes_for_any_number_of_threads(tmp_path):
    data = make_views(1500, 150, [-0.5, 0.5])
    for threads in (1, 3):
        with threadpool_limits(min(threads, 2)):
            fit(data.X1, data.X2, 3, restarts=3, threads=threads).save(tmp_path / f"{threads}.npz")
    assert (tmp_path / "1.npz").read_bytes() == (tmp_path / "3.npz").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X2": DATA.X2[1:]}, "600 rows and view 2 has 599"),
        ({"X1": np.where(DATA.X1[2, 1] == DATA.X1, np.nan, DATA.X1)}, "nan in row 3, column 2"),
        ({"X2": DATA.X2 * 1e200}, "View 2 has .* within 1e.100"),
        ({"X1": np.ma.masked_greater(DATA.X1, 2)}, "masked"),
        ({"X1": np.ones((600, 3))}, "View 1 is the same in every"),
        ({"X1": DATA.X1 * 1j}, "real numbers"),
        ({"X1": [["a"]] * 600}, "real numbers"),
        ({"X1": np.ones((600, 0))}, "shape"),
        ({"X1": np.ones((600, 2, 2))}, "shape"),
        ({"X1": [1, 2, 3], "X2": [1, 2, 3]}, "Too few rows"),
        ({"n_classes": 1}, "at least 2"),
        ({"n_classes": 65}, "at most 64"),
        ({"restarts": 0}, "restarts"),
        ({"agreement": np.nan}, "agreement"),
        ({"standardize": "no"}, "standardize"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        fit(**arguments)


def test_misuse_of_a_model_is_refused():
    with pytest.raises(InputError, match="not fitted"):
        IMAX().predict(DATA.X1)
    with pytest.raises(InputError, match="View 1 has 4 columns, but the model was fitted to 6"):
        fit().score(DATA.X2, DATA.X1)
    with pytest.raises(InputError, match="needs X1, X2 or both"):
        fit().predict()


def test_a_saved_model_comes_back_whole(tmp_path):
    model = fit(n_classes=np.int64(2), standardize=True, agreement=1, seed=3)
    model.save(tmp_path / "first.npz")
    loaded = IMAX.load(tmp_path / "first.npz")
    loaded.save(tmp_path / "second.npz")
    assert loaded.get_params() == model.get_params() | {"threads": None}
    np.testing.assert_array_equal(loaded.predict(DATA.X1), model.predict(DATA.X1))
    assert (tmp_path / "first.npz").read_bytes() == (tmp_path / "second.npz").read_bytes()


def test_the_first_format_still_opens(fixtures):
    model = IMAX.load(fixtures / "imax-model-v1.npz")
    assert (model.n_classes, model.standardize) == (3, True)
    assert model.predict([[0, 7], [10, 7], [20, 7]]).tolist() == [0, 1, 2]
    assert model.predict(X2=[0, -1, -2]).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("format_version", 3, "Upgrade"),
        ("weights_1", [1.0], "do not fit"),
        ("mean_2", [np.nan], "finite"),
        ("thresholds_2", [1, 0], "ascend"),
        ("table", 3, "square"),
        ("settings", "{", "damaged"),
    ],
)
def test_a_damaged_model_is_refused(fixtures, tmp_path, name, value, message):
    with np.load(fixtures / "imax-model-v1.npz") as arrays:
        np.savez(tmp_path / "bad.npz", **{**arrays, name: value})
    with pytest.raises(InputError, match=f"bad.npz: .*{message}"):
        IMAX.load(tmp_path / "bad.npz")
