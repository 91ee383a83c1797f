"""The final log-likelihood of each setting of a study, side by side: a panel for each data set."""

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.study.panels import legend_beside, mark_doubts, size_colours, title_of
from olmcore._pipeline.study.tables import likelihoods, score_of
from olmcore._pipeline.tidy import by_size


def run(job: Job) -> None:
    table = likelihoods(job.input("plane"), job.input("summary"))
    groups = table.groupby(table["experiment"].map(job.params["scored_on"]))
    colours = size_colours(table)
    line = 0.25 + 0.05 * min(len(colours), 6)
    heights = [max(1.2 + line * rows["label"].nunique(), 3) for _, rows in groups]
    with canvas(job, 7 + 0.08 * table["label"].str.len().max(), sum(heights)) as figure:
        axes = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
        for ax, (scored_on, rows) in zip(axes, groups, strict=True):
            score, labels, sizes = score_of(rows), list(rows["label"].unique()), by_size(rows)
            for place, (n, ends) in enumerate(sizes.items()):
                y = ends["label"].map(labels.index) + 0.6 * ((place + 0.5) / len(sizes) - 0.5)
                spread = ends[f"{score}_sd"].fillna(0)
                style = {"fmt": "o", "color": colours[n], "capsize": 2, "label": f"$n = {n}$"}
                ax.errorbar(ends[score], y, xerr=spread, **style)
                mark_doubts(ax, ends.assign(y=y), score, "y")
            ax.set_yticks(range(len(labels)), labels)
            ax.set(xlabel="log-likelihood per row (nats)", ylim=(len(labels) - 0.5, -0.5))
            ax.set_title(title_of(f"Final machines, on {scored_on}"))
            legend_beside(ax)
