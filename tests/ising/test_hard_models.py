"""Modes behind transitions of first order are found and weighed, or the estimate says no."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import chisquare

from olmcore.ising import IsingModel, exact_spectrum, measure_machine
from olmcore.ising._sampling.modes import find_modes
from olmcore.ising._sampling.replicas import Jumps, Run, group_links
from olmcore.ising._spin_form import spin_form
from tests.ising import hard_models
from tests.ising.test_estimate import random_model
from tests.ising_twin import energies


@pytest.mark.parametrize("n_steps", [1, 3])
def test_jumps_between_any_laws_keep_each_rungs_distribution(cpu_path, n_steps):
    form, rng = spin_form(random_model(7, "whole")), np.random.default_rng(0)
    biases = rng.normal(0, 0.6, (3, 8, 32)).astype(np.float32)
    biases[:, 7] = 0
    log_scales = -np.logaddexp(biases, -biases).sum(axis=1)
    jumps = Jumps(np.arange(32, dtype=np.int32) % 3 + 1, biases, log_scales, n_steps, 1)
    run, ladder, states = (
        Run(group_links(form.couplings, form.fields), 32, rng),
        np.full(32, 0.12),
        [],
    )
    # A call ends with a jump, so no sweep can hide what that did.
    for _ in range(1500):
        run.advance(ladder, 2, jumps)
        states.append(2 ** np.arange(7) @ (run.spins[:7] > 0))
    weights = np.exp(-0.12 * energies(form.couplings, form.fields))
    seen = np.bincount(np.ravel(states[10:]), minlength=128)
    parts = np.argsort(np.argsort(weights)) // 8
    expected = np.bincount(parts, weights) / weights.sum() * seen.sum()
    assert chisquare(np.bincount(parts, seen), expected).pvalue > 1e-4
    assert 0.05 < run.jumps[1].sum() / run.jumps[0].sum() < 0.9


def test_descents_end_in_local_minima_and_start_from_the_data():
    # A planted pattern, whose basin is too narrow for random starts.
    rng = np.random.default_rng(0)
    noise, pattern = (
        np.triu(rng.normal(size=(400, 400)), 1),
        rng.integers(2, size=400, dtype=np.uint8),
    )
    spins = 2.0 * pattern - 1
    noise += noise.T
    across = np.eye(400) - np.outer(spins, spins) / 400
    couplings = np.triu(across @ noise @ across + 0.035 * np.outer(spins, spins), 1)
    model = IsingModel(couplings)
    alone, helped = (
        2.0 * find_modes(spin_form(model), data, 0, 1).states - 1 for data in (None, pattern[None])
    )
    assert (helped @ spins).max() == 400 > 2 * (alone @ spins).max()
    assert (helped @ model.couplings * helped > 0).all()


def misses(family, seed, sweeps):
    """Return whether the estimate converged, and its distances from the truth in its errors."""
    model, truth = family(np.random.default_rng(seed))
    # Most need far less than the default budget, which keeps the test short.
    for budget in (sweeps, 4 * sweeps):
        found = measure_machine(model, method="estimate", sweeps=budget, seed=seed, threads=1)
        if found.converged:
            break
    else:
        return False, []
    # Couplings on both sides of the steepest fall, and inside it.
    at = truth.coupling_at(truth.resolution(0) * np.array([0.85, 0.6, 0.35, 0.15]))
    at = at[np.isfinite(at)]
    errors = found.errors(at)
    log_z = [
        (found.log_z(each), np.logaddexp.reduce(truth.log_degeneracy - each * truth.energy))
        for each in at
    ]
    return True, [
        *(found.spectrum.resolution(at) - truth.resolution(at)) / errors.resolution,
        *(found.spectrum.relevance(at) - truth.relevance(at)) / errors.relevance,
        *((value - exact) / error for (value, error), exact in log_z),
        (found.peak.relevance - truth.peak().relevance) / found.peak_error.relevance,
        (found.msr - truth.msr()) / found.msr_error,
    ]


def test_a_mode_that_cooling_never_reaches_is_weighed():
    converged, distances = misses(hard_models.mirrored, 100, 4096)
    assert converged
    assert np.abs(distances).max() < 5


@pytest.mark.parametrize("seed", range(3))
def test_more_modes_than_there_are_laws_are_weighed_or_owned_up_to(seed):
    # Rigid pairs that point either way give each phase 4,096 modes.
    rng = np.random.default_rng(0)
    part, _ = hard_models.chain(rng)
    pairs = np.kron(np.eye(12), [[0, 30], [30, 0]])
    model = IsingModel(block_diag(part.couplings, pairs), np.pad(part.fields, (0, 24)))
    found, truth = (
        measure_machine(model, method="estimate", sweeps=2048, seed=seed, threads=1),
        exact_spectrum(model),
    )
    assert found.max_coupling > 0.1
    at = np.linspace(0.02, min(found.max_coupling, 1), 30)
    assert (
        np.abs(found.spectrum.resolution(at) - truth.resolution(at))
        < 5 * found.errors(at).resolution
    ).all()


@pytest.mark.slow
def test_the_collection():
    results = [misses(family, seed, 2**14) for family in hard_models.FAMILIES for seed in range(5)]
    distances = np.abs(np.concatenate([each for _, each in results]))
    share, covered = np.mean([converged for converged, _ in results]), (distances < 2).mean()
    print(f"{share:.0%} converged, {covered:.1%} covered, worst {distances.max():.1f}")
    assert share >= 0.9
    assert covered >= 0.9
    assert distances.max() < 5
    assert (distances > 0.5).mean() > 0.4, "the errors are too wide"
