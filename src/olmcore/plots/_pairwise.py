"""A fitted pairwise model: its couplings, what it predicts beyond pairs, and its relevance."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from olmcore.ising._pairwise.result import PairwiseFit
from olmcore.plots._curve import plot_curve
from olmcore.plots._labels import short
from olmcore.plots._style import BLACK, BLUE, GREY, free_figure, say

_MAX_NAMED = 20


def plot_pairwise_fit(
    fit: PairwiseFit, ax: Axes | None = None, *, unit: Literal["nats", "bits"] = "nats"
) -> tuple[Axes, Axes, Axes, Axes]:
    """Draw the couplings, the triplets, the number of active units, and the relevance curve.

    The fit uses neither the triplets nor that number, so they test the model. Nothing is drawn
    of a fit that has not converged.

    Parameters
    ----------
    fit : PairwiseFit
        What `fit_pairwise` returned.
    ax : Axes, optional
        The only Axes of a figure, which four replace. By default a new figure is made.
    unit : {"nats", "bits"}
        That of the curve's entropies.

    Returns
    -------
    tuple of Axes
        The four panels, in that order.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.ising import fit_pairwise
    >>> from olmcore.plots import plot_pairwise_fit
    >>> fit = fit_pairwise([[0, 0], [0, 1], [1, 0], [1, 1]], weights=[5, 1, 2, 4])
    >>> len(plot_pairwise_fit(fit, Figure().add_subplot()))
    4
    """
    figure = free_figure(ax)
    figure.set_size_inches(11, 8.6)
    matrix, triplets, activity, curve = figure.subplots(2, 2).flat
    matrix.set_title(f"Couplings, {fit.method}")
    triplets.set_title("Connected correlations of triplets")
    activity.set_title("Number of active units")
    curve.set_title("The model, $J$ = 1, on its curve")
    if not fit.converged:
        for panel in matrix, triplets, activity, curve:
            panel.set(xticks=[], yticks=[])
            say(panel)
        return matrix, triplets, activity, curve
    draw_couplings(matrix, fit.couplings, fit.names)
    draw_triplets(triplets, fit.data_triplets, fit.model_triplets)
    draw_activity(activity, fit.data_activity, fit.model_activity)
    own = fit.curve
    plot_curve(
        own.spectrum, curve, unit=unit, peak=own.peak, at=own.at, max_coupling=own.max_coupling
    )
    return matrix, triplets, activity, curve


def draw_couplings(ax: Axes, couplings: ArrayLike, names: Sequence[str] | None = None) -> None:
    """Show a matrix of real couplings, with its scale."""
    matrix = np.asarray(couplings)
    n, reach = len(matrix), np.abs(matrix).max() or 1.0
    extent = (0.5, n + 0.5, n + 0.5, 0.5)
    image = ax.imshow(
        matrix, cmap="RdBu", vmin=-reach, vmax=reach, extent=extent, interpolation="none"
    )
    ax.figure.colorbar(image, ax=ax, label="$J_{ij}$")
    if names and n <= _MAX_NAMED:
        labels = list(map(short, names))
        ax.set_xticks(range(1, n + 1), labels, rotation=90, size=9)
        ax.set_yticks(range(1, n + 1), labels, size=9)
    else:
        ax.set(xlabel="unit", ylabel="unit")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(5, integer=True))


def draw_triplets(ax: Axes, data: ArrayLike, model: ArrayLike) -> None:
    """Set the model's connected correlations against the data's."""
    ax.set(xlabel="in the data", ylabel="in the model")
    if np.abs(np.append(data, model)).max(initial=0) < 1e-9:
        why = "All are 0" if np.size(data) else "Two units have no triplet"
        say(ax, why)
        return
    ax.axline((0, 0), slope=1, color=GREY, linewidth=1)
    ax.plot(data, model, ".", color=BLUE, alpha=0.6)
    ax.locator_params(nbins=5)


def draw_activity(ax: Axes, data: ArrayLike, model: ArrayLike) -> None:
    """Draw the probability that K units are on, down to a little below what the data can show."""
    seen, predicted = (np.where(np.greater(p, 0), p, np.nan) for p in (data, model))
    ax.plot(seen, "o", color=BLACK, label="data", markersize=5 if len(seen) < 60 else 2.5, zorder=3)
    ax.plot(predicted, color=BLUE, label="pairwise model")
    floor = np.nanmin(seen) / 10
    shown = np.flatnonzero((seen > floor) | (predicted > floor))
    ax.set(yscale="log", xlabel="active units $K$", ylabel="probability $P(K)$")
    ax.set(xlim=(shown[0] - 0.5, shown[-1] + 0.5), ylim=(floor, 2 * np.nanmax([seen, predicted])))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.legend()
