"""The learner's loss and gradient beside NumPy, and whole fits on the paper's data model."""

from collections.abc import Iterator
from functools import partial

from _harness import Row, main, median_seconds, peak_share, seconds_by_path

# isort: split
import numpy as np

from olmcore._native.cpu import path_index
from olmcore.imax._conditioning import tile
from olmcore.imax._estimator import IMAX
from olmcore.imax._generator import make_views
from olmcore.imax._kernels._objective import Loss

TEMPERATURE = 0.25
THRESHOLDS = (-1.21, 1.21)


def numpy_loss(views: list[np.ndarray], point: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the loss and its gradient, for two views of one width: the peer."""
    students, members = [], []
    for view, part in zip(views, np.split(point, 2), strict=True):
        weights, cuts = np.split(part, [view.shape[1]])
        norm, gaps = np.linalg.norm(weights), np.append(1, np.exp(cuts[1:]))
        thresholds = cuts[0] - 1 + np.cumsum(gaps)
        above = 1 / (1 + np.exp((thresholds[:, None] - view @ (weights / norm)) / TEMPERATURE))
        students.append((view, weights / norm, norm, gaps, above))
        members.append(-np.diff(above, axis=0, prepend=1, append=0))
    table = members[0] @ members[1].T / len(views[0]) + 1e-12
    pointwise = np.log(table / np.outer(table.sum(axis=1), table.sum(axis=0)))
    gradient = []
    for student, cells, other in zip(
        students, (pointwise, pointwise.T), members[::-1], strict=True
    ):
        view, unit, norm, gaps, above = student
        slopes = np.diff(cells, axis=0) / (TEMPERATURE * len(view)) @ other * above * (1 - above)
        pull = slopes.sum(axis=0) @ view
        later = np.cumsum(slopes.sum(axis=1)[::-1])[::-1]
        gradient += [(unit * (unit @ pull) - pull) / norm, gaps * later]
    return -(table * pointwise).sum(), np.concatenate(gradient)


def against_numpy(n_rows: int, width: int) -> Row:
    """Time one evaluation beside the peer, which must give the same result."""
    data = make_views(n_rows, width, THRESHOLDS)
    stored = [view.astype(np.float32) for view in (data.X1, data.X2)]
    tiles, views = list(map(tile, stored)), [view.astype(np.float64) for view in stored]
    point = np.random.default_rng(0).normal(size=2 * (width + len(THRESHOLDS)))

    def ours() -> tuple[float, np.ndarray]:
        return Loss(path_index(), *tiles, n_rows, len(THRESHOLDS) + 1, TEMPERATURE, 0)(point)

    peer = partial(numpy_loss, views, point)
    np.testing.assert_allclose(np.hstack(ours()), np.hstack(peer()), atol=1e-9)
    seconds = median_seconds(ours, 51)
    return Row(
        f"IMAX loss and gradient, K = 3, {n_rows:,} pairs of width {width}",
        seconds,
        "NumPy",
        median_seconds(peer, 51),
        seconds_by_path(ours, 21),
        peak_share(4 * n_rows * width, seconds),
    )


def rows(large: bool) -> Iterator[Row]:
    for n_rows, width in [(1500, 100), (20_000, 100), *([(60_000, 392)] if large else [])]:
        yield against_numpy(n_rows, width)
        data = make_views(n_rows, width, THRESHOLDS)
        fit = partial(IMAX(3, restarts=1, threads=1).fit, data.X1, data.X2)
        yield Row(f"one IMAX run, {n_rows:,} pairs of width {width}", median_seconds(fit, 3))


if __name__ == "__main__":
    main(rows)
