import numpy as np
import pytest
from sampling_support import hidden_distribution, random_model, two_wells

from olmcore._errors import InputError
from olmcore.rbm._io.files import load_model
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.ais import estimate_log_z


def test_agrees_with_the_exact_value(cpu_path):
    model = random_model(9, 21)
    found = estimate_log_z(model)
    assert found.converged and found.reason == "" and found.error <= 0.0201
    assert abs(found.log_z - hidden_distribution(model)[1]) < 4 * found.error


@pytest.mark.slow
def test_the_error_bar_is_the_spread_over_seeds():
    model = random_model(6, 10)
    found = [estimate_log_z(model, seed=seed, threads=1) for seed in range(30)]
    exact = hidden_distribution(model)[1]
    scores = np.array([(one.log_z - exact) / one.error for one in found])
    assert abs(scores.mean()) < 0.7 and 0.55 < scores.std() < 1.5


@pytest.mark.slow
def test_trained_model(shared_file):
    found = estimate_log_z(load_model(shared_file("slow-mixing-20.npz")))
    assert found.converged and abs(found.log_z - 86.444306857) < 4 * found.error


@pytest.mark.parametrize("model", [two_wells(8, 16, 2.0), random_model(6, 10, scale=100)])
def test_separated_modes_and_large_weights(model):
    found = estimate_log_z(model)
    assert found.converged and abs(found.log_z - hidden_distribution(model)[1]) < 4 * found.error


def test_independent_units_of_any_number():
    model = RBMParameters(np.zeros((300, 40)), np.full(300, -0.2), np.full(40, 0.5))
    found = estimate_log_z(model)
    exact = 300 * np.logaddexp(0, -0.2) + 40 * np.logaddexp(0, 0.5)
    assert found.converged and abs(found.log_z - exact) < 4 * found.error


@pytest.mark.parametrize("max_steps", [1, 5, 100])
def test_a_short_run_is_flagged_and_its_bracket_holds_the_truth(max_steps):
    model = random_model(12, 40)
    found = estimate_log_z(model, max_steps=max_steps, tolerance=0.005)
    assert not found.converged and found.steps == max_steps and "tolerance" in found.reason
    assert found.lower < hidden_distribution(model)[1] < found.upper


def test_threads_do_not_change_the_result_and_progress_ends():
    model, calls = random_model(6, 10), []
    first = estimate_log_z(model, threads=1, progress=lambda *call: calls.append(call))
    assert first == estimate_log_z(model, threads=3) != estimate_log_z(model, seed=1)
    assert [done == total for done, total in calls] == [False] * (len(calls) - 1) + [True]


@pytest.mark.parametrize("bad", [{"tolerance": 0}, {"max_steps": 0}, {"seed": -1}, {"threads": 0}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        estimate_log_z(random_model(2, 2), **bad)


def test_a_mode_that_one_step_cannot_reach_still_enters_the_bracket():
    # Most of the weight lies where all units are on.
    model = RBMParameters(np.full((30, 30), 4.0), np.full(30, -3.0), np.full(30, -116.0))
    found = estimate_log_z(model, max_steps=1)
    assert found.upper >= 30 and found.lower > 29


def test_an_estimate_in_doubt_shows_only_its_bracket():
    found = estimate_log_z(random_model(10, 20), chains=128, max_steps=100, tolerance=1e-4)
    assert "Nothing points to a missed mode" in found.reason
    assert (
        repr(found) == f"LogZEstimate(from {found.lower:.6g} to {found.upper:.6g}, not converged)"
    )
