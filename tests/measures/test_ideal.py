import math

import numpy as np
import pytest
from scipy.integrate import quad

from olmcore import InputError
from olmcore.measures import ideal_relevance


@pytest.mark.parametrize(
    ("n", "resolution", "expected"),
    [(24, 5, 2.595913), (24, 10, 2.971996), (24, 14, 2.456033), (12, 5, 2.380480)],
)
def test_reference_values(n, resolution, expected):
    assert ideal_relevance(resolution, n * math.log(2)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("top", [2.0, 12.0])
@pytest.mark.parametrize("nu", [-1.3, -1 - 1e-9, -1, -0.5, -1e-9, 0, 1e-3, 0.0017, 0.4, 6])
def test_against_the_integrals_that_define_it(nu, top):
    def integral(function):
        return quad(function, 0, top, epsabs=0, epsrel=1e-12)[0]

    norm = integral(lambda energy: math.exp(nu * energy))
    resolution = integral(lambda energy: energy * math.exp(nu * energy)) / norm
    n_states = integral(lambda energy: math.exp((1 + nu) * energy)) / norm
    expected = math.log(norm) - nu * resolution
    assert ideal_relevance(resolution, math.log(n_states)) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("n", [24, 70, 5000])
def test_limits_hold_without_overflow(n):
    log_n = n * math.log(2)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        # At both ends the density is exponential, of mean H[s] and sqrt(2 (ln N - H[s])).
        assert ideal_relevance(1.0, log_n) == pytest.approx(1.0, abs=1e-9)
        assert ideal_relevance(log_n - 1e-8, log_n) == pytest.approx(
            1 + math.log(2e-8) / 2, abs=1e-3
        )


def test_no_solution_is_nan_and_shape_is_kept():
    result = ideal_relevance(np.array([[-1, 0, 0.9, 5], [10, 11, np.nan, np.inf]]), 10.0)
    assert np.isfinite(result).tolist() == [[False, False, False, True], [False] * 4]
    assert math.isnan(ideal_relevance(0.5, 10.0))


def test_bad_number_of_states():
    with pytest.raises(InputError, match="log_n_states"):
        ideal_relevance(2.0, -1.0)
