"""How two labellings of the same rows go together."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from olmcore.imax._contingency import count_pairs
from olmcore.plots._style import BLACK, axes_or_new

_MOST_ANNOTATED = 10


def plot_joint_classes(
    first: NDArray[np.intp], second: NDArray[np.intp], n_classes: int, ax: Axes | None = None
) -> Axes:
    """Draw the number of rows with each pair of classes."""
    ax = axes_or_new(ax)
    table = count_pairs(first, second, n_classes)
    ax.figure.colorbar(ax.imshow(table, cmap="Blues", vmin=0), ax=ax, label="rows")
    if n_classes <= _MOST_ANNOTATED:
        for (row, column), count in np.ndenumerate(table):
            colour = "white" if count > table.max() / 2 else BLACK
            ax.text(column, row, str(count), color=colour, ha="center", va="center")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="class of view 2", ylabel="class of view 1")
    return ax
