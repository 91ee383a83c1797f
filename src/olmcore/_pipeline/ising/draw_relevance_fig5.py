"""Figure 5 of the relevance paper: the couplings of the recursive model."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch, Rectangle

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore.ising._exact.families import family_couplings
from olmcore.plots._style import BLACK, RED, SKY

_SPINS = 12


def run(job: Job) -> None:
    """Draw the matrix for both values of ell, and one step of the recursion."""
    with canvas(job, 12.5, 4.8) as figure:
        one, grown, half = figure.subplots(1, 3)
        _draw_matrix(one, _SPINS, 1, rf"(a) $n = {_SPINS}$, $\ell = 1$")
        _draw_matrix(grown, _SPINS + 2, 1, "(b) Two more spins around (a)")
        grown.add_patch(Rectangle((1.5, 1.5), _SPINS, _SPINS, fill=False, color=BLACK, lw=2.5))
        _draw_matrix(half, _SPINS, _SPINS // 2, rf"(c) $n = {_SPINS}$, $\ell = n/2$")
        keys = [Patch(color=SKY, label="$J_{ij} = +J$"), Patch(color=RED, label="$J_{ij} = -J$")]
        figure.legend(handles=keys, loc="outside lower center", ncols=2, fontsize=12)


def _draw_matrix(ax: Axes, n: int, ell: int, title: str) -> None:
    edges = np.arange(n + 1) + 0.5
    colours = ListedColormap([RED, "white", SKY])
    couplings = family_couplings("recursive", n, ell)
    ax.pcolormesh(edges, edges, couplings, cmap=colours, vmin=-1, vmax=1, edgecolor="white", lw=0.6)
    ticks = [1, n // 2, n]
    ax.set(title=title, xlabel="spin $j$", ylabel="spin $i$", xticks=ticks, yticks=ticks, aspect=1)
    ax.invert_yaxis()
    ax.spines[:].set_visible(False)
