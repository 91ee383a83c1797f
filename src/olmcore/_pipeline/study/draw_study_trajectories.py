"""A study's resolution and relevance during training: a row for each setting and method."""

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.study.panels import (
    draw_band,
    draw_path,
    leading,
    legend_beside,
    mark_doubts,
    size_colours,
    title_of,
)
from olmcore._pipeline.study.tables import read_labelled
from olmcore._pipeline.tidy import by_size
from olmcore.plots._plane import END, draw_ideal, plane_labels
from olmcore.plots._relevance import draw_bound
from olmcore.plots._style import BLACK, GREY


def run(job: Job) -> None:
    table = leading(read_labelled(job.input("trajectories")))
    groups = table.sort_values("experiment", kind="stable").groupby(["label", "method"], sort=False)
    colours = size_colours(table)
    with canvas(job, 13.5, 3.9 * len(groups)) as figure:
        grid = figure.subplots(len(groups), 3, squeeze=False)
        for (first, second, plane), ((label, method), rows) in zip(grid, groups, strict=True):
            exact = method == "exact"
            for n, curve in by_size(rows).items():
                draw_band(first, curve, "resolution", colours[n], label=f"$n = {n}$")
                draw_band(second, curve, "relevance", colours[n])
                draw_path(plane, curve, colours[n])
                if exact:
                    draw_ideal(plane, n, curve["delta"].iloc[0], color=colours[n])
            if exact:
                how = "exact"
                plane.plot([], [], "--", color=BLACK, linewidth=1, label="ideal limit")
            else:
                count = int(rows["n_samples"].iloc[0])
                how = f"sampled, {count:,} states"
                draw_bound(plane, count)
            plane.plot([], [], color=GREY, label="final machine", **END)
            mark_doubts(first, rows, "epoch", "resolution")
            mark_doubts(second, rows, "epoch", "relevance")
            mark_doubts(plane, rows, "resolution", "relevance")

            resolution, relevance = plane_labels(rows["delta"].iloc[0] if exact else None)
            first.set(ylabel=resolution, title=title_of(f"{label}: {how}"))
            second.set(ylabel=relevance)
            plane.set(xlabel=resolution, ylabel=relevance)
            plane.set_ylim(bottom=-0.1)
            legend_beside(plane, first)
