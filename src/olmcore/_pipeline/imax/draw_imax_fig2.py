"""Figure 2 of the paper on mutual information: two classes, and learning below capacity."""

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.imax.panels import (
    draw_curve,
    finish,
    read_curves,
    three_panels,
)
from olmcore.plots._style import BLUE, ORANGE


def run(job: Job) -> None:
    """Draw the teacher with a threshold of 0.5, and the students' overlap with each other."""
    rows = read_curves(job)["two_kappa_05"]
    with canvas(job, 14, 4.6) as figure:
        axes = three_panels(figure, r"$\lambda$")
        draw_curve(axes, rows, color=BLUE, label=r"teacher with $\kappa = 0.5$")
        label = "overlap $q$ of two typical students"
        axes[1].plot(rows["alpha"], rows["student_overlap"], "--", color=ORANGE, label=label)
        axes[1].set(title="(b) Overlaps", ylabel="$R$ and $q$")
        finish(figure, axes, [3.0, 11.1], 30)
