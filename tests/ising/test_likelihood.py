import itertools

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit, logsumexp, softmax

from olmcore import InputError
from olmcore.data import locate, read_binary
from olmcore.ising import IsingModel, exact_spectrum, fit_likelihood
from olmcore.ising._likelihood.objective import Likelihood, Patterns
from olmcore.ising._model import spin_states

TRIANGLE = np.array([[0, 1, -1], [1, 0, 1], [-1, 1, 0]])


def twin(data, prior, point):
    """Eq. 25 as it is written, and its gradient."""
    spins = spin_states(len(point) - 1)
    design = np.column_stack([spins, np.ones(len(spins))])
    fields = design @ point
    joint = np.log(prior) + data @ log_expit(fields).T + (1 - data) @ log_expit(-fields).T
    posterior = softmax(joint, axis=1)
    slopes = posterior.T @ data - posterior.sum(axis=0)[:, None] * np.exp(log_expit(fields))
    return logsumexp(joint, axis=1).mean(), design.T @ slopes / len(data)


def prior_of(couplings, strength):
    s = spin_states(len(couplings))
    pairs = itertools.combinations(range(len(couplings)), 2)
    return softmax(strength * sum(couplings[i][j] * s[:, i] * s[:, j] for i, j in pairs))


def problem(n_spins, n_visible, scale=1.0):
    rng = np.random.default_rng([n_spins, n_visible])
    data = (rng.random((300, 1)) < 0.4) ^ (rng.random((300, n_visible)) < 0.25)
    prior = rng.dirichlet(np.ones(2**n_spins))
    point = scale * rng.normal(size=(n_spins + 1, n_visible))
    return data.astype(float), prior, point, Likelihood(Patterns.of(data), prior)


@pytest.fixture(scope="module")
def planted():
    """Data from a known machine, and that machine's likelihood on them."""
    rng = np.random.default_rng(1)
    prior, point = prior_of(TRIANGLE, 0.5), 1.5 * rng.normal(size=(4, 7))
    fields = spin_states(3)[rng.choice(8, 3000, p=prior)] @ point[:-1] + point[-1]
    data = (rng.logistic(size=fields.shape) < fields).astype(float)
    return data, twin(data, prior, point)[0]


@pytest.mark.parametrize(
    ("n_spins", "n_visible", "scale"), [(2, 1, 1), (3, 4, 1), (5, 9, 1), (5, 9, 5), (8, 16, 1)]
)
def test_the_kernel_agrees_with_its_twin(cpu_path, n_spins, n_visible, scale):
    data, prior, point, likelihood = problem(n_spins, n_visible, scale)
    found = likelihood.climb(point[None], 0, 0)
    value, gradient = twin(data, prior, point)
    assert found.values[0] == pytest.approx(value, abs=1e-11)
    np.testing.assert_allclose(found.gradients[0], gradient, atol=1e-11)


def test_the_gradient_agrees_with_finite_differences(cpu_path):
    _, _, point, likelihood = problem(5, 9)
    nudges = 1e-5 * np.eye(point.size).reshape(-1, *point.shape)
    above, below = (likelihood.climb(point + sign * nudges, 0, 0).values for sign in (1, -1))
    gradient = likelihood.climb(point[None], 0, 0).gradients.ravel()
    np.testing.assert_allclose((above - below) / 2e-5, gradient, atol=1e-8)


def test_an_ascent_never_descends_and_ends_where_scipy_cannot_gain(cpu_path):
    data, prior, point, likelihood = problem(3, 5)
    values = [likelihood.climb(point[None], steps, 0).values[0] for steps in range(30)]
    assert np.all(np.diff(values) >= 0)

    end = likelihood.climb(point[None], 3000, 1e-10)
    assert end.iterations[0] < 3000
    assert np.abs(end.gradients).max() < 1e-4
    peer = minimize(
        lambda x: -twin(data, prior, x.reshape(point.shape))[0], end.points.ravel(), tol=1e-7
    )
    assert end.values[0] == pytest.approx(-peer.fun, abs=1e-6)


def test_a_fit_beats_the_machine_that_made_the_data_but_not_their_entropy(cpu_path, planted):
    data, truth = planted
    fit, free = fit_likelihood(data, TRIANGLE, [0.5, 0], searches=2, sweeps=3)
    shares = np.unique(data, axis=0, return_counts=True)[1] / len(data)
    assert truth < fit.log_likelihood < shares @ np.log(shares)
    assert (fit.coupling, free.coupling) == (0.5, 0)
    assert free.resolution == pytest.approx(3 * np.log(2))

    point = np.vstack([fit.weights, fit.visible_bias])
    assert fit.log_likelihood == pytest.approx(twin(data, prior_of(TRIANGLE, 0.5), point)[0])
    assert fit.log_likelihood == fit.searches.max() >= fit.restarts.max()


def test_a_fit_depends_on_its_seed_and_not_on_the_threads(planted):
    def restarts(couplings=TRIANGLE, **options):
        (fit,) = fit_likelihood(planted[0], couplings, 0.3, sweeps=2, **options)
        return [*fit.restarts, *fit.weights.ravel()]

    assert restarts(threads=1) == restarts(threads=3) == restarts(np.triu(TRIANGLE))
    assert restarts(seed=1) != restarts()


@pytest.mark.parametrize("coding", ["spin", "binary"])
def test_the_spins_follow_a_models_fields_and_coding(coding):
    model = IsingModel(TRIANGLE, [1, 0, -2], coding)
    (fit,) = fit_likelihood([[0], [1]], model, 0.7, sweeps=1)
    assert fit.resolution == pytest.approx(exact_spectrum(model).resolution(0.7))


def test_constant_data_and_a_frozen_machine_stay_finite():
    for fit in fit_likelihood([[1, 0, 1]] * 5, TRIANGLE, [0, 1e4], sweeps=2):
        assert -1e-6 < fit.log_likelihood < 1e-12
        assert np.isfinite([fit.resolution, *fit.weights.ravel()]).all()


def test_independent_searches_agree_on_the_supreme_court(shared_file):
    shared_file("SCOTUS_n9_N895_Data.dat")
    votes = read_binary(locate("ussc")).values
    signs = 1 - np.eye(5)
    signs[0, 1] = signs[1, 0] = -1
    free, *coupled = fit_likelihood(votes, signs, [0, 0.1, 0.2, 0.3], sweeps=14, threads=1)
    assert np.ptp(free.searches) < 0.005
    assert -3.208 < max(fit.log_likelihood for fit in coupled) < -3.058058


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": [[0, 1], [2, 0]]}, "row 2, column 1 holds 2"),
        ({"data": np.zeros((3, 17))}, "17 columns"),
        ({"model": 1 - np.eye(9)}, "2 to 8 spins"),
        ({"model": [[0, 1], [2, 0]]}, "not symmetric"),
        ({"at": [0.1, -1]}, "0 or more"),
        ({"at": []}, "non-empty"),
        ({"sweeps": 0}, "sweeps must be at least 1"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        fit_likelihood(**{"data": [[0, 1]], "model": TRIANGLE, "at": 0.1} | changes)
