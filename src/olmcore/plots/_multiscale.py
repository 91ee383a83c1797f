"""The multi-scale relevance of spike trains."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from olmcore.measures._multiscale import MultiscaleRelevance
from olmcore.plots._labels import short
from olmcore.plots._style import BLACK, GREY, PALETTE, axes_or_new

Cells = Mapping[str, MultiscaleRelevance]

_MAX_COLOURED = 6


def plot_msr_curves(cells: Cells, ax: Axes | None = None) -> Axes:
    """Draw each cell's H[k] against H[s], the curve whose area is its MSR. Neither has a unit.

    Among many cells, only those of the highest and the lowest MSR are coloured and named.

    Parameters
    ----------
    cells : mapping from str to MultiscaleRelevance
        The results of `multiscale_relevance`, by the cells' names.
    ax : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.measures import multiscale_relevance
    >>> from olmcore.plots import plot_msr_curves
    >>> cell = multiscale_relevance([0.11, 0.12, 0.13, 0.75], dt=0.01, window=(0, 1))
    >>> plot_msr_curves({"a": cell}, Figure().add_subplot()).figure.savefig("example.svg")
    """
    ax = axes_or_new(ax)
    colours = _colours(cells)
    for name, cell in cells.items():
        if cell.msr is None:
            continue
        order = np.lexsort((cell.relevance, cell.resolution))
        x, y = np.r_[0, cell.resolution[order], 1], np.r_[0, cell.relevance[order], 0]
        if name in colours:
            ax.plot(x, y, color=colours[name], label=f"{short(name)}: MSR {cell.msr:.3f}", zorder=3)
        else:
            ax.plot(x, y, color=GREY, lw=0.6, alpha=0.35)
    ax.set(xlabel=r"resolution $H[s]\,/\,\ln M$", ylabel=r"relevance $H[k]\,/\,\ln M$")
    ax.set(xlim=(0, 1), ylim=(0, None))
    if colours:
        # A curve can pass anywhere below the diagonal, so the legend goes above the axes.
        widest = max(len(short(name)) for name in colours)
        ax.legend(
            ncols=1 if widest > 12 else 2, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0
        )
    return ax


def plot_msr(cells: Cells, ax: Axes | None = None) -> Axes:
    """Draw each cell's MSR against its number of spikes, beside the null if there is one.

    Parameters
    ----------
    cells : mapping from str to MultiscaleRelevance
        The results of `multiscale_relevance`, by the cells' names.
    ax : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.measures import multiscale_relevance
    >>> from olmcore.plots import plot_msr
    >>> cell = multiscale_relevance([0.11, 0.12, 0.13, 0.75], dt=0.01, window=(0, 1))
    >>> plot_msr({"a": cell}, Figure().add_subplot()).get_xscale()
    'log'
    """
    ax = axes_or_new(ax)
    colours = _colours(cells)
    for name, cell in cells.items():
        if cell.msr is not None:
            colour, size = (colours[name], 8) if name in colours else (GREY, 5)
            ax.plot(cell.n_spikes, cell.msr, "o", color=colour, ms=size, zorder=size)
    nulls = [
        (c.n_spikes, c.null_mean, c.null_sd or 0) for c in cells.values() if c.null_mean is not None
    ]
    if nulls:
        spikes, mean, spread = np.array(nulls).T
        label = "null: mean $\\pm$ 2 s.d."
        ax.errorbar(
            spikes, mean, 2 * spread, fmt="_", color=BLACK, elinewidth=1, label=label, zorder=9
        )
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    ax.set(xscale="log", xlabel="number of spikes $M$", ylabel="multi-scale relevance")
    if counts := [cell.n_spikes for cell in cells.values() if cell.msr is not None]:
        ax.set_xlim(min(counts) / 3.3, max(counts) * 3.3)
        ax.xaxis.set_major_locator(
            LogLocator(subs=(1, 3) if max(counts) < 10 * min(counts) else (1,))
        )
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.xaxis.set_minor_formatter("")
    return ax


def _colours(cells: Cells) -> dict[str, str]:
    scores = {name: cell.msr for name, cell in cells.items() if cell.msr is not None}
    names = list(scores)
    if len(names) > _MAX_COLOURED:
        names = [max(names, key=scores.__getitem__), min(names, key=scores.__getitem__)]
    return dict(zip(names, PALETTE, strict=False))
