"""The estimators inside scikit-learn."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.sparse import csr_array, issparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

from olmcore import IMAX, RBM, InputError
from olmcore.measures import RelevanceSelector
from olmcore.rbm import DBN

pytestmark = pytest.mark.filterwarnings("ignore::olmcore.OlmcoreWarning")

RNG = np.random.default_rng(0)
COIN = RNG.integers(2, size=120)
BITS = pd.DataFrame(
    COIN[:, None] ^ (RNG.random((120, 5)) < 0.1), columns=list("abcde"), index=range(100, 220)
)
# A small estimator of each kind, and the names of its outputs.
SMALL = [
    (RBM(2, epochs=40, learning_rate=0.1), ["rbm0", "rbm1"]),
    (DBN([3, 2], epochs=200, batch_size=10, learning_rate=0.1), ["dbn0", "dbn1"]),
    (IMAX(restarts=1), ["imax0", "imax1"]),
    (RelevanceSelector(5), list("abcde")),
]
each_kind = pytest.mark.parametrize(("model", "names"), SMALL, ids=lambda x: type(x).__name__)


def as_probabilities(X):
    """Squash real numbers into [0, 1], cell by cell, and let anything else meet the estimator."""
    if issparse(X):
        return csr_array(X, dtype=float).tanh().power(2)
    array = np.asarray(X)
    if array.dtype.kind not in "fiu" or not np.isfinite(array).all():
        return X
    squashed = np.tanh(array) ** 2
    return pd.DataFrame(squashed, X.index, X.columns) if isinstance(X, pd.DataFrame) else squashed


class Squashing:
    """The checks feed any real numbers, which a machine refuses where BernoulliRBM takes them."""

    def fit(self, X, y=None, sample_weight=None):
        return super().fit(as_probabilities(X), y, sample_weight=sample_weight)

    def transform(self, X):
        return super().transform(as_probabilities(X))


class SquashingRBM(Squashing, RBM):
    def score_samples(self, X):
        return super().score_samples(as_probabilities(X) > 0.5)


class SquashingDBN(Squashing, DBN):
    pass


CHECKED = [
    SquashingRBM(2, epochs=1),
    SquashingDBN((2, 2), epochs=1),
    IMAX(restarts=1),
    RelevanceSelector(1, bins=3),
]

# The input is refused with an InputError, as the test confirms, and the check wants other words.
WORDING = "wants scikit-learn's own wording of the error"
NEVER = dict.fromkeys(
    (
        "check_complex_data",
        "check_estimators_empty_data_messages",
        "check_fit2d_predict1d",
        "check_n_features_in_after_fitting",
    ),
    WORDING,
) | {"check_dtype_object": "wants a TypeError for a dict in a cell, and InputError is a ValueError"}
ORDER = "shuffles the weighted rows, and stochastic training depends on their order"
MACHINES = NEVER | {
    "check_all_zero_sample_weights_error": WORDING,
    "check_estimators_nan_inf": WORDING,
    "check_sample_weight_equivalence_on_dense_data": ORDER,
    "check_sample_weight_equivalence_on_sparse_data": ORDER,
}
NO_CLASSIFIER = "takes whatever has predict_proba for a classifier"
CANNOT_APPLY = {
    SquashingRBM: MACHINES,
    SquashingDBN: MACHINES,
    IMAX: NEVER
    | {
        "check_estimators_nan_inf": WORDING,
        "check_fit2d_1sample": WORDING,
        "check_requires_y_none": WORDING,
        "check_estimator_sparse_array": NO_CLASSIFIER,
        "check_estimator_sparse_matrix": NO_CLASSIFIER,
        "check_fit1d": "a vector is a view of one column",
        "check_fit_score_takes_y": "the second argument is the other view, and is named X2",
    },
    RelevanceSelector: NEVER
    | {
        "check_all_zero_sample_weights_error": WORDING,
        "check_estimators_nan_inf": "transform hands on the kept cells, whatever they hold",
        "check_fit1d": "a vector is one column of labels",
    },
}


@pytest.mark.parametrize("model", CHECKED, ids=lambda model: type(model).__name__)
@pytest.mark.filterwarnings("ignore::UserWarning")  # that it is no BaseEstimator
def test_check_estimator_fails_only_what_cannot_apply(model):
    results = estimator_checks.check_estimator(model, on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    reasons = CANNOT_APPLY[type(model)]
    assert failed.keys() == reasons.keys(), failed
    for name in (name for name, reason in reasons.items() if reason == WORDING):
        assert isinstance(failed[name].__cause__ or failed[name].__context__, InputError), name


@pytest.mark.parametrize("model", CHECKED, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_the_checks_of_names_and_frames_which_check_estimator_leaves_out(model, check):
    check(type(model).__name__, clone(model))


@each_kind
def test_an_unfitted_estimator_raises_what_any_handler_catches(model, names):
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
    with pytest.raises(NotFittedError, match="Call fit first") as caught:
        model.transform(BITS)
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert all(isinstance(error, kind) for kind in (NotFittedError, InputError, AttributeError))


@each_kind
def test_names_and_the_index_pass_through_a_cloned_pipeline(model, names):
    pipeline = clone(make_pipeline(clone(model)).set_output(transform="pandas"))
    found = pipeline.fit_transform(BITS, COIN)
    assert list(found.columns) == list(pipeline.get_feature_names_out()) == names
    assert found.index.equals(BITS.index)
    assert list(pipeline.feature_names_in_) == list("abcde")
    pd.testing.assert_frame_equal(pipeline.transform(BITS[list("edcba")]), found)

    for unnamed in BITS.to_numpy(), pd.DataFrame(BITS.to_numpy()):
        assert not hasattr(pipeline[0].fit(unnamed, COIN), "feature_names_in_")
    with sklearn.config_context(transform_output="pandas"):
        plain = pipeline[0].set_output(transform="default").transform(BITS.to_numpy())
    np.testing.assert_array_equal(plain, found.to_numpy(), strict=True)


@each_kind
def test_a_grid_search_tunes_an_estimator_inside_a_column_transformer(model, names):
    columns = make_column_transformer((model, list("abcde")))
    grid = {f"columntransformer__{type(model).__name__.lower()}__seed": [1, 2]}
    search = GridSearchCV(
        make_pipeline(columns, LogisticRegression()), grid, cv=2, error_score="raise"
    )
    assert search.fit(BITS, COIN).best_score_ > 0.9


def test_a_pipeline_hands_its_weights_to_a_machine():
    model, weights = RBM(2, epochs=1), 1 + COIN
    found = make_pipeline(clone(model)).fit_transform(BITS, rbm__sample_weight=weights)
    np.testing.assert_array_equal(found, model.fit(BITS, sample_weight=weights).transform(BITS))


def test_a_lower_layer_has_its_own_columns():
    network = DBN([3, 2], epochs=1).set_output(transform="pandas").fit(BITS)
    assert list(network.transform(BITS, layer=1)) == ["dbn0", "dbn1", "dbn2"]


def test_outputs_that_cannot_be_given_are_refused():
    with pytest.raises(InputError, match="'pandas'"):
        RBM().set_output(transform="panda")
    with pytest.raises(InputError, match="sparse"):
        RelevanceSelector(1).set_output(transform="pandas").fit_transform(csr_array(BITS))


def test_an_array_as_a_setting_can_be_shown():
    assert repr(DBN(np.array([3, 2]))) == "DBN(layers=array([3, 2]))"


def test_estimators_import_neither_scikit_learn_nor_pandas():
    script = """
import sys, olmcore
assert "numpy" not in sys.modules
assert not hasattr(olmcore.RBM(), "parameters_")
olmcore.RBM(2, epochs=1).fit_transform([[0, 1], [1, 0]])
assert not {"sklearn", "pandas"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
