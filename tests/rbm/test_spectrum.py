import itertools
import signal
import time
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rbm import spectrum_twin as twin
from rbm.spectrum_twin import random_model

from olmcore._errors import InputError
from olmcore.rbm._exact import passes as _passes
from olmcore.rbm._exact.enumeration import MAX_EXACT_UNITS
from olmcore.rbm._exact.spectrum import exact_spectrum, log_partition
from olmcore.rbm._model import observables
from olmcore.rbm._model.parameters import RBMParameters


def close(value):
    return pytest.approx(value, abs=1e-9, rel=0)


def assert_matches_twin(model, deltas=(0.5, 0.1, 1.0)):
    data = np.random.default_rng(1).integers(2, size=(37, model.n_visible))
    result = exact_spectrum(model, deltas, data=data, threads=1)
    log_z, energies = twin.log_z_and_energies(model)
    p = np.exp(-energies)
    assert result.log_z == close(log_z)
    assert log_partition(model, threads=1) == close(log_z)
    assert result.resolution == close(p @ energies)
    assert result.min_energy == close(energies.min())
    assert result.max_energy == close(energies.max())
    assert result.log_likelihood == close(
        observables.visible_log_weight(model, data).mean() - log_z
    )
    assert result.conditional_entropy == close(observables.conditional_entropy(model, data))
    clamped = twin.state_numbers(twin.clamped_states(model, data))
    for delta, binned in zip(deltas, result.binned, strict=True):
        centres, place = twin.bins(energies, delta)
        assert binned.delta == delta
        np.testing.assert_array_equal(binned.energy, centres)
        np.testing.assert_array_equal(binned.degeneracy, np.bincount(place))
        np.testing.assert_array_equal(
            binned.clamped, np.bincount(place[clamped], minlength=len(centres))
        )
        np.testing.assert_allclose(binned.probability, np.bincount(place, p), 1e-9, 1e-300)
        assert binned.relevance == close(twin.entropy(np.bincount(place, p)))
    assert result.relevance == result.binned[0].relevance


@pytest.mark.parametrize(
    ("n_hidden", "n_visible", "scale"),
    [
        (1, 1, 1),
        (1, 30, 1),
        (5, 17, 1),
        (9, 3, 2),
        (14, 33, 0.5),
        (10, 144, 0),
        (13, 50, 10),
        (13, 40, 55),  # Some units are steep and some are not.
        (13, 144, 100),
        (3, 20, 1000),
        (9, 3000, 0.05),
        (8, 2000, 3),
        (8, 2000, 100),
    ],
)
def test_matches_brute_force(cpu_path, n_hidden, n_visible, scale):
    assert_matches_twin(random_model(n_hidden, n_visible, scale))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("size", [5.0, 46.1, 46.2])
def test_products_that_reach_their_bound_stay_finite(cpu_path, sign, size):
    weights = np.full((13, 40), sign * size)
    hidden_bias = np.linspace(-1, 1.1, 13) - (sign > 0) * weights.sum(axis=1)
    assert_matches_twin(RBMParameters(weights, hidden_bias, np.zeros(40)))


@given(st.integers(1, 13), st.integers(1, 40), st.floats(-3, 2), st.integers(0, 999))
def test_matches_brute_force_at_any_shape(n_hidden, n_visible, log_scale, seed):
    assert_matches_twin(random_model(n_hidden, n_visible, 10**log_scale, seed), [0.3])


@pytest.mark.parametrize("kept", [0, 2**24], ids=["streamed", "kept"])
@pytest.mark.parametrize("deltas", [(0.5, 2.0), (0.5, 0.0007)], ids=["few bins", "many bins"])
def test_many_tasks_give_the_same_bytes_on_any_threads(monkeypatch, kept, deltas):
    monkeypatch.setattr(_passes, "_MAX_KEPT_STATES", kept)
    monkeypatch.setattr(_passes, "_STATES_PER_SUM", 2**14)
    monkeypatch.setattr(observables, "_WORK_PER_TASK", 0)
    monkeypatch.setattr("olmcore.rbm._exact.enumeration._TASK_BITS", 12)
    model = random_model(17, 20)
    assert_matches_twin(model, deltas)
    data = np.tile(np.eye(20), (10, 1))

    def content(threads):
        result = exact_spectrum(model, deltas, data=data, threads=threads)
        parts = [vars(result) | {"binned": 0}]
        parts += map(vars, result.binned)
        return [np.asarray(value).tobytes() for part in parts for value in part.values()]

    assert content(1) == content(2) == content(5)


@pytest.mark.parametrize("side", [-1e-8, 1e-8])
def test_a_level_beside_an_edge_falls_on_its_own_side(monkeypatch, side):
    monkeypatch.setattr(_passes, "_MAX_KEPT_STATES", 0)
    model = RBMParameters(np.zeros((12, 5)), np.zeros(12), np.zeros(5))
    assert_matches_twin(model, [12 * np.log(2) / (10.5 + side)])


def test_one_state_may_hold_all_the_mass(monkeypatch):
    monkeypatch.setattr(_passes, "_MAX_KEPT_STATES", 0)
    model = random_model(8, 30)
    assert_matches_twin(RBMParameters(model.weights, np.full(8, 90.1), model.visible_bias))


def test_bins_may_outnumber_the_states():
    assert_matches_twin(random_model(8, 10), (1e-7, 0.5, 1e-4, 1e6))


@pytest.mark.parametrize("kept", [0, 2**24], ids=["streamed", "kept"])
def test_a_narrow_spectrum_needs_few_bins_of_any_width(monkeypatch, kept):
    monkeypatch.setattr(_passes, "_MAX_KEPT_STATES", kept)
    (binned,) = exact_spectrum(random_model(14, 9, 0), 1e-9).binned
    assert binned.energy == close([14 * np.log(2)])
    assert binned.degeneracy.tolist() == [2**14]
    assert binned.relevance == 0


def test_independent_units_past_the_size_that_is_kept():
    bias = np.linspace(-2, 3, 25)
    model = RBMParameters(np.zeros((25, 4)), bias, np.zeros(4))
    tracemalloc.start()
    result = exact_spectrum(model, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    on = 1 / (1 + np.exp(-bias))
    assert result.log_z == close(np.logaddexp(0, bias).sum() + 4 * np.log(2))
    assert result.resolution == close(twin.entropy(on) + twin.entropy(1 - on))
    assert result.max_energy == close(-np.log(np.minimum(on, 1 - on)).sum())
    assert result.binned[0].degeneracy.sum() == 2**25
    assert peak < 2**25


def test_reference_values(shared_file, cpu_path):
    with np.load(shared_file("slow-mixing-20.npz")) as file:
        model = RBMParameters(file["weights"], file["hidden_bias"], file["visible_bias"])
    result = exact_spectrum(model)
    assert result.log_z == close(86.444306857)
    assert result.resolution == close(6.424167342)
    assert result.relevance == close(2.710034571)
    assert result.log_likelihood is result.conditional_entropy is result.binned[0].clamped is None


def test_log_partition_sums_over_the_smaller_layer():
    model = random_model(7, 500, 0.3)
    assert log_partition(observables.swap_layers(model)) == close(twin.log_z_and_energies(model)[0])


def test_observables_agree_with_the_joint_distribution():
    model = random_model(3, 4, 2)
    hidden, visible = twin.all_states(3), twin.all_states(4)
    joint = np.zeros((8, 16))
    for (a, s), (b, x) in itertools.product(enumerate(hidden), enumerate(visible)):
        joint[a, b] = np.exp(s @ model.weights @ x + s @ model.hidden_bias + x @ model.visible_bias)
    assert observables.hidden_log_weight(model, hidden) == close(np.log(joint.sum(axis=1)))
    assert observables.visible_log_weight(model, visible) == close(np.log(joint.sum(axis=0)))
    assert observables.conditional_entropy(model, visible) == close(
        twin.entropy(joint / joint.sum(axis=0)) / 16
    )
    assert (twin.clamped_states(model, visible) == hidden[joint.argmax(axis=0)]).all()
    assert observables.visible_probabilities(model, hidden) == close(
        joint @ visible / joint.sum(axis=1, keepdims=True)
    )
    with pytest.raises(InputError, match="3 hidden units"):
        observables.hidden_log_weight(model, visible)


@pytest.mark.parametrize("shape", [(1, 1), (64, 9), (65, 9), (512, 20), (5000, 7), (7, 3000)])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_observables_match_their_twin_at_any_size(cpu_path, monkeypatch, shape, scale):
    monkeypatch.setattr(observables, "_WORK_PER_TASK", 0)
    model = random_model(*shape, scale)
    data = np.random.default_rng(1).integers(2, size=(70, model.n_visible))
    fields = data @ model.weights.T + model.hidden_bias
    on, off = -np.logaddexp(0, -fields), -np.logaddexp(0, fields)
    log_weight = data @ model.visible_bias - off.sum(axis=1)
    entropy = -(np.exp(on) * on + np.exp(off) * off).sum(axis=1).mean()
    assert observables.visible_log_weight(model, data) == pytest.approx(log_weight, 1e-12)
    assert observables.conditional_entropy(model, data) == close(entropy)


def test_progress_rises_to_its_total():
    calls = []
    exact_spectrum(random_model(20, 4), progress=lambda *call: calls.append(call))
    assert len(calls) > 2
    assert calls == [(done + 1, len(calls)) for done in range(len(calls))]


@pytest.mark.parametrize("threads", [1, 2])
def test_an_interrupt_stops_a_long_run(threads):
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    start = time.process_time()
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
            exact_spectrum(random_model(32, 144, 0.1), threads=threads)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert time.process_time() - start < 10


@pytest.mark.parametrize("function", [exact_spectrum, log_partition])
def test_refuses_what_it_cannot_sum(function):
    with pytest.raises(InputError, match=r"(?i)2\^37 states.*estimate"):
        function(random_model(MAX_EXACT_UNITS + 1, 50))
    with pytest.raises(InputError, match="learning rate"):
        function(random_model(4, 50, 1e307))


@pytest.mark.parametrize("delta", [0, -1, np.nan, np.inf, [], [0.5, 0], "0.5", None, True, 1e-300])
def test_refuses_a_bad_delta(delta):
    with pytest.raises(InputError, match="delta"):
        exact_spectrum(random_model(3, 3), delta)


def test_refuses_too_many_bins_before_the_first_pass_ends():
    calls = []
    with pytest.raises(InputError, match="Choose a delta"):
        exact_spectrum(random_model(30, 20), 1e-7, progress=lambda *call: calls.append(call))
    assert not calls


@pytest.mark.parametrize(("data", "message"), [([[0, 1]], "2 columns"), ([[0, 1, 2]], "0 or 1")])
def test_refuses_bad_data(data, message):
    with pytest.raises(InputError, match=message):
        exact_spectrum(random_model(3, 3), data=data)
