"""Beyond Figure 2: how the optimal machines change with the number of spins."""

import pandas as pd
from matplotlib.axes import Axes

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.census.link_graph import draw_links
from olmcore.plots._style import BLACK, BLUE, GREY, ORANGE

_TRAITS = {
    "positive_share": ("(b) Mostly ferromagnetic?", "share of positive couplings"),
    "inhomogeneity": ("(c) Inhomogeneous?", "variance of negative links per spin,\nover random"),
    "r_squared": ("(d) Exponential $W(E)$?", r"$R^2$ of a line through $\ln W(E)$"),
}


def run(job: Job) -> None:
    """Draw the highest relevance, the paper's three traits, and the best machine of each size."""
    sizes, optimal = job.read_table("sizes"), job.read_table("optimal")
    with canvas(job, 15, 6.4) as figure:
        grid = figure.add_gridspec(2, 1, height_ratios=[2.3, 1])
        top, bottom = map(figure.add_subfigure, (grid[0], grid[1]))
        first, *others = top.subplots(1, 4, sharex=True)
        _draw_relevance(first, sizes)
        for ax, (trait, (title, label)) in zip(others, _TRAITS.items(), strict=True):
            ax.plot(optimal["n_spins"], optimal[trait], "o", color=GREY, alpha=0.5, label="each")
            ax.plot(sizes["n_spins"], sizes[trait], "o-", color=BLUE, label="mean over $h_s$")
            ax.set(title=title, xlabel="spins $n$", ylabel=label)
        others[0].set_ylim(0.5, 1.02)
        others[0].legend(title="optimal machines", loc="lower left")
        others[1].axhline(1, color=BLACK, linewidth=0.8)

        bottom.suptitle("(e) Negative links of the machine of highest $h_E$", x=0.005, ha="left")
        best = optimal.loc[optimal.groupby("n_spins")["peak_relevance"].idxmax()].fillna("")
        for ax, row in zip(bottom.subplots(1, len(best)), best.to_dict("records"), strict=True):
            draw_links(ax, row["n_spins"], row["negative_links"])
            ax.set_title(f"$n = {row['n_spins']}$", loc="center", fontsize=11.5)


def _draw_relevance(ax: Axes, sizes: pd.DataFrame) -> None:
    for parity, colour, label in [(0, BLUE, "even $n$"), (1, ORANGE, "odd $n$")]:
        rows = sizes[sizes["n_spins"] % 2 == parity]
        ax.plot(rows["n_spins"], rows["highest_relevance"], "o-", color=colour, label=label)
    ax.plot(sizes["n_spins"], sizes["ferromagnet_relevance"], ":", color=BLACK, label="ferromagnet")
    ax.set(title="(a) Highest relevance", xlabel="spins $n$", ylabel=r"$h_E = H[E] \,/\, \ln n$")
    ax.set(xticks=sizes["n_spins"], ylim=(0.35, None))
    ax.legend(loc="lower right")
