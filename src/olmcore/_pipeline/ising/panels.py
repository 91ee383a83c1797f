"""What the figures of the large Ising architectures share."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from olmcore._pipeline.ising.scaling import extrapolate
from olmcore._pipeline.tidy import by_size
from olmcore.plots._labels import RESCALED_PLANE
from olmcore.plots._style import BLUE, GREY, ordered_colours


def draw_curves(ax: Axes, curves: pd.DataFrame) -> None:
    """Draw h_E against h_s for each size."""
    sizes = by_size(curves, "n_spins")
    for (n, rows), colour in zip(sizes.items(), ordered_colours(len(sizes)), strict=True):
        ax.plot(rows["h_s"], rows["h_e"], color=colour, label=str(n))
    ax.set(**RESCALED_PLANE, xlim=(0, 1.02), ylim=(0, None))


def inset(ax: Axes, bounds: tuple[float, float, float, float]) -> Axes:
    """Return small Axes inside `ax`."""
    small = ax.inset_axes(bounds)
    small.tick_params(labelsize=9)
    for axis in (small.xaxis, small.yaxis):
        axis.label.set_fontsize(10.5)
    return small


def draw_limit(ax: Axes, height: float, label: str, left: float = 0.02) -> None:
    """Mark a limit that the paper gives, with its label this share of the way from the left."""
    ax.axhline(height, color=GREY, linestyle=":", linewidth=1.2, zorder=0)
    place = ("axes fraction", "data")
    ax.annotate(label, (left, height), (0, 2), place, "offset points", fontsize=10, va="bottom")


def draw_extrapolation(ax: Axes, peaks: pd.DataFrame) -> None:
    """Draw the highest h_E against 1 / ln n, with the line through the largest sizes."""
    x = 1 / np.log(peaks["n_spins"])
    limit, slope = extrapolate(peaks)
    ends = np.array([0, x.nsmallest(3).max()])
    ax.plot(ends, limit + slope * ends, "--", color=BLUE, linewidth=1.1)
    ax.plot(x, peaks["h_e"], "o", color=BLUE, label="highest $h_E$")
    ax.set(xlabel=r"$1\,/\,\ln n$", ylabel="highest $h_E$", xlim=(0, None))
    ax.margins(y=0.15)
