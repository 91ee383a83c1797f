"""What the four figures of the replica theory share."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from olmcore._engine.job import Job
from olmcore.plots._style import BLACK

ALPHA = r"examples per weight $\alpha$"
_QUOTED: dict[str, Any] = {"marker": "v", "color": BLACK, "linestyle": "", "markersize": 6}


def read_curves(job: Job, name: str = "curves") -> dict[str, pd.DataFrame]:
    """Return each curve by name, with its information in `bits`, as the paper has it."""
    table = job.read_table(name)
    table = table.assign(bits=table["information"] / math.log(2))
    return {str(name): rows for name, rows in table.groupby("curve")}


def three_panels(figure: Figure, threshold: str) -> Sequence[Axes]:
    """Return panels for the information, the overlap and the threshold of this name."""
    axes: list[Axes] = list(figure.subplots(1, 3, sharex=True))
    axes[0].set(title="(a) Information on the training set", ylabel="$I$ (bits)", xlabel=ALPHA)
    axes[1].set(
        title="(b) Overlap with the teacher", ylabel="$R$", xlabel=ALPHA, ylim=(-0.04, 1.06)
    )
    axes[2].set(title="(c) Threshold", ylabel=threshold, xlabel=ALPHA)
    return axes


def draw_curve(axes: Sequence[Axes], rows: pd.DataFrame, **style: Any) -> None:
    """Draw the information, the overlap and the highest threshold."""
    highest = f"threshold_{rows['n_classes'].iloc[0] - 1}"
    for ax, column in zip(axes, ["bits", "overlap", highest], strict=True):
        ax.plot(rows["alpha"], rows[column], **style)


def draw_one_step(axes: Sequence[Axes], rows: pd.DataFrame, case: str, **style: Any) -> None:
    """Draw a curve with broken replica symmetry, from a dot at its first solution."""
    label = f"{case}: one step of breaking (beyond the paper)"
    style |= {"linestyle": "--", "marker": "o", "markevery": [0], "label": label}
    if rows["converged"].any():
        draw_curve(axes, rows[rows["converged"].cummax()], **style)


def beyond_paper(rows: pd.DataFrame) -> pd.DataFrame:
    """Blank a curve wherever it is the paper's own."""
    return rows.assign(alpha=rows["alpha"].where(rows["beyond_paper"]))


def finish(figure: Figure, axes: Sequence[Axes], quoted: Sequence[float], last: float) -> None:
    """Mark the paper's transitions on the top edge, end at alpha = `last`, and add the legend."""
    handles: list[Any] = []
    for ax in axes:
        handles += [line for line in ax.lines if not str(line.get_label()).startswith("_")]
        ax.plot(quoted, [0.985] * len(quoted), transform=ax.get_xaxis_transform(), **_QUOTED)
        ax.set_xlim(0, last)
    handles.append(Line2D([], [], label="transitions that the paper quotes", **_QUOTED))
    unique = {handle.get_label(): handle for handle in handles}
    columns = len(unique) if len(unique) < 5 else math.ceil(len(unique) / 2)
    figure.legend(handles=list(unique.values()), loc="outside lower center", ncols=columns)
