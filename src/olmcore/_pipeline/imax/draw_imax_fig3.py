"""Figure 3 of the paper on mutual information: three classes, free or made to agree."""

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.imax.panels import (
    beyond_paper,
    draw_curve,
    finish,
    read_curves,
    three_panels,
)
from olmcore.plots._style import BLUE, GREEN, GREY, RED


def run(job: Job) -> None:
    """Draw the paper's two curves, and the better branch of each."""
    curves = read_curves(job)
    with canvas(job, 14, 5.2) as figure:
        axes = three_panels(figure, r"upper threshold $\lambda_2$")
        draw_curve(axes, curves["three_random"], color=GREY, linewidth=4, label="independent views")
        label = r"teacher with $\kappa = \pm 1.21$, students agree"
        draw_curve(axes, curves["three_diagonal"], color=BLUE, label=label)
        for name, colour, words in [
            ("three_random_best", RED, "independent views, swapped labels"),
            ("three_diagonal_best", GREEN, "teacher, shifted thresholds"),
        ]:
            rows = beyond_paper(curves[name])
            draw_curve(axes, rows, color=colour, linestyle="--", label=f"beyond the paper: {words}")
        finish(figure, axes, [6.96, 9.4, 10.9, 17.2, 43], 50)
