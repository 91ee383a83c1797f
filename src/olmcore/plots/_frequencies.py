"""How many states of a sample were seen how often."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter
from matplotlib.typing import ColorType

from olmcore.measures._power_law import PowerLaw
from olmcore.plots._style import axes_or_new, literal

if TYPE_CHECKING:
    from olmcore.measures._sample import SampleRelevance


def plot_frequencies(
    result: "SampleRelevance",
    ax: Axes | None = None,
    *,
    label: str | None = None,
    power_law: PowerLaw | None = None,
) -> Axes:
    """Draw a `SampleRelevance`'s m_k, the number of states seen k times, on logarithmic axes.

    A sample of maximal relevance falls on a straight line.

    Parameters
    ----------
    result : SampleRelevance or SampleAnalysis
        What `sample_relevance` or `analyse_sample` returned.
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    label : str, optional
        The entry in the legend.
    power_law : PowerLaw, optional
        A fit to draw through the points, if it converged: a `SampleAnalysis`'s `power_law`.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.measures import sample_relevance
    >>> from olmcore.plots import plot_frequencies
    >>> plot_frequencies(sample_relevance(list("banana")), Figure().add_subplot()).get_xscale()
    'log'
    """
    ax = axes_or_new(ax)
    (line,) = ax.loglog(result.frequencies, result.multiplicities, "o", alpha=0.8)
    ax.set(xlabel="frequency $k$", ylabel="number of states seen $k$ times, $m_k$")
    for axis in (ax.xaxis, ax.yaxis):
        # Plain numbers stay apart where less than a decade gets labels such as 3 x 10^0.
        axis.set_major_formatter("{x:,.10g}")
        axis.set_minor_formatter(LogFormatter(labelOnlyBase=False))
    if label:
        line.set_label(literal(label))
    if fit := power_law if power_law and power_law.converged else None:
        _draw_fit(ax, fit, line.get_color())
    if label or fit:
        # Named handles keep a label that starts with an underscore, which Matplotlib would hide.
        named = [each for each in ax.lines if not str(each.get_label()).startswith("_child")]
        ax.legend(named, [str(each.get_label()) for each in named])
    return ax


def _draw_fit(ax: Axes, fit: PowerLaw, color: ColorType) -> None:
    from scipy.special import zeta

    assert fit.exponent is not None
    height = fit.n_states / zeta(fit.exponent, fit.min_frequency)
    # The line ends where it expects less than one state.
    k = np.array([fit.min_frequency, max(height ** (1 / fit.exponent), fit.min_frequency)])
    label = f"exponent {fit.exponent:.2f}"
    label += rf" $\pm$ {fit.exponent_error:.2f}" if fit.exponent_error else ""
    ax.plot(k, height * k**-fit.exponent, "--", color=color, lw=1.1, label=label)
