"""Finding which rows depend on each other, and the splits, shuffles and errors that follow."""

import tracemalloc

import numpy as np
import pytest
import scipy.signal
import scipy.sparse
from scipy.sparse.csgraph import connected_components
from scipy.stats import t as student
from series import switching, wandering

from olmcore import InputError, arrange_rows
from olmcore._montecarlo.numbering import numbering_columns, numbers_rows
from olmcore._montecarlo.units import widening


def patterns(rng, labels, width=30, noise=0.1):
    centres = rng.integers(2, size=(labels.max() + 1, width))
    return centres[labels] ^ (rng.random((len(labels), width)) < noise)


def family(rng, n_founders, width=40):
    """Sequences that descend from one another, in no order."""
    rows = list(rng.integers(20, size=(n_founders, width)))
    for _ in range(3 * n_founders):
        parent = rows[rng.integers(len(rows))]
        rows.append(np.where(rng.random(width) < 0.17, rng.integers(20, size=width), parent))
    return rng.permutation(rows)


FREE = {
    "normal": lambda rng: rng.normal(size=(500, 1)),
    "wide": lambda rng: rng.integers(2, size=(100, 300)),
    "rare events": lambda rng: rng.random((1000, 40)) < 0.004,
    "heavy tails": lambda rng: rng.standard_cauchy((500, 4)),
    "clusters": lambda rng: patterns(rng, rng.integers(5, size=400)),
    "rounded": lambda rng: rng.normal(size=(500, 2)).round(1),
    "numbered": lambda rng: np.c_[7:507, rng.normal(size=(500, 2))],
    "sorted": lambda rng: np.sort(rng.integers(0, 256, 500))[:, None] >> np.arange(8) & 1,
    "tiled": lambda rng: np.tile(rng.integers(3, size=(7, 4)), (50, 1)),
}
DEPENDENT = {
    "brief": lambda rng: wandering(rng, 1000, 1, 0.3),
    "long": lambda rng: wandering(rng, 1000, 3, 0.99),
    "faint": lambda rng: 0.3 * wandering(rng, 6000, 1, 0.99) + rng.normal(size=(6000, 1)),
    "past one stretch": lambda rng: 0.1 * wandering(rng, 10**5, 1, 0.999) + rng.random((10**5, 1)),
    "one column of many": lambda rng: np.c_[
        rng.normal(size=(600, 99)), wandering(rng, 600, 1, 0.9)
    ],
    "spread": lambda rng: np.exp(wandering(rng, 3000, 1, 0.95) / 2) * rng.normal(size=(3000, 3)),
    "bits": lambda rng: switching(rng, 1500, 10, 0.003) ^ (rng.random((1500, 10)) < 0.1),
    "words": lambda rng: np.array(["up", "down"])[switching(rng, 800, 2, 0.05)],
    "sparse": lambda rng: scipy.sparse.csr_array(switching(rng, 500, 100, 0.05)),
    "stays": lambda rng: wandering(rng, 900, 1, 0.9)[:, 0].repeat(rng.geometric(0.3, 900)),
    "four chains in turn": lambda rng: wandering(rng, 500, 4, 0.9).ravel(),
}


@pytest.mark.parametrize("name", FREE)
def test_independent_rows_are_left_alone(name):
    kinds = [arrange_rows(FREE[name](np.random.default_rng(seed))).kind for seed in range(20)]
    assert kinds.count("independent") >= 19


@pytest.mark.parametrize("name", DEPENDENT)
def test_dependence_is_found(name):
    for seed in range(4):
        rows = arrange_rows(DEPENDENT[name](np.random.default_rng(seed)))
        assert rows.kind == "blocks" and rows.classes is None


def test_chains_in_turn_are_told_apart():
    rows = arrange_rows(wandering(np.random.default_rng(0), 60, 37, 0.9).ravel())
    assert rows.units.tolist() == list(range(37)) * 60
    assert "37 chains" in rows.description


def test_only_a_table_that_never_forgets_is_in_doubt():
    rng = np.random.default_rng(0)
    assert "own error" in arrange_rows(rng.normal(size=(2000, 3)).cumsum(axis=0)).doubt
    assert not arrange_rows(wandering(rng, 2000, 3, 0.9)).doubt


@pytest.mark.parametrize("layout", ["hidden", "named", "in turn", "in a line", "drifting"])
def test_a_table_sorted_by_class_is_not_harmed(layout):
    rng = np.random.default_rng(0)
    labels = np.arange(900) % 6 if layout == "in turn" else np.arange(6).repeat([400, *[100] * 5])
    table = {
        "named": np.c_[labels, rng.integers(2, size=(900, 3))],
        "in a line": 2 * labels[:, None] + rng.normal(size=(900, 4)),
        "drifting": 8 * np.eye(6)[labels] + wandering(rng, 900, 6, 0.5),
    }.get(layout, patterns(rng, labels))
    rows = arrange_rows(table)
    assert (rows.kind, rows.doubt) == ("blocks" if layout == "drifting" else "independent", "")
    for split in [rows.split(0.2, seed=1), *rows.folds(5)]:
        shares = np.bincount(labels[split.held_out], minlength=6) / np.bincount(labels)
        assert shares == pytest.approx(0.2, abs=0.2 if layout == "drifting" else 0.03)
        assert len(set(labels[split.train])) == 6


@pytest.mark.parametrize(
    ("n_states", "width", "noise"), [(100, 10, 0), (25, 10, 0), (100, 5, 0), (60, 30, 0.05)]
)
def test_a_state_that_switches_slowly_gives_blocks(n_states, width, noise):
    runs = np.arange(n_states).repeat(20)
    for seed in range(3):
        rows = arrange_rows(patterns(np.random.default_rng(seed), runs, width, noise))
        assert rows.kind == "blocks" and rows.classes is None
        split = rows.split(0.2, seed=seed)
        assert np.isin(runs[split.held_out], runs[split.train]).mean() < 0.3


def test_an_alphabet_of_classes_is_sorted_and_so_are_more_if_a_column_names_them():
    rng, few, many = np.random.default_rng(0), np.arange(26).repeat(30), np.arange(50).repeat(16)
    for table in (patterns(rng, few), np.c_[many, patterns(rng, many, 60)]):
        assert "sorted by class" in arrange_rows(table).description


def test_unrelated_tables_with_a_few_steps_each_are_not_classes():
    rng = np.random.default_rng(0)
    one, two = (patterns(rng, np.arange(2).repeat(sizes)) for sizes in ([300, 700], [600, 400]))
    assert arrange_rows(one, two).kind == "blocks"


def test_families_are_those_of_a_plain_search(cpu_path):
    codes = family(np.random.default_rng(0), 150)
    related = (codes[:, None] == codes).mean(axis=2) >= 0.8
    expected = connected_components(related)[1]
    words = ["".join(chr(65 + letter) for letter in row) for row in codes]
    for rows in (arrange_rows(codes, aligned=True), arrange_rows(words, threads=1)):
        assert rows.kind == "relatives"
        assert ((rows.units[:, None] == rows.units) == (expected[:, None] == expected)).all()
    split = rows.split(0.2)
    assert not related[np.ix_(split.train, split.held_out)].any()
    assert len(split.held_out) == pytest.approx(120, abs=15)


def test_a_few_clusters_of_sequences_are_classes_and_not_families():
    rng = np.random.default_rng(0)
    codes = rng.integers(20, size=(5, 60))[rng.integers(5, size=600)]
    codes = np.where(rng.random(codes.shape) < 0.05, rng.integers(20, size=codes.shape), codes)
    assert arrange_rows(codes, aligned=True).kind == "independent"


def test_copies_of_real_rows_in_either_table_stay_together():
    rng = np.random.default_rng(0)
    source = rng.permutation(np.arange(150).repeat(4))
    rows = arrange_rows(rng.normal(size=(600, 2)), rng.normal(size=(150, 5))[source])
    assert (rows.kind, rows.n_units) == ("copies", 150)
    for split in rows.folds(5):
        assert not set(source[split.train]) & set(source[split.held_out])
    moved = source[rows.shuffle(rng)]
    assert len(set(zip(source, moved, strict=True))) == 150
    assert np.mean(moved == source) < 0.2


def test_counts_are_split_as_observations_and_other_weights_stay_whole():
    counts = np.array([900, 60, 30, 10])
    rows = arrange_rows(np.eye(4), weights=counts)
    split = rows.split(0.2)
    assert (split.train_weights.sum(), split.held_out_weights.sum()) == (800, 200)
    held = sum(np.bincount(each.held_out, each.held_out_weights, 4) for each in rows.folds(3))
    assert held.tolist() == counts.tolist()
    spelt = np.arange(4.0).repeat(counts)
    expected = spelt.mean(), spelt.std(ddof=1) / 1000**0.5
    assert rows.mean(np.arange(4)) == pytest.approx(expected, rel=0.002)
    assert rows.resample(np.random.default_rng(0)).sum() == 1000

    weights = np.random.default_rng(0).random(500)
    split = arrange_rows(np.zeros(500), weights=weights).split(0.2)
    assert split.held_out_weights.tolist() == weights[split.held_out].tolist()
    assert split.held_out_weights.sum() / weights.sum() == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize("sizes", [[1, 1], [50, 1, 1], [5] * 20, range(1, 30)])
def test_folds_hold_out_each_named_group_once(sizes):
    groups = np.random.default_rng(0).permutation(np.arange(len(sizes)).repeat(sizes))
    folds = arrange_rows(np.zeros(len(groups)), groups=groups).folds(5)
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(len(groups)))
    for fold in folds:
        assert len(fold.held_out) and not set(groups[fold.train]) & set(groups[fold.held_out])


@pytest.mark.parametrize("case", ["free", "series", "groups"])
def test_errors_of_a_mean_cover_it_and_match_the_bootstrap(case):
    rng, scores = np.random.default_rng(0), []
    for _ in range(200):
        groups = np.arange(12).repeat(np.arange(40, 160, 10)) if case == "groups" else None
        values = wandering(rng, 1140, 1, 0.9 * (case == "series"))[:, 0]
        values += 0 if groups is None else rng.normal(size=12)[groups]
        rows = arrange_rows(values, groups=groups)
        mean, error = rows.mean(values)
        scores.append(mean / error)
    assert np.mean(np.abs(scores) < 1.96) >= 0.9
    assert np.std(scores) > 0.7
    again = [np.average(values, weights=rows.resample(rng)) for _ in range(200)]
    assert np.std(again) == pytest.approx(error, rel=0.35)


def test_few_units_widen_an_error_as_students_law_does():
    counts = np.array([2, 3, 4, 6, 10, 100])
    exact = student.ppf(0.975, counts - 1) / 1.96
    assert list(map(widening, counts)) == pytest.approx(exact, rel=0.04)


def test_a_declaration_overrides_the_test_and_a_seed_fixes_the_split():
    series = wandering(np.random.default_rng(0), 1000, 2, 0.9)
    rows = arrange_rows(series, independent=True)
    assert rows.n_units == 1000
    assert arrange_rows(series, groups=rows) is rows
    first, same, other = (rows.split(0.3, seed).held_out.tolist() for seed in (1, 1, 2))
    assert first == same != other


def test_a_wide_sparse_table_is_not_made_dense():
    table = scipy.sparse.random_array((20_000, 50_000), density=1e-4, format="csr", rng=0)
    tracemalloc.start()
    kind = arrange_rows(table).kind
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert kind == "independent" and peak < 50e6


def test_what_numbers_the_rows():
    rng = np.random.default_rng(0)
    for column in (np.arange(5, 55), np.arange(50) * -0.02, np.flatnonzero(rng.random(70) < 0.8)):
        assert numbers_rows(column)
    for column in (np.sort(rng.normal(size=50)), np.arange(50) // 2, np.arange(50) ** 2):
        assert not numbers_rows(column)


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("others 3", lambda: arrange_rows([1, 2], [1, 2, 3])),
        ("a label for each", lambda: arrange_rows([1, 2], groups=[0])),
        ("row 2 is missing", lambda: arrange_rows([1, 2], groups=[0, np.nan])),
        ("not both", lambda: arrange_rows([1, 2], groups=[0, 1], independent=True)),
        ("0 or more", lambda: arrange_rows([1, 2], weights=[1, -1])),
        ("cannot be split", lambda: arrange_rows([1, 2], groups=[0, 0]).split()),
        ("below 1", lambda: arrange_rows([1, 2]).split(1)),
        ("shape", lambda: arrange_rows([1, 2]).mean([1])),
    ],
)
def test_bad_input_is_refused(words, call):
    with pytest.raises(InputError, match=words):
        call()


@pytest.mark.parametrize(("n_distinct", "times"), [(2000, 10), (3000, 7), (2000, 25)])
def test_rows_in_equal_runs_are_not_taken_for_countless_chains(n_distinct, times):
    for seed in range(4):
        rows = np.random.default_rng(seed).integers(2, size=(n_distinct, 5))
        found = arrange_rows(np.repeat(rows, times, axis=0))
        assert (found.kind, found.doubt) == ("blocks", "")


def test_a_few_steps_of_slow_bits_are_no_classes_and_show_no_error():
    for seed in range(20):
        flips = np.random.default_rng(seed).random((2000, 4)) < 0.001
        rows = arrange_rows(flips.cumsum(axis=0) % 2)
        assert rows.kind == "blocks" and rows.doubt


def test_shuffled_row_numbers_are_told_from_ranks():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 3))
    assert numbering_columns(np.c_[values, rng.permutation(250)[:200]]) == [3]
    assert numbering_columns(values.argsort(axis=0)) == []
    assert numbering_columns(np.c_[values, rng.integers(300, size=200)]) == []


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_a_long_column_is_not_copied_many_times(correlation):
    noise = np.random.default_rng(0).normal(size=4_000_000)
    values = scipy.signal.lfilter([1], [1, -correlation], noise)
    tracemalloc.start()
    arrange_rows(values).for_mean(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * values.nbytes
