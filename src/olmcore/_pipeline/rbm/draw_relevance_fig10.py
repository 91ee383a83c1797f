"""Figure 10 of the relevance paper: the relevance of sampled states, beside a null."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.rbm.panels import draw_digits
from olmcore._pipeline.tidy import by_size, first_seed, of_experiments, share_of_bound
from olmcore.plots._plane import DOUBTFUL, END, NULL, draw_run
from olmcore.plots._style import BLACK, GREY, ordered_colours


def run(job: Job) -> None:
    """Draw the trajectories, each machine's share of the bound, and their digits."""
    samples = first_seed(of_experiments(job.read_table("samples"), "pcd"))
    samples = samples.assign(
        total=samples["resolution"] + samples["relevance"],
        null_total=samples["null_resolution"] + samples["null_relevance"],
        share=share_of_bound(samples),
        null_share=share_of_bound(samples, "null_"),
    )
    with canvas(job, 15, 6.2) as figure:
        plane, shares, inset = figure.subplots(1, 3, width_ratios=[1.25, 0.9, 0.68])
        _draw_limits(plane, job.read_table("limits"), samples["n_samples"].iloc[0])
        _draw_runs(plane, samples, "resolution", "total", joined=True)
        _draw_runs(shares, samples, "n_hidden", "share", joined=False)
        ends = samples.groupby("n_hidden").tail(1)
        plane.plot(ends["null_resolution"], ends["null_total"], **NULL)
        shares.plot(ends["n_hidden"], ends["null_share"], **NULL)

        totals = pd.concat([samples["total"], ends["null_total"]])
        plane.set(
            title="(a) Trajectories",
            xlabel=r"resolution $\hat{H}[\mathbf{s}]$ (nats)",
            ylabel=r"relevance $\hat{H}[k] + \hat{H}[\mathbf{s}]$ (nats)",
            xlim=(max(0, samples["resolution"].min() - 0.7), None),
            ylim=(totals.min() - 0.3, plane.dataLim.y1 + 0.15),
        )
        shares.set(
            title="(b) Nearness to the bound",
            xlabel="hidden units $n$",
            ylabel=r"$\hat{H}[k]$ as a share of its bound",
        )
        shares.axhline(1, color=BLACK, zorder=1)
        shares.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
        draw_digits(inset, job.read_table("digits"), ["pcd"])
        inset.set_title("(c) Sampled digits")

        sizes = [line for line in plane.lines if str(line.get_label()).startswith("$n")]
        plane.legend(
            handles=sizes[::-1], loc="upper left", bbox_to_anchor=(0.96, 1), handletextpad=0
        )
        keys = [
            *plane.lines[:2],
            Line2D([], [], marker="o", linestyle="", color=GREY, label="during training"),
            Line2D([], [], color=GREY, label="end of training", **END),
            Line2D([], [], label="null: the same units, made independent", **NULL),
        ]
        if not samples["converged"].all():
            keys.append(Line2D([], [], label="not converged", **DOUBTFUL))
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))


def _draw_limits(ax: Axes, limits: pd.DataFrame, n_samples: int) -> None:
    limits = limits[limits["n_samples"] == n_samples].sort_values("resolution")
    bound, ideal = (limits[limits["curve"] == name] for name in ("bound", "ideal_sample"))
    total = bound["resolution"] + bound["relevance"]
    ax.plot(bound["resolution"], total, color=BLACK, label="rigorous bound")
    # Eq. 47 at the sample's precision, Delta = 1/N.
    total = ideal["relevance"] + np.log(n_samples)
    ax.plot(ideal["resolution"], total, "--", color=BLACK, label=f"ideal limit, N = {n_samples:,}")


def _draw_runs(ax: Axes, samples: pd.DataFrame, x: str, y: str, joined: bool) -> None:
    runs = by_size(samples)
    for (n, rows), colour in zip(runs.items(), ordered_colours(len(runs)), strict=True):
        label, converged = f"$n = {n}$", rows["converged"]
        draw_run(
            ax, rows[x], rows[y], colour=colour, converged=converged, joined=joined, label=label
        )
