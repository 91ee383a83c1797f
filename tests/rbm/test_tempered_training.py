"""Equilibrium training, on machines whose likelihood and shares can be had exactly."""

import numpy as np
import pytest
from rbm.clustered import SHARES, clusters, letter_clusters, shares_of

from olmcore.data import locate, read_idx
from olmcore.rbm import RBM, generate
from olmcore.rbm._training.growth import Growth

MANY = np.arange(8, 20) / np.arange(8, 20).sum()
BRIEF = {"method": "tempering", "batch_size": 128}


@pytest.mark.parametrize(
    ("letters", "units"), [pytest.param(2, "binary", marks=pytest.mark.slow), (4, "potts")]
)
def test_growth_finds_the_clusters_that_the_small_machine_merges(letters, units):
    data = letter_clusters(0, 120 // letters, letters, 3000, MANY)
    small = RBM(6, units=units).fit(data.train, threads=1)
    large = RBM(12, units=units, **BRIEF).fit(data.train, threads=1)
    assert large.converged_ and large.score(data.test) > data.truth - 1.5
    assert large.score(data.test) > small.score(data.test) + 1
    seen = np.bincount(data.labels) / len(data.labels)
    np.testing.assert_allclose(shares_of(large, data), seen, atol=0.03)


def test_units_that_gain_nothing_stay_idle():
    rows = clusters(0, bits=30, rows=2500).train
    machine = RBM(30, learning_rate=1e-6, **BRIEF).fit(rows, threads=1)
    assert machine.converged_ and "other 18 are fair coins" in machine.trajectory_.used["choice"]
    assert not machine.parameters_.weights[12:].any()
    assert machine.trajectory_.check.log_likelihood == pytest.approx(machine.score(rows), abs=1e-4)


def test_threads_and_records_change_no_byte():
    data, settings = clusters(0, bits=300, rows=600), {"epochs": 30, "l2": 0.003}
    alone = RBM(8, method="tempering", batch_size=600, **settings).fit(0.9 * data.train, threads=1)
    shared = RBM(8, method="tempering", batch_size=600, snapshots=9, **settings)
    run = shared.fit(0.9 * data.train, held_out=data.test, threads=3).trajectory_
    assert np.array_equal(run.final.weights, alone.parameters_.weights)
    assert [each.n_hidden for each in run.snapshots] == [8] * 9
    assert run.learning_curve.held_out_log_likelihood[-1] == pytest.approx(shared.score(data.test))


@pytest.mark.slow
def test_a_large_machine_keeps_the_shares_of_five_clusters():
    data = clusters(1, rows=6000)
    machine = RBM(80).fit(data.train)
    assert machine.converged_ and machine.score(data.test) > data.truth - 1.5
    np.testing.assert_allclose(shares_of(machine, data), SHARES, atol=0.03)


@pytest.mark.slow
def test_zeros_and_ones_need_no_settings():
    labels = read_idx(locate("mnist_train_labels"))
    digits = read_idx(locate("mnist_train_images")).reshape(-1, 784)[labels < 2] > 127
    machine = RBM(24).fit(digits[:10_000])
    assert machine.converged_ and machine.score(digits[10_000:]) > -85

    centres = [digits[labels[labels < 2] == digit].mean(axis=0) for digit in (0, 1)]
    made = generate(machine, 10_000).states
    is_one = [
        (rows - np.mean(centres, 0)) @ (centres[1] - centres[0]) > 0 for rows in (digits, made)
    ]
    assert is_one[1].mean() == pytest.approx(is_one[0].mean(), abs=0.04)


@pytest.mark.parametrize(("letters", "units"), [(2, "binary"), (3, "potts")])
@pytest.mark.parametrize("tilt", [0.8, 2])
def test_the_check_mends_wrong_shares(monkeypatch, letters, units, tilt):
    data = letter_clusters(0, 30, letters, 4000, np.array([0.5, 0.5]))

    def spoilt(self, stage):
        matrix = stage.now.matrix.copy()
        apart = np.subtract(*self.task.layer.indicators(data.patterns))
        matrix[:-1, -1] += tilt * apart / (0.84 * apart @ apart)
        return stage.ending_in(matrix)

    monkeypatch.setattr(Growth, "rebalanced", spoilt)
    machine = RBM(4, units=units, epochs=10, l2=1e-3, **BRIEF).fit(data.train, threads=1)
    check = machine.trajectory_.check
    assert check.converged and check.log_likelihood == pytest.approx(
        machine.score(data.train), abs=0.03
    )
    np.testing.assert_allclose(shares_of(machine, data), 0.5, atol=0.04)
