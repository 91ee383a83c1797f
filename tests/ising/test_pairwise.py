import math
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import chisquare

from olmcore import InputError, OlmcoreWarning
from olmcore.data import read_binary, read_ising_model
from olmcore.ising import IsingModel, fit_pairwise
from olmcore.ising._pairwise import exact
from olmcore.ising._pairwise.pseudo import PseudoLikelihood
from olmcore.ising._pairwise.sample import gather
from olmcore.ising._pairwise.sampled import Chains
from olmcore.ising._pairwise.terms import Terms
from olmcore.ising._sampling.replicas import group_links

VARIANTS = list(product([True, False], ["spin", "binary"]))


def every_row(n):
    return np.arange(2**n)[:, None] >> np.arange(n) & 1


def random_model(n, seed=0, scale=1.0):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(0, scale / math.sqrt(n), (n, n)), 1)
    return upper + upper.T, rng.normal(0, 0.3, n)


def log_p(couplings, fields, coding="spin"):
    """The twin of the enumeration: ln p of `every_row`."""
    units = every_row(len(fields)) if coding == "binary" else 2 * every_row(len(fields)) - 1
    log_weights = ((units @ couplings / 2 + fields) * units).sum(axis=1)
    return log_weights - logsumexp(log_weights)


def drawn(n, size, seed=0):
    p = np.exp(log_p(*random_model(n, seed)))
    return every_row(n)[np.random.default_rng(seed).choice(2**n, size, p=p)]


@pytest.mark.parametrize(("n", "bits"), [(2, 17), (3, 17), (9, 17), (9, 5)])
def test_enumeration_gives_every_moment_of_four_spins(monkeypatch, n, bits):
    monkeypatch.setattr(exact, "_BLOCK_BITS", bits)
    monkeypatch.setattr(exact, "_TASK_BITS", bits + 2)
    model, rows = random_model(n, scale=3), every_row(n)
    states, p = exact.Enumeration(n, 2), np.exp(log_p(*model))
    sums, masks = states(*model), np.flatnonzero(rows.sum(axis=1) <= 4)
    products = (-1.0) ** ((1 - rows) @ rows[masks].T)
    assert states.moments(sums, masks) == pytest.approx(p @ products, abs=1e-12)
    assert states.activity(sums) == pytest.approx(np.bincount(rows.sum(axis=1), p))


@pytest.mark.parametrize(("fields", "coding"), VARIANTS)
def test_a_models_own_probabilities_give_it_back(fields, coding):
    couplings, h = random_model(7)
    logs = log_p(couplings, h * fields, coding)
    fit = fit_pairwise(every_row(7), weights=np.exp(logs), fields=fields, coding=coding)
    assert fit.couplings == pytest.approx(couplings, abs=1e-8)
    assert fit.fields == pytest.approx(h * fields, abs=1e-8)
    assert fit.converged
    assert fit.captured == pytest.approx(1)
    assert (fit.resolution, -fit.log_likelihood) == pytest.approx([-np.exp(logs) @ logs] * 2)
    assert fit.score(every_row(7)[5:6]) == pytest.approx(logs[5])
    assert fit.model_triplets == pytest.approx(fit.data_triplets, abs=1e-9)
    assert fit.model_activity == pytest.approx(fit.data_activity)


def test_moments_match_and_triplets_are_connected():
    data = drawn(8, 700)
    fit, spins, states = fit_pairwise(data), 2 * data - 1, 2 * every_row(8) - 1
    p = np.exp(log_p(fit.couplings, fit.fields))
    assert p @ states == pytest.approx(spins.mean(axis=0), abs=1e-10)
    assert (states.T * p) @ states == pytest.approx(spins.T @ spins / 700, abs=1e-10)
    centred = (spins - spins.mean(axis=0))[:, fit.triplets]
    assert fit.data_triplets == pytest.approx(centred.prod(axis=2).mean(axis=0))


@pytest.mark.parametrize(("fields", "coding"), VARIANTS)
def test_a_penalised_fit_is_where_finite_differences_vanish(fields, coding):
    data, l2, terms = drawn(4, 300), 0.1, Terms(4, fields, coding)
    fit = fit_pairwise(data, l2=l2, fields=fields, coding=coding)
    couplings = fit.couplings / (4 if coding == "binary" else 1)
    h = fit.fields / 2 + couplings.sum(axis=1) if coding == "binary" else fit.fields
    best = terms.vector(h, couplings)[-terms.size :]

    def objective(parameters):
        logs = log_p(*terms.model(parameters))[data @ 2 ** np.arange(4)]
        return logs.mean() - l2 / 2 * parameters @ parameters

    slopes = [objective(best + step) - objective(best - step) for step in 1e-5 * np.eye(len(best))]
    assert np.abs(slopes).max() < 1e-12
    assert fit.converged
    assert fit.misfit > 0.1


def test_counts_spins_and_mirror_images_are_the_rows_that_they_stand_for():
    data = drawn(5, 400)
    rows, counts = np.unique(data, axis=0, return_counts=True)
    plain, counted = fit_pairwise(data), fit_pairwise(2 * rows - 1, weights=counts)
    assert counted.couplings == pytest.approx(plain.couplings)
    assert (counted.n_samples, counted.unique_share) == pytest.approx((400, plain.unique_share))
    both, symmetric = fit_pairwise(np.vstack([data, 1 - data])), fit_pairwise(data, symmetrise=True)
    assert symmetric.couplings == pytest.approx(both.couplings)
    assert symmetric.data_entropy == pytest.approx(both.data_entropy)
    assert not symmetric.fields.any()


def test_a_data_frames_columns_are_scored_by_name():
    table = pd.DataFrame(drawn(3, 200), columns=list("abc"))
    fit = fit_pairwise(table)
    assert fit.score(table[["c", "a", "b"]]) == pytest.approx(fit.log_likelihood)


def test_independent_data_have_nothing_to_capture():
    fit = fit_pairwise(every_row(3), l2=0)
    assert not fit.couplings.any()
    assert math.isnan(fit.captured)


@pytest.mark.parametrize(
    ("symmetrise", "bits", "captured"),
    [(False, (8.423211, 4.729812, 4.411846), 0.9207), (True, (9, 5.066362, 4.852014), 0.9483)],
)
def test_the_supreme_court(shared_file, symmetrise, bits, captured):
    votes = read_binary(shared_file("SCOTUS_n9_N895_Data.dat"), header=False).values
    fit = fit_pairwise(votes, symmetrise=symmetrise)
    entropies = np.array([fit.independent_entropy, fit.resolution, fit.data_entropy])
    assert entropies / math.log(2) == pytest.approx(bits, abs=1e-6)
    of_rows = (entropies[0] - entropies[1]) / (entropies[0] - entropies[2])
    assert of_rows == pytest.approx(captured, abs=1e-4)
    assert fit.captured_lower < captured < fit.captured_upper


def without(rows, *patterns):
    return rows[~np.any([(rows[:, : len(p)] == p).all(axis=1) for p in patterns], axis=0)]


@pytest.mark.parametrize(
    ("rows", "settings", "words"),
    [
        (without(every_row(4), [1]), {}, "Column 'a' is constant"),
        (without(every_row(4), [1, 1]), {}, "Columns 'a' and 'b' are never both on"),
        (without(every_row(4), [0, 1]), {}, "'a' and 'b' are never off and on"),
        (without(every_row(4), [0, 1], [1, 0]), {"symmetrise": True}, "are never different"),
        (without(every_row(4), [1, 1]), {"fields": False, "coding": "binary"}, "never both on"),
        (every_row(4)[every_row(4).sum(axis=1) == 2], {}, "sum of columns 'a', 'b', 'c', 'd'"),
        # Every pair has all four cells, and yet the three couplings must go to minus infinity.
        (without(every_row(4), [0, 0, 0], [1, 1, 1]), {}, "Columns 'a', 'b', 'c' lack"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*only the penalty")
def test_an_infinite_parameter_is_refused_and_the_penalty_named_cures_it(rows, settings, words):
    table = pd.DataFrame(rows, columns=list("abcd"))
    with pytest.raises(InputError, match=f"{words}.* such as `l2=0") as refusal:
        fit_pairwise(table, l2=0, **settings)
    fit = fit_pairwise(table, l2=refusal.value.l2, **settings)
    assert fit.converged
    assert fit.to_frame()["value"].abs().max() < 3


def test_a_parameter_that_only_the_penalty_holds_is_named():
    with pytest.warns(OlmcoreWarning, match="Column 1 is constant, so only the penalty"):
        fit_pairwise(without(every_row(3), [1]), l2=1e-6)


@pytest.mark.parametrize("read", [IsingModel.load, read_ising_model])
def test_a_saved_model_reads_back_in_its_coding(tmp_path, read):
    fit = fit_pairwise(drawn(4, 300), coding="binary", names=list("wxyz"))
    fit.save(tmp_path / "fit.npz")
    model = read(tmp_path / "fit.npz")
    assert model.coding == "binary"
    assert np.array_equal(model.couplings, fit.couplings)
    assert np.array_equal(model.fields, fit.fields)


@pytest.mark.slow
def test_the_held_out_error_covers_the_true_likelihood():
    scores = []
    for seed in range(40):
        fit = fit_pairwise(drawn(4, 800, seed), held_out=0.25, seed=seed)
        true = np.exp(log_p(*random_model(4, seed))) @ log_p(fit.couplings, fit.fields)
        scores.append((fit.held_out_log_likelihood - true) / fit.held_out_error)
    assert fit.n_samples == 600
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.4


def test_gibbs_chains_draw_the_exact_probabilities(cpu_path):
    model = random_model(5, scale=1.5)
    chains = Chains(np.ones((16_384, 5), np.int8), np.random.default_rng(0))
    for _ in range(10):
        chains.advance(group_links(*model), 0.8, 3)
    spins = chains.spins
    counts = np.bincount((spins > 0) @ 2 ** np.arange(5), minlength=32)
    expected = np.exp(log_p(0.8 * model[0], 0.8 * model[1])) * len(spins)
    assert chisquare(counts, expected).pvalue > 1e-3


def test_chains_report_the_energies_of_their_states(cpu_path):
    couplings, fields = random_model(7)
    chains = Chains(np.ones((96, 7), np.int8), np.random.default_rng(0))
    for _ in range(2):
        energies, spins = chains.advance(group_links(couplings, fields), 0.8), chains.spins
        twin = -((spins @ couplings / 2 + fields) * spins).sum(axis=1)
        assert energies == pytest.approx(twin, abs=1e-5)


def test_cooled_chains_leave_a_trap_that_has_no_weight():
    # Two cliques that prefer to agree, which no single flip or mirror image can bring about.
    couplings = 0.05 + 0.5 * np.kron(np.eye(2), np.ones((8, 8))) - 0.55 * np.eye(16)
    links = group_links(couplings, np.zeros(16))
    chains = Chains(np.ones((2048, 16), np.int8), np.random.default_rng(0))
    for start, end in pairwise(np.linspace(0, 1, 21)):
        chains.cool(links, start, end)
    trapped = np.mean(chains.spins[:, :8].sum(axis=1) * chains.spins[:, 8:].sum(axis=1) < 0)
    assert trapped < 0.01


def test_the_pseudo_likelihoods_gradient_is_its_finite_difference():
    terms, spins = Terms(4), 2 * drawn(4, 50) - 1
    at = terms.vector(*random_model(4, 1)[::-1])

    def pseudo(parameters):
        couplings, fields = terms.model(parameters)
        return -np.logaddexp(0, -2 * spins * (spins @ couplings + fields)).sum(axis=1).mean()

    slopes = [(pseudo(at + step) - pseudo(at - step)) / 2e-5 for step in 1e-5 * np.eye(len(at))]
    ours = PseudoLikelihood(gather(spins > 0, None, False), terms, 1)
    assert ours.gradient(at) == pytest.approx(slopes, abs=1e-5)
    assert ours.mean(at) == pytest.approx(pseudo(at))


@pytest.mark.parametrize(("fields", "coding"), VARIANTS[1:])
def test_sampling_comes_within_the_sampling_error_of_the_exact_fit(fields, coding):
    data, settings = drawn(8, 2000), {"fields": fields, "coding": coding}
    best = fit_pairwise(data, **settings)
    fit = fit_pairwise(data, method="sampled", steps=30, threads=1, **settings)
    assert (fit.method, fit.converged) == ("sampled", True)
    assert 0 < fit.misfit_error < 0.5
    # The data's own noise is worth 1 / 2N for each of the 28 couplings.
    assert 0 <= best.log_likelihood - fit.log_likelihood < 28 / 4000


def test_a_time_limit_shortens_the_refinement_and_avoids_enumeration():
    steps = []
    data = np.hstack([drawn(8, 4000, seed) for seed in range(3)])
    fit = fit_pairwise(
        data, time_limit=0, threads=1, progress=lambda done, total: steps.append(total)
    )
    assert (fit.method, steps[1]) == ("sampled", 2)


def test_sampling_that_is_too_short_says_so_whatever_the_threads():
    weights = np.rint(1e9 * np.exp(log_p(*random_model(6))))
    settings = {"weights": weights, "method": "sampled", "steps": 2}
    one, three = (fit_pairwise(every_row(6), threads=k, **settings) for k in (1, 3))
    assert np.array_equal(one.model.couplings, three.model.couplings)
    assert not one.converged
    assert one.misfit > 1
    assert "more steps" in one.reason


@pytest.mark.slow
def test_independent_blocks_of_a_large_model_are_fitted_and_measured():
    blocks = [drawn(8, 5000, seed) for seed in range(5)]
    fit = fit_pairwise(np.hstack(blocks), l2=0, sweeps=2048)
    assert (fit.method, fit.converged) == ("sampled", True)
    # The 640 couplings between blocks each gain 1 / 2N by fitting noise.
    expected = sum(fit_pairwise(block).log_likelihood for block in blocks) + 640 / 10_000
    assert fit.log_likelihood == pytest.approx(expected, abs=0.015 + 3 * fit.log_likelihood_error)
    assert fit.resolution == pytest.approx(-expected, abs=0.1)


@pytest.mark.parametrize(
    ("data", "settings", "words"),
    [
        ([[0], [1]], {}, "columns must be at least 2"),
        (np.ones((2, 2049)), {}, "at most 2,?048"),
        (np.ones((2, 31)), {"method": "exact"}, "at most 30 can be fitted exactly"),
        ([[0, 1], [-1, 1]], {}, "row 2, column 1 holds -1"),
        (every_row(2), {"weights": [1, 2]}, "2 weights for 4 rows"),
        (every_row(2), {"weights": [1, 2, -1, 1]}, "0 or more"),
        (every_row(2), {"l2": math.nan}, "l2 must be 0 or more"),
        ([[0, 1]], {"held_out": 0.2}, "cannot be split"),
        (every_row(2), {"coding": "potts"}, "coding must be"),
    ],
)
def test_bad_input_is_refused(data, settings, words):
    with pytest.raises(InputError, match=words):
        fit_pairwise(data, **settings)
