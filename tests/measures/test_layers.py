"""What a comparison of layers needs: ties, labels, counts, the exponent, and more inputs."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.optimize import minimize_scalar
from scipy.special import zeta

from olmcore import InputError
from olmcore.data import read_states
from olmcore.ising import fit_pairwise
from olmcore.measures import (
    analyse_sample,
    compare_samples,
    sample_relevance,
    select_variables,
    shuffle_columns,
)
from olmcore.measures._power_law import fit_power_law

pytestmark = pytest.mark.filterwarnings("ignore::olmcore.OlmcoreWarning")


def spectrum(result):
    return result.frequencies.tolist(), result.multiplicities.tolist()


def information(states, labels):
    parts = (states, labels, np.c_[states, labels])
    first, second, both = (sample_relevance(each).resolution for each in parts)
    return first + second - both


@pytest.mark.slow
def test_layers_of_one_distribution_tie_and_a_worse_one_does_not():
    rng, ties = np.random.default_rng(0), []
    for seed in range(30):
        bits = rng.random((1000, 11)) < 0.2
        layers = {"a": bits[:, :10], "b": bits[:, 1:], "narrow": bits[:, :5]}
        curve = compare_samples(layers, seed=seed, threads=1)
        assert curve.best_tradeoff in curve.best_tradeoff_ties
        ties.append([each.name for each in curve.best_tradeoff_ties])
    assert ties.count(["a", "b"]) >= 26
    assert not any("narrow" in names for names in ties)


@pytest.mark.parametrize("weights", [None, np.arange(400) % 3])
def test_halves_hold_the_same_rows_of_every_layer(weights):
    states = np.random.default_rng(0).geometric(0.1, 400)
    frame = compare_samples({"a": states, "renamed": -states}, weights=weights).to_frame()
    assert frame["tradeoff_deficit_error"].tolist() == [0, 0]


def test_the_null_of_the_labels_is_the_mean_over_permutations():
    states, labels = [0, 0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 1, 1, 2]
    found = analyse_sample(states, labels=labels).labels
    every = [information(states, order) for order in set(itertools.permutations(labels))]
    assert found.information == pytest.approx(information(states, labels))
    assert found.null == pytest.approx(np.mean(every))
    found = analyse_sample(range(100), labels=np.arange(100) % 7).labels
    assert found.null == pytest.approx(found.entropy)
    # Many counts: 2 N I is chi-squared with one degree of freedom.
    many = analyse_sample([0, 0, 1, 1], labels=[0, 1, 0, 1], weights=[10**7] * 4).labels
    assert many.null * 8e7 == pytest.approx(1, rel=0.01)


def test_the_error_of_the_label_information_covers_the_truth():
    rng, joint = np.random.default_rng(0), np.array([0.4, 0.1, 0.1, 0.4])
    truth, misses = joint @ np.log(4 * joint), []
    for counts in rng.multinomial(2000, joint, 100):
        found = analyse_sample([0, 0, 1, 1], labels=list("abab"), weights=counts).labels
        misses.append((found.information - truth) / found.information_error)
    assert np.mean(np.abs(misses) < 2) >= 0.9
    assert np.std(misses) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("exponent", [1.5, 2, 3])
def test_the_exponent_maximises_the_likelihood_and_its_error_covers(exponent):
    samples = np.random.default_rng(0).zipf(exponent, (200, 1000))
    fits = [fit_power_law(*np.unique(k, return_counts=True)) for k in samples]
    misses = np.array([(fit.exponent - exponent) / fit.exponent_error for fit in fits])
    assert np.mean(np.abs(misses) < 2) >= 0.9
    assert misses.std() == pytest.approx(1, abs=0.2)
    assert np.mean([fit.converged and fit.min_frequency == 1 for fit in fits]) >= 0.95
    mean_log = np.log(samples[0]).mean()
    best = minimize_scalar(lambda a: a * mean_log + np.log(zeta(a)), bounds=(1.1, 5))
    assert fits[0].exponent == pytest.approx(best.x, abs=1e-4)


def test_the_exponent_is_that_of_the_tail_or_else_is_doubted():
    rng = np.random.default_rng(0)
    k = np.append(rng.zipf(2, 5000), np.ones(5000, int))
    fit = fit_power_law(*np.unique(k, return_counts=True))
    assert (fit.min_frequency, fit.exponent) == (2, pytest.approx(2, abs=3 * fit.exponent_error))
    bump = fit_power_law(*np.unique(rng.poisson(100, 500), return_counts=True))
    assert (bump.converged, bump.reason) == (False, "m_k is not a power law.")
    assert analyse_sample([1, 2, 3]).exponent is None


@pytest.mark.parametrize(
    "cut", [{"threshold": 0.1}, {"threshold": -0.1}, {"bins": 4}, {"bins": [-1, -0.3, 0.1, 0.7, 1]}]
)
def test_numbers_are_cut_as_the_command_cuts_them(cut, tmp_path):
    rng = np.random.default_rng(0)
    table = (rng.integers(-10, 11, (300, 4)) / 10 * (rng.random((300, 4)) < 0.5)).astype(np.float32)
    np.save(tmp_path / "table.npy", table)
    expected = spectrum(sample_relevance(read_states(tmp_path / "table.npy", **cut).values))
    sparse = scipy.sparse.csr_array(table)
    assert spectrum(sample_relevance(table, **cut)) == expected
    assert spectrum(analyse_sample(sparse, **cut)) == expected
    assert np.array_equal(sparse.toarray(), table)


def test_counts_stand_for_repeated_rows():
    rng = np.random.default_rng(0)
    rows, counts, labels = (
        rng.integers(3, size=(60, 3)),
        rng.integers(4, size=60),
        np.arange(60) % 2,
    )
    settings = {"n_null": 2, "n_subsamples": 2, "independent": True}
    short = analyse_sample(rows, weights=counts, labels=labels, **settings)
    long = analyse_sample(rows.repeat(counts, axis=0), labels=labels.repeat(counts), **settings)
    assert (spectrum(short), short.null, short.subsample) == (
        spectrum(long),
        long.null,
        long.subsample,
    )
    assert short.labels == long.labels


def test_a_sparse_matrix_stays_sparse():
    n = 20_000
    columns = np.random.default_rng(0).zipf(1.5, n) % 3000
    # Halves of each cell, and a stored zero, none of which may tell rows apart.
    cells = np.r_[np.full(2 * n, 0.5), 0], (np.r_[:n, :n, 0], np.r_[columns, columns, 2999])
    matrix = scipy.sparse.coo_matrix(cells, shape=(n, 3000))
    tracemalloc.start()
    curve = compare_samples(
        {"a": matrix, "b": matrix}, n_null=1, labels=columns % 2, independent=True, threads=1
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * 3000 / 8
    assert spectrum(curve.results[0]) == spectrum(sample_relevance(columns))
    shuffled = shuffle_columns(matrix, keep_sparse=True)
    assert np.array_equal(shuffled.sum(axis=0), np.bincount(columns, minlength=3000))
    assert shuffled.sum(axis=1).max() > 1


@pytest.mark.parametrize(
    ("samples", "settings", "message"),
    [
        ([0.5, np.nan], {"threshold": 0}, "NaN"),
        ([0.5, 1], {"threshold": 0, "bins": 2}, "not both"),
        ([0.5, 3], {"bins": [0, 1, 2]}, "outside the bins"),
        (np.array(["a", "b"]), {"bins": 2}, "real numbers"),
        (scipy.sparse.csr_array([[0, 0], [0, 0.5]]), {}, "row 2, column 2"),
        ([1, 2], {"weights": [1, -1]}, "row 2 of the data holds -1"),
        ([1, 2], {"weights": [1]}, "2 rows"),
        ([1, 2], {"labels": [1]}, "1 labels for 2 rows"),
        ([1, 2], {"labels": [1, None]}, "labels: .*row 2"),
    ],
)
def test_bad_input(samples, settings, message):
    with pytest.raises(InputError, match=message):
        analyse_sample(samples, **settings)


@pytest.mark.parametrize(
    ("measure", "name"),
    [
        (analyse_sample, "labels"),
        (analyse_sample, "weights"),
        (sample_relevance, "weights"),
        (select_variables, "weights"),
        (fit_pairwise, "weights"),
    ],
)
def test_a_series_in_another_order_than_the_rows_is_refused(measure, name):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (60, 3)))
    series = frame[0] + 1
    with pytest.raises(InputError, match=f"{name} lists the table's rows in another order"):
        measure(frame, **{name: series[::-1]})
    assert measure(frame[::-1], **{name: series[::-1]}).n_samples in (60, series.sum())
