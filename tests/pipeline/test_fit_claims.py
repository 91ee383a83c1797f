"""Each claim about Fig. 7, the Gaussian machine and the feature bound can pass and can fail."""

import numpy as np
import pandas as pd
import pytest

from olmcore._pipeline.features import claims as features
from olmcore._pipeline.gaussian import claims as gaussian
from olmcore._pipeline.likelihood import claims as likelihood

BITS = np.random.default_rng(0).integers(2, size=(12, 9))


def differing(claims):
    return {claim.id.rpartition(".")[2] for claim in claims if claim.verdict == "differs"}


def fig7(a, b, usual=False):
    """The claims for two classes' likelihoods at H[s] = 1, 2.8, 2.9, 3 and at J = 0."""
    rows = [
        {"model": name, "resolution": h, "relevance": relevance, "log_likelihood": value}
        for name, values, relevance in (("A", a, 1.0), ("B", b, 0.5))
        for h, value in zip([1, 2.8, 2.9, 3, 3.47], values, strict=True)
    ]
    fits = pd.DataFrame(rows).dropna().assign(second_search=lambda t: t["log_likelihood"])
    return {claim.id: claim for claim in likelihood.judge("ussc", BITS, fits, usual)}


def test_class_a_is_judged_by_the_length_of_its_range_and_by_its_peak():
    a = np.array([-3.5, -3.35, -3.2, -3.2, -3.25])
    assert differing(fig7(a, a - [0.1, 0.1, 0.1, 0.1, 0]).values()) == set()
    assert differing(fig7(a, a - [0.1, 0.1, -0.1, -0.1, 0]).values()) == {"ussc_class_a_peaks"}

    claims = fig7(a, a - [-0.1, -0.1, 0.002, 0.1, 0.01])
    failed = {"ussc_class_a_wins", "ussc_relevance_wins", "ussc_agreement"}
    assert differing(claims.values()) == failed
    note = claims["relevance.fig7.ussc_class_a_wins"].note
    assert "behind B at 1 to 2.8; level at 2.9; ahead at 3." in note
    assert "from 0.025 to 0.075" in note


@pytest.mark.parametrize(
    ("best", "verdict"), [(-3.3, "differs"), (-3.2, "reproduced"), (-1, "differs")]
)
def test_the_best_fit_must_lie_between_the_floor_and_the_ceiling(best, verdict):
    claims = fig7([best] * 5, [np.nan, *[-4] * 4], usual=True)
    assert claims["relevance.fig7.ussc_floor"].verdict == verdict
    assert claims["relevance.fig7.ussc_entropy"].misses_reference


@pytest.mark.parametrize(
    ("changes", "failed"),
    [
        ({}, set()),
        ({"resolution": [3, 5, 4]}, {"resolution_rises"}),
        ({"resolution": 3}, {"resolution_rises"}),
        ({"sampled_relevance": [1, 1.1, 1]}, {"relevance_stays"}),
        ({"best_log_likelihood": -0.9}, {"closed_form"}),
        ({"squared_singular_value": 0.4}, {"components"}),
    ],
)
def test_the_gaussian_claims(changes, failed):
    run = {"dataset": "d", "n_hidden": 2, "step": [0, 1, 2], "resolution": [3, 4, 5]}
    run |= {"n_samples": 10_000, "sampled_relevance": 1.01, "relevance": 1}
    run |= {"log_likelihood": [-3, -2, -1], "best_log_likelihood": -1, "eigenvalue": 2}
    run |= {"squared_singular_value": 0.5, "best_squared_singular_value": 0.5}
    table = pd.DataFrame(run | changes)
    assert differing(gaussian.judge(table, table)) == failed


@pytest.mark.parametrize(
    ("relevance", "n_levels", "failed"),
    [(1, 3, set()), (0.5, 2, set()), (1.5, 2, {"bound"}), (0.5, 3, {"tight"})],
)
def test_the_feature_claims(relevance, n_levels, failed):
    row = {"information": 1, "n_feature_values": 3, "relevance": relevance, "n_levels": n_levels}
    assert differing(features.judge(pd.DataFrame([row]))) == failed
