import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from olmcore import InputError
from olmcore.measures import RelevanceSelector, _packed, score_subsets, select_variables
from olmcore.measures._subset_scores import SubsetScorer, _families, pair_sums


def twin(rows, columns, counts):
    """H[s], H[k] and the mapping entropy, from their definitions."""
    whole, k, omega, mass = Counter(), Counter(), Counter(), Counter()
    for row, count in zip(map(tuple, rows.tolist()), counts.tolist(), strict=True):
        whole[row] += count
    total = whole.total()
    seen = [(tuple(row[j] for j in columns), count) for row, count in whole.items() if count]
    for state, count in seen:
        k[state] += count
        omega[state] += 1
    for count in k.values():
        mass[count] += count
    return [
        *(sum(x / total * math.log(total / x) for x in each.values()) for each in (k, mass)),
        math.nan
        if list(whole.values()).count(1) >= 0.9 * total
        else sum(count / total * math.log(count * omega[s] / k[s]) for s, count in seen),
    ]


def skewed(rng, n_rows, letters):
    """Columns with these numbers of letters, some of them common and most rare."""
    return (rng.random((n_rows, len(letters))) ** 3 * letters).astype(int)


def planted(seed, n_rows, n_columns, size, letters=2):
    """Even noise, but for `size` columns whose joint states follow Zipf's law."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(letters, size=(n_rows, n_columns), dtype=np.uint8)
    columns = np.sort(rng.choice(n_columns, size, replace=False))
    odds = 1 / np.arange(1, 301)
    states = rng.integers(letters, size=(300, size))
    rows[:, columns] = states[rng.choice(300, n_rows, p=odds / odds.sum())]
    return rows, columns


def values(scores):
    return np.c_[scores.resolution, scores.relevance, scores.mapping_entropy]


@pytest.mark.parametrize("most", [1, 4, 10**5])
@pytest.mark.parametrize(
    "letters", [[2] * 70, [2] * 5, [1, 2, 3, 21, 21, 21, 40, 4], [300, 3, 64, 2, 100]], ids=len
)
def test_the_kernel_agrees_with_its_twin(cpu_path, letters, most):
    rng = np.random.default_rng(most)
    rows = skewed(rng, 900, letters)
    counts = (most ** rng.random(900) ** 2).astype(int) * (rng.random(900) < 0.95)
    for size in (1, 2, 3 if len(letters) > 8 else 4):
        scores = score_subsets(rows, size, weights=counts)
        every = itertools.combinations(range(len(letters)), size)
        assert np.array_equal(scores.columns, list(every))
        for i in rng.integers(len(scores.columns), size=2):
            assert values(scores)[i] == pytest.approx(
                twin(rows, scores.columns[i], counts), abs=1e-8, nan_ok=True
            )
            states = np.unique(rows[:, scores.columns[i]], axis=0, return_inverse=True)[1]
            once = (np.bincount(states, counts) == 1).sum()
            assert scores.singleton_share[i] == once / counts.sum()


def test_deep_subsets_have_more_groups_than_a_byte_counts(cpu_path):
    rng = np.random.default_rng(0)
    for letters, size in (([2] * 14, 13), ([6] * 7, 6)):
        rows = skewed(rng, 5000, letters)
        scores = score_subsets(rows, size)
        expected = twin(rows, scores.columns[0], np.ones(5000, int))
        assert values(scores)[0] == pytest.approx(expected, abs=1e-10)


def test_a_table_too_large_to_widen_gives_the_same(monkeypatch):
    rows = skewed(np.random.default_rng(0), 500, [40] * 6)
    rows = np.vstack([rows, rows[:100]])
    wide = score_subsets(rows, 3)
    monkeypatch.setattr(_packed, "_SPARE_BYTES", 0)
    table = _packed.pack_table(rows, None, unique=False)
    assert table.widened() is table
    assert np.array_equal(values(score_subsets(rows, 3)), values(wide))


def test_a_product_counts_pairs_as_the_kernel_does():
    rng = np.random.default_rng(0)
    bits = rng.random((90, 70)) < np.linspace(0, 1, 70)
    table = _packed.pack_table(bits, rng.integers(1, 5, 90), unique=False)
    scorer, columns = SubsetScorer(table, 2, with_mapping=False), [0, 33, 69]
    expected = [scorer.with_each_column([column])[:, 0] for column in columns]
    assert np.array_equal(list(pair_sums(table)(columns)), expected)


def test_parents_cover_every_subset_once():
    for n in range(1, 9):
        for size, middle in itertools.product(range(1, n + 1), (0, n // 3, n // 2)):
            families = _families(n, size, middle)
            found = [(*sorted([*row[:-2], j]),) for row in families for j in range(*row[-2:])]
            assert sorted(found) == list(itertools.combinations(range(n), size))


@pytest.mark.parametrize("method", ["exhaustive", "search"])
@pytest.mark.parametrize(
    ("by", "score"),
    [("relevance", (0, 1, 0)), ("tradeoff", (1, 1, 0)), ("mapping-entropy", (0, 0, -1))],
)
def test_the_best_subset_by_each_criterion(by, score, method):
    rows = skewed(np.random.default_rng(1), 600, [2, 3, 2, 4, 2, 3, 2, 5])
    found = select_variables(rows, range(1, 9), by=by, method=method, n_starts=30)
    for subset in found.subsets:
        every = values(score_subsets(rows, subset.size))
        assert subset.score == pytest.approx(abs((every @ score).max()))
        expected = twin(rows, subset.columns, np.ones(600, int))
        assert [subset.resolution, subset.relevance, subset.mapping_entropy] == pytest.approx(
            expected
        )
        assert subset.exhaustive == (method == "exhaustive") == (subset.n_found is None)
    assert found.chosen.sum() == pytest.approx(4.5)


def test_a_scan_stops_after_the_best_tradeoff():
    rows = np.random.default_rng(0).integers(4, size=(300, 10))
    found = select_variables(rows)
    best = max(values(score_subsets(rows, size))[:, :2].sum(axis=1).max() for size in range(1, 11))
    assert found.best_tradeoff.score == pytest.approx(best)
    assert len(found.subsets) == len(found.to_frame()) == found.best_tradeoff.size + 3 < 10


@pytest.mark.parametrize("letters", [2, 20])
def test_a_planted_subset_is_found_stable_and_above_the_null(letters):
    rows, columns = planted(0, 1500, 100, 10, letters)
    found = select_variables(rows, 10, n_starts=8, n_null=2, n_subsamples=2)
    (subset,) = found.subsets
    assert subset.relevance >= twin(rows, columns, np.ones(1500, int))[1] - 1e-9
    assert subset.relevance > subset.null.relevance + 0.5
    assert subset.null.p_value == 1 / 3
    assert found.stability[columns].sum() >= 9
    # A column of noise in place of a planted one can raise H[k] further.
    assert found.ranking_frame()["column"][:10].isin(columns).sum() >= 8


def test_the_null_repeats_the_search_so_noise_does_not_beat_it():
    rng = np.random.default_rng(0)
    tables = rng.random((40, 100, 9)) < 0.4
    best = [
        select_variables(each, 5, n_null=3, n_random=0, threads=1).subsets[0] for each in tables
    ]
    assert np.mean([each.null.p_value for each in best]) == pytest.approx(0.625, abs=0.15)


def test_threads_change_nothing_and_progress_ends():
    rows, steps = planted(1, 400, 30, 6)[0], []
    settings = {"n_null": 1, "n_subsamples": 1, "n_starts": 12}
    for size, method in ((6, "search"), (4, "exhaustive")):
        one = select_variables(rows, size, method=method, threads=1, **settings)
        many = select_variables(
            rows, size, method=method, threads=3, progress=lambda *x: steps.append(x), **settings
        )
        assert one.subsets == many.subsets
        for name in ("chosen", "stability", "random_subsets"):
            assert np.array_equal(getattr(one, name), getattr(many, name), equal_nan=True)
        assert steps[-1] == (3000, 3000)


def test_every_form_of_a_table_gives_the_same():
    rows = skewed(np.random.default_rng(0), 200, [3] * 5)
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    expected = values(score_subsets(rows, 2))
    for scores in (
        score_subsets(distinct, 2, weights=counts),
        score_subsets(scipy.sparse.csc_matrix(rows), 2),
        score_subsets(np.array(list("xyz"))[rows], 2),
        score_subsets(pd.DataFrame(rows).astype({0: str}), 2),
        score_subsets((rows - 1).astype(np.int8), 2),
        score_subsets(rows + 0.25, 2, bins=3),
    ):
        assert np.array_equal(values(scores), expected)
    once = score_subsets(rows, 2, unique=True)
    assert np.array_equal(values(once), values(score_subsets(distinct, 2)), equal_nan=True)
    assert np.isnan(once.mapping_entropy).all()
    assert np.isnan(select_variables(distinct, 2).random_subsets[..., 2]).all()
    assert select_variables([[1, 2]], n_null=1).best_tradeoff.relevance == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 0}, "at least 1"),
        ({"size": range(1, 10**9)}, "at most the 100 columns"),
        ({"size": []}, "empty"),
        ({"size": "3"}, "whole number"),
        ({"by": "variance"}, "by must be one of"),
        ({"size": 12, "method": "exhaustive"}, f"{math.comb(100, 12):,} subsets"),
        ({"by": "mapping-entropy"}, "of every subset is 0"),
        ({"weights": [0.5] * 50}, "whole number"),
        ({"weights": [10**7] * 50, "n_null": 1}, "too many to shuffle"),
        ({"names": ["a"]}, "100 columns"),
    ],
)
def test_bad_requests(settings, message):
    with pytest.raises(InputError, match=message):
        select_variables(planted(0, 50, 100, 2)[0], **settings)


def test_the_selector_works_in_scikit_learn():
    from sklearn.base import clone
    from sklearn.naive_bayes import BernoulliNB
    from sklearn.pipeline import make_pipeline

    rows = planted(0, 1000, 14, 9)[0]
    columns = list(select_variables(rows, 9).subsets[0].columns)
    frame = pd.DataFrame(rows * 0.8, columns=list("abcdefghijklmn"))
    labels = rows[:, columns[0]]
    selector = RelevanceSelector(9, threshold=0.5)
    pipeline = clone(make_pipeline(selector, BernoulliNB())).fit(frame, labels)
    assert pipeline.score(frame[frame.columns[::-1]], labels) == 1
    assert pipeline[:1].get_feature_names_out().tolist() == frame.columns[columns].tolist()
    kept = selector.fit_transform(scipy.sparse.coo_array(rows))
    assert np.array_equal(kept.toarray(), rows[:, columns])
    with pytest.raises(InputError, match="fitted to 14"):
        selector.transform(rows[:, :3])
    with pytest.raises(InputError, match="not fitted"):
        RelevanceSelector().transform(rows)


@pytest.mark.slow
def test_twelve_of_a_thousand_columns():
    rows, columns = planted(0, 5000, 1000, 12)
    (subset,) = select_variables(rows, 12).subsets
    assert subset.relevance >= twin(rows, columns, np.ones(5000, int))[1] - 1e-9
