"""Figure 4 of the relevance paper: the star model."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.ising.panels import (
    draw_curves,
    draw_extrapolation,
    draw_limit,
    inset,
)
from olmcore._pipeline.ising.scaling import local_slopes, of_series, read_rescaled
from olmcore._pipeline.tidy import by_size
from olmcore.plots._style import BLUE, ORANGE, PALETTE

# The paper's window on E / E_0.
_WINDOW = (-0.03, 0)


def run(job: Job) -> None:
    """Draw W(E), the curves, and the extrapolation of their peaks."""
    peaks = read_rescaled(job.input("peaks"))
    with canvas(job, 15.5, 5.6) as figure:
        left, middle, right = figure.subplots(1, 3, width_ratios=[1, 1, 0.55])
        _draw_levels(left, of_series(job.read_table("levels"), "star_scan"))
        draw_curves(middle, of_series(read_rescaled(job.input("curves")), "star"))
        middle.set(title=r"(b) Curves for $\ell = n/2$", ylim=(0, 1.12 * middle.get_ylim()[1]))
        middle.legend(title="spins $n$", loc="upper left", ncols=4, columnspacing=1, handlelength=1)
        _draw_scan(inset(middle, (0.47, 0.11, 0.46, 0.29)), of_series(peaks, "star_scan"))
        _draw_peaks(right, of_series(peaks, "star"))


def _draw_peaks(ax: Axes, peaks: pd.DataFrame) -> None:
    draw_extrapolation(ax, peaks)
    log_sizes = np.log(peaks["n_spins"].to_numpy())
    between = 2 / (log_sizes[1:] + log_sizes[:-1])
    ax.plot(between, local_slopes(peaks), "s", color=ORANGE, label=r"slope of $H[E]$ in $\ln n$")
    draw_limit(ax, 5 / 4, "the paper's limit, 5/4")
    ax.set(title="(c) Their peaks", ylabel="estimate of the limit")
    ax.legend(loc="upper left", handletextpad=0)


def _draw_levels(ax: Axes, levels: pd.DataFrame) -> None:
    n = levels["n_spins"].iloc[0]
    small = inset(ax, (0.13, 0.62, 0.42, 0.35))
    ells = sorted(levels["ell"].unique(), reverse=True)
    for ell, colour, size in zip(ells, (BLUE, ORANGE), (1, 3), strict=False):
        rows = levels[levels["ell"] == ell]
        x, y = rows["energy"] / (n * (n - 1) / 2), rows["log_degeneracy"]
        label = rf"$\ell = {ell}$, {len(rows):,} levels"
        ax.plot(x, y, "o", color=colour, markersize=size, mew=0, label=label, rasterized=True)
        near = x.between(*_WINDOW)
        small.plot(x[near], y[near], "o", color=colour, markersize=size + 1, mew=0)
    small.locator_params(nbins=4)
    ax.set(xlabel="energy $E\\,/\\,E_0$", ylabel=r"$\ln W(E)$", title=f"(a) Levels for $n = {n}$")
    ax.set_ylim(0, 1.75 * levels["log_degeneracy"].max())
    ax.legend(loc="upper right", markerscale=3, handletextpad=0)


def _draw_scan(ax: Axes, peaks: pd.DataFrame) -> None:
    for (n, rows), colour in zip(by_size(peaks, "n_spins").items(), PALETTE, strict=False):
        both = pd.concat([rows, rows.assign(ell=n - 1 - rows["ell"])]).sort_values("ell")
        ax.plot(both["ell"], both["h_e"], color=colour, linewidth=1.2, label=f"$n = {n}$")
    ax.set(xlabel=r"$\ell$", ylabel="highest $h_E$")
    ax.legend(loc="lower center", fontsize=9, borderpad=0)
