"""False discoveries, power and coverage where rows depend on each other, or are too few."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import entr
from series import switching, wandering

from olmcore import IMAX, RBM, InputError, OlmcoreWarning, arrange_rows, gaussian
from olmcore._montecarlo.numbering import numbering_columns
from olmcore.measures import (
    analyse_sample,
    compare_samples,
    measure_energies,
    sample_relevance,
    select_variables,
)
from olmcore.models import compare_models, specific_heat
from olmcore.rbm import check_fit

pytestmark = pytest.mark.filterwarnings("ignore::olmcore.OlmcoreWarning")


def share(trial, count):
    """The mean outcome over so many seeds, among those that give one."""
    return np.nanmean([trial(np.random.default_rng(seed)) for seed in range(count)], axis=0)


def shared_information(one, two, **options):
    model = IMAX(student="threshold", restarts=1, threads=1)
    return model.fit_evaluate(one, two, n_null=0, **options).p_value <= 0.05


def beats_null(table, size, **options):
    found = select_variables(table, size, n_null=19, n_random=0, threads=1, **options)
    return found.subsets[0].null.p_value <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("memory", [0.9, 0.99, 0.9999])
def test_unrelated_series_share_no_information(memory):
    def trial(rng):
        return shared_information(*(wandering(rng, 2000, 5, memory) for _ in range(2)))

    assert share(trial, 80) < 0.1


@pytest.mark.parametrize(("n_rows", "memory"), [(1000, 0.9), (4000, 0.99)])
def test_related_series_do(n_rows, memory):
    def trial(rng):
        common = wandering(rng, n_rows, 1, memory)
        views = (wandering(rng, n_rows, 3, memory) * [0.1, 1, 1] + common * [1, 0, 0] for _ in "ab")
        return shared_information(*views)

    assert share(trial, 10) >= 0.8


def test_a_noisy_link_between_slow_series_shows_in_their_steps():
    def trial(rng):
        common = wandering(rng, 2000, 1, 0.99) * [1, 0, 0]
        return shared_information(*(wandering(rng, 2000, 3, 0.99) / 2 + common for _ in "ab"))

    assert share(trial, 10) >= 0.8


def test_unrelated_jumps_at_the_same_rows_are_no_link():
    def trial(rng):
        levels = rng.normal(size=(2, 60, 4)).repeat(20, axis=1)
        return shared_information(*(levels + rng.normal(0, 0.1, levels.shape)))

    assert share(trial, 10) <= 0.2


def test_what_subjects_share_by_chance_is_no_discovery():
    def trial(rng):
        groups = rng.permutation(np.arange(40).repeat(15))
        views = rng.normal(size=(2, 40, 30))[:, groups] + rng.normal(0, 0.3, (2, 600, 30))
        return shared_information(*views, groups=groups), shared_information(*views)

    named, unnamed = share(trial, 8)
    assert named < 0.3 < 0.7 < unnamed


@pytest.mark.slow
@pytest.mark.parametrize("chance", [0.05, 0.005])
def test_unrelated_bits_do_not_beat_their_null(chance):
    assert share(lambda rng: beats_null(switching(rng, 2000, 8, chance), 3), 100) < 0.1


def test_related_columns_of_a_series_beat_it():
    rng = np.random.default_rng(0)
    table = rng.integers(6, size=(1000, 6))
    table[:, :4] = rng.integers(6, size=(200, 4))[rng.zipf(1.3, 1000) % 200]
    assert beats_null(table.repeat(rng.geometric(0.2, 1000), axis=0), 4, n_subsamples=2)


@pytest.mark.slow
def test_the_error_of_the_resolution_of_a_series_covers_it():
    def trial(rng):
        found = analyse_sample(wandering(rng, 5000, 4, 0.95) > 0.8416, n_subsamples=30, threads=1)
        return (
            abs(found.resolution - 4 * entr([0.2, 0.8]).sum()) < 2 * found.subsample.resolution_sd
        )

    assert share(trial, 100) >= 0.9


DRAWS = {
    "in turn": lambda rng: wandering(rng, 128, 50, 0.95),
    "one after another": lambda rng: wandering(rng, 128, 50, 0.99).T,
    "slow part": lambda rng: 0.3 * wandering(rng, 6400, 1, 0.99) + rng.normal(size=(6400, 1)),
    "sorted": lambda rng: np.sort(rng.normal(size=4000)),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", DRAWS)
def test_energies_cover_the_truth_without_being_told_of_chains(name):
    def trial(rng):
        found = measure_energies(-50 + 3 * DRAWS[name](rng).ravel())
        return found.converged, abs(found.resolution - 50) < 1.96 * found.resolution_error

    assert (share(trial, 200) >= 0.9).all()


@pytest.mark.parametrize(("drift", "fewest", "most"), [(0, 0, 0.12), (0.1, 0.7, 1)])
def test_a_faint_drift_widens_the_error_of_a_mean_but_mere_noise_seldom_does(drift, fewest, most):
    rows = arrange_rows(np.zeros(6000))

    def trial(rng):
        values = drift * wandering(rng, 6000, 1, 0.99)[:, 0] + rng.normal(size=6000)
        return rows.for_mean(values).kind == "blocks", rows.mean(values)[1] * 6000**0.5

    found, error = share(trial, 500)
    assert fewest <= found <= most
    assert 0.85 < error / (1 + 200 * drift**2) ** 0.5 < (1.35 if drift else 1.15)


def test_a_noisy_drift_that_lasts_a_twelfth_of_the_series_is_covered():
    rows = arrange_rows(np.zeros(6000))

    def trial(rng):
        mean, error = rows.mean(0.2 * wandering(rng, 6000, 1, 0.998)[:, 0] + rng.normal(size=6000))
        return abs(mean) < 1.96 * error

    assert share(trial, 300) >= 0.9


@pytest.mark.parametrize(
    ("n_rows", "width", "memory"), [(24, 6, 0.9), (60, 10, 0.9), (60, 10, 0.6)]
)
def test_a_short_smooth_series_is_not_taken_for_classes(n_rows, width, memory):
    def trial(rng):
        rows = arrange_rows(wandering(rng, n_rows, width, memory))
        return rows.kind == "blocks" and rows.classes is None

    assert share(trial, 60) >= 0.9


@pytest.mark.parametrize(("n_classes", "size"), [(1, 30), (2, 10), (3, 20), (10, 10)])
def test_a_short_table_of_classes_is_not_taken_for_a_series(n_classes, size):
    def trial(rng):
        centres = rng.normal(0, 3, (n_classes, 10)).repeat(size, axis=0)
        return arrange_rows(rng.normal(centres)).kind == "independent"

    assert share(trial, 60) >= 0.95


def sticky_letters(rng, n_rows, width, n_letters):
    """Unrelated columns, each of which keeps its letter seven times in ten."""
    changes = np.cumsum(rng.random((n_rows, width)) > 0.7, axis=0)
    return np.take_along_axis(rng.integers(n_letters, size=(n_rows + 1, width)), changes, axis=0)


def test_a_series_of_letters_is_more_than_its_families():
    rows = arrange_rows(sticky_letters(np.random.default_rng(0), 1000, 12, 20))
    assert rows.kind == "blocks" and "families" in rows.description
    assert share(lambda rng: beats_null(sticky_letters(rng, 500, 12, 20), 2), 20) <= 0.15


def test_the_stays_of_a_wide_chain_are_no_table_of_frequencies():
    rng = np.random.default_rng(0)
    table, stays = sticky_letters(rng, 1000, 70, 2), rng.geometric(0.6, 1000)
    assert arrange_rows(table, weights=stays).kind == "blocks"
    assert arrange_rows(rng.permutation(table), weights=stays).kind == "independent"
    assert arrange_rows(table, weights=np.sort(stays)).kind == "independent"


def test_frequencies_are_independent_in_any_order_and_with_any_labels():
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(3000, 1)) > rng.normal(size=(3000, 8))
    table, counts = np.unique(draws, axis=0, return_counts=True)
    for order in table.sum(axis=1).argsort(), np.lexsort(table.T[[3, 0, 7, 1, 2, 4, 6, 5]]):
        assert arrange_rows(table[order], weights=counts[order]).kind == "independent"
    assert arrange_rows(table[:, 1:], table[:, 0], weights=counts).kind == "independent"


def test_thirty_groups_or_thirty_copied_rows_make_few_false_discoveries():
    def trial(rng):
        groups = np.arange(30).repeat(20)
        copies = rng.normal(size=(2, 30, 5))[:, rng.permutation(groups)]
        views = rng.normal(size=(2, 30, 5))[:, groups] + rng.normal(0, 0.3, (2, 600, 5))
        return shared_information(*views, groups=groups), shared_information(*copies)

    assert (share(trial, 40) <= 0.1).all()


def test_a_link_within_three_groups_is_found():
    def trial(rng):
        views = rng.normal(size=(600, 1)) + rng.normal(0, 0.5, (2, 600, 3))
        return shared_information(*views, groups=np.arange(3).repeat(200))

    assert share(trial, 5) == 1


@pytest.mark.parametrize("key", [[0, 1, 2], [7, 2, 4, 0], range(6), "total"])
def test_rows_that_are_sorted_by_a_key_stay_independent(key):
    def trial(rng):
        table = (rng.normal(size=(1000, 1)) > rng.normal(size=(1000, 10))).astype(int)
        order = np.lexsort([table.sum(axis=1)] if key == "total" else table.T[list(key)])
        return arrange_rows(table[order]).kind == "independent"

    assert share(trial, 20) >= 0.9


@pytest.mark.parametrize(("n_rows", "noise"), [(50, 0.05), (200, 0.01), (100, 0.45)])
def test_nearly_perfect_and_nearly_useless_labels_are_covered(n_rows, noise):
    truth = np.log(2) - entr([noise, 1 - noise]).sum()

    def trial(rng):
        states = rng.integers(2, size=n_rows)
        found = analyse_sample(states, labels=states ^ (rng.random(n_rows) < noise)).labels
        if found.converged:
            return abs(found.information - truth) < 2 * found.information_error
        return found.information_lower <= truth <= found.information_upper

    assert share(trial, 200) >= 0.9


def test_counted_energies_are_the_draws_that_they_stand_for():
    rng = np.random.default_rng(0)
    draws = -0.7 * rng.binomial(30, 0.3, 5000) - 5
    levels, counts = np.unique(draws, return_counts=True)
    counted = measure_energies(levels, weights=counts)
    # Each draw as a chain of its own takes the general jackknife.
    for other in (measure_energies(draws), measure_energies(draws, chains=np.arange(5000))):
        assert counted.converged
        for name in ("resolution", "relevance", "probability", "log_degeneracy"):
            for key in (name, f"{name}_error"):
                assert getattr(counted, key) == pytest.approx(getattr(other, key), rel=1e-3)


def test_the_counted_stays_of_a_chain_are_not_independent_draws():
    rng = np.random.default_rng(0)
    values, stays = -50 + wandering(rng, 4000, 1, 0.9)[:, 0], rng.geometric(0.3, 4000)
    counted, spelt = measure_energies(values, weights=stays), measure_energies(values.repeat(stays))
    assert counted.resolution_error == pytest.approx(spelt.resolution_error, rel=0.3)


def test_chains_far_apart_are_not_taken_for_classes():
    values = np.random.default_rng(0).normal(np.repeat([-50, -40, -60], 1000))
    assert not measure_energies(values).resolution_converged


@pytest.mark.parametrize(("n_states", "converged"), [(4, 1), (100, 0), (3000, 0)])
def test_the_range_of_the_label_information_covers_it(n_states, converged):
    def trial(rng):
        law = rng.dirichlet(np.full(4, 0.5), n_states)
        states = rng.integers(n_states, size=2000)
        labels = (rng.random((2000, 1)) > law[states].cumsum(axis=1)).sum(axis=1)
        truth = entr(law.mean(axis=0)).sum() - entr(law).sum(axis=1).mean()
        found = analyse_sample(states, labels=labels).labels
        return found.converged, found.information_lower <= truth <= found.information_upper

    outcome = share(trial, 50)
    assert outcome[0] == converged and outcome[1] >= 0.9


def test_slow_labels_learn_nothing_from_unrelated_slow_states():
    def trial(rng):
        found = analyse_sample(switching(rng, 5000, 3, 0.01), labels=switching(rng, 5000, 1, 0.01))
        return found.labels.information_lower == 0

    assert share(trial, 20) >= 0.9


def test_the_exponent_has_a_null_that_only_related_columns_leave():
    rng = np.random.default_rng(0)
    free = rng.random((10_000, 30)) < 0.06
    related = rng.integers(2, size=(3000, 30))[rng.zipf(1.5, 10_000) % 3000]
    scores = []
    for table in (free, related):
        found = analyse_sample(table, n_null=10)
        # Independent columns follow no power law, so theirs is only the fit's summary.
        exponent = found.power_law._computed.exponent
        scores.append(abs(exponent - found.null.exponent) / found.null.exponent_sd)
    assert scores[0] < 3 < 10 < scores[1]


def test_a_series_and_a_view_of_it_are_halved_alike():
    rng = np.random.default_rng(0)
    series = switching(rng, 3000, 4, 0.05)
    curve = compare_samples({"slow": series, "noise": rng.integers(2, size=(3000, 4))})
    assert all("blocks" in each.rows for each in curve.results)


def test_sizes_without_repeats_are_flagged_and_do_not_rank_the_columns():
    table = np.random.default_rng(0).integers(2, size=(100, 30))
    with pytest.warns(OlmcoreWarning, match="singleton"):
        found = select_variables(table, [3, 28], n_starts=5)
    assert [each.converged for each in found.subsets] == [True, False]
    assert found.chosen.sum() == pytest.approx(3)


def test_a_column_that_numbers_the_rows_is_never_learned_from():
    rng = np.random.default_rng(0)
    table = np.c_[1:201, rng.integers(2, size=(200, 2))]
    with pytest.warns(OlmcoreWarning, match="column 1 .* only numbers the rows"):
        assert select_variables(table, 1, by="tradeoff").subsets[0].columns != (0,)
    for measure in (
        sample_relevance,
        analyse_sample,
        lambda t: compare_samples({"t": t}).results[0],
    ):
        with pytest.warns(OlmcoreWarning, match="column 1 .* only numbers the rows"):
            assert measure(table).resolution == sample_relevance(table[:, 1:]).resolution
    assert sample_relevance(table[:, :1]).resolution == pytest.approx(np.log(200))
    model = IMAX(4, restarts=1).fit(
        *(np.c_[n : n + 200, rng.normal(size=(200, 2))] for n in (0, 1))
    )
    assert model.information_ < 0.3 and not any(w[..., 0].any() for w in model.weights_)
    with pytest.raises(InputError, match="View 2 only numbers its rows"):
        model.fit(table[:, 1:], table[:, 0])
    mixed = np.c_[table.astype(object), np.array(["yes", "no"])[table[:, 1]]]
    with pytest.warns(OlmcoreWarning, match="column 1 .* only numbers the rows"):
        assert select_variables(mixed, 1, by="tradeoff").subsets[0].columns != (0,)
    for fit in (RBM(2, units="potts").fit, lambda data: gaussian.fit(data, 1)):
        with pytest.raises(InputError, match=r"Column 1 .* only numbers"):
            fit(table)


@pytest.mark.parametrize("cut", [{}, {"threshold": 0.5}, {"bins": 4}])
def test_a_sparse_table_loses_its_numbering_as_a_dense_one_does(cut):
    table = np.c_[np.random.default_rng(0).integers(2, size=(200, 2)), 0:200]
    matrix, found = sparse.csc_matrix(table), []
    for each in table, matrix:
        with pytest.warns(OlmcoreWarning, match="column 3 .* only numbers the rows"):
            found.append(select_variables(each, 1, by="tradeoff", **cut).subsets[0])
    assert found[0] == found[1] and found[1].columns != (2,)
    assert np.array_equal(matrix.toarray(), table)


@pytest.mark.parametrize(
    "index",
    [
        range(4),
        range(9, 0, -1),
        range(1, 33),
        ["3", "1", "4", "5", "9", "2", "6", "8"],
        list("abcdefgh"),
    ],
)
def test_a_short_potts_table_is_refused_its_numbering(index):
    names = [f"id{each}" if str(each).isalpha() else each for each in index]
    rows = [[k % 2, name, k % 3] for k, name in enumerate(names)]
    with pytest.raises(InputError, match=r"Column 2 .* only numbers"):
        RBM(2, units="potts").fit(rows)


def test_a_short_alignment_may_have_a_site_that_always_differs():
    machine = RBM(2, units="potts", method="cd", epochs=1).fit([f"A{x}C" for x in "ACDEFGHIKL"])
    assert machine.n_features_in_ == 3


def test_the_better_student_is_chosen_without_the_held_out_rows():
    rng = np.random.default_rng(0)
    one, two = 5 * np.eye(6)[rng.integers(6, size=500)] + rng.normal(size=(2, 500, 6))
    model = IMAX(6, restarts=1)
    found = model.fit_evaluate(one, two, n_null=0)
    named = IMAX(6, restarts=1, student="softmax").fit_evaluate(one, two, n_null=0)
    assert (found.student, found.held_out_information) == ("softmax", named.held_out_information)
    choice = model.choose_classes(one, two, [5, 6])
    two[found.held_out] = rng.normal(size=(100, 6))
    assert model.fit_evaluate(one, two, n_null=0).information == found.information
    again = model.choose_classes(one, two, [5, 6])
    assert again.held_out_information.tolist() == choice.held_out_information.tolist()


@pytest.mark.parametrize("cut", [{"threshold": 0}, {"bins": 2}])
def test_copies_are_found_before_real_numbers_are_cut(cut):
    def is_below_null(rng):
        table = rng.permutation(rng.normal(size=(200, 8)).repeat(5, axis=0))
        found = analyse_sample(table, n_null=20, threads=1, **cut)
        return found.resolution < found.null.resolution - 2 * found.null.resolution_sd

    assert share(is_below_null, 30) <= 0.1


def test_silent_rows_among_real_numbers_are_no_copies():
    rng = np.random.default_rng(0)
    is_active = rng.random((2000, 30)) < 0.4 * (rng.random((2000, 1)) < 0.6)
    for sizes in (rng.exponential(size=is_active.shape), 50 * rng.poisson(0.5, is_active.shape)):
        assert arrange_rows(is_active, source=is_active * sizes).kind == "independent"
    for share_silent in (0.02, 0.1, 0.5):
        rates = rng.gamma(2, size=(2000, 10)) * (rng.random((2000, 1)) > share_silent)
        for table in (rates, (3 - rates).clip(0), rates[:, :2].round(1)):
            assert arrange_rows(table).kind == "independent"


@pytest.mark.parametrize(("width", "cut"), [(8, 0.6), (30, 1.6), (200, 2)])
def test_copies_are_found_among_rows_that_are_mostly_zeros(width, cut):
    rng = np.random.default_rng(0)
    table = (rng.normal(size=(300, width)) - cut).clip(0)[drawn := rng.integers(300, size=1200)]
    is_active, split = table.any(axis=1), arrange_rows(table).split()
    held = drawn[split.held_out][is_active[split.held_out]]
    assert np.isin(held, drawn[split.train]).mean() < 0.1


@pytest.mark.parametrize("fewest", [2, 3, 5])
def test_a_table_of_frequencies_may_lack_its_rarest_rows(fewest):
    rng = np.random.default_rng(0)
    states, law = rng.random((2000, 24)) < 0.5, 1 / np.arange(1, 2001)
    counts = rng.multinomial(5000, law / law.sum())
    kept = counts >= fewest
    assert arrange_rows(states[kept], weights=counts[kept]).kind == "independent"
    assert arrange_rows(states, weights=fewest * counts).kind == "independent"


def test_sparse_bits_that_were_multiplied_stay_whole():
    rng = np.random.default_rng(0)
    rows = arrange_rows(rng.permutation((rng.random((400, 24)) < 0.1).repeat(5, axis=0)))
    assert rows.kind == "copies" and not (np.bincount(rows.units) % 5).any()


def test_a_sweep_in_one_view_is_learned_from():
    position = np.tile(np.arange(50), 24)
    noise = np.random.default_rng(0).normal(size=(2, 1200))
    views = np.c_[position, noise[0]], position / 10 + noise[1]
    assert IMAX(2, restarts=1, student="threshold").fit(*views).information_ > 0.1


@pytest.mark.parametrize("counted", [True, False])
def test_rows_that_were_multiplied_stay_whole_and_those_that_recur_do_not(counted):
    rng = np.random.default_rng(0)
    patterns, classes = rng.random((3, 30)) < 0.5, rng.integers(3, size=600)
    table, times = patterns[classes] ^ (rng.random((600, 30)) < 0.08), np.where(classes, 1, 5)
    given = table if counted else rng.permutation(table.repeat(times, axis=0))
    rows = arrange_rows(given, weights=times if counted else None)
    assert rows.kind == "copies" and 500 < rows.n_units <= 600
    for noise in (0.002, 0.01, 0.03, 0.1):
        drawn = patterns[rng.integers(3, size=20_000)] ^ (rng.random((20_000, 30)) < noise)
        states, counts = np.unique(drawn, axis=0, return_counts=True)
        found = arrange_rows(states, weights=counts) if counted else arrange_rows(drawn)
        assert found.kind == "independent"


def test_a_drift_puts_a_comparison_in_doubt_and_favours_no_model():
    rng = np.random.default_rng(0)
    rows = np.sort(rng.normal(size=2000))[:, None] > rng.normal(size=(2000, 8))
    found = compare_models(rows, hidden=[])
    assert (found.converged, found.best) == (False, "pairwise")


@pytest.mark.parametrize("bins", [4, [100, 105, 110]])
def test_an_ignored_numbering_does_not_move_the_bins(bins):
    values = np.random.default_rng(0).uniform(100, 110, (200, 2))
    numbered, plain = (sample_relevance(x, bins=bins) for x in (np.c_[:200, values], values))
    assert numbered.resolution == pytest.approx(plain.resolution)


def test_weighted_classes_stay_whole_in_a_large_table():
    table = np.random.default_rng(0).integers(2, size=(22_000, 784), dtype=np.uint8)
    assert arrange_rows(table, weights=1 + 4 * table[:, 0]).kind == "copies"


@pytest.mark.parametrize("width", [20, 500, 20_000])
def test_copies_are_found_in_a_sparse_matrix(width):
    rng = np.random.default_rng(0)
    table = sparse.random_array((1500, width), density=8 / width, rng=rng).tocsr()
    assert arrange_rows(table).kind == arrange_rows(table > 0).kind == "independent"
    drawn, repeated = rng.integers(500, size=1500), rng.permutation(np.arange(300).repeat(5))
    for given, origin in (table[drawn], drawn), (table[repeated] > 0, repeated):
        split = arrange_rows(given).split()
        assert np.isin(origin[split.held_out], origin[split.train]).mean() < 0.02


def test_repeated_bits_stay_whole_in_a_large_table():
    rng = np.random.default_rng(0)
    table = rng.integers(2, size=(4400, 783), dtype=np.uint8)
    assert arrange_rows(rng.permutation(table.repeat(5, axis=0))).n_units == 4400


def test_copies_in_a_random_order_are_no_series():
    rng = np.random.default_rng(0)
    table = rng.geometric(0.1, (1000, 20)) * (rng.random((1000, 20)) < 0.2)
    assert arrange_rows(table[rng.integers(1000, size=3000)]).kind == "copies"


@pytest.mark.slow
@pytest.mark.parametrize("inflation", [0.5, 1, 2, 4, 20])
@pytest.mark.parametrize(("n_memories", "least"), [(10, 0.83), (30, 0.9)])
def test_a_drift_of_any_strength_is_covered(n_memories, least, inflation):
    rows, size = arrange_rows(np.zeros(1000)), (inflation * n_memories / 2000) ** 0.5

    def trial(rng):
        drift = size * wandering(rng, 1000, 1, np.exp(-n_memories / 1000))[:, 0]
        mean, error = rows.mean(drift + rng.normal(size=1000))
        return abs(mean) < 1.96 * error

    assert share(trial, 1600) >= least


@pytest.mark.parametrize("before", [0, 2])
@pytest.mark.parametrize("copied", [slice(None), slice(250), slice(500, 750), slice(0, None, 3)])
def test_a_sorted_table_with_copies_before_or_after_it_is_no_series(copied, before):
    rng = np.random.default_rng(0)
    table = 3 * np.eye(4).repeat(250, axis=0) + rng.normal(size=(1000, 4))
    rows = arrange_rows(
        np.vstack([*[table[copied]] * before, table, *[table[copied]] * (2 - before)])
    )
    assert (rows.kind, rows.n_units) == ("copies", 1000)


@pytest.mark.parametrize("shared", [0, 0.5])
def test_answers_to_a_survey_are_no_relatives(shared):
    rng = np.random.default_rng(0)
    codes = rng.choice(4, (1000, 12), p=[0.55, 0.25, 0.15, 0.05])
    codes = np.where(rng.random(codes.shape) < shared, codes[:, :1], codes)
    assert arrange_rows(np.array([*"abcd"])[codes]).kind == "independent"


def test_short_sequences_that_agree_by_chance_are_no_relatives():
    codes = np.random.default_rng(0).choice(4, (1000, 12), p=[0.55, 0.25, 0.15, 0.05])
    assert arrange_rows(codes, aligned=True).kind == "independent"


def test_a_sparse_copy_may_list_its_cells_in_another_order():
    table = sparse.random_array((300, 5000), density=0.02, rng=0).tocsr()
    turned = sparse.csr_array(
        (table.data[::-1], table.indices[::-1], table.nnz - table.indptr[::-1]), table.shape
    )
    assert arrange_rows(sparse.vstack([table, turned])).n_units == 300
    with pytest.raises(InputError, match="needs rows and columns"):
        arrange_rows(sparse.csr_array((100, 0)))


@pytest.mark.parametrize(
    ("letters", "conserved"), [("ACGT", 60), ("ACDEFGHIKLMNPQRSTVWY" + "-" * 40, 0)]
)
def test_conserved_and_gappy_alignments_keep_their_families(letters, conserved):
    rng = np.random.default_rng(0)
    codes = rng.integers(len(letters), size=(400, 100)).repeat(4, axis=0)
    codes[:, :conserved] = codes[0, :conserved]
    codes[np.arange(1600), rng.integers(100, size=1600)] = 0
    assert 280 < arrange_rows(np.array([*letters])[rng.permutation(codes)]).n_units <= 400


def endless(rng, n_rows, hurst):
    """Fractional Gaussian noise, by embedding its covariance in a circle."""
    lags, twice = np.arange(n_rows + 1.0), 2 * hurst
    covariance = ((lags + 1) ** twice + np.abs(lags - 1) ** twice) / 2 - lags**twice
    power = np.fft.fft(np.r_[covariance, covariance[-2:0:-1]]).real / (2 * n_rows)
    return np.fft.fft(np.sqrt(power) * (rng.normal(size=(2 * n_rows, 2)) @ [1, 1j])).real[:n_rows]


@pytest.mark.parametrize("hurst", [0.7, 0.8, 0.9])
def test_a_series_that_never_forgets_is_covered(hurst):
    def trial(rng):
        found = measure_energies(endless(rng, 3000, hurst) - 50)
        miss, error = abs(found.resolution - 50), found.resolution_error
        is_given = found.resolution_converged
        return (miss < 1.96 * error, error / 3000 ** (hurst - 1)) if is_given else (np.nan, np.nan)

    covered, width = share(trial, 200)
    assert covered >= 0.9 and width < 1.6


@pytest.mark.parametrize("n_families", [25, 40, 75])
def test_some_dozens_of_families_are_kept_apart_and_need_not_be_learnt(n_families):
    rng = np.random.default_rng(n_families)
    profile = rng.dirichlet(np.full(20, 0.2), 80)
    founders, noise = (np.array([rng.choice(20, 600, p=p) for p in profile]).T for _ in "ab")
    family = rng.permutation(600) % n_families
    codes = np.where(rng.random(noise.shape) < 0.07, noise, founders[family])
    letters = np.array(list("ACDEFGHIKLMNPQRSTVWY"))[codes]
    split = arrange_rows(letters).split()
    assert not set(family[split.train]) & set(family[split.held_out])
    machine = RBM(6, units="potts", identity=0.8).fit(letters)
    assert machine.converged_ and check_fit(machine, letters).converged


@pytest.mark.parametrize("n_groups", [None, 10, 50])
def test_a_machine_that_has_not_learnt_the_bursts_of_a_recording_fails(n_groups):
    rng = np.random.default_rng(0)
    bursts = np.repeat(rng.random(100) < 0.1, 50)
    bits = rng.random((5000, 20)) < np.where(bursts, 0.8, 0.05)[:, None]
    idle = RBM(4, method="pcd", epochs=1, learning_rate=1e-6)
    groups = n_groups and np.arange(5000) * n_groups // 5000
    assert "hardly learnt" in idle.fit(bits, groups=groups, check=True).reason_


@pytest.mark.parametrize("n_groups", [4, 6, 20])
def test_a_machine_must_learn_what_a_few_groups_agree_on(n_groups):
    rng = np.random.default_rng(n_groups)
    bits = rng.integers(2, size=(2400, 1)) ^ (rng.random((2400, 12)) < 0.25)
    idle = RBM(4, method="pcd", epochs=1, learning_rate=1e-6)
    assert "hardly learnt" in idle.fit(bits, groups=np.arange(2400) % n_groups, check=True).reason_


def test_copies_are_found_in_two_views_of_one_column_each():
    rng = np.random.default_rng(0)
    one, two = rng.normal(size=(2, 100))[:, rng.permutation(600) % 100]
    assert arrange_rows(one, two).n_units == 100
    height = rng.normal(170, 10, 1000)
    assert arrange_rows(height.round(), rng.normal(height, 5).round()).kind == "independent"


LABELS = {
    "scattered": lambda rng: rng.choice(90_000, 400, replace=False) + 10_000,
    "sorted": lambda rng: rng.integers(1, 50, 400).cumsum(),
    "rounded times": lambda rng: (np.arange(400) / 30).round(2),
    "event times": lambda rng: rng.exponential(size=400).cumsum(),
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_that_both_views_have_are_not_learnt_from(kind):
    rng = np.random.default_rng(0)
    labels = LABELS[kind](rng)
    age = rng.integers(20, 60, 400)
    views = (np.c_[age, labels, rng.normal(size=(400, 3))] for _ in "ab")
    with pytest.warns(OlmcoreWarning, match="column 2 .* only numbers the rows"):
        model = IMAX(3, restarts=1).fit(*views)
    assert not any(weights[..., 1].any() for weights in model.weights_)


def test_a_frame_loses_a_column_that_is_named_and_filled_like_labels():
    rng = np.random.default_rng(0)
    bits = pd.DataFrame(rng.integers(2, size=(400, 2)), columns=["a", "group_id"])
    scattered, times = LABELS["scattered"](rng), LABELS["event times"](rng)
    words = [f"s{number}" for number in scattered]
    for labels in {"id": scattered}, {"subject": words}, {"time": times}:
        with pytest.warns(OlmcoreWarning, match="column 3 .* only numbers the rows"):
            found = sample_relevance(bits.assign(**labels))
        assert found.resolution == sample_relevance(bits).resolution
    for kept in (
        {"word": [f"{number:020b}" for number in scattered]},
        {"price_index": scattered},
        {"time": scattered},
        {"time_to_event": np.sort(scattered)},
    ):
        assert sample_relevance(bits.assign(**kept)).resolution == pytest.approx(np.log(400))


def test_a_rising_measurement_is_no_clock():
    rng = np.random.default_rng(0)
    clocks = (np.arange(200) / 30).round(2), np.arange(200) + rng.normal(0, 0.05, 200)
    trends = 1.004 ** np.arange(200), rng.normal(1, 0.2, 200).cumsum()
    assert numbering_columns(np.column_stack([*clocks, *trends])) == [0, 1]
    assert numbering_columns(np.full((20_000, 1), 0.001, np.float32).cumsum(axis=0)) == [0]


def test_dozens_of_large_clusters_of_letters_are_classes():
    rng = np.random.default_rng(0)
    codes = rng.integers(20, size=(30, 30))[rng.integers(30, size=1200)]
    codes = np.where(rng.random(codes.shape) < 0.05, rng.integers(20, size=codes.shape), codes)
    assert arrange_rows(codes, aligned=True).kind == "independent"


def test_families_of_dna_are_found_in_a_table_of_letters_by_every_model():
    rng = np.random.default_rng(0)
    founders, noise = rng.integers(4, size=(60, 40)), rng.integers(4, size=(300, 40))
    codes = np.where(rng.random(noise.shape) < 0.05, noise, founders[rng.permutation(300) % 60])
    letters = np.array(list("ACGT"))[codes]
    machine = RBM(2, units="potts").fit(letters)
    assert "60 families" in machine.trajectory_.used["choice"]
    assert "60 families" in compare_models(letters, [], held_out=0.2).split
    assert "60 families" in specific_heat(machine, data=letters, refits=0).rows


@pytest.mark.parametrize("told", [{"groups": np.arange(2000) % 4}, {"independent": True}])
def test_a_check_that_is_put_off_judges_the_rows_as_one_that_is_made_at_once(told):
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(4, 30))[np.arange(2000) % 4] ^ (rng.random((2000, 30)) < 0.3)
    idle = RBM(30, method="pcd", epochs=1, learning_rate=1e-6)
    at_once = idle.fit(bits, check=True, **told).reason_
    assert idle.fit(bits, **told).reason_ == at_once
    assert bool(at_once) == ("independent" in told)


def test_spelling_out_counted_rows_keeps_their_blocks():
    rows = arrange_rows(
        wandering(np.random.default_rng(0), 3000, 3, 0.95), weights=np.full(3000, 10)
    )
    assert rows.kind == "blocks" and rows.spelt_out().n_units == rows.n_units < 100


def test_families_are_found_among_letters_that_are_words():
    rng = np.random.default_rng(0)
    founders, noise = rng.integers(20, size=(60, 30)), rng.integers(20, size=(480, 30))
    codes = np.where(rng.random(noise.shape) < 0.04, noise, founders[rng.permutation(480) % 60])
    words = np.array([f"A{letter}" for letter in "acdefghiklmnpqrstvwy"])[codes]
    assert "60 families" in compare_models(words, [], units="potts", held_out=0.2).split
