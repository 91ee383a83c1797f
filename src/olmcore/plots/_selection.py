"""The best subsets of a table's columns, and the ranking of the columns."""

import numpy as np
from matplotlib.axes import Axes

from olmcore._result import nats_per
from olmcore.measures._selection_result import Selection
from olmcore.plots._labels import label_points, short
from olmcore.plots._relevance import draw_bound, finish_plane
from olmcore.plots._style import BLUE, GREEN, GREY, ORANGE, axes_or_new

_MOST_TICKS = 36


def plot_selection(result: Selection, ax: Axes | None = None, *, unit: str = "nats") -> Axes:
    """Draw the best subset of each size in the plane, over random subsets and under the bound.

    Parameters
    ----------
    result : Selection
        What `select_variables` returned.
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    unit : {"nats", "bits"}
        The unit on the axes.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.measures import select_variables
    >>> from olmcore.plots import plot_selection
    >>> found = select_variables([[0, 0], [0, 1], [0, 1]])
    >>> plot_selection(found, Figure().add_subplot()).get_ylabel()
    'relevance $H[k]$ (nats)'
    """
    scale = nats_per(unit)
    ax = axes_or_new(ax)
    draw_bound(ax, result.n_samples, scale)
    if result.random_subsets.size:
        cloud = result.random_subsets.reshape(-1, 3)[:, :2].T / scale
        ax.plot(*cloud, ".", color=GREY, alpha=0.35, mew=0, label="random subsets", zorder=1)
    sound = [each for each in result.subsets if each.converged]
    x, y = np.reshape([(each.resolution, each.relevance) for each in sound], (-1, 2)).T / scale
    ax.plot(x, y, "o", color=BLUE, ms=6, label="best of each size", clip_on=False)
    if nulls := [each.null for each in sound if each.null]:
        points = np.array([(null.resolution, null.relevance) for null in nulls]).T / scale
        ax.plot(*points, "o", color=ORANGE, mfc="none", ms=6, label="columns shuffled")
    if len(x) > 1:
        best = result.best_tradeoff
        point, label = (
            (best.resolution / scale, best.relevance / scale),
            f"best trade-off: {best.size}",
        )
        ax.plot(*point, "s", color=GREEN, mfc="none", ms=13, mew=1.8, label=label)
    finish_plane(ax, unit)
    label_points(ax, x, y, [str(each.size) for each in sound])
    return ax


def plot_ranking(result: Selection, ax: Axes | None = None) -> Axes:
    """Draw how often each column is chosen, in the table's order and by name, with its stability.

    If there are too many columns to name them all, the most often chosen are named.

    Parameters
    ----------
    result : Selection
        What `select_variables` returned.
    ax : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.measures import select_variables
    >>> from olmcore.plots import plot_ranking
    >>> found = select_variables([[0, 0], [0, 1], [0, 1]], 1, names=["a", "b"])
    >>> [tick.get_text() for tick in plot_ranking(found, Figure().add_subplot()).get_xticklabels()]
    ['a', 'b']
    """
    ax = axes_or_new(ax)
    n_columns = len(result.names)
    shown = np.flatnonzero(result.chosen)
    # An edge keeps a bar visible where it is narrower than a pixel.
    ax.bar(shown, result.chosen[shown], color=BLUE, edgecolor=BLUE, lw=0.8, label="leading subsets")
    if result.stability is not None:
        stable = np.flatnonzero(result.stability + result.chosen)
        ax.plot(
            stable,
            result.stability[stable],
            "D",
            color=ORANGE,
            ms=4,
            label="best subsets of halves",
            clip_on=False,
        )
        ax.legend(loc="upper left", ncols=2, columnspacing=1, handletextpad=0.4)
    ticks: list[int] = []
    for column in result.ranking.tolist():
        has_room = all(abs(column - other) * _MOST_TICKS >= n_columns for other in ticks)
        if has_room and (n_columns <= _MOST_TICKS or result.chosen[column]):
            ticks.append(column)
    ticks.sort()
    ax.set_xticks(ticks, [short(result.names[column]) for column in ticks], rotation=90, size=8.5)
    ax.set_yticks(np.linspace(0, 1, 6))
    margin = 0.7 + 0.01 * n_columns
    ax.set(xlim=(-margin, n_columns - 1 + margin), ylim=(0, 1.15))
    ax.set(xlabel="column", ylabel="share of subsets")
    return ax
