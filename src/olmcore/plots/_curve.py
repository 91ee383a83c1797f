"""The curve of relevance against resolution that a spectrum traces as its coupling grows."""

import math
from collections.abc import Callable
from typing import Literal

from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from olmcore._result import nats_per
from olmcore.measures._spectrum import Curve, CurvePoint, Spectrum
from olmcore.plots._style import axes_or_new, literal


def plot_curve(
    spectrum: Spectrum,
    ax: Axes | None = None,
    *,
    unit: Literal["nats", "bits"] = "nats",
    label: str | None = None,
    peak: CurvePoint | None = None,
    at: CurvePoint | None = None,
    errors: Callable[[ArrayLike], Curve] | None = None,
    max_coupling: float = math.inf,
) -> Axes:
    """Draw H[E] against H[s], from J = 0 on the right to the ground state on the left.

    Call it again with the same `ax` and another `label` to compare machines.

    Parameters
    ----------
    spectrum : Spectrum
        The machine's energy levels.
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    unit : {"nats", "bits"}
        The unit on the axes.
    label : str, optional
        The entry in the legend.
    peak : CurvePoint, optional
        The point of highest relevance, which is marked. It is found unless it is given.
    at : CurvePoint, optional
        One more point to mark.
    errors : callable, optional
        For an estimate, the `errors` of its `MachineMeasures`. A band then spans two standard
        errors of H[E] each way.
    max_coupling : float
        Likewise its `max_coupling`, past which the curve is dotted because it does not hold.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.ising import family_spectrum
    >>> from olmcore.plots import plot_curve
    >>> ax = Figure().add_subplot()
    >>> for family in ("star", "recursive"):
    ...     ax = plot_curve(family_spectrum(family, 8), ax, label=family)
    >>> ax.figure.savefig("example.svg")
    """
    scale = nats_per(unit)
    ax = axes_or_new(ax)
    curve = spectrum.curve()
    x, y = curve.resolution / scale, curve.relevance / scale
    n_held = int((curve.coupling <= max_coupling).sum())
    (line,) = ax.plot(x[:n_held], y[:n_held], label=literal(label) if label else None)
    colour = line.get_color()
    if n_held < len(x):
        rest = slice(max(n_held - 1, 0), None)
        ax.plot(x[rest], y[rest], ":", color=colour, label=f"unsure past $J$ = {max_coupling:.4g}")
    if errors is not None:
        band = 2 * errors(curve.coupling).relevance / scale
        ax.fill_between(x, (y - band).clip(0), y + band, color=colour, alpha=0.25, linewidth=0)
    for point, name, face in ((peak or spectrum.peak(), "peak at ", colour), (at, "", "white")):
        if point is not None and not math.isnan(point.relevance):
            ax.plot(
                point.resolution / scale,
                point.relevance / scale,
                "o",
                color=colour,
                markerfacecolor=face,
                markersize=7,
                label=f"{name}$J$ = {point.coupling:.4g}",
            )
    relevance = "$H[E]$" if spectrum.delta is None else r"$H_\Delta[E]$"
    precision = "" if spectrum.delta is None else rf", $\Delta$ = {spectrum.delta:g} nats"
    ax.set_xlabel(rf"resolution $H[\mathbf{{s}}]$ ({unit})")
    ax.set_ylabel(f"relevance {relevance} ({unit}){precision}")
    ax.legend()
    return ax
