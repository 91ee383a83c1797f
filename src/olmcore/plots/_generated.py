"""Generated samples: as images, or by their means and correlations against the data's."""

import math
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_integer
from olmcore.plots._style import BLUE, GREY, axes_or_new, side_by_side

if TYPE_CHECKING:
    from olmcore.rbm._sampling.moments import MomentComparison

# A scatter keeps one point in each cell of a grid this fine, which looks the same as all of them.
_CELLS = 400


def plot_images(
    states: ArrayLike, shape: tuple[int, int], ax: Axes | None = None, *, most: int = 96
) -> Axes:
    """Draw the first rows of a table as a grid of images, with 0 in white.

    Parameters
    ----------
    states : array_like
        A row for each image, which holds its pixels line by line.
    shape : (int, int)
        The height and width of an image.
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    most : int
        The largest number of images to draw.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.plots import plot_images
    >>> len(plot_images([[0, 1, 1, 0]], (2, 2), Figure().add_subplot()).images)
    1
    """
    rows = np.asarray(states)[: require_integer("most", most, 1)]
    height, width = (require_integer("shape", side, 1) for side in shape)
    if rows.ndim != 2 or not len(rows) or rows.shape[1] != height * width:
        raise InputError(f"states has shape {rows.shape}, not rows of {height} x {width} pixels.")
    across = min(len(rows), math.ceil(math.sqrt(1.5 * len(rows) * height / width)))
    down = -(-len(rows) // across)
    cells = np.full((down * across, height + 1, width + 1), np.nan)
    cells[: len(rows), :height, :width] = rows.reshape(-1, height, width)
    sheet = np.block([list(line) for line in cells.reshape(down, across, *cells.shape[1:])])
    sheet = np.pad(sheet, (1, 0), constant_values=np.nan)
    ax = axes_or_new(ax)
    image = ax.imshow(sheet, "Greys", vmin=0, vmax=max(rows.max(), 1), interpolation="nearest")
    image.set_cmap(image.get_cmap().with_extremes(bad="#d5e3ee"))
    ax.set_axis_off()
    return ax


def plot_moments(comparison: "MomentComparison", ax: Axes | None = None) -> tuple[Axes, Axes]:
    """Draw the samples' means and connected correlations against those of the data.

    Parameters
    ----------
    comparison : MomentComparison
        From `olmcore.rbm.compare_moments`.
    ax : Axes, optional
        The only Axes of a figure, which is replaced by two.

    Returns
    -------
    (Axes, Axes)
        Those of the means, and of the correlations.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.plots import plot_moments
    >>> from olmcore.rbm import RBMParameters, compare_moments
    >>> rows = [[0, 0, 1], [1, 1, 0], [1, 0, 0]]
    >>> found = compare_moments(RBMParameters([[0, 0, 0]], [0], [0, 0, 0]), rows, rows)
    >>> plot_moments(found, Figure().add_subplot())[0].get_title("left")
    'means, r = 1.000'
    """
    left, right = side_by_side(ax)
    _scatter(left, "means", comparison.data_means, comparison.sample_means, comparison.means_r)
    pairs = comparison.data_correlations, comparison.sample_correlations
    _scatter(right, "connected pair correlations", *pairs, comparison.correlations_r)
    return left, right


def _scatter(
    ax: Axes, name: str, data: NDArray[np.float64], samples: NDArray[np.float64], r: float
) -> None:
    points = data + 1j * samples
    step = max(np.abs(points).max(initial=0), 1e-12) / _CELLS
    kept = points[np.unique(np.round(points / step), return_index=True)[1]]
    ax.plot(kept.real, kept.imag, ".", color=BLUE, markersize=4, alpha=0.6, rasterized=True)
    ax.axline((0, 0), slope=1, color=GREY, linewidth=1)
    ax.set(xlabel="in the data", ylabel="in the samples")
    ax.set_title(name if math.isnan(r) else f"{name}, r = {r:.3f}", loc="left")
