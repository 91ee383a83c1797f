"""A machine's path through the plane of resolution and relevance while it learns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from olmcore._errors import InputError
from olmcore._result import nats_per
from olmcore.plots._plane import DOUBTFUL, NULL, draw_ideal, draw_run, plane_labels
from olmcore.plots._relevance import draw_bound
from olmcore.plots._style import axes_or_new

if TYPE_CHECKING:
    from olmcore.rbm._history import SnapshotMeasures


def plot_trajectory(
    snapshots: Sequence["SnapshotMeasures"], ax: Axes | None = None, *, unit: str = "nats"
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
    spectra = [row.spectrum for row in snapshots]
    errors = None
    if first.delta is None:
        draw_bound(ax, first.n_samples or 1, nats)
    else:
        draw_ideal(ax, first.n_hidden, first.delta, nats=nats, label="ideal limit")
        if None not in spectra:
            errors = _errors_and_null(ax, spectra, nats)

    clock = "update" if first.update is not None else "epoch"
    times: Any = [getattr(row, clock) for row in snapshots]
    times = None if len(times) == 1 or None in times else times
    converged = [row.converged for row in snapshots]
    points = draw_run(ax, x, y, times=times, errors=errors, converged=converged)
    if times is not None:
        ax.figure.colorbar(points, ax=ax, label=clock)
    if not all(converged):
        left_out = f" ({count} left out)" if (count := int(np.isnan(x).sum())) else ""
        ax.plot([], [], label=f"not converged{left_out}", **DOUBTFUL)

    xlabel, ylabel = plane_labels(first.delta, unit)
    how = first.method if first.n_samples is None else f"sampled, {first.n_samples:,} states each"
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.set_title(f"{first.n_hidden:,} hidden unit{'s' * (first.n_hidden > 1)}: {how}", loc="left")
    ax.set_ylim(bottom=-0.1)
    ax.legend()
    return ax


def _errors_and_null(ax: Axes, spectra: Sequence[Any], nats: float) -> tuple[Any, Any]:
    """Draw the null, and return the half-widths of the 95% intervals."""
    null = np.array([(each.null.resolution, each.null.relevance) for each in spectra]).T / nats
    style: dict[str, Any] = NULL | {"ls": ":", "ms": 6, "linewidth": 1}
    ax.plot(*null, label="independent units", **style)
    dx, dy = np.array([(each.resolution_error, each.relevance_error) for each in spectra]).T
    return 1.96 * dx / nats, 1.96 * dy / nats
