"""Samples in the resolution-relevance plane."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.text import Annotation
from matplotlib.typing import ColorType

from olmcore._result import nats_per
from olmcore.measures._analysis import SampleAnalysis
from olmcore.measures._bound import max_relevance
from olmcore.measures._comparison import RelevanceCurve
from olmcore.plots._labels import POINT_NAME, label_points, short
from olmcore.plots._style import BLACK, GREEN, GREY, PALETTE, RED, axes_or_new

_BOUND_STYLES = ("-", "--", ":")
_MARKERS = "o^Dv"
_MOST_LEGEND_SHARE = 0.5
# A later call finds what an earlier one drew by these ids.
_BOUND, _SERIES, _MARK = "olmcore-bound", "olmcore-series", "olmcore-mark"


def plot_relevance(
    result: SampleAnalysis | RelevanceCurve,
    ax: Axes | None = None,
    *,
    unit: str = "nats",
    label: str | None = None,
    color: ColorType | None = None,
) -> Axes:
    """Draw H[k] against H[s] under the bound, with the nulls and errors that were computed.

    A curve's points are joined in order of resolution, and its highest relevance and its best
    trade-off are marked. Calls on one Axes share the bound, the points' names and the legend.

    Parameters
    ----------
    result : SampleAnalysis or RelevanceCurve
        What `analyse_sample` or `compare_samples` returned.
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    unit : {"nats", "bits"}
        The unit on the axes.
    label : str, optional
        The entry in the legend, such as "epoch 10".
    color : colour, optional
        By default each call on an Axes takes another.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.measures import analyse_sample
    >>> from olmcore.plots import plot_relevance
    >>> ax = Figure().add_subplot()
    >>> for word in ("banana", "pepper"):
    ...     ax = plot_relevance(analyse_sample(list(word)), ax, label=word)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['bound, $N$ = 6', 'banana', 'pepper']
    """
    scale = nats_per(unit)
    ax = axes_or_new(ax)
    samples = result.results if isinstance(result, RelevanceCurve) else (result,)
    ordered = sorted(samples, key=lambda sample: sample.resolution)
    x, y = np.array([(each.resolution, each.relevance) for each in ordered]).T / scale

    sizes = sorted({each.n_samples for each in ordered}, reverse=True)
    # The largest sample's bound lies above the others.
    for size in sizes[:1] if len(sizes) > len(_BOUND_STYLES) else sizes:
        draw_bound(ax, size, scale)

    n_earlier = len(_drawn(ax, _SERIES))
    if label is None and len(x) == 1:
        label = ordered[0].name
    elif label is None:
        label = f"samples {n_earlier + 1}" if n_earlier else "samples"
    marker = "o"
    if color is None:
        turn, place = divmod(n_earlier, len(PALETTE))
        marker, color = _MARKERS[turn % len(_MARKERS)], PALETTE[place]
    style, gid = marker + "-" * (len(x) > 1), f"{_SERIES}-{n_earlier}"
    ax.plot(x, y, style, color=color, ms=6, label=short(str(label)), clip_on=False, gid=gid)
    for each in ordered:
        _draw_evidence(ax, each, scale, color)
    if isinstance(result, RelevanceCurve) and len(ordered) > 1:
        _mark_best(ax, result, scale)
    if n_earlier:
        # A mark now stands for a sample of each curve.
        for mark in _drawn(ax, _MARK):
            mark.set(label=str(mark.get_label()).partition(":")[0], markeredgewidth=1)
    finish_plane(ax, unit)
    _name_points(ax, x, y, [each.name for each in ordered] if len(x) > 1 else [])
    return ax


def draw_bound(ax: Axes, n_samples: int, scale: float = 1) -> None:
    """Draw the most that H[k] can be, unless it is there, or several higher bounds are."""
    drawn = {line.get_gid(): np.max(line.get_xdata()) for line in _drawn(ax, _BOUND)}
    gid, end = f"{_BOUND}-{n_samples}", math.log(n_samples)
    if gid in drawn or (len(drawn) >= len(_BOUND_STYLES) and end / scale < max(drawn.values())):
        return
    grid, style = np.linspace(0, end, 81), _BOUND_STYLES[len(drawn) % len(_BOUND_STYLES)]
    bound, label = max_relevance(grid, n_samples), f"bound, $N$ = {n_samples:,}"
    ax.plot(grid / scale, bound / scale, style, color=BLACK, lw=1.1, label=label, gid=gid)


def finish_plane(ax: Axes, unit: str) -> None:
    """Name the axes, and put a legend without repeats in room that is made above the data."""
    ax.set(xlabel=f"resolution $H[s]$ ({unit})", ylabel=f"relevance $H[k]$ ({unit})")
    ax.set_xlim(0, 1.04 * ax.dataLim.x1 or 1)
    handles, labels = ax.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    order = sorted(entries, key=lambda label: str(entries[label].get_gid()).startswith(_MARK))
    room = ax.get_window_extent()
    for n_columns in range(min(4, -(-len(order) // 3)), 0, -1):
        legend = ax.legend(
            [entries[label] for label in order],
            order,
            loc="upper left",
            ncols=n_columns,
            fontsize="small",
            frameon=False,
            labelspacing=0.6,
            columnspacing=1,
            borderaxespad=0.2,
        )
        legend.set_in_layout(False)
        if (box := legend.get_window_extent()).width <= room.width:
            break
    share = min(box.height / room.height + 0.05, _MOST_LEGEND_SHARE)
    ax.set_ylim(0, ax.dataLim.y1 / (1 - share) or 1)


def _drawn(ax: Axes, kind: str) -> list[Line2D]:
    return [line for line in ax.lines if str(line.get_gid()).startswith(kind)]


def _draw_evidence(ax: Axes, sample: SampleAnalysis, scale: float, color: ColorType) -> None:
    x, y = sample.resolution / scale, sample.relevance / scale
    if (halves := sample.subsample) and halves.relevance_sd is not None:
        y_sd, x_sd = np.array([halves.relevance_sd, halves.resolution_sd]) / scale
        ax.errorbar(x, y, y_sd, x_sd, fmt="none", color=color, elinewidth=1.2)
    if sample.null:
        null_x, null_y = sample.null.resolution / scale, sample.null.relevance / scale
        ax.plot([x, null_x], [y, null_y], ":", color=GREY, lw=0.9, alpha=0.7, zorder=1)
        ax.plot(
            null_x,
            null_y,
            "o",
            color=GREY,
            mfc="white",
            ms=6,
            label="columns shuffled",
            zorder=1.5,
            clip_on=False,
        )


def _mark_best(ax: Axes, curve: RelevanceCurve, scale: float) -> None:
    def mark(
        samples: Sequence[SampleAnalysis], marker: str, color: str, size: float, label: str
    ) -> None:
        points = np.array([(each.resolution, each.relevance) for each in samples]).T / scale
        gid = f"{_MARK}-{len(ax.lines)}"
        ax.plot(*points, marker, color=color, mfc="none", ms=size, mew=1.6, label=label, gid=gid)

    highest, best = curve.highest_relevance, curve.best_tradeoff
    mark([highest], "o", RED, 12, f"highest relevance: {short(highest.name)}")
    mark([best], "s", GREEN, 14, f"best trade-off: {short(best.name)}")
    if others := [each for each in curve.best_tradeoff_ties if each is not best]:
        mark(others, "D", GREEN, 11, "within error of the best")


def _name_points(ax: Axes, x: Sequence[float], y: Sequence[float], names: Sequence[str]) -> None:
    """Write each name once, at its latest point. The limits have moved, so all are placed anew."""
    places = dict(zip(names, zip(x, y, strict=True), strict=False))
    for text in list(ax.texts):
        if isinstance(text, Annotation) and (label := str(text.get_label())).startswith(POINT_NAME):
            places.setdefault(label.removeprefix(POINT_NAME), text.xy)
            text.remove()
    label_points(ax, [x for x, _ in places.values()], [y for _, y in places.values()], list(places))
