"""The chosen penalty, and the errors that come from the size of the data."""

import math

import numpy as np
import pytest

from olmcore import InputError, OlmcoreWarning
from olmcore._numerics import entropy
from olmcore.ising import fit_pairwise, measure_machine
from olmcore.ising._pairwise.fit import fit_model
from olmcore.ising._sampling.estimate import MIN_SWEEPS
from tests.ising.test_pairwise import drawn, every_row, log_p, random_model
from tests.ising_twin import binned, energies

N_SPINS = 8
PAIRS = np.triu_indices(N_SPINS, 1)


def source(kind, seed):
    couplings, fields = random_model(N_SPINS, seed)
    if kind == "aligned":
        return 0.17 * (1 - np.eye(N_SPINS)), fields / 3
    if kind == "rare":
        return couplings / 2, fields - 1.2 + couplings.sum(axis=1) / 2.4
    if kind == "pairs":
        return 0.9 * np.kron(np.eye(N_SPINS // 2), 1 - np.eye(2)), fields
    return couplings, fields


def series(p, n_rows, rng, renewal=1.0):
    """Rows of the law `p`, each of which repeats the last unless it is renewed."""
    fresh = rng.choice(len(p), n_rows, p=p)
    last = np.maximum.accumulate(np.arange(n_rows) * (rng.random(n_rows) < renewal))
    return every_row(N_SPINS)[fresh[last]]


def chain(couplings, fields, n_rows, rng):
    """A Markov chain that redraws two spins from one row to the next."""
    up = log_p(couplings, fields)
    state, states = rng.choice(len(up), p=np.exp(up)), []
    for spin, noise in zip(
        1 << rng.integers(N_SPINS, size=2 * n_rows), rng.logistic(size=2 * n_rows), strict=True
    ):
        state = state | spin if noise < up[state | spin] - up[state & ~spin] else state & ~spin
        states.append(state)
    return every_row(N_SPINS)[states[::2]]


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_few_rows_of_coins_keep_their_entropy(share):
    coins = np.random.default_rng(0).random((100, 18)) < share
    fit = fit_pairwise(coins, threads=1)
    assert "chosen by cross-validation" in fit.l2_reason
    assert (
        abs(fit.resolution - 18 * entropy(np.array([share, 1 - share])))
        < 2 * fit.resolution_error
        < 0.8
    )
    assert share != 0.5 or fit.relevance < 3 * fit.relevance_error
    assert np.isnan([fit.captured, fit.captured_lower, fit.captured_upper]).all()
    again = fit_model(coins.astype(np.uint8), None, l2=fit.l2, l2_fields=fit.l2_fields)
    assert np.array_equal(again.couplings, fit.couplings)


def test_the_chosen_penalty_is_about_the_best_and_0_is_the_plain_fit():
    data, truth = drawn(12, 150), np.exp(log_p(*random_model(12)))
    chosen, plain = fit_pairwise(data), fit_pairwise(data, l2=0)
    others = [
        fit_pairwise(data, l2=l2, l2_fields=chosen.l2_fields) for l2 in (0.02, 0.06, 0.2, 0.6)
    ]
    ours, *theirs = (fit.score(every_row(12), truth) for fit in (chosen, plain, *others))
    assert ours - theirs[0] > 0.8 * (max(theirs) - theirs[0]) > 0.1
    assert (plain.l2, plain.l2_reason, plain.largest_gap < 1e-8) == (0, "", True)


def test_the_error_of_the_entropy_covers_what_a_penalty_adds():
    # A ferromagnet's couplings are all alike, so shrinking them lifts its entropy most.
    ups, rng = np.arange(17), np.random.default_rng(0)
    ways, logs = np.array([math.comb(16, k) for k in ups]), (2 * ups - 16) ** 2 * 1.5 / 32
    chances = np.exp(logs) / (ways @ np.exp(logs))
    rows = rng.random((600, 16)).argsort() < rng.choice(ups, (600, 1), p=ways * chances)
    fit = fit_pairwise(rows, l2=1.0)
    miss = fit.resolution + (ways * chances) @ np.log(chances)
    assert 0.3 < miss < 2 * fit.resolution_error < 4 * miss


def test_many_rows_get_a_penalty_only_where_the_fit_would_be_infinite():
    data = drawn(5, 3000)
    assert fit_pairwise(data).l2 == 0
    # Every pair has all four cells, so only Newton's method finds this one out.
    fit = fit_pairwise(data[data[:, :3].sum(axis=1) % 3 > 0])
    assert "would be infinite" in fit.l2_reason
    assert 0 < fit.l2 < 0.01


def test_repeated_rows_do_not_pass_for_many():
    coins = series(np.full(2**N_SPINS, 0.5**N_SPINS), 3000, np.random.default_rng(0), 0.06)
    for settings in ({}, {"groups": np.arange(3000) // 100}):
        fit = fit_pairwise(coins, **settings)
        assert np.abs(fit.couplings).max() < 0.1 < 1.3 * np.median(fit.couplings_error)
    assert fit_pairwise(coins, independent=True).l2 == 0


def test_rows_that_drift_give_no_values():
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(2000, 4)).cumsum(axis=0)
    fit = fit_pairwise(walks + 10 * rng.normal(size=walks.shape) > walks.mean(axis=0))
    assert not fit.converged and "cannot show their own error" in fit.reason
    assert np.isnan([fit.resolution, fit.couplings[0, 1]]).all()
    assert np.isnan([fit.couplings_error[0, 1], fit.resolution_error, fit.captured]).all()


def test_errors_follow_the_coding_and_are_saved(tmp_path):
    data = drawn(2, 500)
    spin, binary = fit_pairwise(data), fit_pairwise(data, coding="binary")
    # Woolf's error of a log odds ratio.
    woolf = math.sqrt((1 / np.bincount(data @ [1, 2])).sum())
    assert [4 * spin.couplings_error[0, 1], binary.couplings_error[0, 1]] == pytest.approx(
        [woolf] * 2, rel=0.01
    )
    spin.save(tmp_path / "fit.npz")
    assert np.load(tmp_path / "fit.npz")["couplings_error"][0, 1] == spin.to_frame()["error"][2]


def test_the_fields_penalty_needs_the_other():
    with pytest.raises(InputError, match="l2_fields"):
        fit_pairwise(every_row(2), l2_fields=0.1)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The rows drift")
@pytest.mark.parametrize(
    ("kind", "n_rows", "order"),
    [
        ("glass", 2000, "independent"),
        ("aligned", 2000, "independent"),
        ("rare", 2000, "independent"),
        ("glass", 80, "independent"),
        ("pairs", 150, "independent"),
        ("glass", 5000, "repeats"),
        ("glass", 8000, "chain"),
    ],
)
def test_two_errors_cover_the_truth_nine_times_in_ten(kind, n_rows, order):
    couplings, entropies = [], []
    for seed in range(14):
        model, rng = source(kind, seed), np.random.default_rng(seed)
        p = np.exp(log_p(*model))
        rows = (
            chain(*model, n_rows, rng)
            if order == "chain"
            else series(p, n_rows, rng, 0.15 if order == "repeats" else 1)
        )
        fit = fit_pairwise(rows, threads=1)
        couplings += list((fit.couplings - model[0])[PAIRS] / fit.couplings_error[PAIRS])
        entropies.append((fit.resolution - entropy(p)) / fit.resolution_error)
        relevance = binned(energies(*model), 1, 0.5)[1]
        entropies.append((fit.relevance - relevance) / fit.relevance_error)
    couplings, entropies = np.abs(couplings), np.abs(entropies)
    assert (couplings < 2).mean() >= 0.9
    assert np.sqrt(np.mean(couplings**2)) > 0.4, "the errors are too wide"
    assert (entropies < 2).mean() >= 0.85


@pytest.mark.slow
@pytest.mark.parametrize(("n_rows", "renewal"), [(300, 1), (3000, 1), (3000, 0.2), (60_000, 1)])
def test_the_range_of_captured_holds_that_of_the_source(n_rows, renewal):
    rng, states = np.random.default_rng(0), 2 * every_row(N_SPINS) - 1
    p = np.exp(
        log_p(*random_model(N_SPINS, scale=0.7))
        + 0.6 * states[:, :3].prod(axis=1)
        + 0.5 * states[:, 4:].prod(axis=1)
    )
    truth = fit_pairwise(states, weights=p / p.sum()).captured
    fits = [fit_pairwise(series(p / p.sum(), n_rows, rng, renewal), threads=1) for _ in range(10)]
    assert sum(fit.captured_lower <= truth <= fit.captured_upper for fit in fits) >= 9
    assert not any(abs(fit.captured - truth) > 4 * fit.captured_error for fit in fits)
    if n_rows > 10_000:
        assert all(fit.captured_error < 0.01 for fit in fits)


def test_no_state_of_a_table_of_probabilities_is_held_out():
    couplings, fields = random_model(5, 0)
    law = {"data": every_row(5), "weights": np.exp(log_p(couplings, fields))}
    with pytest.warns(OlmcoreWarning, match="none is held out"):
        fit = fit_pairwise(**law, held_out=0.2)
    np.testing.assert_allclose(fit.couplings, couplings, atol=1e-5)
    assert fit.held_out_log_likelihood is None


def test_rows_that_were_never_seen_change_nothing():
    rows, counts = (
        every_row(8),
        np.random.default_rng(0).poisson(1 + 30 * every_row(8)[:, :2].all(1)),
    )
    with np.errstate(invalid="raise"):
        listed = fit_pairwise(rows, weights=counts, l2=0.01)
    seen = fit_pairwise(rows[counts > 0], weights=counts[counts > 0], l2=0.01)
    assert listed.captured_upper == pytest.approx(seen.captured_upper)


def test_a_curve_that_stops_short_of_its_peak_gets_more_sweeps(monkeypatch):
    def hurried(*given, sweeps=None, **settings):
        return measure_machine(*given, sweeps=sweeps and MIN_SWEEPS, **settings)

    monkeypatch.setattr("olmcore.ising._pairwise.fit.measure_machine", hurried)
    rng = np.random.default_rng(0)
    bits = rng.normal(size=(2000, 170)) + 0.3 * rng.normal(size=(2000, 1)) > 0
    assert np.isnan(fit_pairwise(bits, l2=0.1, sweeps=1024).curve.peak.coupling)
    curve = fit_pairwise(bits, l2=0.1).curve
    assert curve.max_coupling > max(curve.peak.coupling, 1)
    assert curve.peak.relevance >= curve.at.relevance
