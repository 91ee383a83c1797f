import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

from olmcore._pipeline.deep.claims import judge
from olmcore._pipeline.deep.generate import _mean_distances, energy_distance


def test_energy_distance_and_its_error_cover_the_exact_value():
    rng = np.random.default_rng(0)
    real, pool = (rng.random((2, 60, 12)) < [[[0.3]], [[0.45]]]).astype(np.uint8)
    among_real = _mean_distances(real, real, same=True).mean()
    assert among_real == pytest.approx(pdist(real).mean())
    exact = 2 * cdist(pool, real).mean() - cdist(pool, pool).mean() - among_real
    draws = [energy_distance(rng.choice(pool, 200), real, among_real) for _ in range(200)]
    covered = np.mean([abs(value - exact) < 2 * error for value, error in draws])
    assert 0.9 <= covered <= 0.99


@pytest.mark.parametrize(
    ("exponents", "distances", "converged", "verdicts"),
    [
        ([3, 2.1, 1.5], [0.2, 0.11, 0.1], [1, 1, 1], ["reproduced", "reproduced"]),
        ([2.1, 1.7, 1.5], [0.05, 0.1, 0.3], [1, 1, 1], ["differs", "differs"]),
        ([np.nan, 2.5, 1], [0.05, 0.1, 0.3], [0, 1, 1], ["reproduced", "reproduced"]),
        ([np.nan] * 3, [0.2, 0.1, 0.3], [1, 0, 1], ["not run", "not run"]),
    ],
)
def test_the_claims_can_go_either_way(exponents, distances, converged, verdicts):
    keys = pd.DataFrame({"layer": [1, 2, 3], "n_hidden": [30, 20, 10]})
    layers = keys.assign(
        states="cut", resolution=[9, 8, 3], relevance=[1, 3, 4], exponent=exponents
    )
    generation = keys.assign(distance=distances, distance_error=0.01, converged=np.bool_(converged))
    assert [claim.verdict for claim in judge(layers, generation)] == verdicts
