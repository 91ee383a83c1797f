from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

from olmcore import InputError, OlmcoreWarning
from olmcore.imax import learning_curve, solve_theory
from olmcore.imax._theory import one_step as _one_step
from olmcore.imax._theory.breaking import Broken, inverse_capacity
from olmcore.imax._theory.clusters import FINE_ORDER, Overlaps, cluster_integrals
from olmcore.imax._theory.marginal import measure
from olmcore.imax._theory.scenario import Scenario, class_shares

BIT = np.log(2)
TEACHER = np.array([-1, 0.5])
STATE = Broken(
    np.log(0.36),
    np.array([-0.4, 0.7]),
    np.array([[0, -0.5, -1], [-0.5, 0.2, -0.3], [-1, -0.3, 0.1]]),
    table=np.array([[0.24, 0.01, 0.005], [0.01, 0.53, 0.01], [0.005, 0.01, 0.18]]),
    breaking=np.array([1.0, 0.3]),
)


def solve(n_classes, alpha, teacher=None, **settings):
    return solve_theory(n_classes, alpha, teacher, replicas="one-step", **settings)


def test_the_integral_matches_a_plain_grid():
    overlaps, w, bonus = Overlaps(0.2, 0.16), 9, STATE.bonus - 0.2
    y, z = np.linspace(-7, 7, 701), np.linspace(-6, 6, 121)
    ends = np.concatenate([[-np.inf], STATE.thresholds, [np.inf]])
    distances = (y - np.clip(y, ends[:-1, None], ends[1:, None])) ** 2
    costs = [distances[a, :, None] + distances[b] - g for (a, b), g in np.ndenumerate(bonus)]
    smoothing = np.exp(-((y - 0.8**0.5 * z[:, None]) ** 2) / 0.4)
    smoothing /= smoothing.sum(axis=1, keepdims=True)
    inner = smoothing @ np.exp(-w / 2 * np.min(costs, axis=0)) @ smoothing.T
    below = ndtr((TEACHER[:, None] - 0.8**0.5 * z) / 0.2**0.5)
    classes = np.diff(below, axis=0, prepend=0, append=1) * np.exp(-(z**2) / 2)
    density = classes.T / class_shares(TEACHER) @ classes
    plain = np.average(np.log(inner), weights=density)
    found = cluster_integrals(TEACHER, STATE.thresholds, bonus, overlaps, w)
    assert found.value == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("w", [0.5, 14.279, 300])
def test_the_closed_form_without_an_overlap_between_clusters(w):
    bonus = np.where(np.eye(2), 0, -np.inf)
    found = cluster_integrals(np.empty(0), np.zeros(1), bonus, Overlaps(1, 0), w)
    r = np.sqrt(1 + w)
    assert found.value == pytest.approx(np.log(0.5 + 2 / np.pi * np.arctan(r) / r), abs=1e-7)


def test_it_becomes_the_symmetric_theory_as_w_vanishes():
    symmetric = measure(Scenario(3, TEACHER, False), replace(STATE, breaking=np.array([-9.0, 0])))
    assert 1 / inverse_capacity(TEACHER, symmetric)[0] == pytest.approx(symmetric.capacity, 2e-4)


def test_a_second_grid_agrees():
    coarse, fine = inverse_capacity(TEACHER, STATE), inverse_capacity(TEACHER, STATE, FINE_ORDER)
    assert coarse[0] == pytest.approx(fine[0], rel=1e-5)
    np.testing.assert_allclose(coarse[1], fine[1], atol=2e-5)


def test_the_gradient_matches_finite_differences():
    sizes = {"breaking": 2, "bonus": (3, 3), "log_variance": (), "thresholds": 2, "table": (3, 3)}
    rng = np.random.default_rng(0)
    gradient = inverse_capacity(TEACHER, STATE, FINE_ORDER)[1]
    parts = np.split(gradient, np.cumsum([np.prod(size, dtype=int) for size in sizes.values()]))
    for (name, size), part in zip(sizes.items(), parts, strict=False):
        way = np.asarray(rng.normal(size=size))
        way = way + way.T - 2 * way.mean() * (name == "table")
        ends = (replace(STATE, **{name: getattr(STATE, name) + h * way}) for h in (1e-3, -1e-3))
        up, down = (inverse_capacity(TEACHER, end, FINE_ORDER)[0] for end in ends)
        assert (up - down) / 2e-3 == pytest.approx(part @ way.ravel(), rel=2e-3, abs=1e-6), name


def test_independent_views_match_the_reference():
    point = solve(2, 9.815, branch="paper")
    assert point.capacity == pytest.approx(8.068, abs=1e-3)
    assert point.information / BIT == pytest.approx(0.8586, abs=1e-4)
    assert (point.cluster_overlap, point.breaking) == pytest.approx((0.55, 35), rel=0.01)
    assert max(point.information_error, point.capacity_error) < 1e-5


def test_just_above_the_capacity():
    assert 0.9999 < solve(2, 8.0686, branch="paper").information / BIT < 1


def test_with_a_teacher_it_lies_between_the_teacher_and_the_symmetric_theory():
    point, symmetric = solve(2, 30, [0.5], branch="paper"), solve_theory(2, 30, [0.5])
    assert 0.8914 * BIT < point.information < symmetric.information
    assert symmetric.overlap < point.overlap < point.cluster_overlap**0.5 < 1


@pytest.mark.parametrize(
    ("n_classes", "alpha", "teacher", "reason"),
    [(2, 5, [], "Below the capacity"), (2, 50, [0], "is inf"), (3, 9, [], "only for the capacity")],
)
def test_without_a_solution_there_is_a_reason_and_no_number(n_classes, alpha, teacher, reason):
    with pytest.warns(OlmcoreWarning, match=reason):
        point = solve(n_classes, alpha, teacher, branch="paper")
    assert reason in point.reason
    assert not point.converged
    assert np.isnan([point.information, point.overlap, point.cluster_overlap]).all()
    assert 5 < point.capacity <= solve_theory(n_classes, alpha, teacher, branch="paper").capacity


def test_a_second_grid_that_disagrees_withholds_the_number(monkeypatch):
    monkeypatch.setattr(_one_step, "FINE_ORDER", 1)
    with pytest.warns(OlmcoreWarning, match="No solution"):
        assert np.isnan(solve(2, 12, branch="paper").information)


def test_what_is_not_solved_is_refused():
    with pytest.raises(InputError, match="not for 4"):
        solve(4, 10)
    with pytest.raises(InputError, match="replicas must be"):
        solve_theory(2, 10, replicas="two-step")


@pytest.mark.slow
def test_the_rise_to_the_teacher_has_no_jump():
    curve = learning_curve(2, [9.2, 9.7], [1], branch="paper", replicas="one-step", precision=1e-3)
    assert curve.points[1].overlap > curve.points[0].overlap + 0.15
    assert not curve.transitions
