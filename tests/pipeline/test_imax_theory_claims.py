import math

import numpy as np
import pandas as pd
import pytest

from olmcore._engine.job import Job
from olmcore._pipeline.claim import read_claims
from olmcore._pipeline.imax import claims as imax_theory

CURVES = ["two_random", "two_kappa_05", "three_random", "three_diagonal"]
NUMBERS = ["overlap", "student_overlap", "entropy", "threshold_1", "threshold_2", "t_00", "t_02"]


@pytest.fixture
def judge(tmp_path):
    """Judge made-up tables, whose only transition is a capacity of 11.2."""
    alpha = np.array([5.0, 30, 40, 50])
    fixed = dict.fromkeys([*NUMBERS, "t_11"], 0.5) | {"alpha": alpha, "converged": True}
    curves = pd.concat(
        pd.DataFrame(fixed | {"curve": name, "information": 1 - alpha / 86 * (name == CURVES[2])})
        for name in [*CURVES, "three_random_best", "three_diagonal_best"]
    )
    curves.loc[curves["curve"] == "three_diagonal", "information"] = 0.5
    sides = {f"{key}_{side}": 0 for key in NUMBERS for side in ("before", "after")}
    transitions = pd.DataFrame([{"curve": "two_random", "alpha": 11.2, "kind": "capacity"} | sides])
    paths = {name: [tmp_path / f"{name}.csv"] for name in ("curves", "transitions", "claims")}
    curves.to_csv(paths["curves"][0])
    transitions.to_csv(paths["transitions"][0])

    def judge(exact):
        teachers = {"two_kappa_1": [0], "three_diagonal": [-1.21, 1.21]}
        imax_theory.run(Job("", paths, paths, {"teachers": teachers, "at_paper_settings": exact}))
        return {claim.id.removeprefix("imax."): claim for claim in read_claims(paths["claims"])}

    return judge


def test_verdicts_follow_the_tables(judge):
    claims = judge(False)
    assert claims["two_classes.capacity"].verdict == "differs"
    assert claims["two_classes.teacher_information"].computed == pytest.approx(1)
    assert claims["three_classes.agreeing_overtakes"].computed == pytest.approx(43)
    assert claims["three_classes.agreeing_overtakes"].verdict == "reproduced"
    assert claims["two_classes.jump"].verdict == "not run"
    assert not any(claim.misses_reference for claim in claims.values())


def test_a_lost_transition_is_a_bug_at_the_papers_settings(judge):
    jump = judge(True)["two_classes.jump"]
    assert math.isnan(jump.computed or math.nan)
    assert jump.misses_reference
