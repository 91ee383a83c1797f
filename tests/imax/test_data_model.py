from itertools import product

import numpy as np
import pytest
from scipy import stats

from olmcore import InputError
from olmcore.imax import make_views
from olmcore.imax._contingency import count_pairs, information_error, table_information


def test_views_are_standard_normal_and_share_only_their_class():
    thresholds = [-1, 0.5]
    data = make_views(20_000, (3, 5), thresholds)
    fields = data.X1 @ data.teachers[0], data.X2 @ data.teachers[1]
    for view, field in zip((data.X1, data.X2), fields, strict=True):
        np.testing.assert_array_equal(np.searchsorted(thresholds, field), data.classes)
        np.testing.assert_allclose(np.cov(view.T), np.eye(view.shape[1]), atol=0.05)
        assert stats.kstest(field, "norm").pvalue > 1e-4
    for label in range(3):
        rows = data.classes == label
        across = np.corrcoef(data.X1[rows].T, data.X2[rows].T)[:3, 3:]
        assert np.abs(across).max() < 4.5 / np.sqrt(rows.sum())


@pytest.mark.parametrize(("thresholds", "bits"), [((), 0), (1, 0.63108), ((-1.21, 1.21), 0.99775)])
def test_information_of_the_papers_teachers(thresholds, bits):
    assert make_views(1, 2, thresholds).information / np.log(2) == pytest.approx(bits, abs=1e-5)


def test_teachers_do_not_depend_on_the_number_of_rows():
    few, many, other = make_views(5, 4, 0), make_views(50, 4, 0), make_views(5, 4, 0, seed=1)
    np.testing.assert_array_equal(few.teachers, many.teachers)
    assert not np.allclose(few.teachers, other.teachers)


@pytest.mark.parametrize(
    "arguments", [(0, 3), (5, 0), (5, (1, 2, 3)), (5, 3, [1, 0]), (5, 3, np.nan), (5, 3, "a")]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        make_views(*arguments)


def test_standard_error_matches_the_spread_over_samples():
    tables = np.random.default_rng(0).multinomial(2000, [0.5, 0.1, 0.1, 0.3], 1000)
    spread = np.std([table_information(table.reshape(2, 2)) for table in tables])
    assert information_error(tables[0].reshape(2, 2)) == pytest.approx(spread, rel=0.12)


def test_pairs_are_counted_with_the_first_label_down():
    assert count_pairs(np.array([0, 0, 1]), np.array([1, 1, 1]), 2).tolist() == [[0, 2], [0, 1]]


@pytest.mark.parametrize(
    ("teachers", "n_labels"),
    [
        (([0, 0, 1, 1], [0, 1, 1]), 2),
        (([0, 0, 1, 1], [0, 1, 1]), 3),
        (([0, 1, 2, 2], [2, 0, 1, 0]), 3),
        (([0, 1, 2, 2], [2, 0, 1]), 2),
    ],
)
def test_maps_keep_all_the_information_only_if_they_refine_the_teachers(teachers, n_labels):
    """The consistency theorem, Eq. 4, and its converse, over every pair of maps."""
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.full(max(teachers[0]) + 1, 5))
    given_class = []
    for teacher in teachers:
        weights = np.eye(len(shares))[teacher] * rng.uniform(0.5, 1, (len(teacher), 1))
        given_class.append(weights / weights.sum(axis=0))
    joint = given_class[0] * shares @ given_class[1].T  # Eq. 2
    whole = table_information(joint)
    assert whole == pytest.approx(stats.entropy(shares))

    def refines(student, teacher):
        return len(set(zip(student, teacher, strict=True))) == len(set(student))

    n_lossless, one_hot = 0, np.eye(n_labels)
    for maps in product(*(product(range(n_labels), repeat=len(t)) for t in teachers)):
        kept = table_information(one_hot[list(maps[0])].T @ joint @ one_hot[list(maps[1])])
        assert kept < whole + 1e-12
        assert (kept > whole - 1e-12) == all(map(refines, maps, teachers))
        n_lossless += kept > whole - 1e-12
    assert (n_lossless > 0) == (n_labels >= len(shares))
