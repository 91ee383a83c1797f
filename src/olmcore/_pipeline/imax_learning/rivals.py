"""The usual method for two views, which a learner should beat: CCA, and then k-means."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from olmcore._native.seeds import stream
from olmcore.imax._contingency import Labels, count_pairs, table_information
from olmcore.imax._learner.conditioning import condition
from olmcore.imax._learner.kmeans import kmeans, nearest

Floats = NDArray[np.float64]

_DIMENSIONS = (1, 2, 3, 4, 6, 8, 12, 16, 24)


def canonical_variates(views: tuple[Floats, Floats], training: NDArray[np.bool_]) -> list[Floats]:
    """Return every row's canonical variates, of unit variance, by lightly regularised CCA."""
    frames = [condition(view[training], "A half", standardize=False) for view in views]
    left, _, right = np.linalg.svd(frames[0].rows.T @ frames[1].rows, full_matrices=False)
    parts = zip(views, frames, (left, right.T), strict=True)
    variates = [(view - frame.mean) @ frame.basis @ axes for view, frame, axes in parts]
    return [each / each[training].std(axis=0) for each in variates]


def cluster_variates(
    variates: list[Floats], training: NDArray[np.bool_], n_classes: int, seed: int
) -> tuple[Labels, Labels]:
    """Return every row's two classes, by k-means on the leading canonical variates.

    To be fair to it, it gets the number of variates that gives the most training information.
    """

    def trials() -> Iterator[tuple[Labels, Labels]]:
        for width in (each for each in _DIMENSIONS if each <= 2 * n_classes):
            one, two = (each[:, :width] for each in variates)
            rng = stream(seed, "k-means", n_classes, width)
            centres = kmeans((one + two)[training] / 2, n_classes, rng, tries=2)
            yield nearest(one, centres), nearest(two, centres)

    def information(classes: tuple[Labels, Labels]) -> float:
        return table_information(count_pairs(classes[0][training], classes[1][training], n_classes))

    return max(trials(), key=information)
