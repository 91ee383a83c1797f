"""The best h_E found at each size, beside the paper's architectures, and the winners' matrices."""

import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.search.limit import OFFSET, SLOPE
from olmcore.plots._design import FAMILY_COLOURS, draw_signs
from olmcore.plots._style import BLACK, BLUE, RED

_SHOWN = 5


def run(job: Job) -> None:
    """Draw the trend and the lead above the matrices of a few sizes."""
    winners = job.read_table("winners").set_index("n_spins")
    with canvas(job, 13, 8.6) as figure:
        top, bottom = figure.subfigures(2, height_ratios=(1.6, 1), squeeze=False)[:, 0]
        trend, excess = top.subplots(1, 2, width_ratios=(1.25, 1))
        _draw_trend(trend, winners)
        _draw_excess(excess, winners)
        for ax in (trend, excess):
            ax.set(xscale="log", xlabel="spins $n$")
            low, high = ax.get_xlim()
            ticks = [2**k for k in range(2, 9) if low <= 2**k <= high]
            ax.set_xticks(ticks, list(map(str, ticks)))
            ax.xaxis.set_minor_locator(NullLocator())
        powers = [n for n in winners.index if n & (n - 1) == 0] or list(winners.index)
        shown = powers[-_SHOWN:]
        for ax, n in zip(bottom.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
            couplings = 1 - np.eye(n, dtype=np.int8)
            ends = np.array(re.findall(r"\d+", str(winners["negative_links"][n])), int) - 1
            couplings[ends[::2], ends[1::2]] = couplings[ends[1::2], ends[::2]] = -1
            draw_signs(ax, couplings)
            ax.set(title=f"{'(c) ' * (n == shown[0])}$n = {n}$", xlabel="spin")
        keys = [Patch(color=RED, label="negative link, $J_{ij} = -1$")]
        bottom.legend(handles=keys, loc="outside lower center")


def _draw_trend(ax: Axes, winners: pd.DataFrame) -> None:
    even, odd = (winners[winners.index % 2 == parity] for parity in (0, 1))
    ax.plot(even["relevance"], "o-", color=BLUE, label="best found", zorder=3)
    ax.plot(odd["relevance"], "o:", color=BLUE, markerfacecolor="white", label="the same, odd $n$")
    proven = winners["relevance"][winners["proven"]]
    ax.plot(proven, "s", color=BLACK, markersize=9, fillstyle="none", label="proven by the census")
    for family, colour in FAMILY_COLOURS.items():
        ax.plot(even[family], ".-", color=colour, label=family)
    ax.set(title="(a) The highest relevance", ylabel=r"$h_E = H[E] \,/\, \ln n$", ylim=(0.55, 1.7))
    ax.legend(loc="center right", bbox_to_anchor=(1, 0.45))


def _draw_excess(ax: Axes, winners: pd.DataFrame) -> None:
    even = winners[winners.index % 2 == 0]
    colours = {"relevance": BLUE} | {name: FAMILY_COLOURS[name] for name in ("recursive", "star")}
    for column, colour in colours.items():
        style = "o-" if column == "relevance" else ".-"
        ax.plot((even[column] - SLOPE) * np.log(even.index), style, color=colour)
    label = "a critical ferromagnet with every level"
    ax.axhline(OFFSET, color=BLACK, linestyle="--", linewidth=1, label=label)
    ax.set(title="(b) Beside a growth as 3/2", ylabel=r"$H[E] - \frac{3}{2} \ln n$ (nats)")
    ax.set_ylim(top=OFFSET + 0.35)
    ax.legend(loc="upper left")
