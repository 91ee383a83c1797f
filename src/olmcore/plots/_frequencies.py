"""How many states of a sample were seen how often."""

from typing import Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter
from numpy.typing import NDArray

from olmcore.plots._style import axes_or_new, literal


class _Counts(Protocol):
    @property
    def frequencies(self) -> NDArray[np.int64]: ...
    @property
    def multiplicities(self) -> NDArray[np.int64]: ...


def plot_frequencies(result: _Counts, ax: Axes | None = None, *, label: str | None = None) -> Axes:
    """Draw a `SampleRelevance`'s m_k, the number of states seen k times, on logarithmic axes.

    A sample of maximal relevance falls on a straight line. `label` names it in the legend.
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
        # Named handles keep a label that starts with an underscore, which Matplotlib would hide.
        named = [each for each in ax.lines if not str(each.get_label()).startswith("_child")]
        ax.legend(named, [str(each.get_label()) for each in named])
    return ax
