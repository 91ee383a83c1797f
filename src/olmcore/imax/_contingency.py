"""The joint table of two labellings, and its mutual information."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.intp]


def count_pairs(first: Labels, second: Labels, n_classes: int) -> NDArray[np.intp]:
    """Return how often each pair of labels below `n_classes` occurs (Eq. 5)."""
    cells = np.bincount(first * n_classes + second, minlength=n_classes**2)
    return cells.reshape(n_classes, n_classes)


def table_information(table: NDArray[Any]) -> float:
    """Return sum p ln(p / (r c)), in nats, of a table of counts or probabilities (Eq. 6)."""
    shares, pointwise = _occupied_cells(table)
    return max(0.0, float(shares @ pointwise))


def information_error(counts: NDArray[np.intp]) -> float:
    """Return the standard error of `table_information` of independent rows, by the delta method."""
    shares, pointwise = _occupied_cells(counts)
    return float(np.sqrt(shares @ (pointwise - shares @ pointwise) ** 2 / counts.sum()))


def pointwise_information(first: Labels, second: Labels, n_classes: int) -> NDArray[np.float64]:
    """Return each row's ln(p / (r c)), whose mean is the information of their table."""
    table = count_pairs(first, second, n_classes)
    chance = table.sum(axis=1)[first] / len(first) * table.sum(axis=0)[second]
    return np.asarray(np.log(table[first, second] / chance))


def free_cells(table: NDArray[Any]) -> int:
    """Return the occupied cells that the margins leave free: each adds a bias of 1 / 2n."""
    margins = table.any(axis=0).sum() + table.any(axis=1).sum()
    return max(int(np.count_nonzero(table) - margins + 1), 0)


def _occupied_cells(table: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    joint = table / table.sum()
    chance = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    occupied = joint > 0
    return joint[occupied], np.log(joint[occupied] / chance[occupied])
