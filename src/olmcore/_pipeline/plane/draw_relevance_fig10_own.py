"""Beside Figure 10 of the relevance paper: the same machines' own H[s] and H[E]."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.rbm.panels import RESOLUTION_LABEL, binned_label
from olmcore._pipeline.tidy import by_size, first_seed, last_snapshot, of_experiments
from olmcore.plots._plane import DOUBTFUL, END, NULL, draw_ideal, draw_run
from olmcore.plots._style import BLACK, GREY, ordered_colours


def run(job: Job) -> None:
    """Draw the trajectories under their ideal limits, and how the final machines grow with n."""
    plane = first_seed(of_experiments(job.read_table("plane"), "pcd"))
    delta, runs, ends = plane["delta"].iloc[0], by_size(plane), last_snapshot(plane)
    colours = ordered_colours(len(runs))
    with canvas(job, 15, 5.6) as figure:
        paths, resolution, relevance = figure.subplots(1, 3, width_ratios=[1.7, 1, 1])
        for (n, rows), colour in zip(runs.items(), colours, strict=True):
            _draw_run(paths, rows, n, delta, colour)
        paths.set(title="(a) Trajectories", xlabel=RESOLUTION_LABEL, ylabel=binned_label(delta))
        paths.set(xlim=(0, None), ylim=(max(plane["relevance"].min() - 0.4, 0), None))
        paths.legend(loc="upper left", bbox_to_anchor=(0.96, 1), handletextpad=0, reverse=True)

        _draw_growth(resolution, ends, "resolution", colours)
        resolution.plot(ends["n_hidden"], ends["n_hidden"] * math.log(2), ":", color=BLACK)
        resolution.set(title="(b) Resolution when trained", ylabel=RESOLUTION_LABEL)
        resolution.set(xlabel="hidden units $n$", xlim=(0, None), ylim=(0, None))

        _draw_growth(relevance, ends, "relevance", colours)
        relevance.plot(ends["n_hidden"], ends["ideal_relevance"], "--", color=BLACK)
        relevance.set(title="(c) Relevance when trained", ylabel=binned_label(delta), xscale="log")
        ticks = list(runs)[:: -(-len(runs) // 5)]
        relevance.set_xticks(ticks, list(map(str, ticks)))
        relevance.set_xticks([], minor=True)
        relevance.set_xlabel("hidden units $n$ (logarithmic)")

        keys = [
            Line2D([], [], marker="o", color=GREY, linewidth=0.8, label="during training"),
            Line2D([], [], color=GREY, label="end of training", **END),
            Line2D([], [], label="null: the same units, made independent", **NULL),
            Line2D([], [], color=BLACK, linestyle="--", label="ideal limit for $2^n$ states"),
            Line2D([], [], color=BLACK, linestyle=":", label=r"$n \ln 2$"),
        ]
        if not plane["converged"].all():
            keys.append(Line2D([], [], label="not converged", **DOUBTFUL))
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))


def _draw_run(ax: Axes, rows: pd.DataFrame, n: int, delta: float, colour: str) -> None:
    x, y, end = rows["resolution"], rows["relevance"], rows.iloc[-1]
    draw_ideal(ax, n, delta, start=0.7 * x.min(), color=colour)
    errors = 1.96 * rows["resolution_error"], 1.96 * rows["relevance_error"]
    draw_run(
        ax, x, y, colour=colour, errors=errors, converged=rows["converged"], label=f"$n = {n}$"
    )
    ax.plot(end["null_resolution"], end["null_relevance"], **NULL)[0].set_color(colour)


def _draw_growth(ax: Axes, ends: pd.DataFrame, name: str, colours: list[str]) -> None:
    n = ends["n_hidden"]
    ax.errorbar(n, ends[name], 1.96 * ends[f"{name}_error"], color=GREY, linewidth=0.8)
    ax.scatter(n, ends[name], s=55, c=colours, edgecolors=BLACK, zorder=3)
    ax.plot(n, ends[f"null_{name}"], **NULL)
    ax.plot(n[~ends["converged"]], ends[name][~ends["converged"]], zorder=4, **DOUBTFUL)
