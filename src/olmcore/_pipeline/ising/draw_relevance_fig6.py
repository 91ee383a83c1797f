"""Figure 6 of the relevance paper: the curves of the recursive model."""

import math

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.ising.panels import draw_curves, inset
from olmcore._pipeline.ising.scaling import of_series, read_rescaled
from olmcore._pipeline.tidy import by_size
from olmcore.plots._style import ordered_colours

_TITLES = {"recursive_one": r"(a) $\ell = 1$", "recursive_half": r"(b) $\ell = n/2$"}


def run(job: Job) -> None:
    """Draw the curves for both values of ell, with ln W(E) in insets."""
    curves, levels = read_rescaled(job.input("curves")), job.read_table("levels")
    with canvas(job, 12.5, 5.6) as figure:
        axes = figure.subplots(1, 2, sharey=True)
        for ax, (series, title) in zip(axes, _TITLES.items(), strict=True):
            draw_curves(ax, of_series(curves, series))
            ax.set_title(title)
            ax.label_outer()
            small = inset(ax, (0.45, 0.12, 0.47, 0.33))
            sizes = by_size(of_series(levels, series), "n_spins")
            for (n, rows), colour in zip(sizes.items(), ordered_colours(len(sizes)), strict=True):
                x, y = (
                    rows["energy"] / (n * (n - 1) / 2),
                    rows["log_degeneracy"] / (n * math.log(2)),
                )
                small.plot(x, y, "o", color=colour, markersize=1.8, mew=0, rasterized=True)
            small.set(xlabel=r"$E\,/\,E_0$", ylabel=r"$\ln W\,/\,(n\,\ln 2)$")
        axes[0].set_ylim(0, 1.05 * curves[curves["series"].isin(list(_TITLES))]["h_e"].max())
        axes[1].legend(title="spins $n$", loc="upper left", bbox_to_anchor=(1, 1))
