import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import entr
from scipy.stats import binom, norm

from olmcore import InputError, OlmcoreWarning
from olmcore._montecarlo.jackknife import Groups
from olmcore.measures import measure_energies

# Energies that are normal with mean 50 and deviation 3, in bins of 0.5.
RELEVANCE = entr(np.diff(norm.cdf(np.arange(0.25, 100, 0.5), 50, 3))).sum()


def chains_of(rng, n_chains, length, memory):
    noise = rng.normal(0, 3 * (1 - memory**2) ** 0.5, (length + 500, n_chains))
    return -50 + lfilter([1], [1, -memory], noise, axis=0)[500:]


@pytest.mark.filterwarnings("ignore:The mean energy drifts")  # by chance, once in some hundreds
@pytest.mark.parametrize(("n_chains", "memory"), [(1, 0), (1, 0.9), (4, 0.9), (100, 0.95)])
def test_intervals_cover_the_truth(n_chains, memory):
    rng, scores = np.random.default_rng(0), []
    for _ in range(100):
        values = chains_of(rng, n_chains, 8000 // n_chains, memory).ravel()
        labels = np.arange(8000) % n_chains if memory else None
        found = measure_energies(values, chains=labels)._computed
        scores.append(
            [
                (found.resolution - 50) / found.resolution_error,
                (found.relevance - RELEVANCE) / found.relevance_error,
            ]
        )
    assert ((np.abs(scores) < 1.96).mean(axis=0) >= 0.9).all()
    assert (np.std(scores, axis=0) > 0.7).all()


def test_a_likely_state_beside_the_edge_of_a_bin():
    # The first state is a fifth of the error in ln Z from leaving the bin of the second.
    likely = np.exp(-np.array([1.26, 1.5, 2.4, 2.5, 3.3]))
    p, rng = np.append(likely, np.full(20, (1 - likely.sum()) / 20)), np.random.default_rng(0)
    truth, covered = entr(np.bincount(np.rint(-2 * np.log(p)).astype(int), p)).sum(), []
    for log_z in rng.normal(0, 0.05, 200):
        found = measure_energies(np.log(rng.choice(p, 2000, p=p)), log_z=log_z, log_z_error=0.05)
        covered.append(abs(found.relevance - truth) < 2 * found.relevance_error)
    assert np.mean(covered) > 0.85


@pytest.mark.parametrize("n_chains", [1, 2])
def test_a_chain_that_drifts_and_chains_that_disagree_are_flagged(n_chains):
    values = chains_of(np.random.default_rng(0), 1, 4000, 0)[:, 0] + np.repeat([0, 1.5], 2000)
    with pytest.warns(OlmcoreWarning, match="drifts along a chain, or differs between chains"):
        assert not measure_energies(values, chains=np.repeat([1, n_chains], 2000)).converged


def test_the_jackknife_equals_leaving_each_group_out():
    rng = np.random.default_rng(0)
    labels, bins, weights = np.arange(200) % 9, rng.integers(12, size=200), rng.random(200)

    def entropy(kept):
        return entr(np.bincount(bins[kept], weights[kept]) / weights[kept].sum()).sum()

    whole, without = entropy(labels >= 0), np.array([entropy(labels != g) for g in range(9)])
    expected = whole, 8 * (whole - without.mean()), (8 * without.var()) ** 0.5
    assert Groups(labels, weights).entropy(bins) == pytest.approx(expected)


def test_degeneracies_are_found_far_past_the_range_of_a_double():
    heads = np.random.default_rng(0).binomial(3000, 0.3, 20_000)
    found = measure_energies(heads * np.log(0.3) + (3000 - heads) * np.log(0.7), 0.1)
    energy = -900 * np.log(0.3) - 2100 * np.log(0.7)
    place = np.abs(found.energy - energy).argmin()
    miss = found.log_degeneracy[place] - (binom.logpmf(900, 3000, 0.3) + energy)
    assert abs(miss) < 4 * found.log_degeneracy_error[place] < 0.3


def test_log_z_and_its_error_pass_into_the_resolution():
    values = chains_of(np.random.default_rng(0), 1, 5000, 0)[:, 0]
    plain, moved = measure_energies(values), measure_energies(values + 70, log_z=70, log_z_error=2)
    assert (moved.resolution, moved.relevance) == pytest.approx((plain.resolution, plain.relevance))
    assert moved.resolution_error == pytest.approx(np.hypot(values.std(ddof=1) / 5000**0.5, 2))


def test_doubtful_input_is_flagged():
    rng = np.random.default_rng(0)
    for words, values, options in [
        ("too few for", chains_of(rng, 1, 100, 0), {}),
        ("drifts", chains_of(rng, 1, 5000, 0.999), {}),
        ("drifts", chains_of(rng, 2, 2500, 0.999), {"chains": np.arange(5000) % 2}),
        ("not normalised", -rng.random(5000), {}),
    ]:
        with pytest.warns(OlmcoreWarning, match=words):
            assert not measure_energies(values.ravel(), **options).converged


@pytest.mark.parametrize(
    ("words", "values", "options"),
    [
        ("first in row 2", [-1, 0.5], {}),
        ("must be finite", [-1, np.nan], {}),
        ("must be finite", [-1, -np.inf], {}),
        ("One draw", [-1], {}),
        ("log_z", [-1, -2], {"log_z": np.nan}),
        ("a label for each", [-1, -2], {"chains": [0]}),
        ("row 2 is missing", [-1, -2], {"chains": ["a", None]}),
    ],
)
def test_bad_input_is_refused(words, values, options):
    with pytest.raises(InputError, match=words):
        measure_energies(values, **options)
