import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from scipy.stats import chisquare
from sklearn.base import clone

from olmcore import InputError
from olmcore.measures import sample_relevance
from olmcore.rbm import DBN, RBM
from olmcore.rbm._training import checkpoint as _checkpoint

ROWS = np.repeat(np.kron(np.eye(3), np.ones(2)), 20, axis=0).astype(np.uint8)


def network(**options):
    return DBN(
        [5, 4, 3],
        **{"method": "pcd", "epochs": 8, "batch_size": 10, "learning_rate": 0.1} | options,
    )


def flat(fitted):
    return [
        array.tobytes() for each in fitted.machines_ for array in (each.weights, each.hidden_bias)
    ]


@pytest.fixture(scope="module")
def fitted():
    return network(epochs=100, batch_size=30, steps=5, learning_rate=1).fit(ROWS)


def states_of(units):
    return np.array(list(itertools.product([0, 1], repeat=units)))


def transition(fields):
    """p(state | row) of independent units with these fields, a column for each state."""
    return softmax(fields @ states_of(fields.shape[1]).T, axis=1)


def assert_follows(states, probabilities):
    counts = np.bincount(
        states @ 2 ** np.arange(states.shape[1])[::-1], minlength=len(probabilities)
    )
    expected = probabilities * len(states)
    rare = expected < 5
    pooled = [np.append(each[~rare], each[rare].sum() + 1) for each in (counts, expected)]
    assert chisquare(*pooled).pvalue > 1e-3


def test_every_layer_learns_the_patterns(fitted):
    activity = ROWS
    for number, (machine, cut) in enumerate(
        zip(fitted.machines_, fitted.states(ROWS), strict=True)
    ):
        activity = expit(activity @ machine.weights.T + machine.hidden_bias)
        np.testing.assert_allclose(fitted.transform(ROWS, number + 1), activity, atol=1e-5)
        assert np.array_equal(cut, activity > 0.5)
        assert len(np.unique(cut, axis=0)) == 3


def test_sampled_states_follow_their_exact_probabilities(fitted):
    first, *others = fitted.machines_
    p = transition(ROWS[:1] @ first.weights.T + first.hidden_bias)[0]
    for each in others:
        p = p @ transition(states_of(each.n_visible) @ each.weights.T + each.hidden_bias)
    assert_follows(fitted.states(ROWS[[0] * 20_000], sampled=True)[-1], p)


@pytest.mark.parametrize("layer", [1, 2, 3])
def test_generated_states_follow_their_exact_probabilities(fitted, layer):
    top = fitted.machines_[layer - 1]
    s = states_of(top.n_hidden)
    p = softmax(s @ top.hidden_bias + np.logaddexp(0, s @ top.weights + top.visible_bias).sum(1))
    for each in fitted.machines_[layer - 1 :: -1]:
        p = p @ transition(states_of(each.n_hidden) @ each.weights + each.visible_bias)
    drawn = fitted.generate(20_000, layer)
    assert drawn.converged
    assert_follows(drawn.states, p)


def test_one_sweep_from_data_gives_back_their_patterns(fitted):
    made = fitted.generate(200, 2, start=ROWS, sweeps=1)
    assert (made.source, made.converged) == ("data", False)
    assert (made.states == ROWS[made.start_rows]).mean() > 0.85


def test_relevance_is_that_of_the_states(fitted):
    curve = fitted.relevance(ROWS, sampled=True, n_null=2, n_subsamples=2, seed=3)
    for result, states in zip(
        curve.results, fitted.states(ROWS, sampled=True, seed=3), strict=True
    ):
        assert result.relevance == sample_relevance(states).relevance
        assert (result.null.count, result.subsample.count) == (2, 2)


@pytest.mark.parametrize("calls", [1, 8, 13, 24])
@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_a_stopped_run_resumes(tmp_path, monkeypatch, calls, error):
    monkeypatch.setattr(_checkpoint, "INTERVAL_SECONDS", 0)
    path, seen = tmp_path / "m.checkpoint", []

    def progress(done, total):
        seen.append(done / total)
        if len(seen) == calls:
            raise error

    options = {"checkpoint": path, "progress": progress, "check": False}
    with pytest.raises(error):
        network().fit(ROWS, **options)
    assert flat(network().fit(ROWS, **options)) == flat(network().fit(ROWS))
    assert seen[-1] == 1 and (error is RuntimeError or len(seen) <= 24 + 2 * 3)
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(InputError, match="not a deep belief network"):
        DBN.load(path)
    with pytest.raises(InputError, match="seed = 0, and not 1"):
        network(seed=1).fit(ROWS, checkpoint=path)


def test_a_file_keeps_the_network_and_its_columns(tmp_path):
    frame = pd.DataFrame(ROWS, columns=list("abcdef"))
    saved = clone(network()).fit(frame)
    saved.save(tmp_path / "m.npz")
    loaded = DBN.load(tmp_path / "m.npz")
    assert (flat(loaded), loaded.get_params()) == (flat(saved), saved.get_params())
    assert np.array_equal(loaded.transform(frame[list("fbcdea")]), saved.transform(ROWS))


def test_version_1_opens(fixtures):
    loaded = DBN.load(fixtures / "dbn-model-v1.npz")
    assert [each.weights.tolist() for each in loaded.machines_] == [
        [[1, -2, 3], [0, 4, 0]],
        [[5, 6]],
    ]
    assert (loaded.layers, loaded.columns_, loaded.seed) == ([2, 1], ("a", "b", "c"), 7)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_layers": 3}, "lacks weights_3"),
        ({"n_layers": 1.5}, "damaged"),
        ({"weights_2": np.ones((1, 3)), "visible_bias_2": np.ones(3)}, "each of 2 units"),
        ({"hidden_bias_1": [0, np.nan]}, "nan"),
        ({"format_version": 2}, "Upgrade"),
    ],
)
def test_bad_files_are_refused(tmp_path, fixtures, change, message):
    np.savez(tmp_path / "m.npz", **dict(np.load(fixtures / "dbn-model-v1.npz")) | change)
    with pytest.raises(InputError, match=message):
        DBN.load(tmp_path / "m.npz")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: DBN([]).fit(ROWS), "layers must list"),
        (lambda _: DBN(5).fit(ROWS), "layers must list"),
        (lambda _: DBN([5, 0]).fit(ROWS), "at least 1"),
        (lambda _: DBN([5, 10**9]).fit(ROWS), "limit"),
        (lambda _: DBN([5]).fit(ROWS * 2), "holds 2"),
        (lambda _: DBN([5]).generate(1), "not fitted"),
        (lambda _: network(learning_rate=1e4).fit(ROWS), "Layer 1: Training diverged"),
        (lambda fitted: fitted.generate(1, 4), "at most 3"),
        (lambda fitted: fitted.relevance(ROWS[:, :5]), "5 columns"),
    ],
)
def test_bad_calls_are_refused(fitted, call, message):
    with pytest.raises(InputError, match=message):
        call(fitted)


def test_each_machine_is_an_ordinary_rbm(fitted):
    assert RBM.from_parameters(fitted.machines_[0]).score(ROWS) > -2
