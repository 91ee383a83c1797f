"""The Gibbs engine, against exact probabilities and a plain twin of its weights."""

import numpy as np
import pytest
from sampling_support import chi_square_p, hidden_distribution, potts_model, random_model

from olmcore._montecarlo.budget import Clock, Context
from olmcore.rbm._exact.spectrum import log_partition
from olmcore.rbm._model.observables import hidden_probabilities, visible_probabilities
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.chains import Chains, gibbs
from olmcore.rbm._sampling.line import Line
from olmcore.rbm._sampling.rungs import Rungs
from olmcore.rbm._sampling.sample import sample


def joint_log_weight(model, chains):
    x, s = chains.visible, chains.hidden.astype(float)
    if model.is_potts:
        x = (np.asarray(x)[..., None] == np.arange(model.n_letters)).reshape(len(x), -1)
    fields = s @ model.weights.reshape(model.n_hidden, -1) + model.visible_bias.ravel()
    return (fields * x).sum(axis=1) + s @ model.hidden_bias


def first_units(model, count):
    weights = model.weights * (np.arange(model.n_hidden) < count)[:, None]
    return RBMParameters(weights, model.hidden_bias, model.visible_bias)


@pytest.mark.parametrize("n_chains", [3, 90, 200])
@pytest.mark.parametrize(
    "make",
    [
        lambda seed: random_model(1, 1, seed=seed),
        lambda seed: random_model(64, 33, seed=seed),
        lambda seed: random_model(70, 600, 0.02, seed),
        lambda seed: random_model(300, 90, 1, seed),
        lambda seed: potts_model(9, 30, 21, seed),
        lambda seed: first_units(random_model(200, 70, 1, seed), (0, 12, 70)[seed]),
    ],
)
def test_the_gain_is_that_of_the_joint_log_weight(cpu_path, make, n_chains):
    """Few chains or few flips read rows of the weights, and others read tables of two sizes."""
    rungs = Rungs.of([make(seed) for seed in range(3)])
    chains = Chains.at_start(rungs, n_chains, Context(np.random.default_rng(0), 1, Clock()))
    chains.walk(np.array([0.1, 0.2]))
    # The sweeps at one time gain nothing, and leave the last with fields that were kept up to date.
    gains = chains.walk(np.array([0.3] * 6 + [0.9]))
    first, second, third = (joint_log_weight(rungs.model(rung), chains) for rung in range(3))
    before, after = 0.4 * first + 0.6 * second, 0.2 * second + 0.8 * third
    assert gains == pytest.approx(after - before, rel=1e-5, abs=1e-3)


@pytest.mark.parametrize("model", [random_model(5, 40, 0.3), potts_model(4, 17, 5)])
def test_sweeps_draw_from_the_model(cpu_path, model):
    starts = np.zeros((4000, model.n_hidden), np.uint8)
    visible, hidden = gibbs(model, 40, np.random.default_rng(0), hidden=starts)
    assert chi_square_p(hidden, hidden_distribution(model)[0]) > 1e-3
    on = np.asarray(visible)[..., None] == np.arange(5) if model.is_potts else visible
    assert on.mean(axis=0) == pytest.approx(visible_probabilities(model, hidden).mean(0), abs=0.04)


@pytest.mark.parametrize("model", [random_model(5, 40, 0.3), potts_model(4, 17, 5)])
def test_chains_start_on_visible_rows(model):
    rng = np.random.default_rng(0)
    rows = np.tile(rng.integers(model.n_letters, size=model.n_visible, dtype=np.uint8), (4000, 1))
    visible, hidden = gibbs(model, 0, rng, visible=rows)
    assert np.array_equal(visible, rows)
    assert hidden.mean(axis=0) == pytest.approx(hidden_probabilities(model, rows[:1])[0], abs=0.03)


def test_threads_change_no_draw():
    model, starts = random_model(90, 200, 0.1), np.zeros((333, 90), np.uint8)
    one, three = (
        gibbs(model, 20, np.random.default_rng(0), hidden=starts, threads=n) for n in (1, 3)
    )
    assert all(map(np.array_equal, one, three))


@pytest.mark.parametrize(
    "make", [lambda k: random_model(4, 6, 0.5, k), lambda k: potts_model(4, 3, 3, k)]
)
@pytest.mark.parametrize("bend", [0, 0.7])
def test_the_mean_weight_is_the_ratio_of_the_zs_however_few_the_steps(make, bend):
    models = [make(seed) for seed in range(2)]
    starts = sample(models[0], 20_000).states
    context = Context(np.random.default_rng(0), 1, Clock())
    line = Line(*models, np.array([0, 2]))
    if bend:
        shifts = context.rng.normal(0, bend, (2, line.rungs.layers.visible.width))
        line = line.bent(np.pad(shifts, ((1, 1), (0, 0))))
    _, gains = line.carry(starts, 41, context)
    weights = np.exp(gains + log_partition(models[0]) - log_partition(models[-1]))
    assert abs(weights.mean() - 1) < 4 * weights.std() / len(weights) ** 0.5 < 0.1


def test_a_steered_line_keeps_a_cluster_that_the_straight_one_loses():
    """The first unit turns on a cluster, which the second splits in two. It fades half-way."""
    models = []
    for fields, split in (([9, 0], 0), ([6, 6], -36)):
        weights = np.repeat([[6, fields[0]], [0, fields[1]]], [8, 12], axis=1)
        visible_bias = np.repeat([-3, -9], [8, 12])
        sums = np.logaddexp(0, [visible_bias, visible_bias + weights[0]]).sum(axis=1)
        models.append(RBMParameters(weights, [sums[0] - sums[1], split], visible_bias))
    starts, context = sample(models[0], 2048).states, Context(np.random.default_rng(0), 1, Clock())
    straight = Line(*models, np.array([0, 1]))
    shares = []
    for line in (straight, straight.steered(starts, context)):
        chains = Chains.from_hidden(line.rungs, starts, context)
        line.walk(chains, np.linspace(0, 0.5, 200))
        shares.append(chains.hidden[:, 0].mean())
    assert shares[0] < 0.25 and shares[1] == pytest.approx(0.5, abs=0.1)


def test_the_largest_field_does_not_wrap_around(cpu_path):
    model = RBMParameters(np.full((3, 5000), 0.37), np.zeros(3), np.full(5000, 30.0))
    assert gibbs(model, 2, np.random.default_rng(0), hidden=np.zeros((4, 3), np.uint8))[1].all()


def test_one_huge_weight_does_not_round_the_others_away(cpu_path):
    model = random_model(5, 12, 0.5)
    weights, bias = model.weights.copy(), model.visible_bias.copy()
    weights[0, 0], bias[0] = 4e4, -8e4
    model = RBMParameters(weights, model.hidden_bias, bias)
    _, hidden = gibbs(model, 20, np.random.default_rng(0), hidden=np.zeros((8000, 5), np.uint8))
    assert chi_square_p(hidden, hidden_distribution(model)[0]) > 1e-3
