"""A machine's path through the plane of resolution and relevance while it learns."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize

from olmcore._errors import InputError
from olmcore.measures._bound import max_relevance
from olmcore.measures._ideal import ideal_relevance
from olmcore.measures._units import nats_per
from olmcore.plots._style import BLACK, GREY, PURPLE, RED, axes_or_new, ordered_colours


class _Snapshot(Protocol):
    @property
    def epoch(self) -> float | None: ...
    @property
    def update(self) -> int | None: ...
    @property
    def n_hidden(self) -> int: ...
    @property
    def resolution(self) -> float: ...
    @property
    def relevance(self) -> float: ...
    @property
    def delta(self) -> float | None: ...
    @property
    def n_samples(self) -> int | None: ...
    @property
    def converged(self) -> bool: ...


def plane_labels(delta: float | None, unit: str = "nats") -> tuple[str, str]:
    """Return the names of the two axes: of a spectrum at `delta`, or else of a sample."""
    if delta is None:
        x, y = r"sample's resolution $\hat H[\mathbf{s}]$", r"relevance $\hat H[k]$"
    else:
        x, y = r"resolution $H[\mathbf{s}]$", rf"relevance $H_{{\Delta={delta:g}}}[E]$"
    return f"{x} ({unit})", f"{y} ({unit})"


def plot_trajectory(
    snapshots: Sequence[_Snapshot], ax: Axes | None = None, *, unit: str = "nats"
) -> Axes:
    """Draw the path of a machine in the plane as it learns, coloured by the time of training.

    A machine's own values come with the ideal limit h[E] - ln Delta, the null of independent units
    and, if they are estimates, their 95% intervals. A sample's come with the bound on H[k].

    Parameters
    ----------
    snapshots : sequence of SnapshotMeasures
        What `measure_trajectory` returned.
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    unit : {"nats", "bits"}
        The unit on the axes.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> from olmcore.plots import plot_trajectory
    >>> from olmcore.rbm import RBM, measure_trajectory
    >>> machine = RBM(3, epochs=4, snapshots=2).fit(np.eye(6))
    >>> ax = plot_trajectory(measure_trajectory(machine), Figure().add_subplot(), unit="bits")
    >>> ax.get_xlabel().endswith("(bits)")
    True
    """
    if len({(row.n_hidden, row.delta, row.n_samples) for row in snapshots}) != 1:
        raise InputError("Give the snapshots of one machine, all measured in the same way.")
    nats = nats_per(unit)
    ax = axes_or_new(ax)
    first = snapshots[0]
    x, y = np.array([(row.resolution, row.relevance) for row in snapshots]).T / nats
    _draw_limit(ax, first, nats)
    ax.plot(x, y, color=GREY, linewidth=1)
    spectra = [getattr(row, "spectrum", None) for row in snapshots]
    if first.delta is not None and None not in spectra:
        _draw_errors_and_null(ax, spectra, nats)

    clock = "update" if first.update is not None else "epoch"
    times = [getattr(row, clock) for row in snapshots]
    if len(times) == 1 or None in times:
        ax.scatter(x, y, s=40, zorder=3)
    else:
        scale = LogNorm() if min(times) > 0 else Normalize()
        colours = ListedColormap(ordered_colours(256))
        points = ax.scatter(x, y, c=times, s=40, cmap=colours, norm=scale, zorder=3)
        ax.figure.colorbar(points, ax=ax, label=clock)
    if any(doubtful := [not row.converged for row in snapshots]):
        ax.plot(x[doubtful], y[doubtful], "x", color=RED, ms=11, zorder=4, label="not converged")

    xlabel, ylabel = plane_labels(first.delta, unit)
    how = (
        getattr(first, "method", "exact")
        if first.n_samples is None
        else f"sampled, {first.n_samples:,} states each"
    )
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.set_title(f"{first.n_hidden:,} hidden unit{'s' * (first.n_hidden > 1)}: {how}", loc="left")
    ax.set_ylim(bottom=-0.1)
    ax.legend()
    return ax


def _draw_errors_and_null(ax: Axes, spectra: Sequence[Any], nats: float) -> None:
    names = "resolution", "relevance", "resolution_error", "relevance_error"
    x, y, dx, dy = np.array([[getattr(each, name) for each in spectra] for name in names]) / nats
    if dx.any():
        ax.errorbar(x, y, 1.96 * dy, 1.96 * dx, "none", ecolor=GREY)
    null = np.array([(each.null.resolution, each.null.relevance) for each in spectra]).T / nats
    ax.plot(*null, "s:", color=PURPLE, fillstyle="none", linewidth=1, label="independent units")


def _draw_limit(ax: Axes, row: _Snapshot, nats: float) -> None:
    # Closer towards the highest resolution, where the curves plunge.
    shares = np.sin(np.linspace(0, math.pi / 2, 200))
    if row.delta is not None:
        log_states = row.n_hidden * math.log(2)
        ceiling = ideal_relevance(log_states * shares, log_states) - math.log(row.delta)
        ax.plot(log_states * shares / nats, ceiling / nats, "--", color=BLACK, label="ideal limit")
    elif row.n_samples is not None:
        grid = math.log(row.n_samples) * shares
        ax.plot(
            grid / nats, max_relevance(grid, row.n_samples) / nats, "--", color=BLACK, label="bound"
        )
