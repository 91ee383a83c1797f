from itertools import pairwise

import numpy as np
import pytest
from sampling_support import random_model

from olmcore._montecarlo.mixing import diagnose, repeat_bias
from olmcore._numerics import distinct_rows
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._sampling.indicators import pack, unpack


def judged(draws):
    n_units = draws.shape[2]
    energies = -hidden_log_weight(random_model(n_units, 6), draws.reshape(-1, n_units))
    activity = np.concatenate([half.mean(axis=0) for half in np.split(draws, 2)])
    return diagnose(labels_of(draws), energies.reshape(draws.shape[:2]), activity)


def sticky_draws(stay, n_draws=256, n_units=12):
    """Fair bits whose whole state is kept with chance `stay`: time (1 + stay) / (1 - stay)."""
    rng = np.random.default_rng(0)
    draws = rng.random((n_draws, 256, n_units)) < 0.5
    for before, now in pairwise(draws):
        kept = rng.random(256) < stay
        now[kept] = before[kept]
    return draws


def plug_in_entropy(labels):
    return np.log(labels.size) - np.log(np.bincount(labels.ravel())[labels]).mean()


def labels_of(draws):
    return distinct_rows(pack(draws).reshape(draws[..., 0].size, -1))[1].reshape(draws.shape[:2])


def test_independent_draws_pass():
    found = judged(sticky_draws(0))
    assert found.faults() == []
    assert found.r_hat == pytest.approx(1, abs=0.002)
    assert found.time < 1.3 and found.shortfall() < 1


@pytest.mark.parametrize("stay", [0.5, 0.8])
def test_autocorrelation_time_is_measured(stay):
    found = judged(sticky_draws(stay))
    assert found.energy_time == pytest.approx((1 + stay) / (1 - stay), rel=0.2)
    assert found.faults() and found.shortfall() > 1


def test_one_stuck_chain_is_seen():
    draws = sticky_draws(0)
    draws[..., 3] = False
    draws[:, 17, 3] = True
    assert any("disagree" in fault for fault in judged(draws).faults())


def test_a_drift_shared_by_all_chains_is_seen():
    draws = sticky_draws(0)
    draws[:64, :, 3] = True
    assert judged(draws).faults()


def test_a_constant_state_passes():
    found = judged(np.zeros((64, 256, 12), np.uint8))
    assert found.faults() == [] and found.time == pytest.approx(1, abs=0.01)


def test_repeats_are_seen_where_autocorrelation_is_slight():
    draws = sticky_draws(0.05, n_units=40)
    (fault,) = judged(draws).faults()
    assert "repeats" in fault


@pytest.mark.parametrize(("n_units", "most"), [(15, 2), (40, 1.05)])
def test_repeat_bias_is_the_entropy_that_repeats_cost(n_units, most):
    independent, sticky = (labels_of(sticky_draws(stay, n_units=n_units)) for stay in (0, 0.1))
    lost = plug_in_entropy(independent) - plug_in_entropy(sticky)
    assert 0.95 < repeat_bias(sticky)[0] / lost < most
    bias, error = repeat_bias(independent)
    assert abs(bias) <= 4 * error


@pytest.mark.parametrize("n_units", [1, 9, 64, 70])
def test_distinct_rows_of_any_width(n_units):
    states = (np.random.default_rng(0).random((500, n_units)) < 0.02).astype(np.uint8)
    distinct, labels = distinct_rows(pack(states))
    assert len(distinct) == len(np.unique(states, axis=0))
    assert np.array_equal(unpack(distinct, n_units)[labels], states)
