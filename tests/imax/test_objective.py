import numpy as np
import pytest
from scipy.special import expit

from olmcore._native.cpu import path_index
from olmcore.imax._kernels._objective import Loss
from olmcore.imax._learner.conditioning import tile

# Rows, the two widths and classes.
SHAPES = [(45, 1, 1, 2), (16, 3, 7, 3), (37, 50, 2, 5), (100, 4, 4, 64)]


def twin(views, point, n_classes, temperature, penalty):
    members = []
    parts = np.split(point, [views[0].shape[1] + n_classes - 1])
    for view, part in zip(views, parts, strict=True):
        weights, cuts = np.split(part, [view.shape[1]])
        thresholds = np.cumsum([cuts[0], *np.exp(cuts[1:])])
        fields = view @ weights / np.linalg.norm(weights)
        above = expit(np.subtract.outer(fields, thresholds) / temperature)
        members.append(-np.diff(above, prepend=1, append=0))
    table = members[0].T @ members[1] / len(views[0]) + 1e-12
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    information = (table * np.log(table / np.outer(rows, columns))).sum()
    return penalty * (1 - table.trace()) / (1 - rows @ columns) - information


def problem(n_rows, first, second, n_classes):
    rng = np.random.default_rng(n_rows)
    common = rng.normal(size=(n_rows, 1))
    views = [(common + rng.normal(size=(n_rows, w))).astype(np.float32) for w in (first, second)]
    point = []
    for width in (first, second):
        gaps = rng.uniform(0.5, 3, n_classes - 2) / n_classes
        point += [*rng.normal(size=width), rng.uniform(-1, 0), *np.log(gaps)]
    return views, np.array(point)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("temperature", "penalty"), [(1, 0), (1 / 32, 0.7)])
def test_loss_matches_its_twin_and_gradient_finite_differences(
    cpu_path, shape, temperature, penalty
):
    views, point = problem(*shape)
    settings = shape[-1], temperature, penalty
    loss = Loss(path_index(), *map(tile, views), shape[0], *settings)
    value, gradient = loss(point)
    assert value == pytest.approx(twin(views, point, *settings), abs=1e-8)
    steps = 1e-6 * np.eye(len(point))
    differences = [(loss(point + step)[0] - loss(point - step)[0]) / 2e-6 for step in steps]
    assert np.abs(gradient).max() > 1e-4
    np.testing.assert_allclose(gradient, differences, rtol=1e-5, atol=1e-7)


def test_loss_is_finite_when_both_students_have_collapsed(cpu_path):
    views, point = problem(100, 4, 4, 64)
    point[[4, 71]] = 1e6
    value, gradient = Loss(path_index(), *map(tile, views), 100, 64, 1 / 32, 1)(point)
    assert np.isfinite([value, *gradient]).all()


def test_shapes_are_checked_before_the_kernel_runs():
    views, point = problem(16, 3, 7, 3)
    with pytest.raises(ValueError, match="do not fit"):
        Loss(0, *map(tile, views), 17, 3, 1, 0)
    with pytest.raises(ValueError, match="14 entries"):
        Loss(0, *map(tile, views), 16, 3, 1, 0)(point[1:])
