import math
from itertools import product

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import chisquare

from olmcore import InputError
from olmcore.ising import IsingModel, family_couplings, family_spectrum, measure_machine
from olmcore.ising._sampling.replicas import Run, group_links
from olmcore.ising._spin_form import spin_form
from tests.ising_twin import disguised, energies


def random_model(n, kind, seed=0):
    rng = np.random.default_rng([n, seed])
    if kind == "signs":
        return IsingModel(np.triu(rng.choice([-1, 1], (n, n)), 1))
    if kind == "whole":
        couplings = np.triu(rng.integers(-2, 3, (n, n)), 1)
        return IsingModel(couplings, rng.integers(-2, 3, n), "binary")
    return IsingModel(np.triu(rng.normal(size=(n, n)), 1), rng.normal(size=n))


@pytest.mark.parametrize(
    ("n", "kind", "n_rungs"), [(23, "whole", 32), (23, "whole", 64), (1031, "signs", 32)]
)
def test_the_kernel_reports_the_energies_of_its_states(cpu_path, n, kind, n_rungs):
    form = spin_form(random_model(n, kind))
    run = Run(group_links(form.couplings, form.fields), n_rungs, np.random.default_rng(0))
    found = run.advance(np.linspace(0, 0.3, n_rungs), 3)[-1]
    states = run.spins[:n].T
    twin = -((states @ form.couplings / 2 + form.fields) * states).sum(axis=1)
    assert sorted(found) == sorted(twin)


def test_counting_bits_draws_the_same_spins_as_adding_couplings(cpu_path):
    rng = np.random.default_rng(0)
    form = spin_form(IsingModel(np.triu(rng.integers(-1, 2, (77, 77)), 1), rng.integers(-3, 4, 77)))
    links = [group_links(k * form.couplings, k * form.fields) for k in (1, 2)]
    ladder = np.linspace(0, 0.3, 32)
    assert [each.masks is None for each in links] == [False, True]
    counted, added = (
        Run(each, 32, np.random.default_rng(1)).advance(ladder / k, 20) / k
        for k, each in enumerate(links, 1)
    )
    assert np.array_equal(counted, added)


def test_each_rung_samples_its_own_distribution(cpu_path):
    form = spin_form(random_model(9, "whole"))
    levels, counts = np.unique(energies(form.couplings, form.fields), return_counts=True)
    ladder = np.linspace(0, 0.25, 32)
    run = Run(group_links(form.couplings, form.fields), 32, np.random.default_rng(0))
    drawn = run.advance(ladder, 10_000)[100::5]
    for rung in (0, 7, 18, 31):
        cumulative = np.cumsum(counts * np.exp(-ladder[rung] * levels))
        parts = np.minimum(8 * cumulative / cumulative[-1], 7).astype(int)
        expected = np.bincount(parts, np.diff(cumulative, prepend=0) / cumulative[-1])
        seen = np.bincount(parts[np.searchsorted(levels, drawn[:, rung])], minlength=8)
        assert chisquare(seen[expected > 0], expected[expected > 0] * len(drawn)).pvalue > 1e-4


def scores(model, delta, seeds):
    """Each result's distance from the truth, in its own standard errors."""
    truth = measure_machine(model, delta, at=0.3)
    for seed in seeds:
        found = measure_machine(model, delta, at=0.3, method="estimate", sweeps=512, seed=seed)
        log_z, log_z_error = found.log_z(0.3)
        yield [
            (found.peak.relevance - truth.peak.relevance) / found.peak_error.relevance,
            (found.at.resolution - truth.at.resolution) / found.at_error.resolution,
            (found.at.relevance - truth.at.relevance) / found.at_error.relevance,
            (found.msr - truth.msr) / found.msr_error,
            (log_z - truth.log_z(0.3)[0]) / log_z_error,
        ]


@pytest.mark.parametrize(("kind", "delta"), [("whole", None), ("real", 0.5)])
def test_an_estimate_is_near_the_truth(kind, delta):
    assert np.abs(list(scores(random_model(14, kind), delta, [0]))).max() < 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "kind", "delta"),
    [(12, "signs", None), (12, "whole", None), (12, "real", 0.5), (20, "real", 0.5)],
)
def test_two_standard_errors_cover_the_truth_nine_times_in_ten(n, kind, delta):
    # At J = 0.3, the model of 20 spins has a likely state just short of a bin's edge.
    found = np.abs(list(scores(random_model(n, kind), delta, range(100))))
    assert (found < 2).mean() >= 0.9
    assert (found > 0.5).mean() >= 0.4, "the errors are too wide"
    # The other quantities must not hide one that is far off.
    spread = np.sqrt((found**2).mean(axis=0))
    assert ((spread > 0.2) & (spread < 1.45)).all()


@pytest.mark.slow
def test_the_peak_of_a_relabelled_recursive_model():
    found = measure_machine(disguised(family_couplings("recursive", 128)), method="estimate")
    truth = family_spectrum("recursive", 128)
    assert (found.converged, found.spectrum.ground_energy) == (True, truth.ground_energy)
    assert found.peak.relevance == pytest.approx(truth.peak().relevance, abs=0.01)


def test_real_couplings_past_enumeration():
    parts = [random_model(12, "real", seed) for seed in range(4)]
    couplings, fields = zip(*((part.couplings, part.fields) for part in parts), strict=True)
    found = measure_machine(IsingModel(block_diag(*couplings), np.hstack(fields)), 0.5, sweeps=1024)
    each = [measure_machine(part, 0.5, at=0.5) for part in parts]
    assert found.method == "estimate"
    assert found.spectrum.ground_energy == pytest.approx(
        sum(part.spectrum.ground_energy for part in each)
    )
    gap = found.spectrum.resolution(0.5) - sum(part.at.resolution for part in each)
    assert abs(gap) < 4 * found.errors(0.5).resolution[0] < 0.4
    assert found.log_z(0)[0] == pytest.approx(48 * math.log(2))


@pytest.mark.slow
def test_a_glass_far_from_equilibrium_keeps_a_possible_curve():
    found = measure_machine(random_model(200, "real"), 0.5, sweeps=256)
    assert not found.converged
    assert found.spectrum.curve().resolution.min() >= -1
    # The glass freezes at J = 1 / sqrt(n).
    assert found.spectrum.peak().coupling * math.sqrt(200) < 3


def test_what_does_not_hold_is_not_given():
    found = measure_machine(random_model(250, "signs"), at=1, sweeps=512, threads=1)
    assert 0 < found.max_coupling < 1
    assert np.isnan([found.msr, found.at.resolution, *found.log_z(1)]).all()
    assert found.log_z(0)[0] == pytest.approx(250 * math.log(2))
    table = found.to_frame()
    assert (table["resolution"].notna() == table["holds"]).all()


def test_a_time_limit_ends_both_counting_and_sampling():
    # Counting these states would take a quarter of an hour.
    found = measure_machine(random_model(40, "real"), 0.5, time_limit=0, threads=1)
    assert (found.method, found.converged) == ("estimate", False)
    assert found.sweeps < 100


def test_threads_do_not_change_a_bit():
    model, calls = random_model(30, "signs"), []
    one, three = (
        measure_machine(
            model, method="estimate", sweeps=300, threads=n, progress=lambda *c: calls.append(c)
        )
        for n in (1, 3)
    )
    assert one.to_frame().equals(three.to_frame())
    assert calls[-1][0] == calls[-1][1]


def test_models_with_one_or_two_levels():
    for couplings, coding in product(
        ([[0]], np.zeros((3, 3)), [[0, 1], [0, 0]]), ("spin", "binary")
    ):
        model = IsingModel(couplings, None, coding)
        found, truth = (measure_machine(model, method=m, sweeps=256) for m in ("estimate", "exact"))
        assert found.spectrum.energy.tolist() == truth.spectrum.energy.tolist()
        assert found.peak.relevance == pytest.approx(truth.peak.relevance, abs=0.02)


def test_energies_lost_in_rounding_are_owned_up_to():
    couplings = [[0, 1e9, 0.001], [0, 0, 0.3], [0, 0, 0]]
    found = measure_machine(couplings, 0.5, method="estimate", sweeps=256)
    assert not found.converged
    assert found.max_coupling < 0.1
    assert "too close to be told apart" in found.reason


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "guess"}, "method"),
        ({"sweeps": 3}, "sweeps"),
        ({"seed": -1}, "seed"),
        ({"time_limit": math.nan}, "time_limit"),
    ],
)
def test_bad_settings_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        measure_machine([[0, 1], [1, 0]], **options)


def test_too_many_levels_need_a_precision():
    with pytest.raises(InputError, match="delta"):
        measure_machine([[0, 10**7, 1], [0, 0, 1], [0, 0, 0]], method="estimate")
