"""Each claim must go both ways, on tables made to agree and to disagree with the paper."""

import math

import numpy as np
import pandas as pd
import pytest

from olmcore._engine.job import Job
from olmcore._engine.tables import read_tidy
from olmcore._pipeline.rbm import claims as rbm
from olmcore._pipeline.rbm import limits
from olmcore._pipeline.rbm import references as rbm_references
from olmcore.data._datasets.mnist import reduce_images
from olmcore.data._datasets.registry import locate
from olmcore.data._tables.idx import read_idx


def table(**columns):
    keys = {"experiment": "cd", "n_hidden": 24, "seed": 0, "learning_rate": 0.1, "delta": 0.5}
    rows = pd.DataFrame(keys | columns)
    return rows if "epoch" in rows else rows.assign(epoch=rows.index + 1.0)


def joined(*tables):
    return pd.concat(tables, ignore_index=True)


def test_one_run_that_does_not_broaden_is_enough_to_differ():
    growing = table(min_energy=1.0, max_energy=[2, 3, 5, 9])
    stuck = table(min_energy=1.0, max_energy=[2, 2, 2, 2], n_hidden=10)
    assert rbm.spectrum_broadens(growing).verdict == "reproduced"
    assert rbm.spectrum_broadens(joined(growing, stuck)).verdict == "differs"
    assert rbm.spectrum_broadens(growing[:2]).verdict == "not run"


@pytest.mark.parametrize(("values", "verdict"), [([9, 5, 2], "reproduced"), ([9, 2, 5], "differs")])
def test_conditional_entropy(values, verdict):
    assert rbm.conditional_entropy_falls(table(conditional_entropy=values)).verdict == verdict


@pytest.mark.parametrize(
    ("resolution", "cycles"),
    [
        ([9, 8, 7, 6], 0),
        ([9, 8, 8.05, 8, 8.05], 0),
        ([9, 6, 6.06, 6.12], 1),
        ([5, 9, 6, 7, 8, 6, 7, 5], 2),
    ],
)
def test_cycles_are_counted_only_where_the_rise_nears_the_limit(resolution, cycles):
    assert rbm.count_cycles(resolution, [-value for value in resolution]) == cycles
    assert rbm.count_cycles(resolution, resolution) == 0


def test_cycles_are_judged_at_the_main_rate_and_the_others_reported():
    smooth = table(resolution=[9, 8, 7, 6, 5], relevance=[2.0] * 5)
    swinging = table(resolution=[9, 5, 7, 5, 7], relevance=[2, 2, 3, 2, 3])
    assert rbm.learning_cycles(swinging).verdict == "reproduced"
    claim = rbm.learning_cycles(
        joined(smooth, swinging.assign(experiment="cd_rate_1", learning_rate=1.0))
    )
    assert (claim.verdict, claim.computed) == ("differs", 0)
    assert "0 at rate 0.1, 2 at rate 1." in claim.note


def test_precision():
    deltas = np.array([0.1, 0.5, 1])
    flat = table(epoch=1, delta=deltas, relevance=2 - np.log(deltas))
    assert rbm.precision_drops_out(flat).verdict == "reproduced"
    assert rbm.precision_drops_out(flat.assign(relevance=2)).computed == pytest.approx(math.log(10))
    assert rbm.precision_drops_out(flat[1:]).verdict == "not run"


@pytest.mark.parametrize(("excess", "verdict"), [(-0.01, "reproduced"), (0.01, "differs")])
def test_ideal_limit(excess, verdict):
    rows = table(resolution=[16.63, 10], relevance=[0, 2.971996 + math.log(2) + excess])
    claim = rbm.below_ideal_limit(rows)
    assert (claim.verdict, claim.computed) == (verdict, pytest.approx(excess, abs=1e-5))
    assert rbm.below_ideal_limit(rows[:1]).verdict == "not run"


@pytest.mark.parametrize(("clamped", "overlap"), [([60, 40], 0.9), ([0, 100], 0.5)])
def test_clamped_counts_are_compared_at_the_end(clamped, overlap):
    rows = table(
        epoch=[1, 2, 2], energy=[3, 1, 2], probability=[1, 0.5, 0.5], clamped=[9, *clamped]
    )
    claim = rbm.clamped_follows(rows)
    assert claim.computed == pytest.approx(overlap)
    assert (claim.verdict == "reproduced") == (overlap > 0.75)


def test_nearness_to_the_bound_reports_the_null_and_trusts_only_converged_samples():
    rows = table(
        n_hidden=[15, 70],
        relevance=[3.8, 2],
        max_relevance=4,
        null_relevance=1.94,
        null_max_relevance=2,
        converged=[True, False],
    )
    claim = rbm.near_maximum(rows)
    assert (claim.verdict, claim.computed) == ("reproduced", 0.95)
    assert "97.0%" in claim.note and "n = 70" in claim.note
    assert rbm.near_maximum(rows.assign(converged=True)).verdict == "differs"
    assert rbm.near_maximum(rows.assign(converged=False)).verdict == "not run"


def test_reduced_mnist_meets_its_references_and_one_pixel_breaks_them():
    bits = reduce_images(read_idx(locate("mnist_train_images")))
    assert {claim.verdict for claim in rbm_references.reduced_mnist(bits, True)} == {"reproduced"}
    bits[0, 0] ^= 1
    assert any(claim.misses_reference for claim in rbm_references.reduced_mnist(bits, True))
    assert not any(claim.misses_reference for claim in rbm_references.reduced_mnist(bits, False))


def test_the_drawn_curves_meet_the_references_that_their_sizes_have(tmp_path):
    path = tmp_path / "limits.csv"
    limits.run(Job("limits", {}, {"limits": [path]}, {"hidden": [10, 24], "samples": [60000]}))
    curves = read_tidy(path)
    assert [c.verdict for c in rbm_references.limiting_curves(curves)] == ["reproduced"] * 8
    shifted = curves.assign(relevance=curves["relevance"] + 0.002)
    assert all(claim.misses_reference for claim in rbm_references.limiting_curves(shifted))
