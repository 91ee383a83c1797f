"""What every figure step shares: its sheet, its files and the mark of a quick run."""

from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib.figure import Figure

from olmcore._pipeline.job import Job
from olmcore.plots._style import RED, save_figure, styled

QUICK_MARK = "Quick run: reduced settings, not the paper's"


@contextmanager
def canvas(job: Job, width: float, height: float) -> Iterator[Figure]:
    """Yield a figure of this size in inches, and then save it as the job's `png` and `pdf`."""
    with styled():
        figure = Figure(figsize=(width, height))
        yield figure
        if job.params["quick"]:
            figure.suptitle(QUICK_MARK, color=RED, fontweight="bold")
        save_figure(figure, job.output("png"))
        save_figure(figure, job.output("pdf"))
