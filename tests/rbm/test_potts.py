"""Potts visible units: exact results, letters and files."""

import h5py
import numpy as np
import pandas as pd
import pytest
from rbm import spectrum_twin
from rbm.potts_twin import all_sequences, hidden_log_weights, joint, random_potts
from scipy.special import logsumexp

from olmcore import InputError, OlmcoreWarning
from olmcore._pipeline.data.prepared import load_alphabet, load_prepared
from olmcore.rbm import RBM, RBMParameters, exact_spectrum, log_partition
from olmcore.rbm._io.files import load_model
from olmcore.rbm._model import observables
from olmcore.rbm._model.letters import PROTEIN, encode, learn_letters, spell, visible_states


def close(value):
    return pytest.approx(value, abs=1e-9, rel=0)


@pytest.mark.parametrize(
    ("shape", "scale"),
    [
        ((1, 1, 2), 1),
        ((5, 3, 4), 2),
        ((10, 31, 21), 0.5),
        ((14, 5, 3), 1),
        ((13, 9, 4), 35),  # Some sites are steep and some are not.
        ((7, 17, 5), 1000),
        ((6, 2, 256), 1),
        ((6, 900, 3), 3),
    ],
)
def test_spectrum_matches_brute_force(cpu_path, shape, scale):
    model = random_potts(*shape, scale)
    log_weights = hidden_log_weights(model)
    log_z = logsumexp(log_weights)
    energies = log_z - log_weights
    p, (centres, place) = np.exp(-energies), spectrum_twin.bins(energies, 0.5)
    result = exact_spectrum(model)
    assert (result.log_z, log_partition(model)) == close((log_z, log_z))
    assert (result.resolution, result.max_energy) == close((p @ energies, energies.max()))
    assert result.relevance == close(spectrum_twin.entropy(np.bincount(place, p)))
    assert result.binned[0].energy.tolist() == centres.tolist()
    assert result.binned[0].degeneracy.tolist() == np.bincount(place).tolist()
    states = spectrum_twin.all_states(model.n_hidden)
    assert observables.hidden_log_weight(model, states) == close(log_weights)


def test_observables_agree_with_the_joint_distribution(cpu_path):
    model = random_potts(4, 3, 3, alphabet="xyz")
    p, codes, states = joint(model), all_sequences(model), spectrum_twin.all_states(4)
    given_x, given_s = p / p.sum(axis=0), p / p.sum(axis=1, keepdims=True)
    letters, machine = np.array(list("xyz"))[codes], RBM.from_parameters(model)
    assert machine.score_samples(letters) == close(np.log(p.sum(axis=0)))
    assert observables.hidden_probabilities(model, letters) == close(given_x.T @ states)
    assert observables.visible_probabilities(model, states) == close(
        np.tensordot(given_s, np.eye(3)[codes], 1)
    )
    result = exact_spectrum(model, data=codes)
    assert result.log_likelihood == close(np.log(p.sum(axis=0)).mean())
    assert result.conditional_entropy == close(spectrum_twin.entropy(given_x) / 27)


def test_a_site_with_fewer_letters_never_takes_the_others():
    model = random_potts(3, 2, 3, alphabet=[["a", "b", "c"], ["yes", "no"]])
    rows = [[first, second] for first in "abc" for second in ("yes", "no")]
    assert logsumexp(RBM.from_parameters(model).score_samples(rows)) == close(0)


@pytest.mark.parametrize(
    ("data", "alphabet"),
    [
        (["GA.", "cag"], ["-ACG"] * 3),
        ([PROTEIN[1:17], "X" * 16], [PROTEIN + "X"] * 16),
        (np.array([[10.0, -1], [2, 2]]), [["-1", "2", "10"]] * 2),
        (pd.DataFrame({"a": ["red", "blue"], "b": [3, 1]}), [["blue", "red"], "13"]),
    ],
)
def test_alphabets_are_learnt_and_encoding_twice_changes_nothing(data, alphabet):
    codes, learnt = learn_letters(data)
    assert learnt == tuple(map(tuple, alphabet))
    for again in (data, codes, spell(codes, learnt)):
        assert np.array_equal(encode(again, learnt), codes)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (["ACG", "AC"], "Sequence 2 has 2 letters, but the first has 3"),
        ([[1, 2], [1]], "Sequence 2 has 1 letters"),
        ([["a", None]], "Row 1, column 2 holds None"),
        ([["a", np.nan]], "holds nan"),
        (np.array([[1, 0.5]]), "holds 0.5"),
        (np.arange(600).reshape(-1, 2) * [0, 1], "most of them in column 2"),
        (["AA", "AA"], "nothing to learn"),
        ([], "shape"),
        ([1, 2], "shape"),
    ],
)
def test_what_is_not_letters_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        learn_letters(data)


@pytest.mark.parametrize(
    ("alphabet", "data", "message"),
    [
        ("ACG", ["AC", "AX"], "Row 2, column 2 holds 'X'.*A C G"),
        ("ACG", ["ACG"], "3 columns, but the model has 2 sites"),
        ("ACG", [[0, 3]], "holds '3'"),
        ("123", [[0, 1]], "holds '0'"),
        (None, [[0, -1]], "holds '-1'"),
        (None, ["AC"], "does not name its 3 letters"),
    ],
)
def test_data_that_do_not_fit_the_units_are_refused(alphabet, data, message):
    with pytest.raises(InputError, match=message):
        exact_spectrum(random_potts(2, 2, 3, alphabet=alphabet), data=data)


def test_a_plain_file_opens_and_says_which_letters_it_assumes(tmp_path):
    arrays = vars(random_potts(2, 3, 21)).copy()
    del arrays["alphabet"], arrays["origin"]
    np.savez(tmp_path / "plain.npz", **arrays)
    with pytest.warns(OlmcoreWarning, match=PROTEIN):
        assert visible_states(load_model(tmp_path / "plain.npz"), ["-AY"]).tolist() == [[0, 1, 20]]
    for alphabet in (PROTEIN[::-1], list(PROTEIN[::-1])):
        np.savez(tmp_path / "named.npz", **arrays, alphabet=alphabet)
        assert visible_states(load_model(tmp_path / "named.npz"), ["-AY"]).tolist() == [[20, 19, 0]]


def test_both_kinds_of_model_are_saved_in_one_format(tmp_path):
    potts = random_potts(2, 2, 3, alphabet=[["a", "b", "c"], ["été", "=1"]])
    for model in (potts, spectrum_twin.random_model(2, 3)):
        RBM.from_parameters(model).save(tmp_path / "m.npz")
        with np.load(tmp_path / "m.npz") as file:
            assert file["format_version"] == 2
        np.testing.assert_equal(vars(load_model(tmp_path / "m.npz")), vars(model))


def test_rbms_stores_sites_by_letters_by_hidden(tmp_path):
    model = random_potts(21, 21, 21, alphabet=PROTEIN)
    with h5py.File(tmp_path / "m.h5", "w") as file:
        file["model_type"] = "PBRBM"
        file["update_5/params/weight_matrix"] = model.weights.transpose(1, 2, 0)
        file["update_5/params/vbias"] = model.visible_bias
        file["update_5/params/hbias"] = model.hidden_bias
    np.testing.assert_equal(vars(load_model(tmp_path / "m.h5")), vars(model))


@pytest.mark.parametrize(
    ("shapes", "alphabet", "message"),
    [
        ([(4, 3, 2), 2, (4, 3)], None, "hidden x sites x letters. Transpose"),
        ([(2, 4, 1), 2, (4, 1)], None, "2 to 256 letters"),
        ([(2, 4, 3), 2, (4, 3)], "AB", "alphabet has 2 letters"),
        ([(2, 4, 3), 2, (4, 3)], "ABA", "twice"),
        ([(2, 4), 2, 4], "AB", "needs Potts units"),
    ],
)
def test_bad_parameters_are_refused(shapes, alphabet, message):
    with pytest.raises(InputError, match=message):
        RBMParameters(*map(np.zeros, shapes), alphabet)


def test_version_2_files_open(fixtures):
    machine = RBM.load(fixtures / "rbm-model-v2.npz")
    alphabet = (("-", "A", "C"), ("no", "yes"))
    assert machine.parameters_.weights.tolist() == [[[0, 1, 2], [3, 4, 0]]]
    assert [snapshot.alphabet for snapshot in machine.trajectory_.snapshots] == [alphabet] * 2
    prepared = fixtures / "prepared-v2.npz"
    letters = spell(load_prepared(prepared), load_alphabet(prepared))
    assert letters.tolist() == [["C", "no"], ["A", "yes"]]
