import numpy as np
import pandas as pd
import pytest
from scipy import stats

from olmcore import InputError, OlmcoreWarning
from olmcore.gaussian import (
    GaussianMachine,
    exact_relevance,
    fit,
    fit_trajectory,
    sampled_relevance,
)
from olmcore.gaussian._fit import objective
from olmcore.gaussian._moments import Moments


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    return rng.normal(size=(4000, 6)) * np.sqrt([9, 4, 2, 0.6, 0.3, 0.1]) @ axes + np.arange(6)


def random_machine(n_visible, n_hidden):
    rng = np.random.default_rng([n_visible, n_hidden])
    weights = rng.normal(size=(n_visible, n_hidden))
    return GaussianMachine(0.9 * weights / np.linalg.norm(weights, 2), rng.normal(size=n_visible))


def marginals(machine):
    """p(x) and p(s), by inverting the whole quadratic form of Eq. 35."""
    w, (m, n) = machine.weights, machine.weights.shape
    covariance = np.linalg.inv(np.block([[np.eye(m), -w], [-w.T, np.eye(n)]]))
    mean = covariance[:, :m] @ machine.visible_bias
    parts = (slice(0, m), slice(m, None), slice(None))
    return [stats.multivariate_normal(mean[part], covariance[part, part]) for part in parts]


@pytest.mark.parametrize("n_hidden", [1, 3, 8])
def test_a_machine_agrees_with_its_joint_distribution(data, n_hidden):
    machine = random_machine(6, n_hidden)
    visible, hidden, joint = marginals(machine)
    assert machine.resolution == pytest.approx(hidden.entropy())
    assert machine.information == pytest.approx(
        visible.entropy() + hidden.entropy() - joint.entropy()
    )
    assert machine.log_likelihood(data) == pytest.approx(visible.logpdf(data).mean())
    states = machine.sample_hidden(20_000)
    np.testing.assert_allclose(machine.energy(states), -hidden.logpdf(states))
    # Eq. 42 holds only if the draws have the right mean and covariance.
    excess = -hidden.logpdf(states) + hidden.logpdf(hidden.mean)
    assert stats.kstest(excess, stats.gamma(n_hidden / 2).cdf).pvalue > 1e-4


def test_the_gradient_agrees_with_finite_differences_of_the_likelihood(data):
    weights, mean = random_machine(6, 3).weights, data.mean(axis=0)

    def likelihood(w):
        return GaussianMachine(w, mean - w @ w.T @ mean).log_likelihood(data)

    nudges = 1e-6 * np.eye(weights.size).reshape(-1, *weights.shape)
    slopes = [(likelihood(weights + d) - likelihood(weights - d)) / 2e-6 for d in nudges]
    np.testing.assert_allclose(
        objective(weights, Moments.of(data).covariance)[1].ravel(), slopes, atol=1e-6
    )


@pytest.mark.parametrize("n_hidden", [2, 5, 9])
def test_the_closed_form_keeps_the_mean_and_the_largest_variances_above_one(data, n_hidden):
    machine = fit(data, n_hidden)
    eigenvalues = np.linalg.eigvalsh(np.cov(data.T, bias=True))[::-1]
    learned = np.where(np.arange(6) < n_hidden, eigenvalues.clip(min=1), 1)
    visible = marginals(machine)[0]
    np.testing.assert_allclose(visible.mean, data.mean(axis=0), atol=1e-9)
    np.testing.assert_allclose(np.linalg.eigvalsh(visible.cov)[::-1], learned)
    assert machine.information == pytest.approx(np.log(learned).sum() / 2)


@pytest.mark.parametrize(("n_hidden", "rate"), [(2, 0.05), (5, 0.05), (2, 1e9)])
def test_gradient_ascent_climbs_to_the_closed_form(data, n_hidden, rate):
    trajectory, best = fit_trajectory(data, n_hidden, learning_rate=rate), fit(data, n_hidden)
    assert (trajectory.steps[0], trajectory.steps[-1]) == (0, 2000)
    likelihoods = [machine.log_likelihood(data) for machine in trajectory.snapshots]
    assert np.diff(likelihoods).min() > -1e-9
    assert likelihoods[-1] == pytest.approx(best.log_likelihood(data), abs=1e-7)
    w = trajectory.final.weights
    np.testing.assert_allclose(w @ w.T, best.weights @ best.weights.T, atol=1e-4)


def test_a_short_ascent_and_data_too_small_to_learn_are_flagged(data):
    with pytest.warns(OlmcoreWarning, match="below its maximum"):
        fit_trajectory(data, 2, steps=3)
    with pytest.warns(OlmcoreWarning, match="Scale the data up"):
        assert fit(data / 10, 2).information == 0


def test_the_columns_of_a_frame_are_matched_by_name(data):
    frame = pd.DataFrame(data, columns=list("abcdef"))
    for machine in fit(frame, 2), fit_trajectory(frame, 2).final:
        expected = marginals(machine)[0].logpdf(data).mean()
        assert machine.log_likelihood(frame[list("cabfed")]) == pytest.approx(expected)
        with pytest.raises(InputError, match="'a' does not match"):
            machine.log_likelihood(frame.rename(columns={"a": "z"}))


def test_moments_survive_a_large_mean_narrow_integers_and_many_blocks():
    table = np.random.default_rng(0).integers(256, size=(5000, 500), dtype=np.uint8)
    expected = np.cov(table.T, bias=True)
    for data in (table, table + 1e9):
        np.testing.assert_allclose(Moments.of(data).covariance, expected, atol=1e-6)


@pytest.mark.parametrize(("n", "reference"), [(2, 1), (10, 2.153583), (100, 3.368250)])
def test_the_relevance_is_the_corrected_formula_for_any_weights(n, reference):
    assert exact_relevance(n) == pytest.approx(reference, abs=1e-6)
    assert exact_relevance(n) == pytest.approx(stats.gamma(n / 2).entropy())
    assert sampled_relevance(random_machine(7, n), 20_000) == pytest.approx(reference, abs=0.035)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit([[1, 2], [3, np.nan]], 1), r"data\[1, 1\] is nan"),
        (lambda: fit([[1, 2], [3]], 1), "rows of equal length"),
        (lambda: fit([["1", "2"]], 1), "real numbers"),
        (lambda: fit([1, 2, 3], 1), "non-empty matrix"),
        (lambda: fit(np.ma.masked_equal([[1, 2]], 2), 1), "masked"),
        (lambda: fit([[0], [1e200]], 1), "total variance"),
        (lambda: fit(np.zeros((2, 10_001)), 1), "transposed"),
        (lambda: fit_trajectory([[0], [9]], 0), "n_hidden must be at least 1"),
        (lambda: GaussianMachine([[0.8], [0.8]], [0, 0]), "below 1"),
        (lambda: GaussianMachine([[0.1, 0.1]], [0, 0]), "visible x hidden"),
        (lambda: GaussianMachine([[0.1]], [0], names=["a", "b"]), "names has 2"),
        (lambda: random_machine(3, 2).log_likelihood([[1, 2]]), "3 visible units"),
        (lambda: random_machine(3, 2).energy([[1, 2, 3]]), "2 hidden units"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
