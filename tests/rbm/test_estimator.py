import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline

from olmcore import InputError
from olmcore.data._datasets.mnist import reduce_images
from olmcore.data._datasets.registry import locate
from olmcore.data._tables.idx import read_idx
from olmcore.rbm import RBM, RBMParameters, exact_spectrum

LABELS = np.arange(300) % 2
DATA = np.random.default_rng(0).random((300, 6)) < np.where(LABELS[:, None], 0.9, 0.1)


def test_pcd_learns_reduced_mnist():
    images = reduce_images(read_idx(locate("mnist_train_images")))
    assert RBM(20, method="pcd").fit(images).score(images) > -38


def test_probabilities_add_up_to_one():
    every_state = list(itertools.product([0, 1], repeat=6))
    assert np.exp(RBM(3).fit(DATA).score_samples(every_state)).sum() == pytest.approx(1, abs=1e-12)


def test_large_model_is_scored_by_annealing():
    independent = RBMParameters(np.zeros((40, 50)), np.ones(40), np.zeros(50))
    assert RBM.from_parameters(independent).score(np.eye(50)) == pytest.approx(
        -50 * np.log(2), abs=0.02
    )


def test_saved_machine_keeps_its_settings_and_snapshots(tmp_path):
    machine = RBM(3, method="cd", epochs=4, snapshots=3, seed=5).fit(DATA)
    machine.save(tmp_path / "m.npz")
    loaded = RBM.load(tmp_path / "m.npz")
    assert repr(loaded) == "RBM(n_hidden=3, method='cd', epochs=4, snapshots=3, seed=5)"
    assert loaded.trajectory_.epochs == machine.trajectory_.epochs
    assert loaded.spectrum().log_z == machine.spectrum().log_z
    assert np.array_equal(loaded.sample(9).states, machine.sample(9).states)


def test_works_inside_scikit_learn():
    machine = RBM(2, method="pcd", learning_rate=0.1)
    assert (
        make_pipeline(clone(machine), LogisticRegression()).fit(DATA, LABELS).score(DATA, LABELS)
        > 0.95
    )
    assert make_pipeline(clone(machine)).fit(DATA).transform(DATA).shape == (300, 2)
    assert GridSearchCV(machine, {"epochs": [1, 60]}, cv=2).fit(DATA).best_params_ == {"epochs": 60}


def test_from_sklearn_is_the_same_machine():
    theirs = BernoulliRBM(4, random_state=0).fit(DATA)
    np.testing.assert_allclose(RBM.from_sklearn(theirs).transform(DATA), theirs.transform(DATA))
    with pytest.raises(InputError, match="not a fitted BernoulliRBM"):
        RBM.from_sklearn(BernoulliRBM())


def test_misuse_is_explained():
    with pytest.raises(InputError, match="Call fit first"):
        RBM().transform(DATA)
    with pytest.raises(InputError, match="no setting 'n_components'"):
        RBM().set_params(n_components=3)
    with pytest.raises(InputError, match="seed must be a whole number"):
        RBM(seed=None).fit(DATA)
    with pytest.raises(InputError, match="rows of equal length"):
        RBMParameters([[1, 2], [3]], [0, 0], [0, 0])
    with pytest.raises(InputError, match="5 columns"):
        RBM(2, epochs=1).fit(DATA).transform(DATA[:, :5])


def test_the_spectrum_matches_a_frames_columns_by_name():
    frame = pd.DataFrame(DATA, columns=list("abcdef")).assign(a=False)
    machine = RBM(2, epochs=2).fit(frame)
    found = exact_spectrum(machine, data=frame.iloc[:, ::-1]).log_likelihood
    assert found == pytest.approx(machine.score(frame.to_numpy()), abs=1e-9)


@pytest.mark.parametrize("snapshots", [2999, 3000, 4000])
def test_a_snapshot_after_nearly_every_update(snapshots):
    epochs = RBM(1, method="pcd", epochs=3000, snapshots=snapshots).fit(DATA[:5]).trajectory_.epochs
    assert len(epochs) == min(snapshots, 3000) and epochs[-1] == 3000
    assert np.all(np.diff(epochs) > 0)
