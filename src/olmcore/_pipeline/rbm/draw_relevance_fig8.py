"""Figure 8 of the relevance paper: exact learning trajectories of small RBMs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.rbm.panels import (
    RESOLUTION_LABEL,
    binned_label,
    draw_digits,
    draw_trajectory,
)
from olmcore._pipeline.tidy import by_size, first_seed, of_experiments
from olmcore.plots._plane import draw_ideal, draw_run
from olmcore.plots._style import BLACK, GREY, RED, ordered_colours

# "Late" dynamics start at this fraction of the last epoch, or at the run's peak if that is earlier.
LATE = 0.1


def run(job: Job) -> None:
    """Draw the largest machine's trajectory, the late dynamics of all, and their digits."""
    delta = job.params["delta"]
    spectra = first_seed(of_experiments(job.read_table("spectra"), "cd"))
    runs = by_size(spectra[spectra["delta"] == delta])

    with canvas(job, 15, 5.6) as figure:
        left, right, inset = figure.subplots(1, 3, width_ratios=[1, 1.15, 0.62])
        points = draw_trajectory(left, runs[max(runs)])
        left.set(title=f"(a) One run, $n = {max(runs)}$", ylabel=binned_label(delta))
        left.legend(loc="upper left")
        bar = left.inset_axes((0.08, 0.13, 0.42, 0.03))
        ticks = LogLocator(numticks=9)
        figure.colorbar(
            points, bar, orientation="horizontal", label="epoch", ticks=ticks, format="%g"
        )
        bar.xaxis.set_label_position("top")
        _draw_late_dynamics(right, runs)
        draw_digits(inset, job.read_table("digits"), ["cd", "cd_digits"])
        inset.set_title("(c) Sampled digits")


def _draw_late_dynamics(ax: Axes, runs: dict[int, pd.DataFrame]) -> None:
    peaks = []
    lowest = []
    for (n, rows), colour in zip(runs.items(), ordered_colours(len(runs)), strict=True):
        rows = rows.assign(entropy=rows["relevance"] + np.log(rows["delta"]))
        peak = rows.iloc[int(rows["entropy"].argmax())]
        late = rows[rows["epoch"] >= min(LATE * rows["epoch"].max(), peak["epoch"])]
        draw_ideal(ax, n, delta=1, color=colour, linewidth=1)
        draw_run(ax, late["resolution"], late["entropy"], colour=colour, label=f"$n = {n}$")
        peaks.append((peak["resolution"], peak["entropy"]))
        lowest.append(late["entropy"].min())
    resolution, entropy = np.array(peaks).T
    ax.plot(resolution, entropy, "D", color=RED, markeredgecolor="white", markersize=7, zorder=3.5)

    # The plane has no axis for n, so place each n at the H[s], proportional to n, of the peaks.
    sizes = np.array(list(runs))
    slope = resolution @ sizes / (sizes @ sizes)
    span = np.linspace(0.8 * sizes.min(), 1.2 * sizes.max())
    ax.plot(slope * span, 0.5 * np.log(np.pi * np.e * span), "-.", color=BLACK)

    ax.set(
        title="(b) Late dynamics",
        xlabel=RESOLUTION_LABEL,
        ylabel=r"relevance $h[E] = H_\Delta[E] + \ln\Delta$ (nats)",
    )
    bottom = min(lowest) - 0.3
    top = max(np.nanmax(np.asarray(line.get_ydata()), initial=bottom) for line in ax.lines)
    ax.set_ylim(bottom, top + 0.08)
    keys = [
        Line2D([], [], linestyle="--", linewidth=1, color=GREY, label="ideal limit"),
        Line2D([], [], linestyle="-.", color=BLACK, label="Gaussian"),
        Line2D([], [], linestyle="", marker="D", color=RED, label="highest $h[E]$"),
    ]
    handles = [*reversed(ax.get_legend_handles_labels()[0]), *keys]
    ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(0.98, 1), handlelength=1.8)
