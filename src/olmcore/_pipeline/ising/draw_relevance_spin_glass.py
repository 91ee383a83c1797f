"""The spin glass, about which the relevance paper only conjectures."""

import numpy as np
import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.ising.panels import draw_curves, draw_limit
from olmcore._pipeline.ising.scaling import extrapolate, read_rescaled, slope_error
from olmcore._pipeline.tidy import by_size
from olmcore.plots._labels import RESCALED_PLANE
from olmcore.plots._style import PALETTE, ordered_colours


def run(job: Job) -> None:
    """Draw the mean curves, and h_E against 1 / ln n at a few values of c = J sqrt(n)."""
    exact, large = (read_rescaled(job.input(name)) for name in ("glass", "large_glass"))
    table = pd.concat([exact, large[large["n_spins"] > exact["n_spins"].max()]])
    table["error"] = table["relevance_error"] / np.log(table["n_spins"])
    with canvas(job, 12.5, 5.2) as figure:
        left, right = figure.subplots(1, 2)
        draw_curves(left, table)
        sizes = by_size(table, "n_spins")
        for rows, colour in zip(sizes.values(), ordered_colours(len(sizes)), strict=True):
            band = rows["h_e"] - rows["error"], rows["h_e"] + rows["error"]
            left.fill_between(rows["h_s"], *band, color=colour, alpha=0.25, linewidth=0)
        left.set_title(f"(a) Random signs, exact up to $n = {exact['n_spins'].max()}$")
        left.legend(title="spins $n$", loc="lower right", ncols=2)

        for scaled, colour in zip((0.5, 1, 2), PALETTE, strict=False):
            rows = table[table["scaled_coupling"] == scaled]
            x = 1 / np.log(rows["n_spins"])
            limit, slope = extrapolate(rows)
            label = rf"$c = {scaled}$: limit {limit:.3f} $\pm$ {slope_error(rows):.3f}"
            right.errorbar(x, rows["h_e"], rows["error"], fmt="o", color=colour, label=label)
            ends = np.array([0, x.nsmallest(3).max()])
            right.plot(ends, limit + slope * ends, "--", color=colour, linewidth=1.1)
        draw_limit(right, 1, "conjecture, 1", left=0.3)
        right.set(xlabel=r"$1\,/\,\ln n$", ylabel=RESCALED_PLANE["ylabel"], xlim=(0, None))
        right.set_title(r"(b) At $J = c\,/\sqrt{n}$, extrapolated")
        right.legend(loc="lower left")
