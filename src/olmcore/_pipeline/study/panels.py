"""What the figures of a study share."""

import textwrap
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from olmcore._pipeline.study.tables import score_of
from olmcore.plots._style import BLACK, RED, ordered_colours

SPREAD = "mean ± s.d.\nover seeds"
_MOST_SETTINGS_DRAWN = 6


def leading(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the few settings of each experiment whose final machines have the best likelihood."""
    kept: list[str] = []
    for _, rows in table.groupby("experiment"):
        final = rows[rows["epoch"] == rows.groupby("label")["epoch"].transform("max")]
        best = final.groupby("label")[score_of(final)].max()
        kept += best.nlargest(_MOST_SETTINGS_DRAWN).index.tolist()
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
    """Draw the relevance against the resolution during training, with a star at the end."""
    x, y = curve["resolution"], curve["relevance"]
    dx, dy = curve["resolution_sd"].fillna(0), curve["relevance_sd"].fillna(0)
    ax.errorbar(x, y, dy, dx, fmt="o-", color=colour, markersize=3.5, elinewidth=0.7, label=label)
    ax.plot(x.iloc[-1], y.iloc[-1], "*", color=colour, markersize=13, mec=BLACK, mew=0.6, zorder=3)


def mark_doubts(ax: Axes, rows: pd.DataFrame, x: str, y: str) -> None:
    """Cross out the points at which the sample or ln Z of some seed has not converged."""
    doubtful = rows[~rows["converged"]].dropna(subset=y)
    if len(doubtful):
        ax.plot(doubtful[x], doubtful[y], "x", color=RED, ms=9, zorder=4, label="not converged")


def legend_beside(ax: Axes, *sources: Axes) -> None:
    """Put the legend of `ax` and of other panels to its right, where it covers no curve."""
    entries: dict[str, Artist] = {}
    for source in (*sources, ax):
        handles, labels = source.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    ax.legend(entries.values(), entries, title=SPREAD, loc="upper left", bbox_to_anchor=(1.01, 1))
