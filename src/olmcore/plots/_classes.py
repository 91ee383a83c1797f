"""How two labellings of the same rows go together, and how many classes they need."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from olmcore._arrays import check_real
from olmcore._errors import InputError, require_integer
from olmcore._result import nats_per
from olmcore.imax._contingency import count_pairs
from olmcore.plots._style import BLACK, GREY, axes_or_new, say

if TYPE_CHECKING:
    from olmcore.imax._learner.choice import ClassChoice

_MOST_ANNOTATED = 10


def plot_joint_classes(
    first: ArrayLike, second: ArrayLike, n_classes: int, ax: Axes | None = None
) -> Axes:
    """Draw the number of rows with each pair of classes.

    Parameters
    ----------
    first, second : ndarray
        Each row's class in the two views, as `IMAX.predict` returns them.
    n_classes : int
        The number of classes.
    ax : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.plots import plot_joint_classes
    >>> ax = plot_joint_classes([0, 1, 1], [0, 1, 0], 2, Figure().add_subplot())
    >>> [text.get_text() for text in ax.texts]
    ['1', '0', '1', '1']
    """
    both: Any = [first, second]
    labels = check_real("The classes", both, 2)
    if not np.isin(labels, range(require_integer("n_classes", n_classes, 1))).all():
        raise InputError(f"The classes must be whole numbers from 0 to {n_classes - 1}.")
    ax = axes_or_new(ax)
    table = count_pairs(labels[0].astype(np.intp), labels[1].astype(np.intp), n_classes)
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
    ax, nats = axes_or_new(ax), nats_per(unit)
    corrected = (choice.held_out_information - choice.bias) / nats
    ax.errorbar(choice.candidates, corrected, choice.held_out_error / nats, fmt="o-", capsize=3)
    ax.axvline(choice.n_classes, color=GREY, linestyle=":", label=f"chosen: {choice.n_classes}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="classes $K$", ylabel=f"held-out information ({unit})")
    ax.legend(loc="lower right")
    if not choice.converged:
        say(ax)
    return ax
