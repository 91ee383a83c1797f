"""Training with a reward for the relevance, and with the resolution held."""

import itertools
import json
import math

import numpy as np
import pytest

from olmcore import InputError, OlmcoreWarning, analyse, arrange_rows
from olmcore._montecarlo.budget import Clock
from olmcore.data import reduce_images
from olmcore.data._datasets.registry import locate
from olmcore.data._tables.idx import read_idx
from olmcore.rbm import RBM, exact_spectrum
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._training.checkpoint import Checkpoint
from olmcore.rbm._training.reward import RewardedAscent, smoothed_relevance
from olmcore.rbm._training.sample import Sample
from olmcore.rbm._training.settings import TrainingSettings
from olmcore.rbm._training.table import TrainingTable
from olmcore.rbm._training.task import Task

DELTAS = [0.1, 0.2, 0.5, 1]


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    features = rng.random((2500, 6)) < 0.4
    return np.repeat(features, 4, axis=1) ^ (rng.random((2500, 24)) < 0.15)


def test_the_smoothed_relevance_of_a_gaussian():
    energy = np.linspace(2, 22, 5001)
    probability = np.exp(-0.5 * ((energy - 12) / 1.5) ** 2)
    found = smoothed_relevance(energy, probability / probability.sum())[0]
    variances = 1.5**2 + np.square([0.075, 0.15, 0.3])
    assert found == pytest.approx(np.log(2 * np.pi * np.e * variances).mean() / 2, abs=1e-4)


@pytest.mark.parametrize(("units", "n_visible"), [("binary", 12), ("binary", 3), ("potts", 5)])
@pytest.mark.parametrize(("reward", "resolution"), [(3, None), (-2, 3), (None, 3.5)])
def test_the_gradient_by_finite_differences(units, n_visible, reward, resolution):
    rng = np.random.default_rng(1)
    table = TrainingTable.of(rng.integers(2 + (units == "potts"), size=(60, n_visible)), units)
    settings = TrainingSettings(7, units=units, reward=reward, resolution=resolution)
    sample, rows = Sample(table), arrange_rows(table.values, independent=True)
    task = Task(sample, rows, settings, 0, 1, Checkpoint(), Clock(None))
    ascent = RewardedAscent(task, "", sample, reward=reward or 0, multiplier=0.7)
    matrix, *steps = 0.5 * rng.standard_normal((5, table.layer.present.size + 1, 8))
    matrix[-1, -1] = 0
    gradient = ascent.objective(matrix, 0.01)[1]
    for step in steps:
        step[-1, -1] = 0
        up, down = (ascent.objective(matrix + size * step, 0.01)[0] for size in (1e-3, -1e-3))
        assert (gradient * step).sum() == pytest.approx((up - down) / 2e-3, rel=0.002, abs=0.005)


def test_a_reward_orders_the_relevance_at_every_precision_with_the_resolution_held(rows):
    spectra = []
    for reward in (-4, 0, 4):
        machine = RBM(8, reward=reward, resolution=4, l2=1e-3).fit(rows, threads=1)
        spectra.append(exact_spectrum(machine, DELTAS))
        assert machine.converged_
        assert spectra[-1].resolution == pytest.approx(4, abs=0.01)
    for lower, higher in itertools.pairwise(spectra):
        for low, high in zip(lower.binned, higher.binned, strict=True):
            assert high.relevance > low.relevance + 0.05


def test_the_penalty_is_chosen_without_the_reward_and_a_reward_of_zero_changes_nothing(rows):
    plain, zero, rewarded = (RBM(4, reward=x).fit(rows, threads=1) for x in (None, 0, 2))
    assert np.array_equal(plain.parameters_.weights, zero.parameters_.weights)
    assert rewarded.trajectory_.used["l2"] == plain.trajectory_.used["l2"]
    assert exact_spectrum(rewarded).relevance > exact_spectrum(plain).relevance


def test_more_hidden_states_than_visible_ones(rows):
    machine = RBM(8, resolution=3, l2=0.01).fit(rows[:, ::6], threads=1)
    logs = hidden_log_weight(machine, list(itertools.product([0, 1], repeat=8)))
    logs -= np.logaddexp.reduce(logs)
    assert -np.exp(logs) @ logs == pytest.approx(3, abs=0.01)


def test_a_resolution_that_was_not_reached_fails(rows):
    with pytest.warns(OlmcoreWarning, match="not held at 0.5"):
        machine = RBM(8, resolution=0.5, epochs=1).fit(rows, threads=1)
    assert not machine.converged_
    assert machine.trajectory_.used["method"] == "exact"


@pytest.mark.filterwarnings("ignore:The machine")
def test_a_stopped_run_resumes_to_the_same_bytes_on_other_threads(rows, tmp_path):
    def stop(done, total):
        if done >= 2:
            raise KeyboardInterrupt

    machine, path = RBM(6, reward=2, resolution=3, epochs=120), tmp_path / "checkpoint"
    whole = machine.fit(rows, threads=1).parameters_
    with pytest.raises(KeyboardInterrupt):
        machine.fit(rows, checkpoint=path, progress=stop)
    resumed = machine.fit(rows, checkpoint=path, threads=2).parameters_
    assert np.array_equal(resumed.weights, whole.weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_hidden": 25, "reward": 1}, "limit is 24 hidden units"),
        ({"n_hidden": 200, "resolution": 1}, "limit is 24 hidden units"),
        ({"reward": 1, "method": "pcd"}, "not the method 'pcd'"),
        ({"reward": 1, "learning_rate": 0.1}, "take no learning_rate"),
        ({"reward": math.nan}, "from -100 to 100"),
        ({"reward": "4"}, "from -100 to 100"),
        ({"resolution": 0}, "resolution"),
        ({"n_hidden": 4, "resolution": 3}, "below n ln 2 = 2.773"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(InputError, match=message):
        RBM(**options).fit(rows[:, :3])


def test_the_command_reports_the_exact_measures(rows, tmp_path):
    np.save(data := tmp_path / "rows.npy", rows)
    model = tmp_path / "model.npz"
    report = analyse("rbm train", data=data, hidden=5, reward=-1, resolution=2.5, output=model)
    values, machine = json.loads(json.dumps(report.to_dict(), default=str)), RBM.load(model)
    spectrum = exact_spectrum(machine)
    assert (machine.reward, machine.resolution, values["target_resolution"]) == (-1, 2.5, 2.5)
    assert (values["resolution"], values["relevance"]) == (spectrum.resolution, spectrum.relevance)


@pytest.mark.slow
def test_a_reward_of_four_comes_near_the_ideal_limit_on_the_digits():
    digits = reduce_images(read_idx(locate("mnist_train_images"))[:20_000])
    plain = exact_spectrum(RBM(12).fit(digits), data=digits)
    machine = RBM(12, reward=4, resolution=plain.resolution).fit(digits)
    found = exact_spectrum(machine, data=digits)
    assert machine.converged_
    assert "away from the data" in machine.trajectory_.used["choice"]
    assert found.ideal_relevance - found.relevance < 0.15
    assert found.resolution == pytest.approx(plain.resolution, abs=0.05)
    assert plain.log_likelihood - found.log_likelihood < 0.8
