"""What machines of equal resolution know, against their relevance."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.principle.contrasts import NAMES, Effect, changes, with_rows
from olmcore.plots._style import GREY, RED, ordered_colours

_LABELS = {
    "information": "change in the information\nabout the feature (nats)",
    "held_out_log_likelihood": "change in the held-out\nlog-likelihood (nats)",
}
_MARKERS = {-1: ("v", "negative reward"), 0: ("o", "no reward"), 1: ("^", "positive reward")}


def run(job: Job) -> None:
    """Draw a column for each data set, with every machine measured from its unrewarded kin."""
    machines = job.read_table("machines")
    with canvas(job, 15, 8.2) as figure:
        grid = figure.subplots(2, len(NAMES), sharex="col", sharey="row")
        for letter, (key, name), panels in zip("abc", NAMES.items(), grid.T, strict=True):
            rows = machines[machines["dataset"] == key]
            for ax, column in zip(panels, _LABELS, strict=True):
                _draw(ax, rows, column)
            panels[0].set_title(f"({letter}) {name.capitalize()}")
            panels[1].set_xlabel(r"change in the relevance $H_\Delta[E]$ (nats)")
        for ax, label in zip(grid[:, 0], _LABELS.values(), strict=True):
            ax.set_ylabel(label)
        keys = grid[0, 0].get_legend_handles_labels()[0] + [
            Line2D([], [], color=GREY, marker=marker, markersize=8, linestyle="", label=label)
            for marker, label in _MARKERS.values()
        ]
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))


def _draw(ax: Axes, machines: pd.DataFrame, column: str) -> None:
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.plot(0, 0, "o", color=GREY, markersize=9, zorder=4)
    ax.locator_params(axis="x", nbins=5)
    many, few = with_rows(machines, True), with_rows(machines, False)
    targets = many.groupby("target_resolution")
    for (target, rows), colour in zip(targets, ordered_colours(len(targets)), strict=True):
        _draw_kin(ax, rows, column, colour, "-", rf"$H[\mathbf{{s}}] = {target:g}$")
    label = f"{few['n_rows'].iloc[0]} rows, at {few['target_resolution'].iloc[0]:g}"
    _draw_kin(ax, few, column, RED, "--", label)


def _draw_kin(
    ax: Axes, rows: pd.DataFrame, column: str, colour: str, line: str, label: str
) -> None:
    moved = rows.assign(x=changes(rows, "relevance"), y=changes(rows, column))
    path = []
    for reward in sorted(set(moved["reward"])):
        x, y = (Effect.of(moved[name][moved["reward"] == reward]) for name in "xy")
        marker = _MARKERS[(reward > 0) - (reward < 0)][0]
        ax.errorbar(x.mean, y.mean, y.margin, fmt=marker, color=colour, markersize=8, linewidth=1)
        path.append((x.mean, y.mean))
    ax.plot(*zip(*path, strict=True), line, color=colour, label=label)
