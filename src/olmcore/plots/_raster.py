"""The table of a recording's bins."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from olmcore.measures._raster import Raster
from olmcore.plots._labels import short
from olmcore.plots._style import BLACK, ORANGE, axes_or_new

_PIXELS = 600
_MOST_NAMED = 16


def plot_raster(raster: Raster, ax: Axes | None = None) -> Axes:
    """Draw each cell's activity against time. Time that the table leaves out is tinted.

    In a long recording, a pixel is the mean of several bins.

    Parameters
    ----------
    raster : Raster
        The result of `bin_spikes`.
    ax : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.measures import bin_spikes
    >>> from olmcore.plots import plot_raster
    >>> plot_raster(bin_spikes({"a": [0.1, 2.5]}, dt=1), Figure().add_subplot()).get_xlim()[1] == 3
    np.True_
    """
    ax = axes_or_new(ax)
    start, stop = raster.intervals[0, 0], raster.intervals[-1, 1]
    width = min(_PIXELS, round((stop - start) / raster.dt))
    centres = np.linspace(start, stop, width + 1) - raster.dt / 2
    edges = np.searchsorted(raster.starts, centres)
    means = np.full((raster.n_variables, width), np.nan, np.float32)
    for pixel in np.flatnonzero(np.diff(edges)):
        means[:, pixel] = raster.rows(edges[pixel], edges[pixel + 1]).mean(axis=0)

    colours = LinearSegmentedColormap.from_list("", ["white", BLACK])
    # A few fast cells would otherwise leave the others blank.
    top = float(np.nanquantile(means, 0.99) or np.nanmax(means) or 1)
    image = ax.imshow(
        means,
        colours.with_extremes(bad=(ORANGE, 0.35)),
        vmin=0,
        vmax=top,
        aspect="auto",
        interpolation="nearest" if raster.n_variables < _PIXELS else "antialiased",
        extent=(start, stop, raster.n_variables + 0.5, 0.5),
    )
    label = "spikes in a bin" if raster.counts else "share of bins with a spike"
    extend = "max" if np.nanmax(means) > top else "neither"
    ax.figure.colorbar(image, ax=ax, label=label, extend=extend)
    gaps = "; the tinted time is left out" if np.isnan(means).any() else ""
    ax.set(xlabel=f"time (s){gaps}", ylabel="cell")
    if raster.n_variables <= _MOST_NAMED:
        ax.set_yticks(range(1, raster.n_variables + 1), list(map(short, raster.names)))
    return ax
