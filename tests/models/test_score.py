import itertools

import numpy as np
import pandas as pd
import pytest

from olmcore import IMAX, InputError
from olmcore.ising import IsingModel
from olmcore.models import score_rows
from olmcore.rbm import DBN, RBM, RBMParameters


def every_row(n, letters=2):
    return np.array(list(itertools.product(range(letters), repeat=n)))


def normalised(logs):
    return logs - np.logaddexp.reduce(logs)


def some_model(kind, rng):
    """Return a model, all its rows, and their ln p from the definition."""
    if kind == "potts":
        w, b, c = rng.normal(size=(3, 7, 3)), rng.normal(size=3), rng.normal(size=(7, 3))
        rows, sites = every_row(7, 3), np.arange(7)
        logs = c[sites, rows].sum(1) + np.logaddexp(0, w[:, sites, rows].sum(2).T + b).sum(1)
        return RBMParameters(w, b, c), rows, normalised(logs)
    rows = every_row(14)
    if kind == "binary rbm":
        w, b, c = rng.normal(size=(4, 14)), rng.normal(size=4), rng.normal(size=14)
        logs = rows @ c + np.logaddexp(0, rows @ w.T + b).sum(1)
        return RBMParameters(w, b, c), rows, normalised(logs)
    couplings, fields = np.triu(rng.normal(0, 0.4, (14, 14)), 1), rng.normal(size=14)
    s = rows if kind == "binary" else 2 * rows - 1
    return (
        IsingModel(couplings, fields, kind),
        rows,
        normalised(((s @ couplings + fields) * s).sum(1)),
    )


@pytest.mark.parametrize("kind", ["spin", "binary", "binary rbm", "potts"])
def test_a_row_has_the_probability_of_its_known_cells(kind):
    rng = np.random.default_rng(0)
    model, rows, truth = some_model(kind, rng)
    n = rows.shape[1]
    chosen = rows[rng.integers(len(rows), size=2 * n + 2)]
    missing = rng.permuted(np.arange(n) < np.arange(2 * n + 2)[:, None] // 2, axis=1)
    expected = [
        np.logaddexp.reduce(truth[((rows == row) | lacks).all(axis=1)])
        for row, lacks in zip(chosen, missing, strict=True)
    ]
    for data in (
        np.ma.masked_array(chosen, missing),
        pd.DataFrame(np.where(missing, np.nan, chosen)),
    ):
        found = score_rows(model, data, threads=1)
        np.testing.assert_allclose(found.log_p, expected, atol=1e-8)
        assert found.n_missing.tolist() == missing.sum(axis=1).tolist()
        assert found.log_likelihood == pytest.approx(np.mean(expected))
        assert (found.converged, found.log_likelihood_error, found.is_bound) == (True, 0, False)


def test_columns_are_matched_by_name_and_rows_keep_theirs(tmp_path):
    np.savez(tmp_path / "m.npz", couplings=np.zeros((2, 2)), fields=[2.0, 0.0], names=["a", "b"])
    frame = pd.DataFrame({"b": [0, 1], "a": [1, 0]}, index=["up", "down"])
    found = score_rows(tmp_path / "m.npz", frame, reference="down", weights=[3, 1]).to_frame()
    assert found.name.tolist() == ["up", "down"]
    assert found.difference.tolist() == pytest.approx([4, 0])
    with pytest.raises(InputError, match="lack the model's column 'a'"):
        score_rows(tmp_path / "m.npz", frame.rename(columns={"a": "c"}))
    with pytest.raises(InputError, match="No row is named 'left'"):
        score_rows(tmp_path / "m.npz", frame, reference="left")


def test_mutants_are_ranked_without_ln_z():
    rng = np.random.default_rng(1)
    w, b, c = rng.normal(size=(60, 5, 4)), rng.normal(size=60), rng.normal(size=(5, 4))
    mutants, wild = ["ACGTA", "CCGTA", "ACGTT"], "ACGTC"

    def weight(sequence):
        on = np.arange(5), ["ACGT".index(letter) for letter in sequence]
        return c[on].sum() + np.logaddexp(0, b + w[:, *on].sum(axis=1)).sum()

    for reference in wild, [wild], list(wild):
        found = score_rows(RBMParameters(w, b, c, "ACGT"), mutants, reference=reference)
        np.testing.assert_allclose(found.difference, [weight(m) - weight(wild) for m in mutants])
        assert found.converged and np.isnan(found.log_p).all()


def test_an_estimated_ln_z_is_right_within_its_error():
    links = np.random.default_rng(2).normal(0, 0.5, 49)
    found = score_rows(IsingModel(np.diag(links, 1)), np.ones((1, 50)), threads=1)
    truth = links.sum() - np.log(2) - np.log(2 * np.cosh(links)).sum()
    assert found.converged and 0 < found.log_likelihood_error < 0.05
    assert abs(found.log_likelihood - truth) < 4 * found.log_likelihood_error


def test_a_deep_network_gives_a_close_lower_bound(fixtures):
    rng = np.random.default_rng(3)
    low = RBMParameters(rng.normal(size=(4, 6)), rng.normal(size=4), rng.normal(size=6))
    top = RBMParameters(rng.normal(0, 0.5, (3, 4)), rng.normal(size=3), low.hidden_bias)
    network, rows, middle = DBN.load(fixtures / "dbn-model-v1.npz"), every_row(6), every_row(4)
    network.machines_, network.columns_ = (low, top), None
    fields = middle @ low.weights + low.visible_bias
    given = rows @ fields.T - np.logaddexp(0, fields).sum(axis=1)
    truth = np.logaddexp.reduce(given + score_rows(top, middle).log_p, axis=1)
    found = [score_rows(network, rows, seed=seed) for seed in range(40)]
    logs = np.array([each.log_p for each in found])
    assert found[0].is_bound
    assert -0.3 < (logs - truth).mean() < 0
    assert np.exp(logs).sum(axis=1).mean() == pytest.approx(1, abs=0.1)
    assert score_rows(network, rows[5:6]).log_p[0] == pytest.approx(logs[0, 5])


@pytest.mark.parametrize("name", ["rbm-model-v1", "rbm-model-v2"])
def test_a_saved_rbm_scores_as_it_does_itself(name, fixtures):
    machine = RBM.load(fixtures / f"{name}.npz")
    alphabet = machine.parameters_.alphabet or [(0, 1)] * machine.n_features_in_
    rows = [[site[k] for site in alphabet] for k in (0, -1)]
    found = score_rows(fixtures / f"{name}.npz", rows)
    np.testing.assert_allclose(found.log_p, machine.score_samples(rows))


@pytest.mark.parametrize(
    ("name", "said"),
    [("imax-model-v2", "IMAX model"), ("census-v1", "census"), ("prepared-v2", "not an RBM")],
)
def test_what_gives_rows_no_probability_is_refused(name, said, fixtures):
    with pytest.raises(InputError, match=said):
        score_rows(fixtures / f"{name}.npz", [[0, 1]])
    with pytest.raises(InputError, match="IMAX gives rows no probability"):
        score_rows(IMAX(), [[0, 1]])
