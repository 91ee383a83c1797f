"""What the figures of a study share."""

import textwrap
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from olmcore._pipeline.study.tables import score_of
from olmcore.plots._plane import draw_run
from olmcore.plots._style import RED, ordered_colours

SPREAD = "mean ± s.d.\nover seeds"
_MOST_SETTINGS_DRAWN = 6


def finals(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the end of each setting and size, whose training may have taken any number of epochs."""
    last = rows.groupby(["label", "n_hidden"])["epoch"].transform("max")
    return rows[rows["epoch"] == last].sort_values("n_hidden", kind="stable")


def leading(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the few settings of each experiment whose final machines have the best likelihood."""
    kept: list[str] = []
    for _, rows in table.groupby("experiment"):
        final = finals(rows)
        ranked = final.sort_values(["converged", score_of(final)], ascending=False, kind="stable")
        kept += ranked["label"].unique()[:_MOST_SETTINGS_DRAWN].tolist()
    return table[table["label"].isin(kept)]


def title_of(label: object) -> str:
    """Break a setting's label into lines that fit above a panel."""
    return textwrap.fill(str(label), 48)


def size_colours(table: pd.DataFrame) -> dict[int, str]:
    """Return a colour for each number of hidden units, the same in every panel."""
    sizes = sorted(map(int, table["n_hidden"].unique()))
    return dict(zip(sizes, ordered_colours(len(sizes)), strict=True))


def draw_band(ax: Axes, curve: pd.DataFrame, measure: str, colour: str, **style: Any) -> None:
    """Draw a measure's mean against the epoch, within a standard deviation on each side."""
    known = curve.dropna(subset=measure)
    epoch, mean, sd = known["epoch"], known[measure], known[f"{measure}_sd"].fillna(0)
    if len(known) == 1:
        ax.errorbar(epoch, mean, sd, color=colour, capsize=3)
    ax.fill_between(epoch, mean - sd, mean + sd, color=colour, alpha=0.22, linewidth=0)
    ax.plot(epoch, mean, color=colour, **{"marker": "o", "markersize": 3.5, **style})
    ax.set(xscale="log", xlabel="epoch")


def draw_path(ax: Axes, curve: pd.DataFrame, colour: str, label: str | None = None) -> None:
    """Draw the relevance against the resolution during training, and its spread over seeds."""
    spread = curve["resolution_sd"], curve["relevance_sd"]
    draw_run(ax, curve["resolution"], curve["relevance"], colour=colour, errors=spread, label=label)


def mark_doubts(ax: Axes, rows: pd.DataFrame, x: str, y: str) -> None:
    """Mark where some seed failed its check, or else where an estimate has not converged."""
    failed = rows["n_failed"] > 0
    marks = (
        (failed, "X", "failed its check"),
        (~rows["converged"] & ~failed, "x", "not converged"),
    )
    for kept, marker, label in marks:
        if len(points := rows[kept].dropna(subset=y)):
            ax.plot(points[x], points[y], marker, color=RED, ms=10, zorder=4, label=label)


def legend_beside(ax: Axes, *sources: Axes) -> None:
    """Put the legend of `ax` and of other panels to its right, where it covers no curve."""
    entries: dict[str, Artist] = {}
    for source in (*sources, ax):
        handles, labels = source.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    ax.legend(entries.values(), entries, title=SPREAD, loc="upper left", bbox_to_anchor=(1.01, 1))
