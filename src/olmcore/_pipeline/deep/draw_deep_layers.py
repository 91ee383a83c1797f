"""The layers of the deep belief network on the plane, and their m_k."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.deep.claims import ZIPF_EXPONENT, best_tradeoff
from olmcore.measures._bound import max_relevance
from olmcore.plots._style import BLACK, GREY, RED, ordered_colours

_BINS_PER_DECADE = 4


def run(job: Job) -> None:
    """Draw a row of panels for cut states, and one for sampled states."""
    layers, frequencies = map(job.read_table, ("layers", "frequencies"))
    with canvas(job, 12, 8.8) as figure:
        panels = figure.subplots(2, 2)
        for (plane, counts), states, letters in zip(
            panels, ("cut", "sampled"), ("ab", "cd"), strict=True
        ):
            rows = layers[layers["states"] == states]
            _draw_plane(plane, rows)
            _draw_frequencies(counts, frequencies[frequencies["states"] == states], rows)
            plane.set_title(f"({letters[0]}) The layers, with {states} states")
            counts.set_title(f"({letters[1]}) How often their states occur")
        legend = figure.legend(*counts.get_legend_handles_labels(), loc="outside right center")
        # The thick line is another layer in each row.
        for line in legend.get_lines():
            line.set_linewidth(1.2)


def _draw_plane(ax: Axes, layers: pd.DataFrame) -> None:
    n_samples, best = int(layers["n_samples"].iloc[0]), best_tradeoff(layers)
    grid = np.linspace(0, math.log(n_samples), 81)
    bound = max_relevance(grid, n_samples)
    ax.plot(grid, bound, color=BLACK, lw=1.1, label="bound")
    null = layers["null_resolution"], layers["null_relevance"]
    ax.plot(*null, "o:", color=GREY, mfc="white", lw=1, label="units shuffled")
    x, y = layers["resolution"], layers["relevance"]
    ax.errorbar(x, y, layers["relevance_error"], layers["resolution_error"], color=GREY, lw=1)
    ax.scatter(x, y, 55, ordered_colours(len(layers)), zorder=3, clip_on=False)
    point = best["resolution"], best["relevance"]
    label = f"best trade-off: {best['n_hidden']} units"
    ax.plot(*point, "s", color=RED, mfc="none", ms=15, mew=1.8, label=label)
    ax.set(xlabel="resolution $H[s]$ (nats)", ylabel="relevance $H[k]$ (nats)")
    ax.set(xlim=(0, None), ylim=(0, 1.1 * bound.max() + 0.1))
    ax.legend(loc="lower center")


def _draw_frequencies(ax: Axes, frequencies: pd.DataFrame, layers: pd.DataFrame) -> None:
    """Average m_k over logarithmic bins of k, since most large k have no state or one."""
    top = frequencies["frequency"].max()
    edges = np.unique(np.round(10 ** np.arange(0, math.log10(top) + 1, 1 / _BINS_PER_DECADE)))
    centres, best = np.sqrt(edges[:-1] * (edges[1:] - 1)), best_tradeoff(layers)["layer"]
    for (number, rows), colour in zip(
        frequencies.groupby("layer"), ordered_colours(len(layers)), strict=True
    ):
        means = np.histogram(rows["frequency"], edges, weights=rows["multiplicity"])[0]
        means = means / np.diff(edges)
        label, width = f"{rows['n_hidden'].iloc[0]} units", 3.5 if number == best else 1.2
        ax.loglog(centres[means > 0], means[means > 0], "o-", color=colour, lw=width, label=label)
    k = np.array([1, top])
    zipf = 2 * frequencies["multiplicity"].max() / k**ZIPF_EXPONENT
    ax.loglog(k, zipf, "--", color=BLACK, lw=1.1, label="Zipf's law")
    ax.set(xlabel="frequency $k$", ylabel="states seen $k$ times, $m_k$")
