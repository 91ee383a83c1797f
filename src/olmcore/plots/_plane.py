"""The plane of resolution and relevance: a run of training in it, its limits, and its labels."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from numpy.typing import ArrayLike

from olmcore.measures._ideal import ideal_relevance
from olmcore.plots._style import BLACK, GREY, PURPLE, RED, ordered_colours

END: dict[str, Any] = {"marker": "o", "mec": BLACK, "markersize": 8.5, "linestyle": ""}
DOUBTFUL: dict[str, Any] = {"marker": "x", "color": RED, "ms": 10, "mew": 2, "linestyle": ""}
# Larger than the other marks and empty, so that it hides none and none hides it.
NULL: dict[str, Any] = {"marker": "s", "color": PURPLE, "fillstyle": "none", "ms": 10, "ls": ""}

# Shares of the highest resolution, closer towards it, where the limits plunge.
_SHARES = np.sin(np.linspace(0, math.pi / 2, 300))


def plane_labels(delta: float | None, unit: str = "nats") -> tuple[str, str]:
    """Return the names of the two axes: of a spectrum at `delta`, or else of a sample."""
    if delta is None:
        x, y = r"sample's resolution $\hat H[\mathbf{s}]$", r"relevance $\hat H[k]$"
    else:
        x, y = r"resolution $H[\mathbf{s}]$", rf"relevance $H_{{\Delta={delta:g}}}[E]$"
    return f"{x} ({unit})", f"{y} ({unit})"


def draw_run(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    *,
    colour: str = GREY,
    times: ArrayLike | None = None,
    errors: tuple[ArrayLike, ArrayLike] | None = None,
    converged: ArrayLike = True,
    joined: bool = True,
    label: str | None = None,
) -> PathCollection:
    """Draw the snapshots of one run, with bars of `errors` in x and y, and return their points.

    They are coloured by `times` if given. Otherwise they share a colour, and the last stands out.
    """
    x, y = np.asarray(x, float), np.asarray(y, float)
    ax.plot(x, y, "-" if joined else " ", color=colour, linewidth=0.9)
    if errors is not None and np.asarray(errors).any():
        dx, dy = np.nan_to_num(np.asarray(errors, float))
        ax.errorbar(x, y, dy, dx, "none", ecolor=colour, elinewidth=0.7)
    if times is None:
        points = ax.scatter(x, y, s=16, color=colour, zorder=2.5)
        ax.plot(x[-1], y[-1], color=colour, zorder=3, label=label, **END)
    else:
        times = np.asarray(times, float)
        first, last = times.min(), max(times.max(), 1.01 * times.min())
        scale = (LogNorm if first > 0 else Normalize)(first, last)
        colours = ListedColormap(ordered_colours(256))
        points = ax.scatter(x, y, c=times, s=34, cmap=colours, norm=scale, zorder=3)
    doubtful = ~np.broadcast_to(np.asarray(converged, bool), x.shape)
    ax.plot(x[doubtful], y[doubtful], zorder=4, **DOUBTFUL)
    return points


def draw_ideal(
    ax: Axes, n_hidden: int, delta: float, *, start: float = 0, nats: float = 1, **style: Any
) -> None:
    """Draw the ideal limit h[E] - ln Delta from the resolution `start`, in units of `nats`."""
    log_states = n_hidden * math.log(2)
    start = 0 if math.isnan(start) else start
    grid = np.minimum(start + (log_states - start) * _SHARES, log_states)
    ceiling = ideal_relevance(grid, log_states) - math.log(delta)
    ax.plot(grid / nats, ceiling / nats, "--", **{"color": BLACK, "linewidth": 1.2, **style})
