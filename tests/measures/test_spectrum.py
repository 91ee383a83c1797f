import math

import numpy as np
import pytest
from scipy.special import entr, softmax

from olmcore import InputError
from olmcore.measures import Spectrum, _boltzmann

# W(E), converged MSR and SC, and the paper's SC, of the seven classes of five spins.
CLASSES = {
    "FM": ({-10: 2, -2: 10, 2: 20}, 4.1878, 2.7686, 2.768),
    "A": ({-8: 2, -4: 4, 0: 18, 4: 8}, 4.7804, 3.0001, 2.919),
    "B": ({-6: 4, -2: 10, 2: 16, 6: 2}, 3.0427, 2.6862, 2.595),
    "C": ({-4: 8, 0: 18, 4: 4, 8: 2}, 1.5134, 2.2403, 2.154),
    "D": ({-6: 2, -2: 16, 2: 10, 6: 4}, 3.6639, 3.0271, 2.861),
    "E": ({-4: 10, 0: 12, 4: 10}, 1.3325, 2.0836, 2.022),
    "AF": ({-2: 20, 2: 10, 10: 2}, 0.3114, 1.3948, 1.356),
}


def build(levels, delta=None):
    return Spectrum.from_counts(list(levels), levels.values(), delta)


@pytest.mark.parametrize("name", CLASSES)
def test_integrals_match_the_references(name):
    levels, msr, complexity, cut = CLASSES[name]
    spectrum = build(levels)
    assert spectrum.msr() == pytest.approx(msr, abs=1e-4)
    assert spectrum.stochastic_complexity() == pytest.approx(complexity, abs=1e-4)
    assert spectrum.stochastic_complexity(1.75) == pytest.approx(cut, abs=0.005)


@pytest.mark.parametrize("gap", [1e-9, 1, 1e9])
@pytest.mark.parametrize("log_ratio", [0, 3, 5000])
def test_two_levels_have_closed_forms_however_sharp_the_transition(gap, log_ratio):
    spectrum = Spectrum([0, gap], [0, log_ratio])
    upper = 1 / (1 + math.exp(-log_ratio))
    assert spectrum.stochastic_complexity() == pytest.approx(2 * math.asin(upper**0.5), abs=1e-5)
    peak = spectrum.peak()
    assert peak.relevance == pytest.approx(math.log(2), abs=1e-11)
    assert peak.coupling * gap == pytest.approx(log_ratio, abs=1e-5)


@pytest.mark.parametrize("delta", [None, 0.3, 2.0])
def test_entropies_are_sums_over_states(cpu_path, delta):
    energy = np.random.default_rng(0).integers(-40, 40, 500) / 7
    spectrum = Spectrum.from_counts(energy, [1] * 500, delta)
    for coupling in [0, 0.13, 1, 9]:
        p = np.exp(-coupling * energy)
        p /= p.sum()
        label = energy if delta is None else np.round(-np.log(p) / delta)
        grouped = np.bincount(np.unique(label, return_inverse=True)[1], p)
        assert spectrum.resolution(coupling) == pytest.approx(-p @ np.log(p), abs=1e-12)
        assert spectrum.relevance(coupling) == pytest.approx(-grouped @ np.log(grouped), abs=1e-12)


@pytest.mark.parametrize("name", CLASSES)
def test_the_curve_spans_all_resolutions_and_stays_under_its_peak(name):
    spectrum = build(CLASSES[name][0])
    curve = spectrum.curve(2000)
    ends = [5 * math.log(2), spectrum.log_degeneracy[0]]
    assert curve.resolution[[0, -1]] == pytest.approx(ends)
    assert spectrum.resolution(math.inf) == pytest.approx(ends[1])
    assert 0 <= spectrum.peak().relevance + 1e-14 - curve.relevance.max() < 1e-5
    inner = slice(0, -1, 100)
    assert spectrum.coupling_at(curve.resolution[inner]) == pytest.approx(curve.coupling[inner])
    assert np.isnan(spectrum.coupling_at([0.1, 4.0])).all()


def test_one_level_has_no_relevance():
    spectrum = build({0: 8})
    assert spectrum.peak().relevance == spectrum.msr() == spectrum.stochastic_complexity() == 0
    assert spectrum.curve(3).resolution == pytest.approx([math.log(8)] * 3)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Spectrum([1, 0], [0, 0]),
        lambda: Spectrum([0, 1], [0]),
        lambda: Spectrum([0, math.nan], [0, 0]),
        lambda: build({0: 1.5}),
        lambda: build({0: 0}),
        lambda: build({0: 1}, delta=0),
        lambda: build({0: 1, 1: 1}).relevance(-1),
        lambda: build({0: 1, 1: 1}).at(math.nan),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(InputError):
        call()


@pytest.mark.parametrize("n_levels", [1, 2, 9, 256, 1003])
def test_the_kernel_agrees_with_numpy(cpu_path, n_levels):
    rng = np.random.default_rng(n_levels)
    energy = np.cumsum(rng.uniform(0.1, 2, n_levels)) - 300
    log_degeneracy = rng.uniform(0, 3, n_levels) + 900 * np.sin(np.linspace(0, 3, n_levels))
    coupling = rng.permutation([0, *np.geomspace(1e-3, 1e4, 150)])
    found = _boltzmann.averages(energy, log_degeneracy, coupling, None)
    excess = energy - energy[0]
    p = softmax(log_degeneracy - coupling[:, None] * excess, axis=1)
    relevance, mean = entr(p).sum(axis=1), p @ excess
    variance = (p * (excess - mean[:, None]) ** 2).sum(axis=1)
    twin = relevance + p @ log_degeneracy, relevance, mean, variance
    np.testing.assert_allclose(found, twin, rtol=1e-11, atol=1e-14)
