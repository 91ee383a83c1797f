"""The scores of held-out rows during training."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from olmcore._result import nats_per
from olmcore.plots._style import axes_or_new

if TYPE_CHECKING:
    from olmcore.rbm._model.learning_curve import LearningCurve


def plot_held_out(curve: "LearningCurve", ax: Axes | None = None, *, unit: str = "nats") -> Axes:
    """Draw the training and held-out log-likelihoods against the epoch.

    Where ln Z is unknown, it draws their gap, with the rise of the held-out pseudo-likelihood.

    Parameters
    ----------
    curve : olmcore.rbm.LearningCurve
        `trajectory_.learning_curve` of a machine that was fitted with `held_out`.
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    unit : {"nats", "bits"}
        The unit on the axes.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> from olmcore.plots import plot_held_out
    >>> from olmcore.rbm import RBM
    >>> machine = RBM(2).fit(np.eye(4), held_out=np.eye(4))
    >>> plot_held_out(machine.trajectory_.learning_curve, Figure().add_subplot()).get_xlabel()
    'epoch'
    """
    scale, ax = nats_per(unit), axes_or_new(ax)
    lines = {"training rows": curve.log_likelihood, "held-out rows": curve.held_out_log_likelihood}
    quantity = "log-likelihood per row"
    if np.isnan(curve.log_likelihood).any():
        pseudo, quantity = curve.held_out_pseudo_likelihood, "difference per row"
        lines = {
            "log-likelihood, training less held-out": curve.gap,
            "held-out pseudo-likelihood, less its first value": pseudo - pseudo[0],
        }
    for (label, values), style in zip(lines.items(), ("o-", "s--"), strict=True):
        ax.plot(curve.epoch, values / scale, style, label=label)
    ax.set(xlabel="epoch", ylabel=f"{quantity} ({unit})")
    ax.legend()
    return ax
