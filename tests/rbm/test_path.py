"""The annealing kernel, against exact probabilities and a plain twin of its weights."""

import numpy as np
import pytest
from sampling_support import chi_square_p, hidden_distribution, random_model

from olmcore.rbm._exact.spectrum import log_partition
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.diagnostics import unpack
from olmcore.rbm._sampling.path import KNOTS, Path, Walkers
from olmcore.rbm._sampling.tempering import Context, Meter


def potts_model(n_hidden, n_sites, n_letters):
    rng = np.random.default_rng(1)
    shape = (n_hidden, n_sites, n_letters)
    return RBMParameters(
        rng.normal(0, 0.7, shape), rng.normal(size=n_hidden), rng.normal(size=shape[1:])
    )


def walkers_of(model, n_chains):
    rng = np.random.default_rng(0)
    visible = rng.uniform(0.2, 0.8, model.visible_bias.shape)
    if model.is_potts:
        visible /= visible.sum(axis=1, keepdims=True)
    path = Path.keeping(model, visible, rng.uniform(0.2, 0.8, model.n_hidden))
    return Walkers.at_start(path, n_chains, Context(rng, 1, Meter(None)))


def log_weight_twin(path, indicators, time):
    bias = np.array(
        [[*path.visible.bias_at(k).ravel(), *path.hidden.bias_at(k)] for k in range(33)]
    )
    linear = np.array([np.interp(time, KNOTS, column) for column in bias.T])
    x, s = np.split(indicators.astype(float), [path.visible.means.size], axis=1)
    weights = path.end.weights.reshape(s.shape[1], -1)
    return time * ((s @ weights) * x).sum(axis=1) + indicators @ linear


@pytest.mark.parametrize(
    "model",
    [random_model(1, 1), random_model(64, 33), random_model(70, 1000, 0.2), potts_model(9, 30, 21)],
)
def test_the_gain_is_that_of_the_joint_log_weight(cpu_path, model):
    walkers = walkers_of(model, 5)
    # The sweeps at one time gain nothing, and leave the last with fields that were kept up to date.
    gains = walkers.walk(np.array([0.7] * 20 + [0.95]))
    before, after = (log_weight_twin(walkers.path, walkers.indicators, t) for t in (0.7, 0.95))
    assert gains == pytest.approx(after - before, abs=2e-4)


def test_the_sweeps_draw_from_the_model_at_the_end(cpu_path):
    walkers = walkers_of(random_model(5, 40, 0.3), 4000)
    states = unpack(walkers.rest(12), 5)
    assert chi_square_p(states, hidden_distribution(walkers.path.end)[0]) > 1e-3


def test_each_site_takes_one_letter_with_its_probability(cpu_path):
    walkers = walkers_of(potts_model(2, 20, 5), 4000)
    walkers.walk(np.zeros(2))
    letters = walkers.indicators[:, :100].reshape(-1, 20, 5)
    assert (letters.sum(axis=2) == 1).all()
    assert letters.mean(axis=0) == pytest.approx(walkers.path.visible.means, abs=0.03)


@pytest.mark.parametrize("model", [random_model(4, 6), potts_model(4, 5, 3)])
@pytest.mark.parametrize("straight", [False, True])
def test_the_mean_weight_is_z_however_few_the_steps(model, straight):
    walkers = walkers_of(model, 20_000)
    path = walkers.path = walkers.path.straightened() if straight else walkers.path
    weights = np.exp(walkers.walk(np.linspace(0, 1, 8)) + path.start_log_z - log_partition(model))
    assert abs(weights.mean() - 1) < 4 * weights.std() / len(weights) ** 0.5 < 0.1


def test_the_largest_field_does_not_wrap_around(cpu_path):
    model = RBMParameters(np.full((3, 5000), 0.37), np.zeros(3), np.full(5000, 30.0))
    assert unpack(walkers_of(model, 4).rest(2), 3).all()
