"""A study's log-likelihood, during training and by size: a row for each setting."""

from typing import Any

from matplotlib.ticker import FixedLocator

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.study.panels import (
    draw_band,
    finals,
    leading,
    legend_beside,
    mark_doubts,
    size_colours,
    title_of,
)
from olmcore._pipeline.study.tables import likelihoods
from olmcore._pipeline.tidy import by_size
from olmcore.plots._style import BLACK, GREY

_HELD_OUT, _TRAINING = "held_out_log_likelihood", "log_likelihood"
_STYLES: dict[str, dict[str, Any]] = {
    _HELD_OUT: {"linestyle": "-", "marker": "o"},
    _TRAINING: {
        "linestyle": "--",
        "markerfacecolor": "white",
        "linewidth": 1,
        "marker": "o",
        "markersize": 3.5,
    },
}
_LABELS = {_HELD_OUT: "held-out rows", _TRAINING: "training rows"}


def run(job: Job) -> None:
    table = leading(likelihoods(job.input("plane"), job.input("trajectories")))
    data = job.read_table("experiments").set_index("experiment")
    groups, colours = table.groupby("label", sort=False), size_colours(table)
    with canvas(job, 11.5, 3.9 * len(groups)) as figure:
        grid = figure.subplots(len(groups), 2, squeeze=False, width_ratios=[3, 2])
        for (during, after), (label, rows) in zip(grid, groups, strict=True):
            measures = [name for name in _STYLES if rows[name].notna().any()]
            final = finals(rows)
            for name in measures:
                for n, curve in by_size(rows).items():
                    if name == measures[0]:
                        draw_band(
                            during, curve, name, colours[n], label=f"$n = {n}$", **_STYLES[name]
                        )
                    else:
                        # A second band would hide the first.
                        during.plot(curve["epoch"], curve[name], color=colours[n], **_STYLES[name])
                points = final["n_hidden"], final[name]
                spread = final[f"{name}_sd"].fillna(0)
                after.errorbar(*points, spread, fmt="none", color=BLACK, capsize=3, linewidth=1)
                after.plot(*points, color=BLACK, label=_LABELS[name], **_STYLES[name])
            baseline = data["independent_log_likelihood"][rows["experiment"].iloc[0]]
            during.axhline(baseline, color=GREY, linestyle=":", label="independent\ncolumns")
            mark_doubts(during, rows, "epoch", measures[0])
            mark_doubts(after, final, "n_hidden", measures[0])

            during.set(ylabel="log-likelihood per row (nats)")
            during.set_title(title_of(f"{label}: in training"))
            after.set(xlabel="hidden units $n$", title="final machines")
            after.xaxis.set_major_locator(FixedLocator(final["n_hidden"].tolist(), nbins=8))
            legend_beside(after, during)
