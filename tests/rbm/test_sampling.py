import signal

import numpy as np
import pytest
from sampling_support import (
    chi_square_p,
    hidden_distribution,
    random_model,
    two_wells,
)
from scipy.special import expit

from olmcore._errors import InputError
from olmcore.measures import sample_relevance
from olmcore.rbm._io.files import load_model
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.generation import generate
from olmcore.rbm._sampling.sample import sample, sample_visible


@pytest.mark.parametrize("method", ["exact", "mcmc"])
@pytest.mark.parametrize("shape", [(6, 11), (9, 3)])
def test_samples_follow_the_exact_distribution(cpu_path, method, shape):
    model = random_model(*shape, scale=0.7)
    found = sample(model, 20_000, method=method)
    assert found.method == {"mcmc": "gibbs"}.get(method, method)
    assert found.converged and found.reason == "" and found.r_hat < 1.05
    assert found.states.shape == (20_000, shape[0]) and found.states.dtype == np.uint8
    # Every eighth draw of each chain, as the test presumes independence.
    assert (
        chi_square_p(found.states[np.arange(20_000) // 256 % 8 == 0], hidden_distribution(model)[0])
        > 1e-4
    )


def test_tempering_weighs_wells_that_gibbs_chains_never_leave(cpu_path):
    found = sample(two_wells(6, 12, 3.0, tilt=1.5), 16_000, method="mcmc")
    assert found.method == "tempering" and found.converged and found.effective_size > 10_000
    assert found.states.mean() == pytest.approx(expit(1.5), abs=0.025)


@pytest.mark.parametrize("seed", range(3))
def test_large_weights(seed):
    model = random_model(6, 14, scale=100, seed=seed)
    found = sample(model, 5000, method="mcmc")
    probability = hidden_distribution(model)[0]
    counts = np.bincount(found.states @ (1 << np.arange(6)), minlength=64)
    assert found.converged and np.abs(counts / 5000 - probability).max() < 0.04


@pytest.mark.slow
def test_slow_mixing_model_matches_exact_draws(shared_file, cpu_path):
    model = load_model(shared_file("slow-mixing-20.npz"))
    # H[k] of one sample has a spread of 0.02, so the means of several are compared.
    found = [sample(model, 60_000, method="mcmc", seed=seed) for seed in range(4)]
    exact = [sample(model, 60_000, method="exact", seed=seed) for seed in range(10)]
    assert all(one.converged and one.effective_size >= 15_000 for one in found)
    for name in ("resolution", "relevance"):
        ours, truth = (np.mean([getattr(one, name) for one in runs]) for runs in (found, exact))
        assert ours == pytest.approx(truth, abs=0.05)


@pytest.mark.parametrize("max_sweeps", [1, 7, 60])
def test_a_short_run_is_flagged(shared_file, max_sweeps):
    model = load_model(shared_file("slow-mixing-20.npz"))
    found = sample(model, 60_000, method="mcmc", max_sweeps=max_sweeps)
    assert not found.converged and "Allow more sweeps" in found.reason
    assert found.sweeps <= max_sweeps and found.raw_states.shape == (60_000, 20)


def test_parting_the_copies_of_a_short_run_leaves_no_bias():
    rng = np.random.default_rng(1)
    model = RBMParameters(rng.normal(size=(6, 10)), rng.normal(size=6), rng.normal(size=10))
    runs = [sample(model, 60_000, method="mcmc", max_sweeps=4, seed=seed) for seed in range(12)]
    found = [sample_relevance(run.raw_states).resolution for run in runs if run.round_trips > 10**4]
    assert len(found) > 6
    assert np.mean(found) == pytest.approx(sample(model, 10**6).resolution, abs=0.008)
    assert not any(run.converged for run in runs)


def test_auto_is_exact_for_a_small_layer_and_uses_chains_for_large_ones():
    assert sample(random_model(12, 40), 10).method == "exact"
    assert sample(random_model(200, 8), 10).method == "exact"
    assert sample(random_model(30, 40, scale=0.1), 10).method == "gibbs"


def test_auto_turns_to_exact_draws_when_chains_are_slower():
    model = random_model(25, 25, 3.0)
    assert sample(model, 100, max_sweeps=5).method == "tempering"
    assert sample(model, 200_000).method == "exact"


def test_a_time_limit_bounds_the_choice_to_list_the_states():
    assert sample(random_model(24, 100, scale=0.1), 10, time_limit=0.1).method == "gibbs"


@pytest.mark.parametrize("max_sweeps", [2, 9, 127, 700])
def test_any_limit_on_sweeps_is_kept(max_sweeps):
    found = sample(two_wells(4, 8, 4.0), 300, method="mcmc", max_sweeps=max_sweeps)
    assert found.sweeps <= max_sweeps and len(found.raw_states) == 300
    assert found.converged == (found.reason == "")
    assert not (found.converged and found.method == "gibbs")


def test_wide_layers():
    bias = np.linspace(-2, 2, 333)
    found = sample(RBMParameters(np.zeros((333, 150)), bias, np.zeros(150)), 4000)
    assert found.converged and np.abs(found.states.mean(axis=0) - expit(bias)).max() < 0.04
    assert (found.resolution, found.relevance) == pytest.approx((np.log(4000), 0))


@pytest.mark.parametrize("n_samples", [1, 257, 300_001])
def test_any_number_of_samples(n_samples):
    found = sample(random_model(1, 1), n_samples, method="mcmc")
    assert found.converged and len(found.states) == n_samples >= found.effective_size


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_only_the_seed_changes_the_states(method):
    model = two_wells(4, 8, 4.0)
    one, three, other = (
        sample(model, 500, method=method, seed=seed, threads=threads).states
        for seed, threads in [(0, 1), (0, 3), (1, 1)]
    )
    assert np.array_equal(one, three) and not np.array_equal(one, other)


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_progress_rises_to_its_total(method):
    calls = []
    sample(random_model(5, 7), 100, method=method, progress=lambda *call: calls.append(call))
    done, total = np.array(calls).T
    assert (np.diff(done) >= 0).all() and (done <= total).all() and done[-1] == total[-1]


@pytest.mark.parametrize("threads", [1, 2])
def test_an_interrupt_stops_chains_that_would_run_for_hours(threads):
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
            generate(random_model(80, 200), 600, start=np.eye(200), sweeps=10**9, threads=threads)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def test_visible_draws_follow_their_conditional():
    model = random_model(3, 7)
    states = np.tile([[1, 0, 1], [0, 1, 1]], (5000, 1))
    drawn = sample_visible(model, states).reshape(5000, 2, 7)
    expected = expit(states[:2] @ model.weights + model.visible_bias)
    np.testing.assert_allclose(drawn.mean(axis=0), expected, atol=0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample(random_model(3, 3), 0), "number of samples"),
        (lambda: sample(random_model(3, 3), 10**12), "at most"),
        (lambda: sample(random_model(3, 3), 5, method="gibbs"), "auto, exact, mcmc"),
        (lambda: sample(random_model(3, 3), 5, max_sweeps=0), "max_sweeps"),
        (lambda: sample(random_model(50, 50), 5, method="exact"), "Use method 'mcmc'"),
        (lambda: sample(random_model(50, 50, scale=1e40), 5), "diverged"),
        (lambda: sample_visible(random_model(3, 3), [[0, 1]]), "3"),
        (lambda: sample_visible(random_model(3, 3), [[0, 1, 2]]), "0 or 1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
