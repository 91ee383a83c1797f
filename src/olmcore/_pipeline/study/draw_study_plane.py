"""A study's machines of every size on one plane: a row for each experiment and setting."""

from matplotlib.ticker import FixedLocator, ScalarFormatter

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.study.panels import (
    draw_path,
    finals,
    leading,
    legend_beside,
    mark_doubts,
    size_colours,
    title_of,
)
from olmcore._pipeline.study.tables import read_labelled
from olmcore._pipeline.tidy import by_size
from olmcore.plots._plane import END, draw_ideal, plane_labels
from olmcore.plots._style import BLACK

# Sizes that differ by more than this factor get a logarithmic axis of resolution.
_WIDEST_LINEAR = 8


def run(job: Job) -> None:
    table = leading(read_labelled(job.input("trajectories")))
    groups, colours = table.groupby("label", sort=False), size_colours(table)
    with canvas(job, 11.5, 4.2 * len(groups)) as figure:
        grid = figure.subplots(len(groups), 2, squeeze=False, width_ratios=[3, 2])
        for (plane, growth), (label, rows) in zip(grid, groups, strict=True):
            delta, sizes = rows["delta"].iloc[0], by_size(rows)
            for n, curve in sizes.items():
                how = "exact" if curve["method"].iloc[0] == "exact" else "estimated"
                draw_path(plane, curve, colours[n], label=f"$n = {n}$, {how}")
                draw_ideal(plane, n, delta, start=0.7 * curve["resolution"].min(), color=colours[n])
            final = finals(rows)
            n_hidden, spread = final["n_hidden"], final["relevance_sd"].fillna(0)
            growth.errorbar(n_hidden, final["relevance"], spread, color=BLACK, capsize=3)
            growth.plot(n_hidden, final["relevance"], label="final machine", color=BLACK, **END)
            growth.plot(n_hidden, final["ideal_relevance"], "_--", c=BLACK, label="ideal limit")
            null = {"marker": "s", "fillstyle": "none", "linestyle": ":", "color": BLACK}
            growth.plot(n_hidden, final["null_relevance"], label="independent units", **null)
            mark_doubts(plane, rows, "resolution", "relevance")
            mark_doubts(growth, final, "n_hidden", "relevance")

            resolution, relevance = plane_labels(delta)
            plane.set(xlabel=resolution, ylabel=relevance, title=title_of(label))
            plane.set_ylim(bottom=-0.1)
            if max(sizes) > _WIDEST_LINEAR * min(sizes):
                plane.set_xscale("log")
            growth.set(xlabel="hidden units $n$", xscale="log", title="final machines")
            growth.sharey(plane)
            growth.xaxis.set_major_locator(FixedLocator(list(sizes), nbins=8))
            growth.xaxis.set_major_formatter(ScalarFormatter())
            growth.set_xticks([], minor=True)
            legend_beside(growth, plane)
