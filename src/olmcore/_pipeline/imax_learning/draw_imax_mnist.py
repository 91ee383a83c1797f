"""The learner on the two halves of MNIST."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.tidy import read_tidy
from olmcore.plots._style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE

BIT = math.log(2)
LEAST_INKED = 0.01


def run(job: Job) -> None:
    """Draw the information between the halves, that about the digit, and the weights."""
    scores = read_tidy(job.input("scores")).set_index("n_classes").sort_index() / BIT
    with canvas(job, 15, 5) as figure:
        shared, digit, picture = figure.subplots(1, 3)
        shared.plot(scores["information"], "o-", color=BLUE, label="training")
        _draw_bars(shared, scores, "held_out", "s-", ORANGE, "held out")
        shared.plot(scores["null_information"], "o--", color=GREY, label="shuffled pairs: training")
        label = "shuffled pairs: held out"
        shared.plot(scores["null_held_out_information"], "s:", color=GREY, mfc="white", label=label)
        shared.set(title="(a) Between the halves' classes", ylabel="mutual information (bits)")

        _draw_bars(digit, scores, "left_digit", "<-", GREEN, "left half")
        _draw_bars(digit, scores, "right_digit", ">-", PURPLE, "right half")
        digit.set(
            title=f"(b) About the digit, of its {scores['digit_entropy'].iloc[0]:.2f} bits",
            ylabel="held-out information (bits)",
        )
        for ax, place in ((shared, (0.42, 0.15)), (digit, "upper left")):
            ax.set_xscale("log", base=2)
            ax.set_xticks(scores.index, [str(n) for n in scores.index])
            ax.set(xlabel="classes $K$", ylim=(0, None))
            handles, labels = ax.get_legend_handles_labels()
            # Matplotlib lists error bars last.
            order = np.argsort(["shuffled" in label for label in labels], kind="stable")
            ax.legend([handles[i] for i in order], [labels[i] for i in order], loc=place)
        _draw_weights(picture, read_tidy(job.input("weights")))


def _draw_bars(
    ax: Axes, scores: pd.DataFrame, name: str, style: str, colour: str, label: str
) -> None:
    values, errors = scores[f"{name}_information"], scores[f"{name}_error"]
    ax.errorbar(scores.index, values, errors, fmt=style, color=colour, capsize=3, label=label)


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
    ax.set(title=f"(c) The weights at $K = {cells['n_classes'].iloc[0]}$", yticks=[])
