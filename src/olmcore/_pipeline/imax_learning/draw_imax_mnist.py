"""Both students, and CCA with k-means, on the two halves of MNIST."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore.plots._style import BLACK, BLUE, GREEN, GREY, ORANGE

BIT = math.log(2)
LEAST_INKED = 0.01


def run(job: Job) -> None:
    """Draw each method's information, the one direction's weights, and the softmax classes."""
    threshold = job.read_table("scores").set_index("n_classes").sort_index() / BIT
    others = job.read_table("methods").set_index(["method", "n_classes"]).sort_index() / BIT
    methods = [
        ("softmax students", others.xs("softmax"), "o-", BLUE),
        ("CCA, then k-means", others.xs("cca_kmeans"), "^-", GREEN),
        ("the paper's students", threshold, "s-", ORANGE),
    ]
    with canvas(job, 11, 9) as figure:
        (shared, digit), (picture, means) = figure.subplots(2, 2)
        for label, scores, style, colour in methods:
            for ax, name in ((shared, "held_out"), (digit, "left_digit")):
                values, errors = scores[f"{name}_information"], scores[f"{name}_error"]
                ax.errorbar(scores.index, values, errors, fmt=style, color=colour, label=label)
        label = "shuffled pairs"
        shared.errorbar(
            threshold.index,
            threshold["null_held_out_information"],
            fmt=":",
            color=GREY,
            label=label,
        )
        shared.set_title("(a) Between the halves' classes")
        digit.set_title(
            f"(b) About the digit, of its {threshold['digit_entropy'].iloc[0]:.2f} bits"
        )
        for ax in (shared, digit):
            ax.set_xscale("log", base=2)
            ax.set_xticks(threshold.index, [str(n) for n in threshold.index])
            ax.set(xlabel="classes $K$", ylabel="held-out information (bits)", ylim=(0, None))
        shared.legend(loc="upper left")
        _draw_weights(picture, job.read_table("weights"))
        _draw_means(means, job.read_table("means"))


def _draw_means(ax: Axes, cells: pd.DataFrame) -> None:
    images = [
        np.pad(
            rows.pivot(index="row", columns="column", values="grey"), (0, 1), constant_values=np.nan
        )
        for _, rows in cells.groupby("class")
    ]
    across = math.ceil(math.sqrt(len(images)))
    images += [np.full_like(images[0], np.nan)] * (-len(images) % across)
    sheet = np.block([images[start : start + across] for start in range(0, len(images), across)])
    ax.imshow(sheet[:-1, :-1], cmap="gray")
    ax.set_axis_off()
    ax.set_title("(d) The softmax classes' mean images")


def _draw_weights(ax: Axes, cells: pd.DataFrame) -> None:
    # A cell that is nearly always blank can have a large weight and no effect.
    cells = cells.assign(weight=cells["weight"].where(cells["inked"] >= LEAST_INKED))
    weights = cells.pivot(index="row", columns="column", values="weight").to_numpy()
    reach = np.nanmax(np.abs(weights))
    image = ax.imshow(weights, cmap="RdBu_r", vmin=-reach, vmax=reach)
    ax.figure.colorbar(image, ax=ax, label="weight", shrink=0.8)
    ax.axvline(weights.shape[1] / 2 - 0.5, color=BLACK)
    ax.set_facecolor(GREY)
    ax.spines[:].set_visible(True)
    ax.set_xticks([3, 10], ["left half", "right half"])
    ax.set(
        title=f"(c) The paper's students: weights at $K = {cells['n_classes'].iloc[0]}$", yticks=[]
    )
