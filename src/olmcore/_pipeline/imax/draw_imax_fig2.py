"""Figure 2 of the paper on mutual information: two classes, and learning below capacity."""

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.imax.panels import (
    draw_curve,
    draw_one_step,
    finish,
    read_curves,
    three_panels,
)
from olmcore.plots._style import BLUE, GREEN, ORANGE, RED


def run(job: Job) -> None:
    """Draw the teacher with a threshold of 0.5, and the students' overlap with each other."""
    rows = read_curves(job)["two_kappa_05"]
    broken = read_curves(job, "one_step")["two_kappa_05"]
    with canvas(job, 14, 4.6) as figure:
        axes = three_panels(figure, r"$\lambda$")
        draw_curve(axes, rows, color=BLUE, label=r"teacher with $\kappa = 0.5$")
        label = "overlap $q$ of two typical students"
        axes[1].plot(rows["alpha"], rows["student_overlap"], "-.", color=ORANGE, label=label)
        draw_one_step(axes, broken, r"$\kappa = 0.5$", color=RED)
        label = "overlap $q_0$ of two clusters of students (beyond the paper)"
        axes[1].plot(broken["alpha"], broken["cluster_overlap"], ":", color=GREEN, label=label)
        axes[1].set(title="(b) Overlaps", ylabel="$R$, $q$ and $q_0$")
        finish(figure, axes, [3.0, 11.1], 30)
