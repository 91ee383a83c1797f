import math
from collections import Counter

import numpy as np
import pytest
from scipy.optimize import linprog

from olmcore import InputError
from olmcore.measures import max_relevance, sample_relevance


def partitions(total, largest):
    if total == 0:
        yield ()
    for part in range(min(total, largest), 0, -1):
        for rest in partitions(total - part, part):
            yield (part, *rest)


def entropies(counts):
    total = sum(counts)
    shares = [k * m / total for k, m in Counter(counts).items()]
    return (
        sum(k / total * math.log(total / k) for k in counts),
        -sum(q * math.log(q) for q in shares),
    )


def relaxed_optimum(resolution, total):
    """The bound's dual: each frequency k may mix its values of m_k, with no term left out."""
    k, m = np.array([(k, m) for k in range(1, total + 1) for m in range(1, total // k + 1)]).T
    share = k * m / total
    solution = linprog(
        share * np.log(m),  # H[s] - H[k]
        A_ub=np.vstack([k == np.arange(1, total + 1)[:, None], -share * np.log(total / k)]),
        b_ub=[*np.ones(total), -resolution],
        A_eq=[share],
        b_eq=[1],
    )
    return resolution - solution.fun


def test_reference_values():
    expected = [5.7129, 5.3740, 4.6712, 3.6884, 2.3683]
    assert max_relevance(np.arange(6.0, 11), 60_000) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("total", [2, 3, 4, 5, 6, 11, 40])
def test_no_partition_exceeds_it_and_some_attain_it(total):
    resolution, relevance = np.array([entropies(p) for p in partitions(total, total)]).T
    gap = max_relevance(resolution, total) - relevance
    assert gap.min() > -1e-14
    # Near the top, it is tight in every band of resolution.
    for low in np.arange(2.0, math.log(total) - 0.2, 0.2):
        assert gap[(resolution >= low) & (resolution < low + 0.2)].min() < 0.06


@pytest.mark.parametrize("total", [2, 3, 7, 40, 300])
def test_it_is_the_optimum_of_the_relaxation(total):
    resolution = np.linspace(0.02, 0.999, 15) * math.log(total)
    expected = [relaxed_optimum(value, total) for value in resolution]
    assert max_relevance(resolution, total) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("total", [1, 2, 3, 1000, 10**7])
def test_ends(total):
    assert max_relevance(0.0, total) == 0
    assert max_relevance(math.log(total), total) == 0
    assert np.isnan(max_relevance([-0.01, math.log(total) + 0.01, np.nan, np.inf], total)).all()


@pytest.mark.parametrize("counts", [[1, 2, 3, 4], [2] + [1] * 998, [1] * 77, [5], [9, 2]])
def test_rounding_never_puts_a_sample_above_it(counts):
    sample = sample_relevance(np.repeat(np.arange(len(counts)), counts))
    assert sample.relevance <= max_relevance(sample.resolution, sample.n_samples)


def test_curve_is_concave_for_ten_million_samples():
    resolution = np.linspace(0, math.log(10**7), 30)
    bound = max_relevance(resolution, 10**7)
    assert (np.diff(bound, 2) < 1e-6).all()
    assert (bound <= resolution).all()
    assert bound.max() > entropies(range(1, 4472))[1]


def test_an_array_gives_what_its_elements_give():
    resolution = np.array([[9.0, 0.5], [6.5, 9.0]])
    singly = [[max_relevance(value, 60_000) for value in row] for row in resolution]
    assert max_relevance(resolution, 60_000).tolist() == singly
    assert type(singly[0][0]) is float


@pytest.mark.parametrize("total", [0, 2.5, 10**13])
def test_bad_sample_size(total):
    with pytest.raises(InputError, match="n_samples"):
        max_relevance(1.0, total)
