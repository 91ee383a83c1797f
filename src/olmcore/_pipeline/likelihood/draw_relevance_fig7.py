"""Figure 7 of the relevance paper: the likelihood of the five-spin classes, with its spread."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.data.votes_state import read_remedy
from olmcore._pipeline.likelihood.compare import FAVOURITE, by_class
from olmcore.plots._style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, literal

_TITLES = {"ussc": "Supreme Court votes", "mnist9": "3 x 3 MNIST patch"}
_STYLES = {
    "FM": (BLACK, "s"),
    "A": (RED, "o"),
    "B": (BLUE, "^"),
    "C": (GREEN, "v"),
    "D": (ORANGE, "D"),
    "E": (SKY, "P"),
    "AF": (PURPLE, "X"),
}
_RESOLUTION = r"resolution $H[\mathbf{s}]$ (nats)"


def run(job: Job) -> None:
    """Draw each data set's likelihoods above their differences from class A."""
    with canvas(job, 12.5, 8.6) as figure:
        axes = figure.subplots(2, 2)
        for (dataset, title), (top, bottom), letters in zip(
            _TITLES.items(), axes.T, ("ac", "bd"), strict=True
        ):
            top.set_title(f"({letters[0]}) {title}")
            fits = job.read_table(dataset)
            if fits.empty:
                _draw_absence(top, str(read_remedy(job.input("state"))))
                bottom.set_axis_off()
            else:
                bottom.set_title(f"({letters[1]}) The same, minus class A at equal resolution")
                _draw_fits(top, bottom, fits)
        keys = [
            *(Line2D([], [], color=c, marker=m, label=name) for name, (c, m) in _STYLES.items()),
            Patch(color=GREY, alpha=0.35, linewidth=0, label="worst to best search"),
            Line2D([], [], color=RED, linestyle=":", label="A, median random start"),
        ]
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), columnspacing=1.4)


def _draw_fits(top: Axes, bottom: Axes, fits: pd.DataFrame) -> None:
    best, worst = by_class(fits), by_class(fits, "worst_search")
    typical = by_class(fits, "median_restart")[FAVOURITE]
    for ax, base in ((top, 0.0), (bottom, best[FAVOURITE])):
        for name, (colour, marker) in _STYLES.items():
            high, low = best[name] - base, worst[name] - base
            ax.fill_between(best.index, low, high, color=colour, alpha=0.25, linewidth=0)
            ax.plot(high, color=colour, marker=marker, zorder=3 if name == FAVOURITE else 2)
        ax.plot(typical - base, ":", color=RED)
        ax.set_xlabel(_RESOLUTION)
    top.set_ylabel("log-likelihood per sample (nats)")
    # The classes that matter are within a few hundredths of the best.
    highest = float(best.sub(best[FAVOURITE], axis=0).max().max())
    bottom.set(ylabel="difference (nats)", ylim=(-0.085, max(highest, 0.01) + 0.008))


def _draw_absence(ax: Axes, remedy: str) -> None:
    ax.set(xticks=[], yticks=[])
    ax.text(0.5, 0.8, "not run", ha="center", color=RED, fontsize=20, transform=ax.transAxes)
    words = literal(textwrap.fill(remedy, 62))
    ax.text(0.5, 0.68, words, ha="center", va="top", fontsize=10.5, transform=ax.transAxes)
