"""Section 4.3 of the relevance paper: H[s] and I(x;s) rise during learning, and h[E] stays."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.tidy import by_size
from olmcore.plots._style import BLACK, BLUE, GREY, RED

_DATASETS = {"synthetic": ("synthetic data", BLUE), "mnist": ("grey MNIST", RED)}
_MARKERS = "os^vD"
# Both data sets have the same h[E], so one's markers go around the other's.
_APART: dict[str, dict[str, Any]] = {
    "synthetic": {"linestyle": "", "markersize": 9, "markerfacecolor": "none"},
    "mnist": {"linestyle": ""},
}


def run(job: Job) -> None:
    """Draw the three measures against the step, and the learned components."""
    learning, components = map(job.read_table, ("learning", "components"))
    learning = learning[learning["step"] > 0]
    markers = {n: _MARKERS[rank % len(_MARKERS)] for rank, n in enumerate(by_size(learning))}
    with canvas(job, 12, 8.4) as figure:
        resolution, information, relevance, spectrum = figure.subplots(2, 2).flat
        for dataset, (_, colour) in _DATASETS.items():
            for n, rows in by_size(learning[learning["dataset"] == dataset]).items():
                # Taken per unit, so that every size shows its rise on one scale.
                for ax, shown, exact in (
                    (resolution, rows["resolution"] / n, rows["best_resolution"] / n),
                    (information, rows["information"], rows["best_information"]),
                    (relevance, rows["sampled_relevance"], rows["relevance"]),
                ):
                    style = _APART[dataset] if ax is relevance else {}
                    ax.plot(rows["step"], shown, marker=markers[n], color=colour, **style)
                    guide = BLACK if ax is relevance else colour
                    ax.axhline(exact.iloc[0], linestyle="--", linewidth=1, color=guide, zorder=1)
        steps = {"xscale": "log", "xlabel": "step of gradient ascent"}
        resolution.set(
            title="(a) The resolution rises", ylabel=r"$H[\mathbf{s}]\,/\,n$ (nats)", **steps
        )
        information.set(
            title="(b) So does the information",
            ylabel=r"$I(\mathbf{x};\mathbf{s})$ (nats)",
            **steps,
        )
        relevance.set(
            title="(c) The relevance stays at the corrected Eq. 43",
            ylabel="$h[E]$ from samples (nats)",
            ylim=(0, learning["relevance"].max() + 0.5),
            **steps,
        )
        _draw_components(spectrum, components, markers)
        keys = [
            *(Line2D([], [], color=colour, label=label) for label, colour in _DATASETS.values()),
            *(
                Line2D([], [], color=GREY, marker=m, ls="", label=f"$n = {n}$")
                for n, m in markers.items()
            ),
            Line2D([], [], color=BLACK, linestyle="--", linewidth=1, label="closed form"),
        ]
        figure.legend(handles=keys, loc="outside lower center", ncols=min(len(keys), 7))


def _draw_components(ax: Axes, components: pd.DataFrame, markers: dict[int, str]) -> None:
    eigenvalue = np.linspace(0, 1.05 * max(components["eigenvalue"].max(), 2), 400)
    ax.plot(eigenvalue, 1 - 1 / eigenvalue.clip(min=1), "--", color=BLACK, linewidth=1)
    largest = max(markers)
    for dataset, (_, colour) in _DATASETS.items():
        rows = components[(components["dataset"] == dataset) & (components["n_hidden"] == largest)]
        ax.plot(
            rows["eigenvalue"], rows["squared_singular_value"], markers[largest], color=colour, ms=6
        )
    ax.set(
        title="(d) Only variances above 1 are learned",
        xlabel="eigenvalue of the data's covariance",
        ylabel=r"squared singular value of $\hat{w}$",
    )
