"""Estimates and samples of large machines with several modes, against their exact values."""

import numpy as np
import pytest
from hard_models import FAMILIES, clusters, ferromagnet, letters, switched, trap
from scipy.linalg import block_diag
from scipy.special import entr, logsumexp, softmax

from olmcore.rbm import RBMParameters, estimate_log_z, generate, measure_spectrum, sample
from olmcore.rbm._exact.spectrum import exact_spectrum

NAMES = ("log_z", "resolution", "relevance")


def scores(found, exact):
    return [
        (getattr(found, name) - exact[name]) / getattr(found, f"{name}_error") for name in NAMES
    ]


@pytest.mark.parametrize("family", [switched, letters])
def test_a_hard_model_converges_to_its_exact_values(family):
    model, exact = family(np.random.default_rng(0)).model()
    found = measure_spectrum(model, method="estimate", chains=256, threads=1)
    assert found.converged and np.abs(scores(found, exact)).max() < 4


@pytest.mark.parametrize("n_parts", [4, 5])
def test_every_combination_of_independent_switches_is_weighed(n_parts):
    one = np.full((16, 30), 1.5), np.full(16, -6.77), np.full(30, -20.4)
    part = exact_spectrum(RBMParameters(*one))
    model = RBMParameters(np.kron(np.eye(n_parts), one[0]), *(np.tile(x, n_parts) for x in one[1:]))
    found = estimate_log_z(model, threads=1)
    assert found.converged and abs(found.log_z - n_parts * part.log_z) < 4 * found.error < 0.05


def two_wells(rng, n_parts, size, depths):
    """Independent parts, each with a second well some nats down, and their ln Z and H[s]."""
    strengths, signs = rng.uniform(3.2, 4.8, n_parts), rng.choice([-1, 1], n_parts)
    fields = signs * rng.uniform(*depths, n_parts) / size
    parts = [
        (np.full((size, 10), w), np.full(size, h - 5 * w), np.full(10, -size * w / 2))
        for w, h in zip(strengths, fields, strict=True)
    ]
    exact = [exact_spectrum(RBMParameters(*part)) for part in parts]
    w, b, c = zip(*parts, strict=True)
    model = RBMParameters(block_diag(*w), np.concatenate(b), np.concatenate(c))
    return model, sum(x.log_z for x in exact), sum(x.resolution for x in exact)


def rare_patterns(rng, count, depths):
    """Patterns that exclude each other, each on a pair of units, and their ln Z and H[s]."""
    w, c = np.where(rng.random((count, 200)).argsort() < 24, 3.0, -6.0), np.full(200, -4.0)
    none, one, both = (np.logaddexp(0, n * w + c).sum(axis=1) for n in range(3))
    b = (none - both - rng.uniform(*depths, count)) / 2
    heights = np.r_[none[0], b + one, b + one, 2 * b + both]
    model = RBMParameters(w.repeat(2, axis=0), b.repeat(2), c)
    return model, logsumexp(heights), entr(softmax(heights)).sum()


def misses_of(made, seed, **options):
    model, log_z, resolution = made
    found = measure_spectrum(model, method="estimate", seed=seed, threads=1, **options)
    return [
        (found.log_z - log_z) / found.log_z_error,
        (found.resolution - resolution) / found.resolution_error,
    ]


def test_many_light_modes_are_weighed_together():
    made = two_wells(np.random.default_rng(0), 30, 2, (4, 6))
    assert np.abs(misses_of(made, 0)).max() < 4
    first, second = (estimate_log_z(made[0], chains=256, tolerance=0.1, threads=n) for n in (1, 3))
    assert first == second


def test_switches_that_the_budget_cannot_afford_widen_the_bracket():
    model, log_z, _ = two_wells(np.random.default_rng(1), 30, 2, (4, 6))
    found = estimate_log_z(model, max_steps=500, threads=1)
    assert not found.converged and found.lower < log_z < found.upper


def test_a_unit_with_a_huge_weight_does_not_stop_the_switches():
    model, log_z, resolution = two_wells(np.random.default_rng(2), 20, 2, (3, 5))
    biases = (np.append(each, -20) for each in (model.hidden_bias, model.visible_bias))
    model = RBMParameters(block_diag(model.weights, 40), *biases)
    assert np.abs(misses_of((model, log_z + np.log(2), resolution + np.log(2)), 0)).max() < 4


def test_samples_hold_many_light_modes():
    model = two_wells(np.random.default_rng(1), 20, 2, (4, 4))[0]
    drawn = sample(model, 4000, method="mcmc", threads=1)
    is_rare = drawn.states != np.median(drawn.states, axis=0)
    assert is_rare.mean() == pytest.approx(1 / (1 + np.exp(4)), rel=0.15)


@pytest.mark.slow
def test_intervals_cover_in_machines_of_very_many_modes():
    rng, makers = (
        np.random.default_rng(0),
        [
            lambda rng: two_wells(rng, 30, 2, (4, 6)),
            lambda rng: two_wells(rng, 14, 3, (3, 5)),
            lambda rng: two_wells(rng, 7, 6, (0, 2)),
            lambda rng: two_wells(rng, 20, 8, (4, 6)),
            lambda rng: rare_patterns(rng, 60, (5, 7)),
        ],
    )
    misses = np.abs([misses_of(make(rng), seed) for make in makers for seed in range(6)])
    assert (misses < 1.96).mean() >= 0.85 and misses.max() < 5


def test_data_from_one_mode_do_not_hide_the_other():
    solved = ferromagnet(np.random.default_rng(1)).balance(0, 0.25)
    model, exact = solved.model()
    data = solved.data(300, only=solved.counts[:, 0] > solved.counts.max() / 2)
    found = estimate_log_z(model, data=data, threads=1)
    assert found.converged and abs(found.log_z - exact["log_z"]) < 4 * found.error < 0.08


@pytest.mark.parametrize("family", [switched, trap, clusters])
def test_samples_hold_each_mode_in_its_share(family):
    solved = family(np.random.default_rng(2))
    drawn = sample(solved.model()[0], 3000, method="mcmc", threads=1)
    most = 0.75 * solved.counts.max(axis=0)
    shares = (solved.counts_of(drawn.states) > most).mean(axis=0)
    assert drawn.converged and drawn.effective_size > 1500
    assert shares == pytest.approx(solved.probability() @ (solved.counts > most), abs=0.035)


def test_chains_from_data_that_miss_a_mode_do_not_converge():
    solved = switched(np.random.default_rng(3)).balance(0, 0.5)
    data = solved.data(200, only=solved.counts[:, 0] < 0.7 * solved.counts.max())
    made = generate(solved.model()[0], 200, start=data, sweeps=200, threads=1)
    assert not made.converged and "disagree" in made.reason


def test_units_that_sweeps_never_move_are_weighed_by_flips():
    # Each unit pins 30 visible ones, so each of the 4,096 hidden states is a basin of its own.
    rng = np.random.default_rng(0)
    weights = np.kron(np.eye(12), np.full(30, 6.0)) + rng.normal(0, 0.03, (12, 360))
    bias = -np.logaddexp(0, weights - 3).sum(axis=1) + 360 * np.logaddexp(0, -3)
    model = RBMParameters(weights, bias + rng.normal(size=12), np.full(360, -3.0))
    exact = exact_spectrum(model)
    found = measure_spectrum(model, method="estimate", chains=256, threads=1)
    assert found.converged and found.normalisation.steps < 2000
    assert np.abs(scores(found, {name: getattr(exact, name) for name in NAMES})).max() < 4


def test_threads_change_no_estimate():
    model = clusters(np.random.default_rng(0)).model()[0]
    assert estimate_log_z(model, threads=1) == estimate_log_z(model, threads=3)


@pytest.mark.slow
def test_intervals_cover_over_the_whole_collection():
    """Twelve models of each family, every other one with data. -s prints the manual's figures."""
    rows = []
    for family in FAMILIES:
        for seed in range(200, 212):
            solved = family(np.random.default_rng(seed))
            (model, exact), data = solved.model(), solved.data(300) if seed % 2 else None
            found = measure_spectrum(model, data=data, method="estimate", seed=seed, threads=1)
            rows.append(scores(found, exact))
    misses = np.abs(rows)
    misses = misses[~np.isnan(misses).any(axis=1)]
    covered = (misses < 1.96).mean(axis=0)
    print(f"{len(misses)} of {len(rows)} converged; covered {covered}; worst {misses.max(axis=0)}")
    assert len(misses) >= 0.9 * len(rows) and (covered >= 0.9).all() and misses.max() < 5
