"""Figure 2 of the relevance paper: every machine of eight spins, and the optimal ones."""

import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.census.link_graph import draw_links
from olmcore._pipeline.census.printed import FIGURE_2_SPINS
from olmcore.plots._labels import RESCALED_PLANE
from olmcore.plots._style import BLACK, GREY, PALETTE

_COLOURS = dict(zip("abcdef", PALETTE, strict=False)) | {"FM": BLACK}


def run(job: Job) -> None:
    """Draw the curves with their inset, the six graphs, and W(E)."""
    spectra, sets = job.read_table("spectra"), job.read_table("table1")
    named = spectra.dropna(subset="name").set_index("name").loc[list(_COLOURS)]
    with canvas(job, 14, 7) as figure:
        grid = figure.add_gridspec(3, 4, width_ratios=[4.2, 1, 1, 1], height_ratios=[1, 1, 1.7])
        plane = figure.add_subplot(grid[:, 0])
        _draw_curves(plane, job.read_table("curves"), named)
        _draw_complexity(plane.inset_axes((0.085, 0.7, 0.27, 0.29)), spectra, named)
        for k, row in enumerate(sets.sort_values("machine").to_dict("records")):
            ax, name = figure.add_subplot(grid[k // 3, 1 + k % 3]), row["machine"]
            draw_links(ax, FIGURE_2_SPINS, row["negative_links"], _COLOURS[name])
            digits = 2 if row["low"] < 0.9 else 4
            ax.set_title(f"{name}: from $h_s$ = {row['low']:.{digits}f}", fontsize=11.5)
        _draw_degeneracy(figure.add_subplot(grid[2, 1:]), named)


def _draw_curves(ax: Axes, curves: pd.DataFrame, named: pd.DataFrame) -> None:
    points = {index: rows[["h_s", "h_E"]].to_numpy() for index, rows in curves.groupby("spectrum")}
    label = f"all {len(points)} spectra"
    everyone = LineCollection(list(points.values()), colors=GREY, alpha=0.45, lw=0.5, label=label)
    ax.add_collection(everyone)
    for name, index in named["spectrum"].items():
        style, label = (":", "ferromagnet") if name == "FM" else ("-", str(name))
        ax.plot(*points[index].T, style, color=_COLOURS[str(name)], linewidth=2, label=label)
    ax.set(**RESCALED_PLANE, xlim=(0.1, 1.01), ylim=(0, 1.35))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=8, columnspacing=1, handlelength=1.4)


def _draw_complexity(ax: Axes, spectra: pd.DataFrame, named: pd.DataFrame) -> None:
    ax.plot(spectra["msr"], spectra["stochastic_complexity"], ".", color=GREY)
    colours = list(_COLOURS.values())
    ax.scatter(named["msr"], named["stochastic_complexity"], 24, colours, zorder=3)
    ax.set_xlabel("MSR (bits²)", fontsize=10.5, labelpad=1)
    ax.set_ylabel("SC", fontsize=10.5, labelpad=1)
    ax.tick_params(labelsize=9.5)


def _draw_degeneracy(ax: Axes, named: pd.DataFrame) -> None:
    levels = {
        name: np.array(re.findall(r"\((-?\d+)\)=(\d+)", named["levels"][name]), dtype=int).T
        for name in ("a", "FM")
    }
    ax.plot(*levels["a"], "o-", color=_COLOURS["a"], label="a")
    ax.plot(*levels["FM"], "s:", color=BLACK, label="ferromagnet")
    nu, intercept = named["nu"]["a"], named["intercept"]["a"]
    energy = levels["a"][0, : levels["a"][1].argmax() + 1]
    label = rf"$e^{{\nu E}}$, fitted $\nu$ = {nu:.2f}"
    ax.plot(energy, np.exp(intercept + nu * energy), "--", color=GREY, label=label)
    ax.set(xlabel="energy $E / J$", ylabel="degeneracy $W(E)$", yscale="log", ylim=(1, 400))
    ax.legend(loc="upper left")
