"""Equilibrium training, on machines whose likelihood and shares can be had exactly."""

import numpy as np
import pytest
from rbm.clustered import SHARES, clusters, letter_clusters, shares_of

from olmcore import InputError, arrange_rows
from olmcore._montecarlo.budget import Clock, Context
from olmcore.data import locate, read_idx
from olmcore.rbm import DBN, RBM, RBMParameters, estimate_log_z, generate, measure_spectrum
from olmcore.rbm._sampling.clusters import weigh_clusters
from olmcore.rbm._training.check import gather, judge
from olmcore.rbm._training.checkpoint import Checkpoint
from olmcore.rbm._training.sample import Sample
from olmcore.rbm._training.settings import TrainingSettings
from olmcore.rbm._training.table import TrainingTable
from olmcore.rbm._training.task import Task
from olmcore.rbm._training.tempering import train_by_tempering

MANY = np.arange(8, 20) / np.arange(8, 20).sum()
BRIEF = {"method": "tempering", "batch_size": 128}


@pytest.mark.parametrize(
    ("letters", "units"), [pytest.param(2, "binary", marks=pytest.mark.slow), (4, "potts")]
)
def test_growth_finds_the_clusters_that_the_small_machine_merges(letters, units, tmp_path):
    data = letter_clusters(0, 120 // letters, letters, 3000, MANY)
    small = RBM(6, units=units).fit(data.train, threads=1)
    large = RBM(12, units=units, **BRIEF).fit(data.train, threads=1)
    assert large.converged_ and large.score(data.test) > data.truth - 1.5
    assert large.score(data.test) > small.score(data.test) + 1
    seen = np.bincount(data.labels) / len(data.labels)
    np.testing.assert_allclose(shares_of(large, data), seen, atol=0.03)

    large.save(tmp_path / "model.npz")
    opened = RBM.load(tmp_path / "model.npz").parameters_
    assert np.array_equal(opened.origin.weights, large.parameters_.origin.weights)
    exact, found = (measure_spectrum(opened, method=method) for method in ("exact", "estimate"))
    assert found.converged and abs(found.log_z - exact.log_z) < 4 * found.log_z_error
    assert abs(found.resolution - exact.resolution) < 4 * found.resolution_error


def test_an_origin_that_is_unlike_its_machine_changes_no_estimate():
    rng = np.random.default_rng(0)
    origin, model = ([rng.normal(size=shape) for shape in ((n, 12), n, 12)] for n in (3, 8))
    found = estimate_log_z(RBMParameters(*model, origin=RBMParameters(*origin)), threads=1)
    exact = measure_spectrum(RBMParameters(*model))
    assert found.converged and abs(found.log_z - exact.log_z) < 4 * found.error
    with pytest.raises(InputError, match="at most 3 hidden"):
        RBMParameters(*origin, origin=RBMParameters(*model))


def test_a_deep_network_keeps_the_origins_of_its_layers(tmp_path):
    rows = letter_clusters(0, 30, 2, 600, MANY).train
    network = DBN([6], epochs=200, l2=1e-3, **BRIEF).fit(rows, threads=1)
    network.save(tmp_path / "deep.npz")
    (layer,) = DBN.load(tmp_path / "deep.npz").machines_
    assert np.array_equal(layer.origin.visible_bias, network.machines_[0].origin.visible_bias)


def test_units_that_gain_nothing_stay_idle():
    rows = clusters(0, bits=30, rows=2500).train
    machine = RBM(26, learning_rate=1e-6, **BRIEF).fit(rows, threads=1)
    assert machine.converged_ and "other 14 are fair coins" in machine.trajectory_.used["choice"]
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
def test_more_clusters_than_twelve_units_can_hold_keep_their_shares():
    data = clusters(2, bits=300, rows=3000, shares=np.full(15, 1 / 15))
    machine = RBM(40).fit(data.train)
    assert machine.converged_ and machine.score(data.test) > data.truth - 3
    seen = np.bincount(data.labels) / len(data.labels)
    np.testing.assert_allclose(shares_of(machine, data), seen, atol=0.03)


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
@pytest.mark.parametrize("tilt", [1.2, 8])
def test_the_check_mends_wrong_shares(letters, units, tilt):
    """The first check is given a machine with other shares, so that its repair spoils them."""
    data = letter_clusters(0, 30, letters, 4000, np.full(6, 1 / 6))
    rows = Sample(TrainingTable.of(data.train, units))
    apart = np.subtract(*rows.layer.indicators(data.patterns[:2]))
    verdicts = []

    def examine(model, attempt):
        if not verdicts:
            bias = tilt * apart.reshape(rows.layer.shape) / (0.84 * apart @ apart)
            model = RBMParameters(model.weights, model.hidden_bias, model.visible_bias + bias)
        evidence = gather(model, rows, attempt, 1)
        verdicts.append(judge(model, rows, lambda: task.rows, evidence, attempt))
        return verdicts[-1], evidence

    settings = TrainingSettings(5, units=units, epochs=30, l2=1e-3, **BRIEF)
    task = Task(rows, arrange_rows(data.train), settings, 0, 1, Checkpoint(), Clock())
    trained, check = train_by_tempering(task, examine)
    machine = RBM.from_parameters(rows.layer.stored(trained.stage.now.matrix))
    assert not verdicts[0].converged and check.converged and trained.origin is not None
    assert check.log_likelihood == pytest.approx(machine.score(data.train), abs=1e-3)
    seen = np.bincount(data.labels) / len(data.labels)
    np.testing.assert_allclose(shares_of(machine, data), seen, atol=0.04)


def weighed(log_odds):
    """Each half of the row has three hidden units, so that no flip of one unit turns it over."""
    halves = np.kron(np.eye(2), np.ones(60))
    weights, hidden_bias = np.repeat(2 * halves, 3, axis=0), np.repeat(log_odds, 3) / 3 - 60
    model = RBMParameters(weights, hidden_bias, np.full(120, -3.0))
    rows = np.repeat([[0, 0], [1, 0], [0, 1], [1, 1]] @ halves, 50, axis=0).astype(np.uint8)
    return weigh_clusters(model, rows, Context(np.random.default_rng(0), 1, Clock()))


def test_starved_clusters_are_weighed_however_light():
    found = np.log(np.sort(weighed([-3.0, -20.0]).shares)[::-1])
    np.testing.assert_allclose(found - found[0], [0, -3, -20, -23], atol=0.2)
    assert weighed([0.0, 0.2]) is None
