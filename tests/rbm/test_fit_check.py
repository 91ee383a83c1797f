"""The check of a machine against its data, and what `auto` does with it."""

import pickle
import warnings
from functools import partial

import numpy as np
import pytest
from rbm.clustered import SHARES, clusters, shares_of

from olmcore import OlmcoreWarning
from olmcore.rbm import (
    DBN,
    RBM,
    RBMParameters,
    check_fit,
    exact_spectrum,
    generate,
    measure_trajectory,
)


def twins(tilt, n_hidden=1, n_visible=40):
    """Two opposite clusters, whose odds are e^tilt."""
    weights = np.full((n_hidden, n_visible), 5 / n_hidden**0.5)
    hidden_bias = -weights.sum(axis=1) / 2 + tilt / n_hidden
    return RBMParameters(weights, hidden_bias, -weights.sum(axis=0) / 2)


@pytest.mark.parametrize("n_rows", [30, 300, 5000])
def test_a_machine_passes_on_its_own_samples(n_rows):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        model = RBMParameters(*(rng.normal(0, 1, shape) for shape in [(5, 12), 5, 12]))
        rows = generate(model, n_rows, seed=seed).states
        found = check_fit(model, rows, seed=seed, threads=1)
        # Independent units that are fitted to a few rows can flatter them.
        assert found.converged or (n_rows == 30 and "independent" in found.reason)


@pytest.mark.parametrize("n_hidden", [1, 40])
@pytest.mark.parametrize(("tilt", "passes"), [(0, True), (0.1, True), (0.8, False), (9, False)])
def test_wrong_shares_fail(n_hidden, tilt, passes):
    rows = generate(twins(0), 4000).states if n_hidden == 1 else np.tile([[0], [1]], (2000, 40))
    found = check_fit(twins(tilt, n_hidden), rows, threads=1)
    assert found.converged == passes
    assert passes or "wrong shares" in found.reason
    assert found.mismatch == pytest.approx(np.tanh(tilt / 2), abs=0.08)


def test_a_machine_that_has_learnt_nothing_fails():
    rows = generate(twins(0), 230).states
    means = rows.mean(axis=0)
    found = check_fit(
        RBMParameters(np.zeros((3, 40)), np.zeros(3), np.log(means / (1 - means))), rows
    )
    assert "hardly learnt" in found.reason
    assert found.log_likelihood == pytest.approx(found.independent_log_likelihood, abs=1e-3)


def test_a_machine_a_little_worse_than_independent_units_fails():
    rows = np.random.default_rng(0).random((2000, 20)) < 0.5
    found = check_fit(RBMParameters(np.zeros((3, 20)), np.zeros(3), np.full(20, 0.25)), rows)
    assert found.log_likelihood / found.independent_log_likelihood < 1.015
    assert "worse than independent" in found.reason


def test_collapsed_pcd_is_kept_only_if_it_is_named():
    data = clusters(0)
    with pytest.warns(OlmcoreWarning, match="do not fall where the data do|worse than"):
        named = RBM(8, method="pcd", epochs=30).fit(data.train)
    assert named.converged_ is False
    with warnings.catch_warnings(action="error"):
        mended = RBM(8, epochs=30).fit(data.train, threads=1)
    assert mended.converged_ and "set aside" in mended.trajectory_.used["choice"]
    np.testing.assert_allclose(shares_of(mended, data), SHARES, atol=0.03)


def test_sound_pcd_is_kept():
    rows = clusters(0, bits=12, rows=1000, redrawn=0.4).train
    machine, named = (RBM(4, method=m, learning_rate=0.05).fit(rows) for m in ("auto", "pcd"))
    assert machine.converged_ and machine.trajectory_.used["method"] == "pcd"
    assert np.array_equal(machine.parameters_.weights, named.parameters_.weights)


@pytest.mark.parametrize("kind", ["bits", "probabilities", "letters"])
def test_brief_pcd_gets_the_same_check_later_whatever_becomes_of_the_rows(kind):
    rng = np.random.default_rng(0)
    chances, weights = rng.random((200, 43), np.float32), rng.uniform(1, 2, 200)
    rows = {"bits": chances < 0.3, "probabilities": chances, "letters": (3 * chances).astype("u1")}
    units = "potts" if kind == "letters" else "binary"
    now, later = (
        RBM(40, method="pcd", epochs=5, units=units).fit(
            rows[kind], sample_weight=weights, check=check
        )
        for check in (True, None)
    )
    rows[kind][:], weights[:100] = 0, 0
    assert later.converged_ is True and later.trajectory_.check == now.trajectory_.check


@pytest.mark.parametrize("use", ["converged_", "save", "pickle"])
@pytest.mark.parametrize(("kind", "size"), [(RBM, 30), (DBN, [30])])
def test_a_brief_collapse_is_reported_before_the_machine_leaves(kind, size, use, tmp_path):
    rows = clusters(0, rows=2000).train
    with warnings.catch_warnings(action="ignore"):
        machine = kind(size, method="pcd", epochs=20).fit(rows)
    with pytest.warns(OlmcoreWarning, match="do not fall where the data do|worse than"):
        if use == "save":
            machine.save(tmp_path / "m.npz")
            machine = kind.load(tmp_path / "m.npz")
        elif use == "pickle":
            stored = pickle.dumps(machine)
            assert np.packbits(rows[:20], axis=1, bitorder="little").tobytes() not in stored
            machine = pickle.loads(stored)
        assert machine.converged_ is False


@pytest.mark.parametrize(
    "use", [RBM.spectrum, exact_spectrum, measure_trajectory, partial(RBM.sample, n_samples=10)]
)
def test_a_brief_collapse_is_reported_before_the_machine_is_measured(use):
    with warnings.catch_warnings(action="ignore"):
        machine = RBM(22, method="pcd", epochs=20).fit(clusters(0, rows=2000).train)
    with pytest.warns(OlmcoreWarning, match="do not fall where the data do|worse than"):
        use(machine)


def opposites(shares, seed=0):
    """Noisy copies of two patterns and their opposites, whose mean tells nothing of the pairs."""
    one, two = np.random.default_rng(0).random((2, 40)) < 0.5
    rng = np.random.default_rng(seed)
    rows = np.array([one, ~one, two, ~two])[rng.choice(4, 3000, p=shares)]
    return rows ^ (rng.random(rows.shape) < 0.05)


@pytest.mark.parametrize(
    ("learnt", "seen", "passes"),
    [
        ([0.4, 0.4, 0.1, 0.1], [0.4, 0.4, 0.1, 0.1], True),
        ([0.25, 0.25, 0.25, 0.25], [0.5, 0.5, 0, 0], False),
        ([0.25, 0.25, 0.25, 0.25], [0.45, 0.45, 0.05, 0.05], False),
        ([0.5, 0.5, 0, 0], [0.4, 0.4, 0.1, 0.1], False),
    ],
)
def test_the_right_mean_does_not_hide_wrong_shares(learnt, seen, passes):
    machine = RBM(8).fit(opposites(learnt), threads=1)
    assert check_fit(machine, opposites(seen, 1)).converged == passes


def test_a_correlation_may_be_missed_only_for_want_of_units():
    rows = opposites([0.4, 0.4, 0.1, 0.1])
    one = RBM(1).fit(rows, threads=1)
    assert one.converged_
    small = one.parameters_
    padded = np.pad(small.weights, ((0, 7), (0, 0))), np.pad(small.hidden_bias, (0, 7))
    idle = RBMParameters(*padded, small.visible_bias)
    assert "along axis 2" in check_fit(idle, rows).reason


def test_the_check_can_be_declined():
    assert RBM(2, method="pcd").fit(np.eye(6), check=False).converged_ is None


def test_a_machine_of_masked_cells_passes():
    rows = opposites([0.4, 0.4, 0.1, 0.1])[:600, :16]
    masked = np.ma.array(rows, mask=np.random.default_rng(0).random(rows.shape) < 0.4)
    assert RBM(4).fit(masked, threads=1).converged_


def test_sequences_are_weighted_as_they_were_in_training():
    rng = np.random.default_rng(0)
    codes = np.vstack([rng.integers(4, size=(300, 20)), np.zeros((300, 20), int)])
    letters = np.array(list("ACGT"))[codes]
    machine = RBM(2, units="potts", identity=0.8).fit(letters, threads=1)
    assert check_fit(machine, letters).converged
    assert not check_fit(machine.parameters_, letters).converged
