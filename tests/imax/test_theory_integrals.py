import math

import numpy as np
import pytest
from scipy.special import logsumexp, ndtr

from olmcore.imax._kernels._integrals import information_terms
from olmcore.imax._theory.marginal import State, measure
from olmcore.imax._theory.saddle import FreeEntropy
from olmcore.imax._theory.scenario import Scenario

pytestmark = pytest.mark.kernel


def classes(thresholds, rho, y):
    ends = np.array([-np.inf, *thresholds, np.inf])
    z = (ends - rho * y[:, None]) / math.sqrt(1 - rho**2)
    return np.where(z[:, :-1] > 0, -np.diff(ndtr(-z)), np.diff(ndtr(z)))


def weights(teacher, rho, size):
    """Return a plain grid, and the density of two fields on it."""
    y = np.linspace(-6, 6, size) + 0.0013
    phi = np.exp(-y * y / 2)
    each = classes(teacher, rho, y) * (phi / phi.sum())[:, None]
    return y, each / classes(teacher, 0, np.zeros(1)) @ each.T


def transport_twin(teacher, overlap, thresholds, bonus):
    y, density = weights(teacher, overlap, 500)
    ends = np.array([-np.inf, *thresholds, np.inf])
    d = (y - np.clip(y, ends[:-1, None], ends[1:, None])) ** 2
    shift = (d[:, None, :, None] + d[None, :, None, :]).reshape(-1, len(y), len(y))
    cell = (shift - bonus.reshape(-1, 1, 1)).argmin(axis=0)
    cost = (np.take_along_axis(shift, cell[None], 0)[0] * density).sum()
    table = np.bincount(cell.ravel(), density.ravel(), bonus.size).reshape(bonus.shape)
    return cost, (table + table.T) / 2


def test_the_test_vector():
    bonus = np.array([[0, -0.5, -1], [-0.5, 0.2, -0.3], [-1, -0.3, 0.1]])
    start = State(math.log(1 - 0.8**2), np.array([-0.4, 0.7]), bonus)
    state = measure(Scenario(3, [-1, 0.5], False), start)
    assert 2 * state.sigma**2 / state.capacity == pytest.approx(0.0591223, abs=1e-7)
    assert state.information / math.log(2) == pytest.approx(1.1561257, abs=1e-7)
    cells = [0.2442720, 0.0085238, 0.0003818, 0.5359515, 0.0118556, 0.1782543]
    assert state.table[np.triu_indices(3)] == pytest.approx(cells, abs=1e-7)


@pytest.mark.parametrize(
    ("n", "n_teacher"), [(2, 0), (2, 3), (3, 0), (3, 1), (3, 2), (4, 2), (5, 4)]
)
def test_transport_matches_a_plain_grid(n, n_teacher):
    rng = np.random.default_rng([n, n_teacher])
    teacher, thresholds = np.sort(rng.normal(size=n_teacher)), np.sort(rng.normal(size=n - 1))
    if n == 4:
        thresholds[1] = thresholds[0]
    bonus = rng.normal(size=(n, n)) / 4
    bonus += bonus.T
    bonus[0, -1] = bonus[-1, 0] = -np.inf
    overlap = rng.uniform(0.2, 0.95)
    start = State(math.log(1 - overlap**2), thresholds, bonus)
    state = measure(Scenario(n, teacher, False), start)
    cost, table = transport_twin(teacher, overlap, thresholds, bonus)
    assert state.table == pytest.approx(table, abs=6e-3)
    assert 2 * state.sigma**2 / state.capacity == pytest.approx(cost, rel=0.04)


def test_the_optimisers_terms_match_their_formulas():
    points = np.array([[-0.3, 9], [0, 9], [-2, 9]])
    values = np.array([[0.4, 0.1], [0, 0], [np.nan, 2]])
    information, cost = np.maximum(values, 1e-300).T
    expected = [-np.log(information) / 0.7, np.log(2 * np.exp(points[:, 0]) / cost / 5)]
    np.testing.assert_allclose(information_terms(points, values, 0.7, math.log(5)), expected)


@pytest.mark.parametrize("pairing", [(0, 1), (0, 1, 2), (1, 0, 2), (3, 1, 2, 0)])
def test_free_entropy_matches_a_plain_grid_and_its_own_gradient(pairing):
    n, teacher, alpha, overlap, q = len(pairing), [-0.8, 0.3], 5.0, 0.6, 0.7
    function = FreeEntropy(Scenario(n, teacher, False), pairing)
    thresholds = np.linspace(-0.5, 0.6, n - 1)
    scaled = np.linspace(0.1, 0.2, len(function.orbits))
    w = math.log((1 - overlap**2) / (1 - q))
    variables = np.concatenate([[math.log(1 - overlap**2)], thresholds, [w], scaled])
    entropy, slope = function(variables, alpha)

    multipliers = math.exp(w) * scaled @ function.orbits
    y, density = weights(teacher, overlap / math.sqrt(q), 160)
    log_p = np.log(classes(thresholds, math.sqrt(q), y))
    t = logsumexp(multipliers + log_p[:, None] + log_p[None, :, pairing], axis=2)
    energy = (density * t).sum() - multipliers.mean()
    expected = alpha * energy + (q - overlap**2) / (1 - q) + math.log(1 - q)
    assert entropy == pytest.approx(expected, abs=1e-5)

    for step, derivative in zip(1e-4 * np.eye(len(variables)), slope, strict=True):
        change = function(variables + step, alpha)[0] - function(variables - step, alpha)[0]
        assert derivative == pytest.approx(change / 2e-4, abs=1e-4)
