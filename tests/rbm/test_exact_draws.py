import numpy as np
import pytest
from rbm import spectrum_twin as twin
from rbm.spectrum_twin import random_model
from sampling_support import chi_square_p

from olmcore._errors import InputError
from olmcore.rbm import sample
from olmcore.rbm._exact import draws
from olmcore.rbm._exact import passes as _passes
from olmcore.rbm._model.parameters import RBMParameters


def draw_exact(*args):
    return draws.draw_exact(*args)[0]


def assert_follows_the_model(model, states):
    assert chi_square_p(states, np.exp(-twin.log_z_and_energies(model)[1])) > 1e-4


@pytest.mark.parametrize("shape", [(1, 3), (4, 9), (9, 20), (14, 30)])
def test_draws_follow_the_exact_probabilities(cpu_path, shape):
    model = random_model(*shape, scale=0.4)
    states = draw_exact(model, 100_000, np.random.default_rng(0), 1)
    assert states.shape == (100_000, shape[0])
    assert states.dtype == np.uint8
    assert_follows_the_model(model, states)
    assert_follows_the_model(model, states[:10_000])


@pytest.mark.parametrize("n_visible", [12, 16])
@pytest.mark.parametrize("count_bits", [2, 7, 20])
def test_groups_of_any_size_on_any_threads(monkeypatch, count_bits, n_visible):
    monkeypatch.setattr(_passes, "_GROUP_COUNT_BITS", count_bits)
    monkeypatch.setattr("olmcore.rbm._exact.enumeration._TASK_BITS", 12)
    model = random_model(16, n_visible, 0.6)
    one, three = (draw_exact(model, 50_000, np.random.default_rng(0), t) for t in (1, 3))
    np.testing.assert_array_equal(one, three)
    assert_follows_the_model(model, one)


def test_two_modes_far_apart_under_large_weights(cpu_path):
    model = RBMParameters(np.full((14, 30), 100.0), np.full(14, -1500.05), np.full(30, -700.0))
    assert_follows_the_model(model, draw_exact(model, 20_000, np.random.default_rng(0), 1))


def test_refusals():
    with pytest.raises(InputError, match="mcmc"):
        sample(random_model(50, 60), 10, method="exact")
    with pytest.raises(InputError, match="number of samples"):
        sample(random_model(3, 3), 0, method="exact")
