"""Figure 4 of the paper on mutual information: the table of three classes on random data."""

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.imax.panels import (
    ALPHA,
    beyond_paper,
    finish,
    read_curves,
)
from olmcore.plots._style import BLUE, GREEN, ORANGE, PURPLE, RED


def run(job: Job) -> None:
    """Draw the cells of Eq. 19, and those of the best branch found."""
    curves = read_curves(job)
    paper, swapped = curves["three_random"], beyond_paper(curves["three_random_best"])
    with canvas(job, 12, 4.8) as figure:
        axes = figure.subplots(1, 2, sharex=True, sharey=True)
        for cell, label, colour in [
            ("00", "$a = t_{00}$", BLUE),
            ("02", "$b = t_{02}$", ORANGE),
            ("11", "$c = t_{11}$", GREEN),
        ]:
            axes[0].plot(paper["alpha"], paper[f"t_{cell}"], color=colour, label=label)
        for cell, colour in {"00": BLUE, "02": ORANGE, "01": RED, "22": PURPLE}.items():
            label = f"$t_{{{cell}}}$, beyond the paper"
            axes[1].plot(swapped["alpha"], swapped[f"t_{cell}"], "--", color=colour, label=label)
        axes[0].set(title="(a) The paper's branch", xlabel=ALPHA, ylabel="share of the examples")
        axes[1].set(title="(b) Beyond the paper: labels 0 and 1 swapped", xlabel=ALPHA)
        axes[0].set_ylim(-0.01, 0.48)
        finish(figure, axes, [6.96, 8, 9.2, 17.2], 60)
