"""Both kinds of path, and the greedy ascent, against exact probabilities."""

import numpy as np
import pytest
from sampling_support import hidden_distribution, potts_model, random_model

from olmcore._montecarlo.budget import Clock, Context
from olmcore.rbm import RBMParameters, sample
from olmcore.rbm._sampling.chains import Chains
from olmcore.rbm._sampling.flips import Flips
from olmcore.rbm._sampling.machine import Machine
from olmcore.rbm._sampling.path import ByFlips, BySweeps
from olmcore.rbm._sampling.search import peaks_from

MODELS = [random_model(4, 6), potts_model(4, 5, 3)]
KINDS = [BySweeps.keeping, ByFlips]


def path_to(model, kind):
    context, machine = Context(np.random.default_rng(0), 1, Clock()), Machine(model)
    return kind(machine, context.rng.uniform(0.2, 0.6, machine.layers.width)), context


def assert_mean_is_one(weights):
    assert abs(weights.mean() - 1) < 4 * weights.std() / len(weights) ** 0.5 < 0.1


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", KINDS)
def test_weighted_chains_follow_the_model_however_few_the_steps(cpu_path, model, kind):
    (path, context), (probability, log_z) = path_to(model, kind), hidden_distribution(model)
    ends, guesses, _ = path.forward(
        10_000, [np.linspace(0, 0.5, 5), np.linspace(0.5, 1, 5)], context
    )
    assert_mean_is_one(weights := np.exp(guesses - log_z))
    numbers = Chains(path.machine.rungs, ends, context).hidden @ (1 << np.arange(4))
    assert np.bincount(numbers, weights, 16) / len(ends) == pytest.approx(probability, abs=0.03)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_mean_reverse_weight_is_one_over_z(model, kind):
    path, context = path_to(model, kind)
    starts = Chains.from_hidden(path.machine.rungs, sample(model, 10_000).states, context)
    guesses = path.reverse(starts.indicators, np.linspace(0, 1, 30), context)
    assert_mean_is_one(np.exp(hidden_distribution(model)[1] - guesses))


def test_a_letter_that_a_site_lacks_is_never_drawn():
    model = RBMParameters(
        np.ones((2, 2, 3)), [0, 0], np.zeros((2, 3)), [["A", "B"], ["A", "B", "C"]]
    )
    path, context = path_to(model, BySweeps.keeping)
    chains = Chains.at_start(path.rungs, 500, context)
    chains.walk(np.zeros(2))
    assert np.asarray(chains.visible).max(axis=0).tolist() == [1, 2]


@pytest.mark.parametrize("model", [random_model(7, 30, 2.0), potts_model(7, 20, 4)])
def test_greedy_ascent_finds_all_the_peaks_and_nothing_else(model):
    log_p, numbers, flips = np.log(hidden_distribution(model)[0]), np.arange(128), 1 << np.arange(7)
    is_peak = (log_p[numbers[:, None] ^ flips] < log_p[:, None] + 0.01).all(axis=1)
    starts = (numbers[:, None] & flips > 0).astype(np.uint8)
    assert set(peaks_from(Flips(model), starts, 1) @ flips) == set(numbers[is_peak])
