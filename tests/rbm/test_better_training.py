"""Centring, row weights, probabilities, the held-out set and the warning, as users meet them."""

import warnings

import numpy as np
import pandas as pd
import pytest

from olmcore import InputError, OlmcoreWarning
from olmcore.data import locate, read_idx
from olmcore.rbm import RBM
from olmcore.rbm._training.epochs import Epochs

MEANS = np.array([[0.9] * 4 + [0.1] * 4, [0.1] * 4 + [0.9] * 4])


def mixture(rows, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.random((rows, 8)) < MEANS[rng.integers(2, size=rows)]).astype(np.uint8)


def weights_of(machine):
    return machine.parameters_.weights.tobytes()


def test_counts_train_like_repeated_rows():
    rows, counts = mixture(30), np.arange(30) % 4
    machine = RBM(3, method="pcd", epochs=5)
    weighted = weights_of(machine.fit(rows, sample_weight=counts))
    assert weighted == weights_of(machine.fit(np.repeat(rows, counts, axis=0)))
    assert weighted != weights_of(machine.fit(rows))


def test_rows_are_visited_in_proportion_to_their_weights():
    weights = np.array([0, 0.1, 0.25, 0.6, 0.05, 0])
    epochs = Epochs(6, weights, 0, True)
    visits = np.array([np.bincount(epochs.order(i), minlength=6) for i in range(2000)])
    assert (np.abs(visits - 4 * weights) < 1).all()
    np.testing.assert_allclose(visits.mean(axis=0), 4 * weights, atol=4 * 0.5 / 2000**0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": [1, 2]}, "2 weights for 3 rows"),
        ({"sample_weight": [1, -2, 1]}, "row 2 of the data holds -2"),
        ({"sample_weight": [0, 0, 0]}, "are all 0"),
        ({"sample_weight": [1, np.nan, 1]}, "holds nothing"),
        ({"held_out": np.eye(4)}, "held-out data have 4 columns"),
        ({"held_out": [[0.5, 1.5, 0]]}, "row 1, column 2 holds 1.5"),
    ],
)
def test_bad_weights_and_held_out_rows_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        RBM(2).fit(np.eye(3), **options)


def test_probabilities_teach_the_distribution_of_their_bits():
    test = mixture(4000, 1)
    truth = np.log(np.where(test[:, None], MEANS, 1 - MEANS).prod(axis=2).mean(axis=1)).mean()
    machine = RBM(2, learning_rate=0.05, centred=True, steps=5).fit(np.tile(MEANS, (300, 1)))
    assert machine.score(test) == pytest.approx(truth, abs=0.05)
    assert np.ptp(machine.transform(MEANS), axis=0).max() > 0.8


def test_the_penalty_shrinks_the_weights():
    sizes = [
        np.abs(
            RBM(3, method="pcd", learning_rate=0.1, l2=l2).fit(mixture(200)).parameters_.weights
        ).sum()
        for l2 in (0, 0.02, 0.2)
    ]
    assert sizes[0] > 1.2 * sizes[1] > 1.44 * sizes[2]
    with pytest.raises(InputError, match="Lower l2"):
        RBM(3, method="pcd", l2=100).fit(mixture(200))


def test_held_out_rows_are_scored_and_not_learnt(tmp_path):
    rows, test = (pd.DataFrame(mixture(n, n), columns=list("abcdefgh")) for n in (200, 4000))
    machine = RBM(3, method="pcd", learning_rate=0.1).fit(rows, held_out=test[list("haebfcgd")])
    assert weights_of(machine) == weights_of(RBM(3, method="pcd", learning_rate=0.1).fit(rows))
    machine.save(tmp_path / "m.npz")
    curve = RBM.load(tmp_path / "m.npz").trajectory_.learning_curve
    assert curve.epoch.tolist() == list(range(3, 61, 3))
    assert curve.held_out_log_likelihood[-1] == pytest.approx(machine.score(test))
    assert curve.gap[-1] == pytest.approx(machine.score(rows) - machine.score(test))
    own = machine.score_samples(test)
    flips = [machine.score_samples(test.values ^ flip) - own for flip in np.eye(8, dtype=np.uint8)]
    pseudo = -np.logaddexp(0, flips).sum(axis=0).mean()
    assert curve.held_out_pseudo_likelihood[-1] == pytest.approx(pseudo, rel=0.1)


@pytest.mark.parametrize("n_hidden", [20, 60])
def test_a_machine_worse_than_independent_units_is_reported(n_hidden):
    rows = np.tile(mixture(200), 5)
    with pytest.warns(OlmcoreWarning, match="worse than independent units"):
        RBM(
            n_hidden, method="pcd", centred=False, learning_rate=0.5, schedule="constant", epochs=3
        ).fit(rows)
    # Noise alone must not raise the warning.
    with warnings.catch_warnings(action="error"):
        RBM(n_hidden, method="pcd").fit(np.random.default_rng(0).random((200, 40)) < 0.3)


@pytest.mark.slow
def test_centring_learns_inverted_digits_as_well():
    digits = read_idx(locate("mnist_train_images"))[:5000].reshape(-1, 784) > 127
    centred = [RBM(16, method="pcd", epochs=30).fit(x).score(x) for x in (digits, ~digits)]
    assert centred[0] == pytest.approx(centred[1], abs=2)
    assert (
        centred[1] > RBM(16, method="pcd", epochs=30, centred=False).fit(~digits).score(~digits) + 5
    )
