"""The most relevant pixels of the reduced MNIST, beside random ones and the most variable."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore.plots._labels import label_points
from olmcore.plots._relevance import draw_bound, finish_plane
from olmcore.plots._style import BLUE, GREY, ORANGE

# Once H[k] has reached this share of its highest value, further pixels are nearly blank ones.
_PLATEAU = 0.99
_CHOICES = {
    "relevant": ("most relevant", BLUE, "o"),
    "variable": ("most variable", ORANGE, "x"),
    "random": ("random", GREY, "."),
}


def run(job: Job) -> None:
    """Draw where the pixels lie, their subsets in the plane, and their information."""
    subsets = job.read_table("subsets")
    with canvas(job, 15, 5) as figure:
        image, plane, information = figure.subplots(1, 3, width_ratios=[0.85, 1, 1])
        _draw_pixels(image, job.read_table("pixels"), subsets)
        _draw_plane(plane, subsets)
        _draw_information(information, subsets)


def _draw_pixels(ax: Axes, pixels: pd.DataFrame, subsets: pd.DataFrame) -> None:
    side, best = math.isqrt(len(pixels)), subsets[subsets["choice"] == "relevant"]
    size = best["size"][best["relevance"] >= _PLATEAU * best["relevance"].max()].min()
    ax.imshow(pixels["inked"].to_numpy().reshape(side, side), cmap="Greys", vmin=0, vmax=1.3)
    shown = subsets[subsets["size"] == size].groupby("choice")["pixels"].first()
    for choice, marker_size in (("relevant", 16), ("variable", 8)):
        label, colour, marker = _CHOICES[choice]
        rows, columns = np.divmod([int(text) for text in shown[choice].split(";")[:-1]], side)
        ax.plot(
            columns, rows, marker, color=colour, mfc="none", ms=marker_size, mew=2.5, label=label
        )
    ax.set(title=f"(a) {size} pixels, on the mean image", xticks=[], yticks=[])
    ax.spines[:].set_visible(True)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2)


def _draw_plane(ax: Axes, subsets: pd.DataFrame) -> None:
    draw_bound(ax, int(subsets["n_samples"].iloc[0]))
    for choice, (label, colour, marker) in _CHOICES.items():
        rows = subsets[subsets["choice"] == choice]
        depth = 1 if choice == "random" else 3
        ax.plot(
            rows["resolution"],
            rows["relevance"],
            marker,
            color=colour,
            ms=6,
            label=label,
            zorder=depth,
        )
    ax.set_title("(b) The subsets, by size")
    finish_plane(ax, "nats")
    best = subsets[subsets["choice"] == "relevant"]
    label_points(ax, best["resolution"], best["relevance"], best["size"].astype(str).tolist())


def _draw_information(ax: Axes, subsets: pd.DataFrame) -> None:
    for choice, (label, colour, marker) in _CHOICES.items():
        by_size = subsets[subsets["choice"] == choice].groupby("size")
        mean, spread = by_size["information"].mean(), by_size["information"].std().fillna(0)
        ax.plot(mean, f"{marker}-", color=colour, ms=6, label=label)
        ax.fill_between(mean.index, mean - spread, mean + spread, color=colour, alpha=0.2, lw=0)
        ax.plot(by_size["null_information"].mean(), ":", color=colour)
    ax.plot([], [], ":", color=GREY, label="with shuffled digits")
    ax.set(title="(c) What they say about the digit", xlabel="number of pixels", ylim=(0, None))
    ax.set_ylabel("information $I(s; y)$ (nats)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(loc="upper left")
