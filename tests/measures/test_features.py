import itertools
import math
from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from olmcore import InputError
from olmcore.measures import feature_bound

SPINS = np.array(list(itertools.product([-1, 1], repeat=6)))
MAGNETISATION = SPINS.sum(axis=1, keepdims=True)
BASE = Fraction(3, 2)


@st.composite
def machines(draw):
    """Whole features, and parameters that are whole multiples of ln BASE: p(s) is then rational."""
    size = draw(st.integers(1, 3))
    vectors = st.lists(st.integers(-2, 2), min_size=size, max_size=size)
    powers = draw(st.lists(vectors, min_size=1, max_size=3))
    mixture = [draw(st.integers(1, 3)) for _ in powers]
    return draw(st.lists(vectors, min_size=1, max_size=24)), powers, mixture


def exact_probabilities(features, powers, mixture):
    p = [Fraction(0)] * len(features)
    for power, weight in zip(powers, mixture, strict=True):
        terms = [BASE ** int(np.dot(power, phi)) for phi in features]
        share = Fraction(weight, sum(mixture)) / sum(terms)
        p = [old + share * term for old, term in zip(p, terms, strict=True)]
    return p


def information(p, labels):
    """I(s; label), from the joint distribution of the two."""
    marginal = Counter()
    for share, label in zip(p, labels, strict=True):
        marginal[label] += share
    return sum(q * math.log(q / (q * marginal[y])) for q, y in zip(p, labels, strict=True))


@given(machines())
def test_the_bound_holds_and_is_tight_only_if_the_energy_tells_the_features(machine):
    features, powers, mixture = machine
    bound = feature_bound(features, math.log(BASE) * np.array(powers), mixture)
    p, vectors = exact_probabilities(*machine), list(map(tuple, features))
    assert bound.resolution == pytest.approx(information(p, range(len(p))), abs=1e-12)
    assert bound.information == pytest.approx(information(p, vectors), abs=1e-12)
    assert bound.relevance == pytest.approx(information(p, p), abs=1e-12)
    assert bound.resolution + 1e-12 >= bound.information >= bound.relevance - 1e-12

    by_level = defaultdict(set)
    for share, vector in zip(p, vectors, strict=True):
        by_level[share].add(vector)
    assert bound.tight == all(len(level) == 1 for level in by_level.values())
    assert bound.tight == (bound.gap < 1e-12)


@given(st.integers(0, 2**32))
def test_generic_parameters_make_it_tight(seed):
    rng = np.random.default_rng(seed)
    bound = feature_bound(SPINS @ rng.integers(-1, 2, size=(6, 3)), rng.normal(size=3))
    assert bound.tight
    assert bound.gap == pytest.approx(0, abs=1e-12)


def test_a_mirrored_mixture_hides_the_sign_of_its_feature():
    bound = feature_bound(MAGNETISATION, [[0.3], [-0.3]])
    balanced = math.comb(6, 3) / (2 * math.cosh(0.3)) ** 6
    assert (bound.n_feature_values, bound.n_levels) == (7, 4)
    assert bound.gap == pytest.approx((1 - balanced) * math.log(2))


def test_rounding_splits_no_level_and_underflow_does_no_harm():
    rounded = feature_bound((0.1 * SPINS).cumsum(axis=1)[:, -1:], [3])
    assert (rounded.n_feature_values, rounded.n_levels) == (7, 7)
    frozen = feature_bound(MAGNETISATION, [1000])
    assert (frozen.information, frozen.relevance, frozen.n_levels) == (0, 0, 7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1]), "features must be a non-empty matrix"),
        (([[1], [np.inf]], [1]), r"features\[1, 0\] is inf"),
        ((SPINS, [1, 2]), "6 features, but 2 parameters"),
        ((MAGNETISATION, [[1], [2, 3]]), "differ in length"),
        ((MAGNETISATION, [[1], [2]], [1]), "each of 2 components"),
        ((MAGNETISATION, [[1], [2]], [1, -1]), "above zero"),
        ((MAGNETISATION, [1e300]), "below 1e6"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        feature_bound(*arguments)
