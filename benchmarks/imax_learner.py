"""The learner's loss beside NumPy, whole fits of both students, and the one-step theory."""

import tracemalloc
import warnings
from collections.abc import Iterator
from functools import partial

from _harness import Row, main, median_seconds, peak_share, seconds_by_path

# isort: split
import numpy as np
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import CCA
from sklearn.metrics import mutual_info_score

from olmcore._native.cpu import path_index
from olmcore._pipeline.imax_learning.mnist import halves
from olmcore.data import locate, read_idx
from olmcore.imax._kernels._objective import Loss
from olmcore.imax._learner.conditioning import tile
from olmcore.imax._learner.estimator import IMAX
from olmcore.imax._learner.generator import make_views
from olmcore.imax._theory.point import solve_theory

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


def softmax_on_mnist() -> Row:
    """Fit 16 classes to MNIST's halves, beside scikit-learn's CCA and k-means."""
    views = halves(read_idx(locate("mnist_train_images"))[:24_000])
    training, test = [view[:20_000] for view in views], [view[20_000:] for view in views]
    bits = []

    def ours() -> None:
        bits.append(IMAX(16, student="softmax", threads=1).fit(*training).score(*test) / np.log(2))

    def peer() -> None:
        cca = CCA(4).fit(*training)
        clusters = KMeans(16, n_init=4, random_state=0).fit(sum(cca.transform(*training)) / 2)
        bits.append(mutual_info_score(*map(clusters.predict, cca.transform(*test))) / np.log(2))

    with warnings.catch_warnings(action="ignore"):
        seconds, peer_seconds = median_seconds(ours, 1), median_seconds(peer, 1)
    work = "softmax IMAX, K = 16, 20,000 pairs of MNIST halves"
    note = f"{bits[0]:.2f} bits held out, against {bits[1]:.2f}"
    return Row(work, seconds, "scikit-learn's CCA and k-means", peer_seconds, note=note)


def softmax_scaling(n_rows: int, width: int) -> Row:
    """Time one run on clusters, beside a tenth of the rows, and measure what it allocates."""
    rng = np.random.default_rng(0)
    views = rng.standard_normal((2, n_rows, width))
    classes = rng.integers(10, size=n_rows)
    views[:, :, :10] += 8 * np.eye(10)[classes]
    model = IMAX(10, student="softmax", restarts=1, threads=1)
    tenth = median_seconds(partial(model.fit, *views[:, : n_rows // 10]), 1)
    seconds = median_seconds(partial(model.fit, *views), 1)
    tracemalloc.start()
    model.fit(*views)
    extra = tracemalloc.get_traced_memory()[1] / views.nbytes
    tracemalloc.stop()
    work = f"one softmax run, {n_rows:,} pairs of width {width:,}"
    note = f"allocates {extra:.2f} of the views' size"
    return Row(work, seconds, "a tenth of the rows", tenth, note=note)


def one_step_point() -> Row:
    """Solve one point with a teacher, beside the replica symmetric theory."""
    solve = partial(solve_theory, 2, 9.5, [1])
    seconds = median_seconds(partial(solve, replicas="one-step"), 1)
    work = "one step of replica symmetry breaking, K = 2, one point"
    return Row(work, seconds, "the symmetric theory", median_seconds(solve, 1))


def rows(large: bool) -> Iterator[Row]:
    for n_rows, width in [(1500, 100), (20_000, 100), *([(60_000, 392)] if large else [])]:
        yield against_numpy(n_rows, width)
        data = make_views(n_rows, width, THRESHOLDS)
        fit = partial(IMAX(3, student="threshold", restarts=1, threads=1).fit, data.X1, data.X2)
        yield Row(f"one IMAX run, {n_rows:,} pairs of width {width}", median_seconds(fit, 3))
    yield softmax_on_mnist()
    yield softmax_scaling(100_000, 1000 if large else 100)
    yield one_step_point()


if __name__ == "__main__":
    main(rows)
