"""Training students with a direction for each class, by Adam on the soft table of a batch."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from olmcore._native.seeds import stream
from olmcore._native.threads import ordered_map
from olmcore.imax._contingency import Labels, count_pairs, table_information
from olmcore.imax._learner.annealing import TEMPERATURES, Settings
from olmcore.imax._learner.canonical import Floats, Frame, Singles, canonical
from olmcore.imax._learner.kmeans import kmeans, nearest
from olmcore.imax._learner.students import SoftmaxStudent
from olmcore.imax._learner.views import blocks

# For each view: rows whose last column is 1, or weights with a row for each class.
Both = tuple[Singles, Singles]

BATCH = 1024
# Progress is counted alike for both kinds of student.
STAGES = len(TEMPERATURES)
# A run takes this many steps, or else sees each row `_EPOCHS` times.
_STEPS, _EPOCHS = 240, 4
_RATE = 0.1
# The strength of a heavy-tailed prior on each direction's weights. It prunes the directions that
# only fit noise, and hardly holds back those that need large weights.
_PRIOR = 2.0
_START_ROWS = 3000
_EMPTY_CELL = 1e-12


def train_softmax(
    white: tuple[Frame, Frame], settings: Settings, threads: int | None, advance: Callable[[], None]
) -> tuple[SoftmaxStudent, SoftmaxStudent]:
    """Return the restart with the most training information. `advance` hears of each stage."""
    frames = canonical(*white, settings.n_classes - 1, threads)
    one, two = (np.pad(f.coordinates(threads), ((0, 0), (0, 1)), constant_values=1) for f in frames)
    rows = one, two

    def begin(restart: int) -> _Run:
        rng = stream(settings.seed, "imax softmax", restart)
        return _Run(rows, _start(rows, settings.n_classes, rng, restart), rng)

    runs = list(ordered_map(begin, range(settings.restarts), threads))
    for stage in range(STAGES):
        # Classes form first. The weight is in bits, as for the other student.
        penalty = settings.agreement * math.log(2) * (stage >= STAGES // 2)
        for _ in ordered_map(partial(_Run.stage, penalty=penalty), runs, threads):
            advance()
    best = max(runs, key=lambda run: table_information(_hard_table(rows, run.weights))).weights
    # Labels are arbitrary, so a rule makes them the same from fit to fit: the largest comes first.
    order = np.argsort(-_hard_table(rows, best).sum(axis=1), kind="stable")
    first, second = _paired(rows, (best[0][order], best[1]))
    return _student(frames[0], first), _student(frames[1], second)


def information_gradient(rows: Both, weights: Both, penalty: float = 0) -> tuple[float, Both]:
    """Return I(P) - penalty (1 - tr P) / (1 - sum r c) of the soft table P, and its gradient."""
    one, two = (_memberships(w @ x.T) for w, x in zip(weights, rows, strict=True))
    table = (one @ two.T).astype(np.float64) / len(rows[0]) + _EMPTY_CELL
    down, across = table.sum(axis=1), table.sum(axis=0)
    slopes = np.log(table / np.outer(down, across))
    value = float(np.vdot(table, slopes))
    if penalty:
        by_chance = max(1 - down @ across, 1e-6)
        share = (1 - table.trace()) / by_chance
        value -= penalty * share
        slopes += penalty / by_chance * (np.eye(len(table)) - share * np.add.outer(across, down))
    slopes = (slopes / len(rows[0])).astype(one.dtype)

    def pull(own: Singles, gains: Singles, view: Singles) -> Singles:
        gains -= np.einsum("ki,ki->i", own, gains)
        gains *= own
        return gains @ view

    return value, (pull(one, slopes @ two, rows[0]), pull(two, slopes.T @ one, rows[1]))


def _memberships(scores: Singles) -> Singles:
    """Turn a row of scores for each class into probabilities, in place."""
    scores -= scores.max(axis=0)
    # Anything smaller would make slow subnormal numbers in the products.
    np.exp(np.maximum(scores, -25, out=scores), out=scores)
    scores /= scores.sum(axis=0)
    return scores


class _Run:
    """One restart: Adam, at a rate that falls linearly to zero."""

    def __init__(self, rows: Both, weights: Both, rng: np.random.Generator) -> None:
        self.rows, self.weights, self.rng = rows, weights, rng
        self.moments = [np.zeros((2, *each.shape), np.float32) for each in weights]
        self.step = 0
        self.stage_steps = max(_STEPS, _EPOCHS * len(rows[0]) // BATCH) // STAGES

    def stage(self, penalty: float) -> None:
        n_rows = len(self.rows[0])
        for _ in range(self.stage_steps):
            batch = self.rows
            if n_rows > BATCH:
                drawn = self.rng.integers(n_rows, size=BATCH)
                batch = batch[0].take(drawn, axis=0), batch[1].take(drawn, axis=0)
            gradients = information_gradient(batch, self.weights, penalty)[1]
            rate = _RATE * (1 - self.step / (STAGES * self.stage_steps))
            self.step += 1
            rate *= math.sqrt(1 - 0.99**self.step) / (1 - 0.9**self.step)
            for weights, gradient, (mean, square) in zip(
                self.weights, gradients, self.moments, strict=True
            ):
                slopes = weights[:, :-1]
                gradient[:, :-1] -= _PRIOR / n_rows * slopes / (1 + (slopes**2).mean(axis=0))
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                weights += rate * mean / (np.sqrt(square) + 1e-6)


def _start(rows: Both, n_classes: int, rng: np.random.Generator, restart: int) -> Both:
    """Cluster both views' canonical variates together, and give each view those classes.

    Both students thus begin with the same labels. Restarts differ in their sample and centres.
    """
    drawn = rng.permutation(len(rows[0]))[:_START_ROWS]
    one, two = (view[drawn, : min(view.shape[1] - 1, n_classes)] for view in rows)
    one, two = (view / np.maximum(view.std(axis=0), 1e-6) for view in (one, two))
    n_pairs = min(one.shape[1], two.shape[1])
    correlations = np.zeros(n_classes, np.float32)
    correlations[:n_pairs] = np.clip((one[:, :n_pairs] * two[:, :n_pairs]).mean(axis=0), 0, 0.999)
    # Uncorrelated directions count a little, since clusters can be arranged unlike in the views.
    gains = correlations + 0.2
    if restart % 4 == 3:
        # This makes the noise, which the views do not share, about as wide in each direction.
        gains /= np.sqrt(1 - correlations)
    points = np.hstack([view * gains[: view.shape[1]] for view in (one, two)])
    labels = nearest(points, kmeans(points, n_classes, rng, tries=2))
    first, second = (_discriminant(view[drawn], labels, n_classes) for view in rows)
    return first, second


def _discriminant(rows: Singles, labels: Labels, n_classes: int) -> Singles:
    """Return the weights of linear discriminant analysis, on the leading columns."""
    width = min(rows.shape[1] - 1, max(2 * n_classes, len(rows) // 20))
    cells = rows[:, :width].astype(np.float64)
    members = (labels == np.arange(n_classes)[:, None]).astype(np.float64)
    sizes = np.maximum(members.sum(axis=1), 1)
    means = members @ cells / sizes[:, None]
    cells -= means[labels]
    scatter = cells.T @ cells / len(rows)
    ridge = 1e-4 + width / len(rows) * scatter.trace() / width
    weights = np.zeros((n_classes, rows.shape[1]))
    weights[:, :width] = np.linalg.solve(scatter + ridge * np.eye(width), means.T).T
    weights[:, -1] = np.log(sizes / sizes.mean()) - (weights[:, :width] * means).sum(axis=1) / 2
    return weights.astype(np.float32)


def _hard_table(rows: Both, weights: Both) -> NDArray[np.intp]:
    n_classes = len(weights[0])
    parts = blocks(len(rows[0]), n_classes)
    first, second = (
        np.concatenate([(view[block] @ each.T).argmax(axis=1) for block in parts])
        for view, each in zip(rows, weights, strict=True)
    )
    return count_pairs(first, second, n_classes)


def _paired(rows: Both, weights: Both) -> Both:
    """Renumber the second student's classes, so that the two agree on as many rows as they can."""
    return weights[0], weights[1][linear_sum_assignment(-_hard_table(rows, weights))[1]]


def _student(frame: Frame, weights: Singles) -> SoftmaxStudent:
    """Return the student in the view's own units."""
    directions: Floats = weights[:, :-1].astype(np.float64) @ frame.basis.T / frame.scales
    return SoftmaxStudent(frame.mean, directions, weights[:, -1].astype(np.float64))
