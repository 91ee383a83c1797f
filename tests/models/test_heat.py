import itertools

import numpy as np
import pytest
from scipy.special import gammaln

from olmcore import InputError
from olmcore.ising import IsingModel, fit_pairwise
from olmcore.models import specific_heat
from olmcore.rbm import RBMParameters
from olmcore.rbm._sampling.flips import flip_units


def every_state(n):
    return np.array(list(itertools.product((0, 1), repeat=n)))


def heat_of(log_weights, temperatures, n, log_counts=0.0):
    logs = log_weights / np.reshape(temperatures, (-1, 1)) + log_counts
    p = np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))
    variance = (p * (log_weights - (p @ log_weights)[:, None]) ** 2).sum(axis=1)
    return variance / (n * np.square(temperatures))


def hidden_weights(model, states):
    fields = np.tensordot(states, model.weights, 1) + model.visible_bias
    each = np.logaddexp.reduce(fields, axis=2) if model.is_potts else np.logaddexp(0, fields)
    return states @ model.hidden_bias + each.sum(axis=1)


def random_rbm(n_hidden, visible, scale, seed=0):
    rng = np.random.default_rng(seed)
    weights = rng.normal(0, scale, (n_hidden, *visible))
    return RBMParameters(weights, rng.normal(size=n_hidden), rng.normal(size=visible))


def uniform_rbm(n_hidden, n_visible, weight, hidden_bias, visible_bias):
    """Return a model whose p(s) depends only on how many units are on, and its exact c(T)."""
    on = np.arange(n_hidden + 1)
    logs = hidden_bias * on + n_visible * np.logaddexp(0, visible_bias + weight * on)
    counts = gammaln(n_hidden + 1) - gammaln(on + 1) - gammaln(n_hidden - on + 1)
    shape = n_hidden, n_visible
    biases = np.full(n_hidden, hidden_bias), np.full(n_visible, visible_bias)
    return RBMParameters(np.full(shape, weight), *biases), lambda t: heat_of(
        logs, t, n_hidden, counts
    )


@pytest.mark.parametrize("kind", ["ising", "rbm", "potts"])
def test_exact_results_follow_the_definition(kind):
    rng, states = np.random.default_rng(0), every_state(10)
    if kind == "ising":
        couplings, fields = np.triu(rng.normal(0, 0.5, (10, 10)), 1), rng.normal(size=10)
        model = IsingModel(couplings, fields, "binary")
        logs = ((states @ couplings + fields) * states).sum(axis=1)
    else:
        model = random_rbm(10, (9, 3) if kind == "potts" else (15,), 0.7)
        logs = hidden_weights(model, states)
    found, fine = specific_heat(model, threads=1), np.geomspace(0.05, 10, 4000)
    truth = heat_of(logs, fine, 10)
    assert (found.method, found.specific_heat_error) == ("exact", 0)
    assert found.specific_heat == pytest.approx(heat_of(logs, [1], 10)[0], rel=1e-4)
    assert found.peak.temperature == pytest.approx(fine[truth.argmax()], rel=3e-3)
    assert found.peak.specific_heat == pytest.approx(truth.max(), rel=1e-3)
    curve, levels = found.curve, found.levels
    np.testing.assert_allclose(curve.specific_heat, heat_of(logs, curve.temperature, 10), atol=1e-3)
    assert np.exp(levels.log_degeneracy).sum() == pytest.approx(1024)
    assert levels.probability.sum() == pytest.approx(1, abs=1e-4)


def test_the_slope_of_independent_spins_is_the_binomial_one():
    levels = specific_heat(IsingModel(np.eye(200, k=1))).levels
    broken = np.rint((levels.energy - levels.energy[0]) / 2)[20:-20]
    np.testing.assert_allclose(
        levels.slope[20:-20], np.log((199.5 - broken) / (broken + 0.5)) / 2, atol=0.01
    )


def test_idle_units_only_dilute_the_heat_and_keep_it_exact():
    small = random_rbm(5, (70,), 0.5)
    wide = np.pad(small.weights, ((45, 0), (0, 0))), np.pad(small.hidden_bias, (45, 0))
    found = specific_heat(RBMParameters(*wide, small.visible_bias))
    assert (found.method, found.n_units) == ("exact", 50) and "45 of 50" in found.note
    assert found.specific_heat == pytest.approx(specific_heat(small).specific_heat / 10)
    assert np.exp(found.levels.log_degeneracy).sum() == pytest.approx(2**50)


def test_a_model_whose_states_are_equally_likely_has_no_peak():
    found = specific_heat(IsingModel(np.zeros((3, 3))))
    assert (found.specific_heat, found.peak, found.converged) == (0, None, True)


@pytest.mark.parametrize("beta", [0, 0.4, 1.7])
@pytest.mark.parametrize("visible", [(9,), (5, 3)])
def test_flips_keep_the_heated_law(visible, beta):
    model, start = random_rbm(4, visible, 0.5), np.zeros((4000, 4), np.uint8)
    states = flip_units(model, start, 30, np.random.default_rng(1), beta=beta)
    odds = np.exp(beta * hidden_weights(model, every_state(4)))
    expected, seen = 4000 * odds / odds.sum(), np.bincount(states @ [8, 4, 2, 1], minlength=16)
    assert (np.abs(seen - expected) < 4 * np.sqrt(expected) + 1).all()


def misses(found, truth):
    """Return by how many errors the curve is off, at the temperatures that it vouches for."""
    curve = found.curve
    gaps = np.abs(curve.specific_heat - truth(curve.temperature))
    return (gaps / (curve.specific_heat_error + 1e-4))[np.isfinite(gaps)]


@pytest.mark.slow
def test_an_estimate_is_right_and_the_same_on_any_threads():
    model = random_rbm(12, (20,), 0.6)
    exact = specific_heat(model)
    found, again = (specific_heat(model, method="estimate", threads=k) for k in (1, 2))
    logs = hidden_weights(model, every_state(12))
    assert found.method == "estimate" and found.converged
    assert misses(found, lambda t: heat_of(logs, t, 12)).max() < 5
    assert abs(found.peak.temperature - exact.peak.temperature) < 5 * found.peak.temperature_error
    np.testing.assert_array_equal(found.curve.specific_heat, again.curve.specific_heat)


@pytest.mark.slow
@pytest.mark.parametrize(
    "phases", [(60, 60, 0.3, -6.0, -11.0), (50, 50, 0.3, -0.3, -15.25)], ids=["hot", "cold"]
)
def test_an_estimate_stops_short_of_a_phase_that_it_cannot_weigh(phases):
    # Far more states take over abruptly when heated, or one that holds e^-14 at T = 1 when cooled.
    model, truth = uniform_rbm(*phases)
    found = specific_heat(model, threads=1)
    assert found.converged and misses(found, truth).max() < 5
    assert found.peak is None and "another phase" in found.note


@pytest.mark.slow
def test_the_errors_of_estimates_cover_the_truth():
    couplings = np.triu(np.random.default_rng(0).normal(0, 0.3, (16, 16)), 1)
    errors = []
    for model in IsingModel(couplings, np.full(16, 0.1)), random_rbm(10, (12,), 1.0):
        exact = specific_heat(model, threads=1)
        for seed in range(4):
            found = specific_heat(model, method="estimate", seed=seed, threads=1)
            errors.append((found.specific_heat - exact.specific_heat) / found.specific_heat_error)
            for name in "temperature", "specific_heat":
                gap = getattr(found.peak, name) - getattr(exact.peak, name)
                errors.append(gap / getattr(found.peak, f"{name}_error"))
    assert np.mean(np.abs(errors) < 2) >= 0.85
    assert 0.5 < np.std(errors) < 1.5


def drawn_rows(rng, size, memory):
    """Rows of a known pairwise model, each repeated `memory` times as in a slow recording."""
    states = every_state(5)
    spins, couplings = 2 * states - 1, np.triu(np.full((5, 5), 0.25), 1)
    logs = ((spins @ couplings - 0.2) * spins).sum(axis=1)
    chosen = rng.choice(32, size, p=np.exp(logs - np.logaddexp.reduce(logs)))
    return np.repeat(states[chosen], memory, axis=0), heat_of(logs, [1], 5)[0]


@pytest.mark.slow
def test_errors_from_refitting_cover_the_truth_in_a_series():
    errors = []
    for seed in range(20):
        rows, truth = drawn_rows(np.random.default_rng(seed), 1500, 8)
        found = specific_heat(fit_pairwise(rows, l2=0, threads=1), rows, seed=seed, threads=1)
        errors.append((found.specific_heat - truth) / found.specific_heat_error)
    assert np.mean(np.abs(errors) < 2) >= 0.8
    assert 0.6 < np.std(errors) < 1.5


@pytest.mark.parametrize("counted", [False, True])
def test_the_null_is_that_of_independent_columns(counted):
    rows, weights = drawn_rows(np.random.default_rng(0), 20_000, 1)[0], None
    free = specific_heat(IsingModel(np.zeros((5, 5)), np.arctanh(2 * rows.mean(axis=0) - 1)))
    if counted:
        rows, weights = np.unique(rows, axis=0, return_counts=True)
    fit = fit_pairwise(rows, weights=weights, l2=0, threads=1)
    found = specific_heat(fit, rows, weights=weights, refits=3, threads=1)
    assert found.null.specific_heat == pytest.approx(free.specific_heat, rel=0.02)
    assert found.n_refits == 3 and 0 < found.specific_heat_error < 0.02


def test_bad_settings_are_refused():
    model = IsingModel([[0, 1], [1, 0]])
    with pytest.raises(InputError, match="at least 3"):
        specific_heat(model, [[0, 1]], refits=1)
    with pytest.raises(InputError, match="3 columns"):
        specific_heat(model, [[0, 1, 1]])


@pytest.mark.parametrize("settings", [{"fields": False}, {"symmetrise": True}])
def test_a_missing_cell_leaves_the_refits_their_settings(settings):
    rng = np.random.default_rng(0)
    bits = (rng.random((2000, 1)) < 0.8) ^ (rng.random((2000, 5)) < 0.2)
    fit, gapped = fit_pairwise(bits, **settings), bits.astype(float)
    gapped[0, 0] = np.nan
    whole, other = (specific_heat(fit, data=each, refits=0).null for each in (bits, gapped))
    assert other.specific_heat == pytest.approx(whole.specific_heat, abs=0.01)
