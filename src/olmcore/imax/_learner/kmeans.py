"""k-means, which gives the softmax students their start."""

import math

import numpy as np
from numpy.typing import NDArray

from olmcore.imax._contingency import Labels

Points = NDArray[np.floating]

_ITERATIONS = 30


def kmeans(points: Points, n_clusters: int, rng: np.random.Generator, tries: int = 1) -> Points:
    """Return the centres of least squared distance, among `tries` runs of Lloyd's algorithm."""

    def run() -> tuple[float, Points]:
        centres, labels = _spread_centres(points, n_clusters, rng), None
        for _ in range(_ITERATIONS):
            previous, labels = labels, nearest(points, centres)
            if previous is not None and (labels == previous).all():
                break
            members = (labels == np.arange(n_clusters)[:, None]).astype(points.dtype)
            sizes = members.sum(axis=1, keepdims=True)
            centres = np.where(sizes > 0, members @ points / np.maximum(sizes, 1), centres)
        return float(((points - centres[labels]) ** 2).sum()), centres

    return min((run() for _ in range(tries)), key=lambda each: each[0])[1]


def nearest(points: Points, centres: Points) -> Labels:
    """Return the index of each point's nearest centre."""
    return np.asarray((points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1))


def _spread_centres(points: Points, n_clusters: int, rng: np.random.Generator) -> Points:
    """Choose far-flung points by greedy k-means++. SciPy's plain kind often misses a cluster."""
    norms = (points**2).sum(axis=1)
    chosen: list[int] = []
    distances = np.full(len(points), 4 * norms.max() + 1)
    for _ in range(n_clusters):
        odds = distances.astype(np.float64) + 1e-30
        rows = rng.choice(len(points), 4 + int(2 * math.log(n_clusters)), p=odds / odds.sum())
        trials = np.clip(norms[rows, None] + norms - 2 * points[rows] @ points.T, 0, distances)
        best = trials.sum(axis=1).argmin()
        chosen.append(rows[best])
        distances = trials[best]
    return points[chosen]
