"""Figure 9 of the relevance paper: one RBM's energy spectrum during training."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.tidy import first_seed, of_experiments, size_or_largest
from olmcore.plots._spectrum import ENERGY_LABEL, QUANTITY_LABELS, histogram
from olmcore.plots._style import ordered_colours


def run(job: Job) -> None:
    """Draw p(E), N(E) and W(E) at a few epochs."""
    levels = first_seed(of_experiments(job.read_table("levels"), "cd"))
    size = size_or_largest(levels, job.params["size"])
    levels = levels[levels["n_hidden"] == size]
    delta = levels["delta"].iloc[0]
    epochs = _spread_out(levels["epoch"].unique())
    levels = levels[levels["epoch"].isin(epochs)]

    with canvas(job, 11.5, 7.6) as figure:
        axes = figure.subplot_mosaic([["probability", "clamped"], ["degeneracy", "degeneracy"]])
        for epoch, colour in zip(epochs, ordered_colours(len(epochs)), strict=True):
            bins = levels[levels["epoch"] == epoch]
            for quantity, ax in axes.items():
                edges, heights = histogram(
                    bins["energy"].to_numpy(), bins[quantity].to_numpy(), delta
                )
                ax.stairs(heights, edges, color=colour, linewidth=1.7, label=f"{epoch:.3g}")
        for quantity, ax in axes.items():
            ax.set(xlabel=ENERGY_LABEL, ylabel=QUANTITY_LABELS[quantity])

        # Most levels hold almost no probability; the upper panels show those that hold it.
        visible = (levels["probability"] > 1e-3 * levels["probability"].max()) | (
            levels["clamped"] > 1e-3 * levels["clamped"].max()
        )
        shown = (levels["energy"].min() - 2 * delta, levels["energy"][visible].max() + 2 * delta)
        axes["probability"].set(title=f"(a) The machine, $n = {size}$", xlim=shown)
        axes["clamped"].set(title="(b) The data, clamped", xlim=shown)
        for quantity in ("probability", "clamped"):
            _cut_spike(axes[quantity], levels, quantity)
        axes["degeneracy"].set(title=rf"(c) All states, in bins of $\Delta = {delta:g}$")
        axes["degeneracy"].set(yscale="log", xlim=(0, None), ylim=(0.7, None))
        axes["degeneracy"].legend(title="epoch", loc="upper left", bbox_to_anchor=(1, 1))


def _cut_spike(ax: Axes, levels: pd.DataFrame, quantity: str) -> None:
    """Cut off the tallest curve, and give its height, if it would flatten all the others."""
    top = 1.6 * levels.groupby("epoch")[quantity].max().nlargest(2).iloc[-1]
    spike = levels.iloc[int(levels[quantity].argmax())]
    if spike[quantity] > top:
        ax.set_ylim(0, top)
        height = f"{spike[quantity]:,.{0 if spike[quantity] > 1 else 2}f}"
        place = (spike["energy"] + 2 * spike["delta"], top)
        ax.annotate(f"up to\n{height}", place, verticalalignment="top", fontsize="small")


def _spread_out(epochs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Pick the snapshots nearest to five log-spaced times over the last two decades."""
    wanted = np.log(epochs.max() * np.geomspace(0.01, 1, 5))
    return np.unique(epochs[np.abs(np.log(epochs) - wanted[:, None]).argmin(axis=1)])
