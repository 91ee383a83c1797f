"""The one style of every figure, and saving a figure as the same bytes each time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from olmcore._errors import InputError
from olmcore._storage.atomic import StrPath, atomic_write

# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
SKY, PURPLE = "#56b4e9", "#cc79a7"
BLACK, GREY = "#1a1a1a", "#8c8c8c"
PALETTE = (BLUE, ORANGE, GREEN, RED, SKY, PURPLE, BLACK)

_SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.labelsize": 13,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 13,
    "figure.constrained_layout.use": True,
    # A generic family would be expanded anew for each installed font, at each size of text.
    "font.family": "DejaVu Sans",
    "font.size": 11.5,
    "legend.fontsize": 10.5,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
    "svg.hashsalt": "olmcore",
}

# Dates and version numbers would change a file whose picture has not changed.
_METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "svg": {"Date": None, "Creator": None},
}


@contextmanager
def styled() -> Iterator[None]:
    """Use the shared style, whatever the user's matplotlibrc says. Draw and save inside it."""
    with matplotlib.style.context(["default", _SETTINGS]):
        yield


def ordered_colours(count: int) -> list[str]:
    """Return colours from dark to light for an ordered quantity, such as size or time."""
    return [to_hex(mpl.colormaps["viridis"](shade)) for shade in np.linspace(0, 0.88, count)]


def literal(text: str) -> str:
    """Escape a user's text, so that Matplotlib does not read a part of it as mathematics."""
    return text.replace("$", r"\$")


def axes_or_new(ax: Axes | None) -> Axes:
    """Return `ax`, or else the Axes of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    with styled():
        return pyplot.subplots()[1]


def say(ax: Axes, text: str = "Not converged") -> None:
    """Say why there is nothing to draw."""
    ax.text(0.5, 0.5, text, ha="center", transform=ax.transAxes)


def free_figure(ax: Axes | None) -> Figure:
    """Remove the only Axes of a figure, or of a new one, to make room for several."""
    ax = axes_or_new(ax)
    figure = ax.figure
    assert isinstance(figure, Figure)
    ax.remove()
    return figure


def side_by_side(ax: Axes | None) -> tuple[Axes, Axes]:
    """Replace the only Axes of a figure by two, on a wider figure."""
    figure = free_figure(ax)
    figure.set_size_inches(10.4, 4.3)
    return figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)


def figure_format(path: StrPath) -> str:
    """Return the format that the name of `path` asks for. Call it before any long work."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in _METADATA:
        raise InputError(f"{path}: cannot tell the plot's format. End it in .png, .pdf or .svg.")
    return suffix


def save_figure(figure: Figure, path: StrPath) -> None:
    """Write `figure` atomically, as PNG, PDF or SVG."""
    with styled():
        write_figure(figure, path)


def write_figure(figure: Figure, path: StrPath) -> None:
    """Do as `save_figure` does, in the style that is in force."""
    kind = figure_format(path)
    with atomic_write(path) as file:
        figure.savefig(file, format=kind, metadata=_METADATA[kind])


@contextmanager
def plot_file(path: StrPath) -> Iterator[Axes]:
    """Yield Axes in the shared style, and then save them as `path`. Needs no display."""
    figure_format(path)
    with styled():
        figure = Figure(figsize=(6.8, 4.6))
        yield figure.add_subplot()
        save_figure(figure, path)
