"""The curve of relevance against resolution that a spectrum traces as its coupling grows."""

from typing import Literal

from matplotlib.axes import Axes

from olmcore.measures._spectrum import CurvePoint, Spectrum
from olmcore.measures._units import nats_per
from olmcore.plots._style import axes_or_new, literal


def plot_curve(
    spectrum: Spectrum,
    ax: Axes | None = None,
    *,
    unit: Literal["nats", "bits"] = "nats",
    label: str | None = None,
    peak: CurvePoint | None = None,
    at: CurvePoint | None = None,
) -> Axes:
    """Draw H[E] against H[s], from J = 0 on the right to the ground state on the left.

    The peak is marked, and found unless it is given. `at` is one more point to mark. Call it
    again with the same `ax` and another `label` to compare machines.
    """
    scale = nats_per(unit)
    ax = axes_or_new(ax)
    curve = spectrum.curve()
    (line,) = ax.plot(
        curve.resolution / scale, curve.relevance / scale, label=literal(label) if label else None
    )
    colour = line.get_color()
    for point, name, face in ((peak or spectrum.peak(), "peak at ", colour), (at, "", "white")):
        if point is not None:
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
