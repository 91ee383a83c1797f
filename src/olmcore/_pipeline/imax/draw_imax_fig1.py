"""Figure 1 of the paper on mutual information: two classes, and a late jump to the teacher."""

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.imax.panels import (
    draw_curve,
    draw_one_step,
    finish,
    read_curves,
    three_panels,
)
from olmcore.plots._style import BLACK, BLUE, GREY, RED


def run(job: Job) -> None:
    """Draw independent views and the teacher with a threshold of 1."""
    curves, broken = read_curves(job), read_curves(job, "one_step")
    with canvas(job, 14, 4.6) as figure:
        axes = three_panels(figure, r"$\lambda$")
        draw_curve(axes, curves["two_random"], color=GREY, linewidth=4, label="independent views")
        draw_curve(axes, curves["two_kappa_1"], color=BLUE, label=r"teacher with $\kappa = 1$")
        draw_one_step(axes, broken["two_random"], "independent views", color=BLACK)
        draw_one_step(axes, broken["two_kappa_1"], r"$\kappa = 1$", color=RED)
        finish(figure, axes, [11.0, 22.3], 50)
