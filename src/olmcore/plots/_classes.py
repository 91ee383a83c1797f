"""How two labellings of the same rows go together, and how many classes they need."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.imax._contingency import count_pairs
from olmcore.measures._units import NATS_PER_UNIT
from olmcore.plots._style import BLACK, GREY, axes_or_new

if TYPE_CHECKING:
    from olmcore.imax._learner.choice import ClassChoice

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


def plot_class_choice(choice: "ClassChoice", ax: Axes | None = None, *, unit: str = "nats") -> Axes:
    """Draw the held-out information, less its bias, against the number of classes.

    Parameters
    ----------
    choice : ClassChoice
        What `IMAX.choose_classes` returned.
    ax : Axes, optional
        Where to draw; a new figure by default.
    unit : {"nats", "bits"}
        The unit of the information.

    Returns
    -------
    Axes
        With a line at the number that was chosen.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.imax import IMAX, make_views
    >>> from olmcore.plots import plot_class_choice
    >>> data = make_views(300, 2, thresholds=[0])
    >>> choice = IMAX(restarts=1).choose_classes(data.X1, data.X2, [2, 3])
    >>> plot_class_choice(choice, Figure().add_subplot()).get_xlabel()
    'classes $K$'
    """
    if unit not in NATS_PER_UNIT:
        raise InputError(f"unit must be 'nats' or 'bits', not {unit!r}.")
    ax, nats = axes_or_new(ax), NATS_PER_UNIT[unit]
    corrected = (choice.held_out_information - choice.bias) / nats
    ax.errorbar(choice.candidates, corrected, choice.held_out_error / nats, fmt="o-", capsize=3)
    ax.axvline(choice.n_classes, color=GREY, linestyle=":", label=f"chosen: {choice.n_classes}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="classes $K$", ylabel=f"held-out information ({unit})")
    ax.legend(loc="lower right")
    return ax
