"""A learning curve of the replica theory."""

import math
from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from olmcore.plots._style import GREY

if TYPE_CHECKING:
    from olmcore.imax._theory.curve import LearningCurve


def plot_learning_curve(curve: "LearningCurve", ax: Axes, unit: str) -> None:
    """Draw the information, in nats or bits, and the overlap, with a line at each transition."""
    path, nats = curve.path, math.log(2) if unit == "bits" else 1.0
    alphas = [point.alpha for point in path]
    ax.plot(alphas, [point.information / nats for point in path], label=f"information $I$ ({unit})")
    ax.plot(alphas, [point.overlap for point in path], "--", label="overlap $R$")
    for index, transition in enumerate(curve.transitions):
        label = None if index else "transition"
        ax.axvline(transition.alpha, color=GREY, linestyle=":", linewidth=1, label=label)
    ax.set(xlabel=r"examples per weight $\alpha$", ylabel=f"$I$ ({unit}) and $R$")
    if alphas[-1] > 200 * alphas[0]:
        ax.set_xscale("log")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
