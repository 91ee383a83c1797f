"""The pairwise models of the votes and the patch: couplings, predictions and relevance."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.data.votes_state import read_remedy
from olmcore.plots._pairwise import draw_activity, draw_couplings, draw_triplets
from olmcore.plots._style import BLUE, GREY, RED, literal

_TITLES = {"ussc": "Supreme Court votes", "mnist9": "3 x 3 MNIST patch"}
_TABLES = ("fits", "curves", "couplings", "predictions")


def run(job: Job) -> None:
    """Draw a row of four panels for each data set."""
    with canvas(job, 16, 7.8) as figure:
        for (model, title), axes, letters in zip(
            _TITLES.items(), figure.subplots(2, 4), ("abcd", "efgh"), strict=True
        ):
            tables = (job.read_table(f"{name}_{model}") for name in _TABLES)
            fits, curves, couplings, predictions = (t[t["model"] == model] for t in tables)
            axes[0].set_title(f"({letters[0]}) {title}")
            if fits.empty:
                for ax in axes:
                    ax.set_axis_off()
                remedy = textwrap.fill(f"Not run. {read_remedy(job.input('state'))}", 140)
                axes[0].text(0, 0.6, literal(remedy), color=RED, va="top", in_layout=False)
                continue
            matrix = couplings.pivot_table("value", "first", "second").to_numpy()
            draw_couplings(axes[0], matrix - np.diag(matrix.diagonal()))
            for ax, quantity, draw in (
                (axes[1], "triplet", draw_triplets),
                (axes[2], "activity", draw_activity),
            ):
                rows = predictions[predictions["quantity"] == quantity]
                draw(ax, rows["data"].to_numpy(), rows["fit"].to_numpy())
            _draw_curves(axes[3], fits, curves)
            titles = "Connected triplets", "Active units", "On its own curve"
            for ax, letter, words in zip(axes[1:], letters[1:], titles, strict=True):
                ax.set_title(f"({letter}) {words}")


def _draw_curves(ax: Axes, fits: pd.DataFrame, curves: pd.DataFrame) -> None:
    for shuffled, colour, label in (
        (True, GREY, "shuffled, $J = 1$"),
        (False, BLUE, "data, $J = 1$"),
    ):
        curve, points = (t[(t["shuffle"] > 0) == shuffled] for t in (curves, fits))
        ax.plot(curve["resolution"], curve["relevance"], color=colour, linewidth=1)
        ax.plot(points["resolution"], points["relevance"], "o", color=colour, ms=7, label=label)
    ax.set(xlabel=r"resolution $H[\mathbf{s}]$ (nats)", ylabel=r"relevance $H_\Delta[E]$ (nats)")
    ax.legend(loc="lower center")
