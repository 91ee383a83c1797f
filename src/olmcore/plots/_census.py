"""The optimal machines of a census in the plane of resolution and relevance."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from olmcore.ising._census.optimal import OptimalMachine
from olmcore.plots._labels import RESCALED_PLANE
from olmcore.plots._style import PALETTE, axes_or_new


def plot_optimal_machines(machines: Sequence[OptimalMachine], ax: Axes | None = None) -> Axes:
    """Draw each machine's curve of h_E against h_s, in bold where it is the highest.

    Parameters
    ----------
    machines : sequence of OptimalMachine
        What `optimal_machines` returned.
    ax : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.ising import optimal_machines, take_census
    >>> from olmcore.plots import plot_optimal_machines
    >>> ax = plot_optimal_machines(optimal_machines(take_census(4)), Figure().add_subplot())
    """
    ax = axes_or_new(ax)
    for number, machine in enumerate(machines):
        n, spectrum = len(machine.couplings), machine.spectrum
        colour, curve = PALETTE[number % len(PALETTE)], spectrum.curve()
        h_s, h_e = curve.resolution / (n * math.log(2)), curve.relevance / math.log(n)
        ax.plot(h_s, h_e, color=colour, linewidth=0.6, alpha=0.6)
        for stretch in machine.resolutions:
            won = np.linspace(*stretch, 100) / (n * math.log(2))
            ax.plot(won, np.interp(won, h_s[::-1], h_e[::-1]), color=colour, linewidth=3, zorder=3)
    ax.set(title="Optimal machines, bold where each is the highest", **RESCALED_PLANE)
    return ax
