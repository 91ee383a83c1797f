"""The distribution of an RBM's hidden energies."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from olmcore._errors import InputError, require_choice
from olmcore.plots._style import axes_or_new, literal, say

if TYPE_CHECKING:
    from olmcore.measures._energies import EnergyMeasures
    from olmcore.rbm._spectrum_result import BinnedSpectrum, RBMSpectrum

Quantity = Literal["probability", "degeneracy", "clamped"]

ENERGY_LABEL = r"energy $E = -\ln\, p(\mathbf{s})$ (nats)"
QUANTITY_LABELS = {
    "probability": "probability $p(E)$",
    "degeneracy": "number of states $W(E)$",
    "clamped": "number of data points $N(E)$",
}


def plot_spectrum(
    spectrum: "RBMSpectrum | EnergyMeasures",
    ax: Axes | None = None,
    *,
    quantity: Quantity = "probability",
    label: str | None = None,
) -> Axes:
    """Draw a model's bins against their energy in nats, with a line for each width of bin.

    An estimate is shaded by its 95% intervals, and is not drawn unless it has converged.

    Parameters
    ----------
    spectrum : RBMSpectrum or EnergyMeasures
        What `measure_spectrum`, `exact_spectrum` or `measure_energies` returned.
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    quantity : {"probability", "degeneracy", "clamped"}
        p(E), of the relevance paper's Eq. 28; the number of states W(E), on a logarithmic axis; or
        the number of the data's rows N(E).
    label : str, optional
        The entry in the legend.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> from olmcore.plots import plot_spectrum
    >>> from olmcore.rbm import RBM
    >>> spectrum = RBM(3, epochs=1).fit(np.eye(6)).spectrum()
    >>> plot_spectrum(spectrum, Figure().add_subplot(), quantity="degeneracy").get_yscale()
    'log'
    """
    require_choice("quantity", quantity, QUANTITY_LABELS)
    if any(getattr(bins, quantity, None) is None for bins in spectrum.binned):
        raise InputError("This spectrum has no clamped counts. Compute it with the data.")
    ax = axes_or_new(ax)
    ax.set(xlabel=ENERGY_LABEL, ylabel=QUANTITY_LABELS[quantity])
    if not getattr(spectrum, "converged", True):
        say(ax)
        return ax
    for bins in spectrum.binned:
        width = rf"$\Delta = {bins.delta:g}$"
        edges, heights = histogram(bins.energy, getattr(bins, quantity), bins.delta)
        name = f"{literal(label)}, {width}" if label else width
        line = ax.stairs(np.nan_to_num(heights), edges, label=name, linewidth=1.6)
        if (band := _band(bins, quantity)) is not None:
            low, high = (histogram(bins.energy, np.nan_to_num(end), bins.delta)[1] for end in band)
            ax.stairs(high, edges, baseline=low, fill=True, color=line.get_edgecolor(), alpha=0.25)
    if quantity == "degeneracy":
        ax.set_yscale("log")
    ax.legend()
    return ax


def _band(
    bins: "BinnedSpectrum | EnergyMeasures", quantity: Quantity
) -> NDArray[np.float64] | None:
    """Return the two ends of the 95% intervals, if the bins have errors."""
    name = "log_degeneracy" if quantity == "degeneracy" else quantity
    error = getattr(bins, f"{name}_error", None)
    if error is None or not error.any():
        return None
    ends: NDArray[np.float64] = getattr(bins, name) + np.outer([-1.96, 1.96], error)
    return np.exp(ends.clip(max=700)) if quantity == "degeneracy" else ends.clip(min=0)


def histogram(
    centres: NDArray[np.float64], values: NDArray[np.float64], delta: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return edges and heights for bins centred on multiples of `delta`, with zero in any gap."""
    index = np.rint(np.asarray(centres) / delta)
    edges = np.union1d(index, index + 1)
    heights = np.zeros(len(edges) - 1)
    heights[np.searchsorted(edges, index)] = values
    return (edges - 0.5) * delta, heights
