"""Estimated spectra, against exact ones."""

import math
import time

import numpy as np
import pytest
from sampling_support import hidden_distribution, random_model, shuffled_product, two_wells
from scipy.special import entr

from olmcore import InputError, OlmcoreWarning
from olmcore.measures import ideal_relevance
from olmcore.rbm import (
    RBM,
    RBMParameters,
    Trajectory,
    estimate_log_z,
    exact_spectrum,
    measure_spectrum,
    measure_trajectory,
)

NAMES = ("log_z", "resolution", "relevance")
SMALL = {"method": "estimate", "chains": 128, "n_samples": 2000, "threads": 1}


def misses(found, truth):
    return [(getattr(found, n) - truth[n]) / getattr(found, f"{n}_error") for n in NAMES]


def truth_of(model):
    return {name: getattr(exact_spectrum(model), name) for name in NAMES}


@pytest.mark.slow
@pytest.mark.parametrize("model", [random_model(3, 5), random_model(10, 20), two_wells(8, 16, 0.7)])
def test_intervals_cover_the_truth(model):
    truth = truth_of(model)
    scores = np.array([misses(measure_spectrum(model, seed=s, **SMALL), truth) for s in range(50)])
    assert ((np.abs(scores) < 1.96).mean(axis=0) >= 0.88).all()
    assert (scores[:, :2].std(axis=0) > 0.5).all()


@pytest.mark.slow
def test_a_shuffled_product_at_real_size():
    model, truth = shuffled_product([random_model(16, 49, 0.3, k) for k in range(4)] * 4, 0.5)
    found = measure_spectrum(model)
    assert found.converged and np.abs(misses(found, truth)).max() < 4
    assert abs(found.resolution - truth["resolution"]) < 0.5
    assert abs(found.relevance - truth["relevance"]) < 0.03


def test_an_estimate_has_all_that_an_exact_spectrum_has():
    model, data = random_model(12, 20, 0.5), np.random.default_rng(0).random((300, 20)) < 0.5
    exact = measure_spectrum(model, [1, 0.5], data=data)
    found = measure_spectrum(model, [1, 0.5], data=data, method="estimate")
    assert (exact.method, found.method, exact.resolution_error) == ("exact", "estimate", 0)
    assert found.converged and found.log_z_lower < found.log_z < found.log_z_upper
    assert np.abs(misses(found, {name: getattr(exact, name) for name in NAMES})).max() < 4
    assert found.log_likelihood + found.log_z == pytest.approx(exact.log_likelihood + exact.log_z)
    assert found.ideal_relevance == ideal_relevance(found.resolution, 12 * math.log(2))

    both = found.to_frame().merge(exact.to_frame(), on=["delta", "energy"], suffixes=("", "_true"))
    assert both.groupby("delta")["clamped"].sum().tolist() == [300, 300]
    assert (both["clamped"] - both["clamped_true"]).abs().sum() < 60
    both = both[both["probability_true"] > 0.005]
    for name in ("probability", "log_degeneracy"):
        assert ((both[name] - both[f"{name}_true"]).abs() < 4 * both[f"{name}_error"]).all()


def test_the_ideal_limit_is_never_a_negative_entropy():
    assert math.isnan(exact_spectrum(RBMParameters([[0.01]] * 3, [0] * 3, [0])).ideal_relevance)


def test_the_null_is_that_of_the_exact_means():
    model = random_model(12, 20)
    means = hidden_distribution(model)[0] @ (np.arange(4096)[:, None] >> np.arange(12) & 1)
    independent = RBMParameters(np.zeros((12, 1)), np.log(means / (1 - means)), [0])
    for null in (measure_spectrum(model, method=way).null for way in ("exact", "estimate")):
        assert abs(null.resolution - entr([means, 1 - means]).sum()) < 4 * null.resolution_error
        assert (
            abs(null.relevance - exact_spectrum(independent).relevance) < 4 * null.relevance_error
        )


def test_the_null_of_an_exact_spectrum_takes_no_further_pass():
    model, plain, calls = random_model(20, 20), [], []
    exact_spectrum(model, progress=lambda *call: plain.append(call))
    null = measure_spectrum(model, progress=lambda *call: calls.append(call)).null
    assert calls == plain and null.converged and null.resolution_error < 0.02


def test_potts_units_are_estimated_too():
    rng = np.random.default_rng(0)
    model = RBMParameters(rng.normal(0, 0.6, (8, 7, 5)), np.zeros(8), rng.normal(size=(7, 5)))
    data = rng.integers(5, size=(50, 7))
    found = measure_spectrum(model, data=data, **SMALL)
    assert found.converged and np.abs(misses(found, truth_of(model))).max() < 4
    assert found.binned[0].clamped.sum() == 50


def test_a_narrow_visible_layer_gives_exact_draws_and_an_exact_log_z():
    model, truth = shuffled_product([random_model(10, 2, seed=k) for k in range(5)], 0.5)
    found = measure_spectrum(model)
    assert (found.method, found.log_z_error) == ("estimate", 0)
    assert abs(found.resolution - truth["resolution"]) < 4 * found.resolution_error < 0.1


def test_threads_change_nothing():
    model = random_model(100, 150, 0.05)
    first, second = (measure_spectrum(model, **SMALL | {"threads": n}) for n in (1, 3))
    assert first.normalisation == second.normalisation and first.null == second.null
    assert first.to_frame().equals(second.to_frame())


def test_a_short_run_gives_a_bracket_and_no_entropies():
    model = random_model(12, 40)
    found = measure_spectrum(model, max_sweeps=3, **SMALL)
    assert not found.converged and "After 3 steps" in found.reason
    assert found.log_z_lower < truth_of(model)["log_z"] < found.log_z_upper
    assert np.isnan([found.resolution, found.relevance]).all() and "H[s]" not in repr(found)
    assert "too few" in measure_spectrum(random_model(20, 20), 1e-3, **SMALL).reason


def test_a_time_limit_returns_the_estimate_so_far(monkeypatch):
    # A clock on which a second is a million sweeps.
    model, work = random_model(10, 20), [0]
    monkeypatch.setattr(time, "monotonic", lambda: work[-1] / 1e6)
    found = estimate_log_z(
        model, tolerance=1e-5, time_limit=1, progress=lambda done, _: work.append(done)
    )
    assert not found.converged and "time limit" in found.reason and 5e5 < work[-1] <= 1e6
    assert found.lower < truth_of(model)["log_z"] < found.upper


def test_a_time_limit_also_bounds_the_choice_to_enumerate():
    assert measure_spectrum(random_model(36, 60, 0.1), time_limit=2).method == "estimate"
    assert measure_spectrum(random_model(12, 60, 0.1), time_limit=2).method == "exact"


def test_units_without_weights_are_summed_out():
    core, idle = random_model(6, 50), RBMParameters(np.zeros((10, 1)), np.ones(10), [0])
    model, truth = shuffled_product([core] + [idle] * 9, 0.5)
    found = measure_spectrum(model)
    assert found.log_z == pytest.approx(truth["log_z"]) and found.log_z_error == 0
    assert abs(found.resolution - truth["resolution"]) < 4 * found.resolution_error < 0.1


def test_small_and_large_machines_share_a_trajectory_interface():
    for n_hidden, method in ((5, "exact"), (40, "estimate")):
        trajectory = Trajectory((1.0,), (random_model(n_hidden, 40, 0.2),))
        (row,) = measure_trajectory(trajectory, chains=128)
        assert (row.method, row.delta, row.resolution) == (method, 0.5, row.spectrum.resolution)
    (sampled,) = measure_trajectory(trajectory, method="sample", n_samples=3000, chains=128)
    assert sampled.resolution <= math.log(3000) + 1e-9 < row.resolution
    assert sampled.spectrum.resolution == pytest.approx(row.resolution, abs=0.4)


def test_scoring_keeps_ln_z_until_another_budget_is_set():
    machine, fresh = (RBM.from_parameters(random_model(40, 40, 0.2)) for _ in range(2))
    rows = np.eye(40)
    assert machine.score(rows, log_z=3.0) == pytest.approx(machine.score(rows, log_z=0) - 3)
    first = machine.score(rows, chains=64)
    assert first == machine.score(rows, chains=64) == machine.score_samples(rows).mean()
    assert first != fresh.score(rows)
    with pytest.warns(OlmcoreWarning, match="log-likelihood too high: read that as the range"):
        assert np.isnan(machine.score_samples(rows, max_sweeps=1, chains=32)).all()


@pytest.mark.parametrize(
    "bad",
    [{"method": "x"}, {"n_samples": 0}, {"chains": 1}, {"time_limit": 0}, {"max_sweeps": 0}],
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        measure_spectrum(random_model(2, 2), **bad)
