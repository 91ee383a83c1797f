"""What every figure step shares: its sheet, its files and the mark of a quick run."""

from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from olmcore._engine.job import Job
from olmcore.plots._style import RED, styled, write_figure

QUICK_MARK = "Quick run: reduced settings, not the paper's"


@contextmanager
def canvas(job: Job, width: float, height: float) -> Iterator[Figure]:
    """Yield a figure of this size in inches, and then save it as the job's `png` and `pdf`."""
    with styled():
        figure = Figure(figsize=(width, height))
        yield figure
        if job.params["quick"]:
            figure.suptitle(QUICK_MARK, color=RED, fontweight="bold")
        _lay_out(figure)
        write_figure(figure, job.output("png"))
        write_figure(figure, job.output("pdf"))


def _lay_out(figure: Figure) -> None:
    """Place the panels for good. With a layout engine, each save would do so and draw twice."""
    # The PNG then reuses this renderer, and the sizes of text that it has measured.
    FigureCanvasAgg(figure)
    figure.set_dpi(mpl.rcParams["savefig.dpi"])
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    # None asks for the style's engine, and "none" leaves a stand-in that still draws twice.
    mpl.rcParams["figure.constrained_layout.use"] = False
    figure.set_layout_engine(None)
