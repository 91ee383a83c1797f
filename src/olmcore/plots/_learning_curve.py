"""A learning curve of the replica theory."""

from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from olmcore._result import nats_per
from olmcore.plots._style import GREY, axes_or_new

if TYPE_CHECKING:
    from olmcore.imax._theory.curve import LearningCurve


def plot_learning_curve(
    curve: "LearningCurve", ax: Axes | None = None, *, unit: str = "nats"
) -> Axes:
    """Draw the theory's information and overlap against alpha, with a line at each transition.

    Parameters
    ----------
    curve : olmcore.imax.LearningCurve
        What `learning_curve` returned.
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    unit : {"nats", "bits"}
        The unit of the information.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.imax import learning_curve
    >>> from olmcore.plots import plot_learning_curve
    >>> curve = learning_curve(2, [20, 24], branch="paper")
    >>> ax = plot_learning_curve(curve, Figure().add_subplot())
    """
    path, nats, ax = curve.path, nats_per(unit), axes_or_new(ax)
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
    return ax
