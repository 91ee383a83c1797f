"""Figure 3 of the relevance paper: the mean-field ferromagnet."""

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.ising.panels import (
    draw_curves,
    draw_extrapolation,
    draw_limit,
    inset,
)
from olmcore._pipeline.ising.scaling import of_series, read_rescaled


def run(job: Job) -> None:
    """Draw the curves with their limits, and the peaks against 1 / ln n."""
    curves, peaks = (
        of_series(read_rescaled(job.input(name)), "ferromagnet") for name in ("curves", "peaks")
    )
    with canvas(job, 8.6, 5.8) as figure:
        ax = figure.add_subplot(title="The mean-field ferromagnet")
        draw_curves(ax, curves)
        draw_limit(ax, 3 / 4, "limit at the critical point, 3/4")
        draw_limit(ax, 1 / 2, "limit elsewhere, 1/2")
        ax.legend(title="spins $n$", loc="upper left", bbox_to_anchor=(1, 1))
        small = inset(ax, (0.5, 0.12, 0.4, 0.33))
        draw_extrapolation(small, peaks)
        draw_limit(small, 3 / 4, "3/4")
