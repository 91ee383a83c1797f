"""Samples in the resolution-relevance plane."""

import math

import numpy as np
from matplotlib.axes import Axes

from olmcore.measures._analysis import RelevanceCurve, SampleAnalysis
from olmcore.measures._bound import max_relevance
from olmcore.measures._units import nats_per
from olmcore.plots._labels import label_points, short
from olmcore.plots._style import BLACK, BLUE, GREEN, GREY, RED, axes_or_new

_MAX_BOUNDS = 3
_BOUND_STYLES = ("-", "--", ":")


def plot_relevance(
    result: SampleAnalysis | RelevanceCurve, ax: Axes | None = None, *, unit: str = "nats"
) -> Axes:
    """Draw H[k] against H[s] under the bound, with the nulls and errors that were computed.

    A curve's points are joined in order of resolution, and its highest relevance and its best
    trade-off are marked. `unit` is "nats" or "bits".
    """
    scale = nats_per(unit)
    ax = axes_or_new(ax)
    samples = result.results if isinstance(result, RelevanceCurve) else (result,)
    ordered = sorted(samples, key=lambda sample: sample.resolution)
    x, y = np.array([(each.resolution, each.relevance) for each in ordered]).T / scale

    sizes = sorted({each.n_samples for each in ordered}, reverse=True)
    # The largest sample's bound lies above the others.
    for size, style in zip(
        sizes[: 1 if len(sizes) > _MAX_BOUNDS else None], _BOUND_STYLES, strict=False
    ):
        grid = np.linspace(0, math.log(size), 81)
        bound = max_relevance(grid, size) / scale
        ax.plot(grid / scale, bound, style, color=BLACK, lw=1.1, label=f"bound, $N$ = {size:,}")

    label = "samples" if len(ordered) > 1 else short(ordered[0].name)
    ax.plot(x, y, "o-" if len(x) > 1 else "o", color=BLUE, ms=6, label=label, clip_on=False)
    null_label: str | None = "columns shuffled"
    for each, at_x, at_y in zip(ordered, x, y, strict=True):
        if each.subsample and each.subsample.count > 1:
            y_sd, x_sd = (
                np.array([each.subsample.relevance_sd, each.subsample.resolution_sd]) / scale
            )
            ax.errorbar(at_x, at_y, y_sd, x_sd, fmt="none", color=BLUE, elinewidth=1.2)
        if each.null:
            null_x, null_y = each.null.resolution / scale, each.null.relevance / scale
            ax.plot([at_x, null_x], [at_y, null_y], ":", color=GREY, lw=0.9, alpha=0.7, zorder=1)
            ax.plot(
                null_x,
                null_y,
                "o",
                color=GREY,
                mfc="white",
                ms=6,
                label=null_label,
                zorder=1.5,
                clip_on=False,
            )
            null_label = None

    if isinstance(result, RelevanceCurve) and len(ordered) > 1:
        for best, marker, colour, size, title in (
            (result.highest_relevance, "o", RED, 13, "highest relevance"),
            (result.best_tradeoff, "s", GREEN, 15, "best trade-off"),
        ):
            point = best.resolution / scale, best.relevance / scale
            text = f"{title}: {short(best.name)}"
            ax.plot(*point, marker, color=colour, mfc="none", ms=size, mew=1.8, label=text)
    ax.set(xlabel=f"resolution $H[s]$ ({unit})", ylabel=f"relevance $H[k]$ ({unit})")
    ax.set(xlim=(0, None), ylim=(0, 1.25 * ax.get_ylim()[1]))
    ax.legend(loc="upper left", labelspacing=0.7)
    if len(ordered) > 1:
        label_points(ax, x, y, [each.name for each in ordered])
    return ax
