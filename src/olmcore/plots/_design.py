"""A machine that a search found: its matrix, and its curve beside the paper's architectures."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from olmcore._result import nats_per
from olmcore.ising._design.rivals import best_of_family
from olmcore.ising._design.search import MachineSearch
from olmcore.ising._exact.families import Family
from olmcore.plots._style import BLUE, GREEN, GREY, ORANGE, RED, side_by_side

FAMILY_COLOURS: dict[Family, str] = {"recursive": GREEN, "star": ORANGE, "ferromagnet": GREY}


def plot_machine_search(
    search: MachineSearch, ax: Axes | None = None, *, unit: Literal["nats", "bits"] = "nats"
) -> tuple[Axes, Axes]:
    """Draw a machine's couplings, and its curve beside the best of each of the paper's families.

    Parameters
    ----------
    search : MachineSearch
        What `search_machine` returned.
    ax : Axes, optional
        The only Axes of a figure, which two replace. By default a new figure is made.
    unit : {"nats", "bits"}
        That of both entropies.

    Returns
    -------
    tuple of Axes
        Those of the matrix and of the curves.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.ising import search_machine
    >>> from olmcore.plots import plot_machine_search
    >>> matrix, curves = plot_machine_search(search_machine(5), Figure().add_subplot())
    >>> curves.get_legend_handles_labels()[1][0]
    'found'
    """
    scale, n = nats_per(unit), search.n_spins
    matrix, curves = side_by_side(ax)
    draw_signs(matrix, search.couplings)
    matrix.set(title="Couplings, with $-1$ in red", xlabel="spin", ylabel="spin")

    resolution = None if search.optimum == search.peak else search.optimum.resolution
    machines = [("found", BLUE, search.spectrum, search.optimum)]
    for family, colour in FAMILY_COLOURS.items():
        ell, spectrum, point = best_of_family(family, n, resolution)
        name = family if family == "ferromagnet" else rf"{family}, $\ell$ = {ell}"
        machines.append((name, colour, spectrum, point))
    for rank, (name, colour, spectrum, point) in enumerate(machines):
        curve, order = spectrum.curve(), 9 - rank
        x, y = curve.resolution / scale, curve.relevance / scale
        curves.plot(x, y, color=colour, label=name, zorder=order)
        x_at, y_at = point.resolution / scale, point.relevance / scale
        curves.plot(x_at, y_at, "o", color=colour, markersize=6, zorder=order)
    curves.set(
        title=f"{n} spins, beside the best of each family",
        xlabel=rf"resolution $H[\mathbf{{s}}]$ ({unit})",
        ylabel=f"relevance $H[E]$ ({unit})",
    )
    curves.legend(loc="lower right")
    return matrix, curves


def draw_signs(ax: Axes, couplings: NDArray[np.int8]) -> None:
    """Show a matrix of signs, with spins numbered from 1."""
    n = len(couplings)
    colours = ListedColormap([RED, "white", "#d5e6f2"])
    extent = (0.5, n + 0.5, n + 0.5, 0.5)
    ax.imshow(couplings, cmap=colours, vmin=-1, vmax=1, extent=extent, interpolation="none")
    ax.spines[:].set_visible(False)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))
