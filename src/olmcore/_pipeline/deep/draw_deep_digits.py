"""Digits generated from each layer of the deep network, and their distance from real ones."""

import numpy as np

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore.plots._style import BLUE

_SIDE = 28


def run(job: Job) -> None:
    """Draw a row of digits for each layer, beside that layer's distance."""
    generation = job.read_table("generation")
    with np.load(job.input("digits")) as file:
        count = min(len(file["real"]), file["generated"].shape[1])
        digits = np.concatenate([file["real"][None, :count], file["generated"][:, :count]])
    rows = len(digits)
    sheet = digits.reshape(rows, count, _SIDE, _SIDE).swapaxes(1, 2).reshape(rows * _SIDE, -1)
    with canvas(job, 12.5, 1.6 + 0.47 * rows) as figure:
        images, distances = figure.subplots(1, 2, width_ratios=(2.2, 1), sharey=True)
        extent = (0, count, rows - 0.5, -0.5)
        images.imshow(sheet, cmap="gray_r", extent=extent, aspect="auto", interpolation="nearest")
        images.set_yticks(range(rows), ["real", *(f"{n} units" for n in generation["n_hidden"])])
        images.set(xticks=[], title="(a) Digits generated from each layer")
        images.spines[:].set_visible(False)
        for converged, layers in generation.groupby("converged"):
            distances.errorbar(
                layers["distance"],
                layers["layer"],
                xerr=layers["distance_error"],
                fmt="o",
                ms=7,
                color=BLUE,
                mfc=BLUE if converged else "white",
                label="in equilibrium" if converged else "not converged",
            )
        distances.set(xlabel="energy distance (lower is better)", title="(b) From the real digits")
        distances.axvline(0, color="black", lw=0.8)
        distances.grid(axis="y", alpha=0.3)
        distances.legend(loc="upper right", ncols=2, columnspacing=0.5, handletextpad=0.2)
