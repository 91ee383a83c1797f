"""The learner at finite N, beside the replica theory."""

import math

import pandas as pd
from matplotlib.axes import Axes

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.imax_learning.scenarios import SCENARIOS
from olmcore.plots._style import BLACK, BLUE, GREY, ORANGE

BIT = math.log(2)


def run(job: Job) -> None:
    """Draw a column for each teacher: information above, and overlap below."""
    runs, curves = job.read_table("runs"), job.read_table("curves")
    learner = f"learner, $N = {runs['n_features'].iloc[0]}$"
    with canvas(job, 15, 7.4) as figure:
        axes = figure.subplots(2, len(SCENARIOS), sharex=True, sharey="row")
        for (top, bottom), (name, scenario) in zip(axes.T, SCENARIOS.items(), strict=True):
            rows, theory = runs[runs["scenario"] == name], curves[curves["curve"] == name]
            label = r"replica theory, $N \to \infty$"
            top.plot(theory["alpha"], theory["information"] / BIT, color=BLACK, label=label)
            bottom.plot(theory["alpha"], theory["overlap"], color=BLACK)
            limit = rows["true_information"].iloc[0] / BIT
            top.axhline(limit, color=GREY, linestyle=":", label="$I(X_1; X_2)$")
            _draw_runs(top, rows, "information", BIT, "o", BLUE, f"{learner}: training")
            _draw_runs(top, rows, "held_out_information", BIT, "s", ORANGE, f"{learner}: held out")
            _draw_runs(bottom, rows, "overlap", 1, "o", BLUE, "")
            top.set_title(scenario.title)
            bottom.set(xlabel=r"pairs per dimension $\alpha$", xlim=(0, 1.05 * rows["alpha"].max()))
        axes[0, 0].set_ylabel("mutual information (bits)")
        axes[1, 0].set(ylabel="overlap with the teacher $R$", ylim=(-0.04, 1.04))
        figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def _draw_runs(
    ax: Axes, rows: pd.DataFrame, column: str, unit: float, marker: str, colour: str, label: str
) -> None:
    """Draw medians and quartiles: near a transition, runs either find the teacher or do not."""
    values = (rows[column] / unit).groupby(rows["alpha"])
    low, median, high = (values.quantile(share) for share in (0.25, 0.5, 0.75))
    bars = [median - low, high - median]
    ax.errorbar(
        median.index, median, bars, marker=marker, color=colour, lw=1.1, capsize=3, label=label
    )
