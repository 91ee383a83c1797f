import numpy as np
import pytest
from scipy.stats import chisquare

from olmcore.rbm import RBMParameters
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._sampling.flips import Flips, chance, flip_units


def machine(rng, n_hidden, shape, scale):
    weights = rng.normal(0, scale, (n_hidden, *shape))
    model = RBMParameters(weights, np.zeros(n_hidden), rng.normal(0, scale, shape))
    # Biases that leave each unit free to flip, however large its weights.
    each = hidden_log_weight(model, np.vstack([np.zeros(n_hidden), np.eye(n_hidden)]))
    return RBMParameters(weights, each[0] - each[1:], model.visible_bias)


@pytest.mark.parametrize("shape", [(5,), (333,), (7, 3), (70, 4)])
@pytest.mark.parametrize("scale", [0.01, 0.3, 6])
def test_flips_agree_with_plain_metropolis(cpu_path, shape, scale):
    rng = np.random.default_rng(0)
    model = machine(rng, 9, shape, scale)
    start = rng.integers(2, size=(20, 9), dtype=np.uint8)
    found = flip_units(model, start, 3, np.random.default_rng(1))

    patience = np.random.default_rng(1).standard_exponential((20, 3, 9), np.float32)
    states = start.copy()
    for sweep, unit in np.ndindex(3, 9):
        tried = states ^ (np.arange(9) == unit)
        gain = hidden_log_weight(model, tried) - hidden_log_weight(model, states)
        states = np.where((gain > -patience[:, sweep, unit])[:, None], tried, states)
    assert (found != start).any()
    assert (found == states).all()


def test_flips_reach_the_exact_law_of_units_that_gibbs_sweeps_cannot_move():
    rng = np.random.default_rng(2)
    model = machine(rng, 3, (400,), 0.7)
    every = (np.arange(8)[:, None] >> np.arange(3)) & 1
    logs = hidden_log_weight(model, every)
    exact = np.exp(logs - np.logaddexp.reduce(logs))
    start = np.zeros((4000, 3), np.uint8)
    states = flip_units(model, start, 100, np.random.default_rng(3), threads=2)
    counts, likely = np.bincount(states @ [1, 2, 4], minlength=8), exact > 0.002
    assert likely.sum() > 2
    assert (
        chisquare(
            counts[likely],
            exact[likely] * 4000 * counts[likely].sum() / (4000 * exact[likely].sum()),
        ).pvalue
        > 1e-3
    )
    assert (flip_units(model, start, 100, np.random.default_rng(3)) == states).all()


@pytest.mark.parametrize("shape", [(5,), (7, 3)])
def test_switches_keep_the_exact_law_under_other_biases_and_say_what_they_gain(shape):
    rng = np.random.default_rng(0)
    model, extra = machine(rng, 3, shape, 0.3), rng.normal(0, 0.5, 1)
    flips = Flips(model, np.array([0]), list(np.array([[1, 1, 0], [0, 1, 1]], np.uint8)))
    states = np.zeros((6000, 3), np.uint8)
    before = hidden_log_weight(model, states)
    rises = sum(
        flips.apply(states, chance(rng, 1.0)((6000, 2, 3)), np.append(extra, [0, 0]))
        for _ in range(15)
    )
    gained = hidden_log_weight(model, states) - before - states @ model.hidden_bias
    assert rises == pytest.approx(gained, abs=1e-3)
    every = (np.arange(8)[:, None] >> np.arange(3)) & 1
    exact = np.exp(hidden_log_weight(model, every) + every[:, 0] * extra)
    counts = np.bincount(states @ [1, 2, 4], minlength=8)
    assert chisquare(counts, 6000 * exact / exact.sum()).pvalue > 1e-3
