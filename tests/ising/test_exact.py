import numpy as np
import pytest

from olmcore import InputError
from olmcore.ising import (
    IsingModel,
    exact_spectrum,
    family_couplings,
    family_spectrum,
    measure_machine,
)
from olmcore.ising._exact import form as _form
from olmcore.ising._exact import integer_levels as _integer_levels
from tests.ising_twin import binned, degeneracies, energies, levels_of


def whole_model(n, size, has_fields, coding="spin"):
    rng = np.random.default_rng([n, size])
    fields = rng.integers(-size, size + 1, n) if has_fields else None
    return np.triu(rng.integers(-size, size + 1, (n, n)), 1), fields, coding


def real_model(n, has_fields, coding="spin"):
    rng = np.random.default_rng(n)
    return np.triu(rng.normal(size=(n, n)), 1), rng.normal(size=n) if has_fields else None, coding


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(_form, "TASK_BITS", 12)


@pytest.mark.parametrize("coding", ["spin", "binary"])
@pytest.mark.parametrize("has_fields", [False, True])
@pytest.mark.parametrize("size", [0, 1, 300, 10**12])
def test_whole_couplings_match_brute_force(cpu_path, small_tasks, size, has_fields, coding):
    for n in (1, 2, 3, 6, 11, 14):
        model = whole_model(n, size, has_fields, coding)
        assert levels_of(exact_spectrum(IsingModel(*model), threads=2)) == degeneracies(*model)


@pytest.mark.parametrize("coding", ["spin", "binary"])
@pytest.mark.parametrize("density", [0.1, 0.3, 1])
def test_summing_out_spins_changes_nothing(monkeypatch, density, coding):
    couplings, fields, _ = whole_model(24, 1, True)
    couplings *= np.random.default_rng(0).random((24, 24)) < density
    model = IsingModel(couplings, fields, coding)
    monkeypatch.setattr(_integer_levels, "_MIN_JOINT_BITS", 12)
    summed = levels_of(exact_spectrum(model))
    monkeypatch.setattr(_integer_levels, "_MIN_JOINT_BITS", 99)
    assert summed == levels_of(exact_spectrum(model))


def test_enumeration_agrees_with_the_recursion_and_reports_progress():
    calls = []
    matrix = family_couplings("recursive", 29, 7)
    spectrum = exact_spectrum(matrix, threads=2, progress=lambda *call: calls.append(call))
    assert levels_of(spectrum) == levels_of(family_spectrum("recursive", 29, 7))
    assert calls == [(done + 1, len(calls)) for done in range(len(calls))] != []


@pytest.mark.parametrize(
    ("n", "has_fields", "coding"), [(2, False, "spin"), (7, True, "binary"), (13, True, "spin")]
)
def test_real_couplings_match_brute_force(cpu_path, small_tasks, n, has_fields, coding):
    model = real_model(n, has_fields, coding)
    energy = energies(*model)
    found = measure_machine(IsingModel(*model), 0.3, at=0.4)
    assert found.spectrum.ground_energy == pytest.approx(energy.min(), abs=1e-12)
    assert found.levels.degeneracy == binned(energy, 1, 0.3)[2]
    for point in (found.at, found.peak):
        expected = binned(energy, point.coupling, 0.3)[:2]
        assert (point.resolution, point.relevance) == pytest.approx(expected, abs=1e-10)
    for coupling in (0, 0.05, 0.2, 1, 30):
        resolution, relevance, _ = binned(energy, coupling, 0.3)
        assert found.spectrum.resolution(coupling) == pytest.approx(resolution, abs=1e-6)
        assert found.spectrum.relevance(coupling) == pytest.approx(relevance, abs=1e-3)
        assert relevance <= found.peak.relevance


def test_a_peak_beside_a_jump_is_measured_on_its_high_side():
    rng = np.random.default_rng(0)
    models = [np.triu(rng.normal(size=(12, 12)), 1) for _ in range(6)]
    for couplings in [[[0, 1e9, 0.001], [0, 0, 0.3], [0, 0, 0]], *models]:
        found = measure_machine(couplings, 0.5)
        assert found.peak.relevance == pytest.approx(found.spectrum.peak().relevance, abs=1e-3)


def test_scaling_the_couplings_only_rescales_j():
    couplings = whole_model(12, 3, False)[0]
    whole = measure_machine(couplings, 0.5, at=0.17)
    real = measure_machine(couplings * 0.1, 0.5, at=1.7)
    assert real.at.relevance == pytest.approx(whole.at.relevance, abs=1e-10)
    assert real.msr == pytest.approx(whole.msr, rel=1e-3)
    assert real.stochastic_complexity == pytest.approx(whole.stochastic_complexity, rel=1e-6)


def test_threads_do_not_change_a_bit(small_tasks):
    model = IsingModel(*real_model(15, True))
    one, three = (measure_machine(model, 0.5, at=0.2, threads=threads) for threads in (1, 3))
    assert one.spectrum.energy.tobytes() == three.spectrum.energy.tobytes()
    assert (one.at, one.peak, one.msr) == (three.at, three.peak, three.msr)


def test_an_interrupt_ends_a_long_run():
    def interrupt(done, total):
        assert done < total
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        exact_spectrum(whole_model(40, 1, False)[0], threads=2, progress=interrupt)


def test_too_many_levels_need_a_precision():
    couplings = whole_model(22, 10**10, False)[0]
    with pytest.raises(InputError, match=r"distinct energies.*`delta"):
        exact_spectrum(couplings)
    assert sum(exact_spectrum(couplings, 0.5).degeneracy) == 2**22


def test_each_pair_counts_once_however_it_is_stored():
    upper = real_model(5, False)[0]
    for given in (upper, upper.T, upper + upper.T, upper + upper.T * (1 + 1e-14)):
        assert IsingModel(given).couplings == pytest.approx(upper + upper.T, rel=1e-13)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([[[0, 1], [2, 0]]], "not symmetric"),
        ([[[0, 0.5], [0.5000001, 0]]], "not symmetric"),
        ([[[0, np.nan], [0, 0]]], "row 1, column 2 is NaN"),
        ([[[0, 1], [1, 3]]], "diagonal"),
        ([[[0, 1, 1], [1, 0, 1]]], "square"),
        ([[[0, 1j], [1j, 0]]], "real numbers"),
        ([[[0, 2**60], [0, 0]]], "Scale"),
        ([np.zeros((2049, 2049), np.int8)], "at most 2,048"),
        ([np.zeros((2, 2)), [1, 2, 3]], "each of the 2 spins"),
        ([np.zeros((2, 2)), [1, np.inf]], "spin 2"),
        ([np.zeros((2, 2)), None, "bits"], "coding"),
    ],
)
def test_bad_models_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        IsingModel(*arguments)
