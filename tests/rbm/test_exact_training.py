"""Exact gradients: their kernels, and the machines that they give at the default settings."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from rbm.clustered import SHARES, clusters, letter_clusters, shares_of
from scipy.special import logsumexp

from olmcore import InputError
from olmcore.rbm import RBM
from olmcore.rbm._training.matrix import VisibleLayer
from olmcore.rbm._training.moments import machine_moments, row_moments
from olmcore.rbm._training.sample import Sample
from olmcore.rbm._training.table import TrainingTable
from olmcore.rbm._training.task import prior

RAGGED = VisibleLayer((3, 4), (tuple("abcd"), tuple("ab"), tuple("abc")))


def random_matrix(layer, n_hidden, scale, seed=0):
    matrix = np.random.default_rng(seed).normal(0, scale, (layer.present.size + 1, n_hidden + 1))
    matrix[:-1][~layer.present.ravel()] = matrix[-1, -1] = 0
    return matrix


def random_rows(layer, count):
    return np.random.default_rng(1).integers(layer.sizes, size=(count, layer.shape[0]), dtype="u1")


def with_one(rows):
    return np.c_[rows, np.ones(len(rows))]


def rows_twin(layer, matrix, rows, shares):
    x = with_one(layer.indicators(rows))
    fields = x @ matrix
    logs = np.logaddexp(0, fields[:, :-1])
    activity = with_one(np.exp(fields[:, :-1] - logs))
    return fields[:, -1] + logs.sum(axis=1), (x.T * shares) @ activity


def machine_twin(layer, matrix):
    if matrix.shape[1] > 14:
        rows = np.array(list(itertools.product(*map(range, layer.sizes))))
        logs = rows_twin(layer, matrix, rows, 0)[0]
        return logsumexp(logs), rows_twin(layer, matrix, rows, np.exp(logs - logsumexp(logs)))[1]
    s = with_one(list(itertools.product([0, 1], repeat=matrix.shape[1] - 1)))
    fields = (s @ matrix[:-1].T).reshape(len(s), layer.shape[0], -1)
    if layer.n_letters:
        fields = np.where(layer.present, fields, -np.inf)
    sums = logsumexp(fields, axis=2, keepdims=True) if layer.n_letters else np.logaddexp(0, fields)
    logs = s @ matrix[-1] + sums.sum(axis=(1, 2))
    means = with_one(np.exp(fields - sums).reshape(len(s), -1))
    return logsumexp(logs), (means.T * np.exp(logs - logsumexp(logs))) @ s


@pytest.mark.parametrize(
    "layer", [VisibleLayer((1,)), VisibleLayer((131,)), VisibleLayer((20, 21)), RAGGED], ids=str
)
@pytest.mark.parametrize("n_hidden", [1, 8, 16, 23, 39, 150])
@pytest.mark.parametrize(("scale", "count"), [(0.3, 140), (20, 140), (1, 1100)])
def test_the_sum_over_rows_matches_its_twin(cpu_path, layer, n_hidden, scale, count):
    matrix, rows = random_matrix(layer, n_hidden, scale), random_rows(layer, count)
    shares = np.linspace(-2, 4, count) / count
    logs, moments = row_moments(layer, matrix, layer.packed(rows), shares)
    expected = rows_twin(layer, matrix, rows, shares)
    np.testing.assert_allclose(logs, expected[0], rtol=2e-6, atol=2e-5 * scale + 1e-5)
    np.testing.assert_allclose(moments, expected[1], atol=1e-5)


@pytest.mark.parametrize("n_hidden", [8, 16, 39, 150])
@pytest.mark.parametrize("scale", [0, 1])
def test_sparse_and_dense_rows_may_follow_each_other(cpu_path, n_hidden, scale):
    layer, density = VisibleLayer((131,)), np.repeat([0.02, 0.5, 0, 1], [300, 300, 300, 33])
    rows = (np.random.default_rng(2).random((len(density), 131)) < density[:, None]).view("u1")
    matrix, shares = random_matrix(layer, n_hidden, scale), np.full(len(rows), 1 / len(rows))
    logs, moments = row_moments(layer, matrix, layer.packed(rows), shares)
    expected = rows_twin(layer, matrix, rows, shares)
    np.testing.assert_allclose(logs, expected[0], rtol=2e-6, atol=3e-5)
    np.testing.assert_allclose(moments, expected[1], atol=1e-5)


@pytest.mark.parametrize(
    ("layer", "n_hidden"),
    [
        *(
            (VisibleLayer((n,)), h)
            for n, h in [(1, 1), (37, 3), (20, 6), (50, 11), (7, 30), (2100, 3)]
        ),
        *((VisibleLayer((17, 5)), h) for h in (2, 9)),
        *((RAGGED, h) for h in (4, 20)),
        (VisibleLayer((150, 4), 50 * RAGGED.alphabet), 5),
    ],
    ids=str,
)
@pytest.mark.parametrize("scale", [0.3, 3, 40], ids=["mild", "steep", "past single precision"])
def test_the_sum_over_states_matches_its_twin(cpu_path, layer, n_hidden, scale):
    matrix = random_matrix(layer, n_hidden, scale)
    (log_z, moments), expected = machine_moments(layer, matrix), machine_twin(layer, matrix)
    assert log_z == pytest.approx(expected[0], rel=1e-6)
    np.testing.assert_allclose(moments, expected[1], atol=1e-4)


@pytest.mark.parametrize("layer", [VisibleLayer((13,)), VisibleLayer((7, 3)), RAGGED], ids=str)
@pytest.mark.parametrize("n_hidden", [3, 14])
@pytest.mark.parametrize("gaps", [False, True])
def test_the_gradient_is_that_of_finite_differences(layer, n_hidden, gaps):
    rows, matrix = random_rows(layer, 12), random_matrix(layer, n_hidden, 0.5)
    # From no missing cell to all of them, which is too many to fill in every way.
    missing = np.arange(rows.shape[1]) < np.linspace(0, rows.shape[1], 12)[:, None]
    sample = Sample(TrainingTable(rows, layer, missing if gaps else None), np.arange(1.0, 13))

    def objective(matrix):
        parts = (
            sample.moments(matrix, 1),
            machine_moments(layer, matrix),
            prior(sample, matrix, 0.1),
        )
        return [data - machine + pull for data, machine, pull in zip(*parts, strict=True)]

    value, gradient = objective(matrix)
    for seed in range(1, 4):
        step = random_matrix(layer, n_hidden, 0.003, seed)
        slope = (objective(matrix + step)[0] - objective(matrix - step)[0]) / 2
        assert (gradient * step).sum() == pytest.approx(slope, rel=0.005, abs=3e-6)

    every = np.array(list(itertools.product(*map(range, layer.sizes))))
    logs = rows_twin(layer, matrix, every, 0)[0]
    agree = ((every == rows[:, None]) | (gaps & missing)[:, None]).all(axis=2)
    known = logsumexp(logs, b=agree, axis=1) - logsumexp(logs)
    assert value - prior(sample, matrix, 0.1)[0] == pytest.approx(known @ sample.shares, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("make", "units"), [(clusters, "binary"), (letter_clusters, "potts")])
def test_clusters_get_their_shares(make, units, seed):
    data = make(seed)
    machine = RBM(8, units=units, seed=seed).fit(data.train, threads=1)
    assert (machine.converged_, machine.trajectory_.used["method"]) == (True, "exact")
    assert machine.score(data.test) > data.truth - 1.5
    np.testing.assert_allclose(shares_of(machine, data), SHARES, atol=0.03)


def test_few_rows_of_noise_are_not_learnt_by_heart():
    rows = np.random.default_rng(0).random((1100, 30)) < 0.3
    chosen, plain = (RBM(6, l2=l2).fit(rows[:100], threads=1) for l2 in (None, 0))
    assert chosen.converged_
    assert chosen.score(rows[100:]) > chosen.trajectory_.check.independent_log_likelihood - 0.6
    assert plain.score(rows[100:]) < chosen.score(rows[100:]) - 1


def test_many_hidden_units_are_exact_over_few_visible_ones():
    data = clusters(0, bits=10)
    machine = RBM(60).fit(data.train, threads=1)
    assert machine.trajectory_.used["method"] == "exact"
    assert machine.score(data.test) == pytest.approx(data.truth, abs=0.05)


def test_weights_set_the_shares_and_a_row_without_weight_counts_for_nothing():
    data = clusters(0, bits=40, rows=2000)
    weights = np.array([0, 1, 1, 4, 4])[data.labels]
    machine = RBM(5).fit(data.train, sample_weight=weights, threads=1)
    expected = np.bincount(data.labels, weights) / weights.sum()
    np.testing.assert_allclose(shares_of(machine, data), expected, atol=0.03)


def test_missing_cells_are_summed_over():
    data = clusters(0, bits=24, rows=1500)
    masked = np.ma.masked_where(np.random.default_rng(0).random((1500, 24)) < 0.12, data.train)
    masked.data[masked.mask] = 1
    machine = RBM(5).fit(masked, threads=1)
    assert machine.converged_ and machine.score(data.test) > data.truth - 0.3
    with pytest.raises(InputError, match="only exact training"):
        RBM(5, method="pcd").fit(masked)


def test_a_start_that_blends_two_sharp_clusters_is_not_kept():
    """The first start for these rows ends 12 nats under the truth, which is -7.09."""
    rng = np.random.default_rng(6)
    patterns, chosen = (
        rng.integers(2, size=(5, 100)),
        rng.choice(5, 1000, p=np.arange(5, 0, -1) / 15),
    )
    rows = patterns[chosen] ^ (rng.random((1000, 100)) < 0.01)
    fresh = patterns[chosen] ^ (rng.random((1000, 100)) < 0.01)
    assert RBM(8).fit(rows, threads=1).score(fresh) > -7.09 - 0.6


def test_the_run_is_recorded(tmp_path):
    data = clusters(0, bits=30, rows=600)
    plain = RBM(4).fit(data.train, threads=1)
    RBM(4, snapshots=12).fit(data.train, held_out=data.test, threads=2).save(tmp_path / "m.npz")
    machine = RBM.load(tmp_path / "m.npz")
    run, curve = machine.trajectory_, machine.trajectory_.learning_curve
    assert np.array_equal(run.final.weights, plain.parameters_.weights)
    assert len(run.snapshots) == 12 and run.epochs[0] <= 2 and (np.diff(run.epochs) > 0).all()
    assert run.epochs[-1] == curve.epoch[-1] == run.used["epochs"]
    assert curve.held_out_log_likelihood[-1] == pytest.approx(machine.score(data.test))
    assert run.check.log_likelihood == pytest.approx(machine.score(data.train))
    assert "penalty" in run.used["choice"] and run.check == plain.trajectory_.check


def test_given_epochs_and_penalty_are_kept():
    used = RBM(3, method="exact", epochs=7, l2=0.02).fit(clusters(0).train).trajectory_.used
    assert (used["epochs"], used["l2"]) == (7, 0.02)


@pytest.mark.parametrize(
    "rows", [[[1]], [[0, 1]], np.ones((30, 4)), np.eye(4), pd.DataFrame({"a": [0, 1] * 9})]
)
def test_the_least_of_tables_trains(rows):
    machine = RBM(2).fit(rows)
    assert machine.converged_
    assert machine.score(rows) >= machine.trajectory_.check.independent_log_likelihood - 1e-3


def test_a_machine_too_large_for_exact_gradients_is_refused():
    with pytest.raises(InputError, match="limit is 24"):
        RBM(25, method="exact").fit(np.eye(25))


def test_the_first_fit_of_a_process_has_the_bytes_of_one_on_any_number_of_cores():
    """SciPy, with its own BLAS, is loaded only in the course of that fit."""
    script = (
        "import numpy as np, zlib; from olmcore.rbm import RBM; "
        "rows = np.random.default_rng(0).random((300, 3000)) < 0.2; "
        "fit = RBM(6, method='exact', epochs=8).fit(rows, threads=1); "
        "print(zlib.crc32(fit.parameters_.weights.tobytes()))"
    )
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"OPENBLAS_NUM_THREADS": count}
        )
        for count in "12"
    }
    assert len(printed) == 1


def test_independent_units_are_scored_on_the_known_cells_of_masked_probabilities():
    masked = np.ma.masked_array(np.full((100, 4), 0.5), np.indices((100, 4)).sum(axis=0) % 2)
    found = RBM(2).fit(masked).trajectory_.check.independent_log_likelihood
    assert found == pytest.approx(-2 * np.log(2))
