"""A machine drawn as a ring of spins with its negative links."""

import re

import numpy as np
from matplotlib.axes import Axes

from olmcore.plots._style import BLACK, RED


def draw_links(ax: Axes, n_spins: int, negative_links: str, colour: str = BLACK) -> None:
    """Draw the links of a table's cell, such as `(1,2) (1,3)`, between spins of `colour`."""
    angle = 2 * np.pi * np.arange(n_spins) / n_spins
    x, y = np.sin(angle), np.cos(angle)
    for link in re.findall(r"(\d+),(\d+)", negative_links):
        ends = [int(spin) - 1 for spin in link]
        ax.plot(x[ends], y[ends], color=RED)
    ax.plot(x, y, "o", color=colour, markersize=6)
    ax.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
    ax.set_axis_off()
