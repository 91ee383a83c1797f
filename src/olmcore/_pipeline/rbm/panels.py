"""Panels that several RBM figures share."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.ticker import MaxNLocator

from olmcore._pipeline.tidy import by_size
from olmcore.plots._plane import draw_ideal, draw_run
from olmcore.plots._style import BLACK, RED

RESOLUTION_LABEL = r"resolution $H[\mathbf{s}]$ (nats)"
DIGITS_IN_A_ROW = 6


def binned_label(delta: float) -> str:
    """Return the axis label of the relevance at precision `delta`."""
    return rf"relevance $H_\Delta[E]$ at $\Delta = {delta:g}$ (nats)"


def draw_trajectory(ax: Axes, run: pd.DataFrame) -> PathCollection:
    """Draw one run in the plane of H[s] and H_Delta[E], under its ideal limit h[E] - ln Delta.

    Returns the points, which are coloured by epoch.
    """
    draw_ideal(ax, run["n_hidden"].iloc[0], run["delta"].iloc[0], label="ideal limit")
    points = draw_run(ax, run["resolution"], run["relevance"], times=run["epoch"])
    ax.set_xlabel(RESOLUTION_LABEL)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5]))
    ax.set_ylim(bottom=-0.1)
    return points


def draw_digits(ax: Axes, digits: pd.DataFrame, experiments: list[str]) -> None:
    """Draw a row of the data's images, and under it a row for each size, largest first."""
    digits = digits[digits["dataset"] == "mnist"]
    drawn = digits[digits["experiment"].isin(experiments)]
    rows = {"data": digits[digits["experiment"] == "data"]}
    rows |= {f"$n = {n}$": images for n, images in reversed(by_size(drawn).items())}
    rows = {name: images.head(DIGITS_IN_A_ROW) for name, images in rows.items() if len(images)}
    if not rows:
        ax.set_axis_off()
        return
    side = math.isqrt(len(next(iter(rows.values()))["pixels"].iloc[0]) - 1)
    pitch = side + 2
    sheet = np.zeros((len(rows), pitch, DIGITS_IN_A_ROW, pitch))
    for row, images in enumerate(rows.values()):
        for column, pixels in enumerate(images["pixels"]):
            bits = np.array(list(pixels[1:]), dtype=float)
            sheet[row, 1:-1, column, 1:-1] = bits.reshape(side, side)
    ax.imshow(
        sheet.reshape(len(rows) * pitch, -1), cmap="gray_r", vmin=0, vmax=1, interpolation="none"
    )
    ax.set_xticks([])
    ax.set_yticks(pitch * (np.arange(len(rows)) + 0.5) - 0.5, list(rows))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.set_anchor("N")

    doubtful = [images["converged"].isin([False]).any() for images in rows.values()]
    if any(doubtful):
        names = [name + "*" * int(flag) for name, flag in zip(rows, doubtful, strict=True)]
        for label, flag in zip(ax.set_yticklabels(names), doubtful, strict=True):
            label.set_color(RED if flag else BLACK)
        ax.set_xlabel("* chains not converged", color=RED, fontsize="medium")
