import functools
import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import OptimizeResult
from scipy.special import entr, ndtr

from olmcore._errors import InputError, OlmcoreWarning
from olmcore._pipeline.imax.references import reference_points
from olmcore.imax import learning_curve, solve_theory
from olmcore.imax._theory import marginal

BIT = math.log(2)
CAPACITY = 4 / (1 - 2 / math.pi)
AGREEING = {"n_classes": 3, "teacher": [-1.21, 1.21], "diagonal": True}
CURVES = {
    "two_random": {"n_classes": 2},
    "two_kappa_1": {"n_classes": 2, "teacher": [1]},
    "two_kappa_05": {"n_classes": 2, "teacher": [0.5]},
    "three_random": {"n_classes": 3},
    "three_diagonal": AGREEING,
}


@functools.cache
def solved(curve, alpha):
    branch = "best" if curve.endswith("_best") else "paper"
    return solve_theory(alpha=alpha, branch=branch, **CURVES[curve.removesuffix("_best")])


def test_every_reference_point_from_a_cold_start():
    for curve, alpha, column, value, tolerance in reference_points():
        point = solved(curve, alpha)
        if column.startswith("t_"):
            computed = point.table[int(column[2]), int(column[3])]
        elif column.startswith("threshold_"):
            computed = point.thresholds[int(column[-1]) - 1]
        else:
            computed = getattr(point, column) / (BIT if column == "information" else 1)
        assert computed == pytest.approx(value, abs=tolerance), (curve, alpha, column)
        assert point.beyond_paper == curve.endswith("_best")


@pytest.mark.parametrize("x", [0.05, 1.0, 3.5])
def test_two_classes_on_independent_views_have_a_closed_form(x):
    integral = quad(lambda y: y * y * math.exp(-y * y / 2) * ndtr(-y), 0, x)[0]
    errors = 2 * ndtr(-x) ** 2
    point = solve_theory(2, math.sqrt(2 * math.pi) / (2 * integral))
    assert point.information == pytest.approx(BIT - entr(errors) - entr(1 - errors), abs=1e-7)
    assert point.capacity == pytest.approx(CAPACITY, rel=1e-7)


def test_students_are_uncorrelated_up_to_a_quarter_of_pi_squared():
    for alpha in (1e-12, math.pi**2 / 4 - 0.01):
        point = solve_theory(2, alpha)
        assert (point.student_overlap, point.entropy) == (0, pytest.approx(-alpha * BIT))
    assert 0 < solve_theory(2, math.pi**2 / 4 + 0.01).student_overlap < 0.01


def test_the_two_regimes_meet_at_capacity():
    capacity = solved("two_kappa_05", 4).capacity
    for factor in (1 - 1e-5, 1, 1 + 1e-5):
        point = solve_theory(2, capacity * factor, [0.5], branch="paper")
        assert point.information == pytest.approx(BIT, abs=1e-5)
        assert (point.overlap, point.student_overlap) == pytest.approx((0.377, 1), abs=3e-3)


@pytest.mark.parametrize("alpha", [4, 1e4])
def test_a_teacher_with_equal_classes_is_learned_as_by_bayes(alpha):
    point = solve_theory(2, alpha, [0])
    assert (point.capacity, point.information) == (math.inf, BIT)
    assert 1 - point.overlap == pytest.approx(1 - point.student_overlap, rel=1e-2)


@pytest.mark.parametrize(
    ("n", "teacher", "kept"), [(2, [-1.4, 0.3, 2], [0.3]), (3, [0.5, -1, 0.5], [-1, 0.5])]
)
def test_many_examples_reveal_the_most_informative_thresholds(n, teacher, kept):
    point = solve_theory(n, 1e5, teacher, branch="paper")
    assert point.thresholds == pytest.approx(kept, abs=1e-4)
    assert point.information == pytest.approx(entr(np.diff([0, *ndtr(kept), 1])).sum(), abs=1e-6)
    assert point.residual < 1e-6


def test_freedom_never_loses_information():
    best, paper = (solve_theory(3, 14, [-0.2, 1.3], branch=b) for b in ("best", "paper"))
    agreeing = solve_theory(3, 14, [-0.2, 1.3], diagonal=True)
    assert best.information >= max(paper.information, agreeing.information - 1e-7)
    assert np.count_nonzero(agreeing.table) == 3
    assert solve_theory(4, 20, branch="paper").information > solved("three_random", 20).information


def test_a_mirrored_teacher_gives_mirrored_students():
    point, image = solved("two_kappa_1", 30), solve_theory(2, 30, -1)
    assert image.information == pytest.approx(point.information, abs=1e-7)
    assert image.thresholds == pytest.approx(-point.thresholds, abs=1e-4)


def test_swapped_labels_raise_the_capacity():
    point = solve_theory(3, 9)
    assert (point.information, point.capacity) == pytest.approx((math.log(3), 10.235), abs=1e-3)
    assert "labels 0 and 1 swapped" in point.branch


def test_rare_classes_merge_when_students_must_agree():
    # Found by 120 random starts; symmetric thresholds reach only 0.1393.
    assert solve_theory(3, 69.61, diagonal=True).information > 0.1551


def test_transitions_are_located():
    calls = []
    curve = learning_curve(
        alphas=[12, 6.5, 9, 10], branch="paper", progress=lambda *c: calls.append(c), **AGREEING
    )
    assert [point.alpha for point in curve.points] == [6.5, 9, 10, 12]
    kinds = [each.kind for each in curve.transitions]
    assert kinds == ["capacity", "continuous", "continuous", "first order"]
    alphas = [each.alpha for each in curve.transitions]
    assert alphas == pytest.approx([6.9486, 7.652, 9.667, 11.075], abs=2e-3)
    jump = curve.transitions[-1]
    assert jump.before.information == pytest.approx(jump.after.information, abs=1e-4)
    assert (jump.before.overlap, jump.after.overlap) == pytest.approx((0.365, 0.901), abs=1e-3)
    assert calls[-1][0] == calls[-1][1]


@pytest.mark.parametrize("alpha", [5, 20])
def test_no_number_without_convergence(alpha, monkeypatch):
    """The numerical libraries fail: SciPy's optimiser even claims success without moving."""
    monkeypatch.setattr(np.linalg, "eigh", lambda a: (np.ones(len(a)), 1e9 * np.eye(len(a))))
    if alpha > CAPACITY:
        stuck = lambda _, x, **__: OptimizeResult(x=x, success=True, status=0)  # noqa: E731
        monkeypatch.setattr(marginal, "minimize", stuck)
    with pytest.warns(OlmcoreWarning, match=f"alpha = {alpha}"):
        point = solve_theory(2, alpha)
    assert not point.converged
    assert np.isnan([point.information, point.overlap, *point.thresholds]).all()


@pytest.mark.parametrize(
    "change",
    [
        *({"n_classes": n} for n in (1, 7, 2.5)),
        *({"alpha": alpha} for alpha in (0, math.nan, 1e6, "3")),
        *({"teacher": t} for t in ([math.nan], [9], "x", [[0, 1]], np.linspace(-1, 1, 17))),
        {"branch": "worst"},
    ],
)
def test_bad_input(change):
    with pytest.raises(InputError, match=next(iter(change)).removeprefix("n_")):
        solve_theory(**{"n_classes": 2, "alpha": 5} | change)
