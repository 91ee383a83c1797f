"""Machines of the default training beside those of CD and PCD, and how the latter swing."""

import pandas as pd
from matplotlib.axes import Axes

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.rbm.panels import RESOLUTION_LABEL, binned_label
from olmcore._pipeline.retrained.tables import ends, papers_ends
from olmcore._pipeline.tidy import by_size
from olmcore.plots._plane import draw_ideal, draw_run
from olmcore.plots._style import BLUE, GREEN, GREY, ORANGE, PALETTE, RED, ordered_colours

_METHODS = {
    "cd": ("CD", BLUE, "s"),
    "pcd": ("PCD", ORANGE, "^"),
    "default": ("default", GREEN, "o"),
}


def run(job: Job) -> None:
    """Draw the trajectories and the gaps, and under them any swings."""
    own, has_swings = job.read_table("own"), "swings" in job.inputs
    with canvas(job, 14, 9.4 if has_swings else 5) as figure:
        panels = figure.subplots(1 + has_swings, 2).ravel()
        _draw_paths(panels[0], own)
        _draw_gaps(panels[1], pd.concat([papers_ends(job), ends(own)]))
        if has_swings:
            swings = job.read_table("swings")
            _draw_cycles(panels[2], swings)
            _draw_shares(panels[3], swings)


def _draw_paths(ax: Axes, own: pd.DataFrame) -> None:
    runs, delta = by_size(own), own["delta"].iloc[0]
    for (n, rows), colour in zip(runs.items(), ordered_colours(len(runs)), strict=True):
        x, y = rows["resolution"], rows["relevance"]
        draw_ideal(ax, n, delta, start=0.8 * x.min(), color=colour)
        draw_run(ax, x, y, colour=colour, label=f"$n = {n}$")
    ax.plot([], [], "--", color=GREY, linewidth=1, label="ideal limit")
    ax.set(title="(a) The default training", xlabel=RESOLUTION_LABEL, ylabel=binned_label(delta))
    ax.set_xlim(right=min(1.5 * own["resolution"].max(), ax.get_xlim()[1]))
    ax.set_ylim(bottom=max(own["relevance"].min() - 0.3, 0))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _draw_gaps(ax: Axes, final: pd.DataFrame) -> None:
    for name, (label, colour, marker) in _METHODS.items():
        gaps = final[final["experiment"] == name].groupby("n_hidden")["gap"].mean()
        ax.plot(gaps.index, gaps, marker=marker, color=colour, markersize=7, label=label)
    doubtful = final[~final["converged"].astype(bool)]
    if len(doubtful):
        ax.plot(doubtful["n_hidden"], doubtful["gap"], "x", color=RED, ms=12, label="not converged")
    ax.set(title="(b) The gap when trained", xlabel="hidden units $n$")
    ax.set(ylabel="gap under the ideal limit (nats)", ylim=(min(final["gap"].min(), 0), None))
    ax.legend(loc="lower right")


def _draw_cycles(ax: Axes, swings: pd.DataFrame) -> None:
    for number, (_, rows) in enumerate(swings.groupby("experiment")):
        colour = PALETTE[number % len(PALETTE)]
        ax.plot(rows["epoch"], rows["resolution"], color=colour, label=_name(rows))
        ax.plot(rows["epoch"], rows["balanced_resolution"], ":", color=colour)
    ax.plot([], [], ":", color=GREY, label="with the data's\nshares of digits")
    ax.set(title=f"(c) CD and PCD, $n = {swings['n_hidden'].iloc[0]}$", xscale="log")
    ax.set(xlabel="epoch", ylabel=RESOLUTION_LABEL)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _draw_shares(ax: Axes, swings: pd.DataFrame) -> None:
    rows = swings[swings["learning_rate"] == swings["learning_rate"].max()]
    rows = rows[rows["experiment"] == rows["experiment"].iloc[0]]
    shares = rows.filter(like="share_")
    names, colours = (
        [name.removeprefix("share_") for name in shares],
        ordered_colours(shares.shape[1]),
    )
    ax.stackplot(rows["epoch"], shares.T, labels=names, colors=colours, ec="white", lw=0.6)
    ax.set(title=f"(d) {_name(rows)}", xlabel="epoch", xscale="log", ylim=(0, 1))
    ax.set_ylabel(r"share of $p(\mathbf{s})$")
    ax.margins(x=0)
    ax.legend(title="digit", loc="upper left", bbox_to_anchor=(1, 1), reverse=True)


def _name(rows: pd.DataFrame) -> str:
    method = "PCD" if rows["experiment"].iloc[0] == "pcd" else "CD"
    return f"{method} at rate {rows['learning_rate'].iloc[0]:g}"
