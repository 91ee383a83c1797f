"""Models side by side, the scores of rows, and a model's specific heat."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from olmcore._numerics import Array
from olmcore._result import nats_per
from olmcore.models._comparison import ModelComparison
from olmcore.models._heat import SpecificHeat
from olmcore.models._score import RowScores
from olmcore.plots._labels import short
from olmcore.plots._spectrum import ENERGY_LABEL
from olmcore.plots._style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    axes_or_new,
    free_figure,
    say,
    side_by_side,
)

Unit = Literal["nats", "bits"]

_MAX_NAMED = 30
_STATES = {"rows": ("s", "whole rows"), "hidden": ("o", "hidden units")}


def plot_comparison(
    comparison: ModelComparison, ax: Axes | None = None, *, unit: Unit = "nats"
) -> tuple[Axes, Axes]:
    """Draw how far each model is behind the best, and the models by resolution and relevance.

    Parameters
    ----------
    comparison : ModelComparison
        What `compare_models` returned.
    ax : Axes, optional
        The only Axes of a figure, which two replace. By default a new figure is made.
    unit : {"nats", "bits"}
        That of the likelihoods and entropies.

    Returns
    -------
    tuple of Axes
        The two panels. Bars span two errors each way.

    Examples
    --------
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> from olmcore.models import compare_models
    >>> from olmcore.plots import plot_comparison
    >>> coins = np.random.default_rng(0).integers(2, size=(3000, 3))
    >>> len(plot_comparison(compare_models(coins, hidden=[]), Figure().add_subplot()))
    2
    """
    gaps, plane = side_by_side(ax)
    scale, models = 1 / nats_per(unit), comparison.models
    for place, model in enumerate(models):
        verdict, colour = (
            ("not converged", GREY)
            if not model.converged
            else ("best", GREEN)
            if model.name == comparison.best
            else ("tied", BLUE)
            if model.name in comparison.tied
            else ("", ORANGE)
        )
        style: dict[str, Any] = {
            "color": colour,
            "marker": _STATES[model.states][0],
            "markersize": 7,
        }
        behind, error = model.behind * scale, model.behind_error * scale
        if model.converged:
            gaps.errorbar(behind, place, xerr=2 * error, capsize=3, **style)
            point = model.resolution * scale, model.relevance * scale
            bars = 2 * scale * model.relevance_error, 2 * scale * model.resolution_error
            plane.errorbar(*point, *bars, **style)
            above = 8 if place % 2 else -16
            plane.annotate(model.name, point, (0, above), textcoords="offset points", ha="center")
        amount = f"{behind:.3f} $\\pm$ {error:.3f}" if error > 0 else ""
        said = ", ".join(filter(None, (verdict, amount)))
        where: dict[str, Any] = {
            "xycoords": ("axes fraction", "data"),
            "textcoords": "offset points",
        }
        gaps.annotate(said, (0.98, place), (0, 9), ha="right", color=colour, size=10, **where)
    gaps.axvline(0, color=GREY, linewidth=1)
    gaps.set_yticks(range(len(models)), [model.name for model in models])
    gaps.set(ylim=(len(models) - 0.5, -0.7), title="Held-out likelihood")
    gaps.set_xlabel(f"behind the best ({unit} a row)")
    plane.update_datalim([(0, 0)])
    plane.margins(0.15)
    plane.set(xlabel=f"resolution $H[s]$ ({unit})", title="Each model's own states")
    plane.set(ylabel=rf"relevance $H_\Delta[E]$ ({unit})", xlim=(0, None), ylim=(0, None))
    keys = [
        Line2D([], [], color=BLACK, marker=marker, linestyle="", label=f"$s$: {words}")
        for states, (marker, words) in _STATES.items()
        if any(model.states == states for model in models)
    ]
    plane.legend(handles=keys, loc="lower right")
    return gaps, plane


def plot_scores(scores: RowScores, ax: Axes | None = None, *, unit: Unit = "nats") -> Axes:
    """Draw ln p of the rows, or its difference from the reference: by name, or as a histogram.

    Parameters
    ----------
    scores : RowScores
        What `score_rows` returned.
    ax : Axes, optional
        Where to draw. By default a new figure is made.
    unit : {"nats", "bits"}
        That of ln p.

    Returns
    -------
    Axes
        Up to 30 rows are shown one by one, from the likeliest.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.ising import IsingModel
    >>> from olmcore.models import score_rows
    >>> from olmcore.plots import plot_scores
    >>> scores = score_rows(IsingModel([[0, 1], [1, 0]]), [[1, 1], [1, 0]])
    >>> plot_scores(scores, Figure().add_subplot()).get_ylabel()
    'row'
    """
    ax, is_relative = axes_or_new(ax), scores.difference is not None
    values = (scores.log_p if scores.difference is None else scores.difference) / nats_per(unit)
    what = "log-probability" + " less the reference's" * is_relative
    ax.set(xlabel=f"{what} ({unit})", ylabel="row" if len(values) <= _MAX_NAMED else "rows")
    ax.set_title(f"Rows under the {scores.family}" + ": lower bounds" * scores.is_bound)
    if not scores.converged:
        say(ax)
        return ax
    if len(values) > _MAX_NAMED:
        ax.hist(values, min(int(2 * len(values) ** (1 / 3)), 80), color=BLUE)
    else:
        order = np.argsort(values, kind="stable")
        names = [short(scores.names[k]) if scores.names else str(k + 1) for k in order]
        ax.plot(values[order], range(len(order)), "o", color=BLUE)
        ax.set_yticks(range(len(order)), names, size=9)
        ax.grid(axis="y", color="0.92")
    if is_relative:
        ax.axvline(0, color=GREY, linewidth=1)
    return ax


def plot_heat(heat: SpecificHeat, ax: Axes | None = None) -> tuple[Axes, Axes, Axes]:
    """Draw the specific heat against temperature, and ln W(E) against E, in nats.

    Parameters
    ----------
    heat : SpecificHeat
        What `specific_heat` returned.
    ax : Axes, optional
        The only Axes of a figure, which three replace. By default a new figure is made.

    Returns
    -------
    tuple of Axes
        The specific heat, ln W(E), and its slope. Bands span two errors each way.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.ising import IsingModel
    >>> from olmcore.models import specific_heat
    >>> from olmcore.plots import plot_heat
    >>> len(plot_heat(specific_heat(IsingModel([[0, 1], [1, 0]])), Figure().add_subplot()))
    3
    """
    figure = free_figure(ax)
    figure.set_size_inches(10.4, 4.8)
    grid = figure.add_gridspec(2, 2, height_ratios=(2.2, 1))
    curve, levels = figure.add_subplot(grid[:, 0]), figure.add_subplot(grid[0, 1])
    slopes = figure.add_subplot(grid[1, 1], sharex=levels)
    for found, colour, label in ((heat, BLUE, "model"), (heat.null, ORANGE, "independent columns")):
        if found is not None:
            line = found.curve
            _band(
                curve, line.temperature, line.specific_heat, line.specific_heat_error, colour, label
            )
    if heat.peak:
        top = heat.peak.temperature, heat.peak.specific_heat
        curve.plot(*top, "o", color=BLACK, label=f"peak, $T$ = {top[0]:.3g}")
    curve.axvline(1, ymax=0.78, color=GREY, linewidth=1)
    whose = "hidden units" if heat.states == "hidden" else "spins"
    curve.set(xscale="log", xlim=heat.curve.temperature[[0, -1]], xlabel="temperature $T$")
    curve.set(ylabel="specific heat Var$_T(E)\\, /\\, (n T^2)$", title=f"{heat.n_units:,} {whose}")
    curve.set_ylim(0, 1.3 * curve.get_ylim()[1])
    curve.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    curve.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    curve.xaxis.set_minor_formatter(NullFormatter())
    curve.legend(loc="upper right")
    _draw_levels(levels, slopes, heat)
    return curve, levels, slopes


def _draw_levels(ax: Axes, slopes: Axes, heat: SpecificHeat) -> None:
    """Show the energies that count at T = 1, and as many again, beside Zipf's slope of 1."""
    levels = heat.levels
    ax.set(ylabel=r"$\ln\, W(E)$", title="Number of states")
    ax.tick_params(labelbottom=False)
    slopes.set(xlabel=ENERGY_LABEL, ylabel="slope")
    if not len(levels.energy):
        say(ax)
        return
    energy, logs, errors = levels.energy, levels.log_degeneracy, levels.log_degeneracy_error
    likely = energy[levels.probability >= 1e-2 * levels.probability.max()]
    margin = max(np.ptp(likely) / 2, np.sort(np.abs(energy - likely[0]))[:4].max())
    shown = (energy >= likely[0] - margin) & (energy <= likely[-1] + margin)
    for each in ax, slopes:
        each.axvspan(likely[0], likely[-1], color="0.92", label="likely at $T$ = 1")
    ax.errorbar(energy[shown], logs[shown], 2 * errors[shown], fmt=".", color=BLUE)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    top = np.searchsorted(np.cumsum(levels.probability), levels.probability.sum() / 2)
    ax.axline((energy[top], logs[top]), slope=1, color=BLACK, linewidth=1, label="Zipf's law")
    ax.legend(loc="lower right", frameon=True, edgecolor="none")
    _band(slopes, energy[shown], levels.slope[shown], levels.slope_error[shown], BLUE, "slope")
    slopes.axhline(1, color=BLACK, linewidth=1)


def _band(ax: Axes, x: Array, y: Array, error: Array, colour: str, label: str) -> None:
    ax.plot(x, y, color=colour, label=label)
    ax.fill_between(x, y - 2 * error, y + 2 * error, color=colour, alpha=0.25, linewidth=0)
