"""The steps that test the principle, and those that judge the default training."""

import itertools

import numpy as np
import pandas as pd
import pytest

from olmcore._engine.config import load_config
from olmcore._errors import InputError
from olmcore._numerics import entropy
from olmcore._pipeline.principle.claims import bend, judge_information
from olmcore._pipeline.principle.datasets import Labelled, noisy_patterns
from olmcore._pipeline.principle.kin import Kin
from olmcore._pipeline.principle.knowledge import joint, knowledge
from olmcore._pipeline.rbm.experiments import plan_runs
from olmcore._pipeline.retrained.swings import weigh_clusters
from olmcore._pipeline.study.tables import naming_cells
from olmcore._storage.bundle import bundle_root
from olmcore.rbm import RBM, RBMParameters


def copier(bias):
    """Return a machine whose hidden units copy the visible ones, which are on with these odds."""
    size = len(bias)
    return RBMParameters(40 * np.eye(size), np.full(size, -20), np.array(bias) - 20)


def random_machine(rng):
    return RBMParameters(rng.normal(size=(7, 12)), rng.normal(size=7), rng.normal(size=12))


def test_kin_are_the_machines_that_a_user_would_get():
    bits = noisy_patterns("tree", 2500, 0).bits[:, :16]
    kin = Kin(bits, 4, 3)
    kin.train(-1, 2)
    alone = RBM(4, reward=2, resolution=2, seed=3).fit(bits, independent=True, threads=1)
    assert np.array_equal(kin.train(2, 2).weights, alone.parameters_.weights)


def test_the_joint_table_against_a_plain_sum():
    rng = np.random.default_rng(0)
    model, bits = random_machine(rng), rng.integers(2, size=(30, 12), dtype=np.uint8)
    labels = rng.integers(3, size=30)
    states = np.array(list(itertools.product([0, 1], repeat=7)))[:, ::-1]
    chances = np.exp((bits @ model.weights.T + model.hidden_bias) @ states.T)
    expected = np.eye(4)[labels].T @ (chances / chances.sum(axis=1, keepdims=True)) / 30
    np.testing.assert_allclose(joint(model, Labelled(bits, labels), 4), expected, atol=1e-12)


def test_the_information_is_that_of_a_known_feature_and_has_no_bias():
    rng = np.random.default_rng(1)
    bits = rng.integers(2, size=(4000, 7), dtype=np.uint8)
    known = knowledge(copier(np.zeros(7)), Labelled(bits, bits[:, :2] @ [1, 2]), 0.5)
    assert known["information"] == pytest.approx(np.log(4), abs=0.005)
    assert known["energy_information"] == pytest.approx(0, abs=1e-9)
    # Counting alone would give 0.14.
    unrelated = knowledge(copier(np.zeros(7)), Labelled(bits, rng.integers(10, size=4000)), 0.5)
    assert abs(unrelated["information"]) < 0.04


def test_balancing_undoes_a_swing_between_clusters():
    rng = np.random.default_rng(2)
    bits = (rng.random((5000, 3)) < [0.3, 0.5, 0.5]).astype(np.uint8)
    share = bits[:, 0].mean()
    found = weigh_clusters(copier([3, 0, 0]), Labelled(bits, bits[:, 0].astype(np.intp)), 0)
    swung = 1 / (1 + np.exp(-3))
    assert found["misplaced"] == pytest.approx(swung - share, abs=1e-6)
    for name, p in (("resolution", swung), ("balanced_resolution", share)):
        assert found[name] == pytest.approx(entropy(np.array([p, 1 - p])) + np.log(4), abs=1e-6)


def test_an_exponential_has_no_bend_and_a_gaussian_has_its_own():
    energy = np.linspace(0, 20, 201)
    for logs, expected in ((1.1 * energy, 0), (energy - (energy - 10) ** 2 / 4, 0.5**0.5)):
        p = np.exp(logs - energy) / np.exp(logs - energy).sum()
        levels = pd.DataFrame({"energy": energy, "degeneracy": np.exp(logs), "probability": p})
        assert bend(levels) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("effect", "noise", "outcome"),
    [(0.1, 0.001, "reproduced"), (0, 0.001, "differs"), (0.02, 0.5, "undecided")],
)
def test_the_claims_follow_the_effect_whatever_the_resolution_adds(effect, noise, outcome):
    keys = ["n_rows", "seed", "target_resolution", "reward"]
    table = pd.DataFrame(itertools.product([10, 99], range(6), [2, 4], [-1, 0, 1]), columns=keys)
    value = table["target_resolution"] + effect * table["reward"]
    value += noise * np.random.default_rng(3).normal(size=len(table))
    table = table.assign(dataset="flat", information=value, held_out_log_likelihood=value)
    table["relevance"] = table["reward"] + table["target_resolution"]
    assert [claim.outcome for claim in judge_information(table)] == 4 * [outcome]


def study(**settings):
    experiments = {"mine": {"hidden": [8], **settings}}
    return plan_runs(load_config(bundle_root(), {"rbm": {"experiments": experiments}}))


def test_a_study_is_refused_a_reward_before_anything_runs():
    with pytest.raises(InputError, match=r"mine\.reward: .* limit is 24"):
        study(reward=1, hidden=[8, 30])
    with pytest.raises(InputError, match=r"mine\.resolution: .* below n ln 2"):
        study(resolution=6)
    assert study(reward=-1, resolution=3)[-1].training["resolution"] == 3


def test_a_swept_resolution_does_not_hide_the_measured_one():
    variants = [{"experiment": "a", "folder": x, "training": {"resolution": x}} for x in (2, 3)]
    assert naming_cells(variants)[3] == {"experiment": "a", "target_resolution": 3}
