import itertools
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

from olmcore import InputError, OlmcoreWarning
from olmcore.measures import analyse_sample, compare_samples, max_relevance, sample_relevance
from olmcore.measures._null import count_ones, shuffled_bits


def assert_like_all(replicates, samples):
    """Compare with the exact mean and deviation over equally likely samples."""
    results = [sample_relevance(sample) for sample in samples]
    for name in ("resolution", "relevance"):
        values = [getattr(result, name) for result in results]
        error = np.std(values) / replicates.count**0.5
        assert getattr(replicates, name) == pytest.approx(np.mean(values), abs=4 * error)
        assert getattr(replicates, f"{name}_sd") == pytest.approx(np.std(values), rel=0.15)


def test_the_bound_and_the_gap():
    result = analyse_sample(list("aaabbccdef"))
    assert result.max_relevance == max_relevance(result.resolution, 10)
    assert result.gap == result.max_relevance - result.relevance > 0
    assert (result.n_singletons, result.null, result.subsample) == (3, None, None)


def test_halves_are_drawn_without_replacement():
    labels = list("aaaabbbccdef")
    halves = analyse_sample(labels, n_subsamples=2000, threads=1).subsample
    assert halves.n_samples == 6
    assert_like_all(halves, itertools.combinations(labels, 6))


def test_the_error_is_the_spread_between_whole_samples():
    rng = np.random.default_rng(0)
    weights = 1 / np.arange(1, 2001)
    samples = rng.choice(2000, (200, 2000), p=weights / weights.sum())
    halves = [analyse_sample(sample, n_subsamples=40).subsample for sample in samples[:5]]
    for name in ("resolution", "relevance"):
        spread = np.std([getattr(sample_relevance(sample), name) for sample in samples])
        error = np.mean([getattr(each, f"{name}_sd") for each in halves])
        assert error == pytest.approx(spread, rel=0.3)


@pytest.mark.parametrize("column", [[1, 1, -1, -1, -1, -1], [0, 0, 0, 1, 1, 2], list("xxxyyz")])
def test_the_null_is_that_of_every_permutation(column):
    null = analyse_sample(np.c_[column, column], n_null=1000, threads=1).null
    assert_like_all(null, [np.c_[column, order] for order in set(itertools.permutations(column))])


def test_shuffled_bits_keep_their_counts_and_favour_no_arrangement():
    rng = np.random.default_rng(0)
    bits = rng.random((1001, 11)) < np.linspace(0, 1, 11)
    packed = shuffled_bits(count_ones(bits), len(bits), rng)
    unpacked = np.unpackbits(packed, axis=1, count=11, bitorder="little")
    assert unpacked.sum(axis=0).tolist() == bits.sum(axis=0).tolist()

    columns = np.unpackbits(shuffled_bits(np.full(2000, 2), 5, rng), axis=1).T
    seen = Counter(map(bytes, columns))
    assert len(seen) == 10
    assert chisquare(list(seen.values())).pvalue > 1e-3


def test_singletons_get_a_warning_and_one_column_no_null():
    with pytest.warns(OlmcoreWarning, match=r"wide: .* singleton \(98 of 100"):
        analyse_sample([*range(99), 0], name="wide")
    with pytest.warns(OlmcoreWarning, match="one column"):
        assert analyse_sample([1, 1, 2], n_null=3).null is None
    with warnings.catch_warnings(action="error"):
        analyse_sample([*range(80), *[0] * 20])


def test_results_depend_on_the_seed_alone():
    bits, steps = np.random.default_rng(0).random((300, 6)) < 0.3, []
    settings = {"n_null": 5, "n_subsamples": 4}
    alone = analyse_sample(bits, threads=1, progress=lambda *step: steps.append(step), **settings)
    among = compare_samples({"a": bits[:, :3], "b": bits}, threads=3, **settings).results[1]
    assert (alone.null, alone.subsample) == (among.null, among.subsample)
    assert steps == [(done, 9) for done in range(1, 10)]
    other = analyse_sample(bits, seed=1, **settings)
    assert other.null != alone.null
    assert other.subsample != alone.subsample


def test_the_best_of_several_clusterings():
    labels = {"one": "aaaaaaaaaa", "rich": "aaaabbbccd", "fine": "aabbcccdef", "same": "xxxxyyyzzw"}
    curve = compare_samples(pd.DataFrame({name: list(text) for name, text in labels.items()}))
    assert [result.name for result in curve.results] == list(labels)
    assert (curve.highest_relevance.name, curve.best_tradeoff.name) == ("rich", "fine")
    with pytest.warns(OlmcoreWarning, match="from 2 to 3 rows"):
        compare_samples({"a": [1, 1], "b": [1, 1, 2]})


def test_a_copy_on_write_map_keeps_its_changes(tmp_path):
    np.save(tmp_path / "labels.npy", np.zeros(5000, np.uint8))
    labels = np.load(tmp_path / "labels.npy", mmap_mode="c")
    labels[:100] = 1
    assert analyse_sample(labels).n_states == 2
    assert labels.sum() == 100


def test_bad_input():
    with pytest.raises(InputError, match=r"layer2: .*Threshold"):
        compare_samples({"layer1": [1, 1], "layer2": [0.5, 1]})
    with pytest.raises(InputError, match="mapping"):
        compare_samples([[1, 2], [1, 1]])
    with pytest.raises(InputError, match="Subsampling takes from 2"):
        analyse_sample([1], n_subsamples=3)
    with pytest.raises(InputError, match="n_null"):
        analyse_sample([1, 1], n_null=-1)


def test_a_row_of_labels_is_pointed_out():
    with pytest.warns(OlmcoreWarning, match="make it a column"):
        assert analyse_sample([[0, 1, 1, 2]]).n_samples == 1
