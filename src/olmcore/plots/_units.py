"""What the hidden units of an RBM learned: filters, logos, or the columns that they weigh most."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, BboxTransformFrom

from olmcore._errors import InputError, argument, require_integer
from olmcore.plots._labels import short
from olmcore.plots._style import BLACK, BLUE, GREEN, GREY, ORANGE, PALETTE, PURPLE, RED, free_figure
from olmcore.rbm._model.columns import trained_columns
from olmcore.rbm._model.parameters import Model, as_parameters
from olmcore.rbm._model.ranking import Ranking

_FILTERS, _LOGOS, _CHARTS, _MOST_PANELS = 48, 6, 12, 200
_BARS, _SITES, _NAME_LENGTH = 8, 60, 40
# Amino acids by chemistry: basic, acidic, aromatic, other hydrophobic, and polar.
_CHEMISTRY = {"KRH": BLUE, "DE": RED, "FWY": ORANGE, "AVLIMP": BLACK, "GSTC": GREEN, "NQ": PURPLE}
_AMINO_ACIDS = {letter: colour for group, colour in _CHEMISTRY.items() for letter in group}


def plot_units(
    model: Model,
    ax: Axes | None = None,
    *,
    shape: tuple[int, int] | None = None,
    names: Sequence[str] | None = None,
    most: int | None = None,
) -> list[Axes]:
    """Draw the weights of an RBM's hidden units, strongest first, each on a scale of its own.

    Images give filters and an alignment gives logos, of at most 60 sites each. Other data give
    bars for the columns that a unit weighs most. A unit's strength is the root of the sum of its
    squared weights. Idle units, whose weights are all zero, are left out.

    Parameters
    ----------
    model : RBM or RBMParameters
        A machine with binary or Potts units.
    ax : Axes, optional
        The only Axes of a figure, which is replaced by one for each unit.
    shape : (int, int), optional
        The height and width of an image. Square images are recognised by their smooth weights.
    names : sequence of str, optional
        The names of the columns; by default, those that they had in training.
    most : int, optional
        The largest number of units to draw, up to 200; by default 48 filters, 6 logos or 12 charts.

    Returns
    -------
    list of Axes
        One for each unit that was drawn.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from olmcore.plots import plot_units
    >>> from olmcore.rbm import RBMParameters
    >>> model = RBMParameters([[1, 0], [0, 0], [2, -3]], [0, 0, 0], [0, 0])
    >>> [ax.get_title("left") for ax in plot_units(model, Figure().add_subplot())]
    ['unit 3', 'unit 1']
    """
    ranking = Ranking.of(as_parameters(model), trained_columns(model) if names is None else names)
    shape = ranking.image_shape if shape is None else _checked_shape(shape, ranking)
    usual = _FILTERS if shape else _LOGOS if ranking.is_alignment else _CHARTS
    most = usual if most is None else require_integer("most", most, 1, _MOST_PANELS)
    count, figure = min(most, len(ranking.numbers)), free_figure(ax)
    total = len(ranking.numbers) + ranking.n_idle
    idle = f" ({ranking.n_idle:,} idle)" * bool(ranking.n_idle)
    if not count:
        figure.suptitle("Every hidden unit is idle: its weights are all zero", y=0.5)
        return []
    figure.suptitle(f"{count} of {total:,} hidden units{idle}, strongest first")
    if shape:
        panels = _filters(figure, ranking, count, shape)
    else:
        panels = (_logos if ranking.is_alignment else _charts)(figure, ranking, count)
    for panel, number in zip(panels, ranking.numbers, strict=False):
        panel.set_title(f"unit {number}", loc="left", size=10.5, pad=3)
    return panels


def _checked_shape(shape: tuple[int, int], ranking: Ranking) -> tuple[int, int]:
    if ranking.weights.ndim == 3:
        raise InputError(f"{argument('shape')} is for images of bits, but these are Potts units.")
    sides, n_visible = (
        [require_integer("shape", x, 1) for x in np.ravel(shape)],
        ranking.weights.shape[1],
    )
    if len(sides) != 2 or math.prod(sides) != n_visible:
        raise InputError(
            f"{argument('shape')} must be a height and a width that give {n_visible:,} pixels, one "
            f"for each visible unit, not {shape}."
        )
    return sides[0], sides[1]


def _grid(figure: Figure, count: int, across: int, width: float, height: float) -> list[Axes]:
    """Add `count` panels of this size in inches."""
    across = min(across, count)
    down = -(-count // across)
    figure.set_size_inches(max(across * width + 0.8, 6), down * height + 0.9)
    places = figure.add_gridspec(down, across)
    return [figure.add_subplot(places[index]) for index in range(count)]


def _filters(figure: Figure, ranking: Ranking, count: int, shape: tuple[int, int]) -> list[Axes]:
    tall = min(max(shape[0] / shape[1], 0.25), 2.5)
    across = math.ceil(math.sqrt(1.33 * count * tall))
    side = max(1.15, 5 / across)
    panels = _grid(figure, count, across, side, side * tall + 0.2)
    colours = LinearSegmentedColormap.from_list("weight", [BLUE, "white", RED], 255)
    for panel, weights in zip(panels, ranking.weights, strict=False):
        pixels = weights.reshape(shape) / np.abs(weights).max()
        image = panel.imshow(pixels, colours, vmin=-1, vmax=1, interpolation="nearest")
        panel.set(xticks=[], yticks=[])
        panel.spines[:].set(visible=True, color=GREY, linewidth=0.5)
    label = "weight over the unit's largest"
    figure.colorbar(image, ax=panels, label=label, ticks=[-1, 0, 1], shrink=0.8, aspect=30)
    return panels


def _charts(figure: Figure, ranking: Ranking, count: int) -> list[Axes]:
    bars = min(_BARS, ranking.weights[0].size)
    leading = [ranking.leading(rank, bars) for rank in range(count)]
    longest = min(max(len(name) for unit in leading for name, _ in unit), _NAME_LENGTH)
    panels = _grid(figure, count, 2 if count == 4 else 3, 2.2 + longest / 13, 0.21 * bars + 0.65)
    for panel, unit in zip(panels, leading, strict=True):
        names, weights = zip(*unit, strict=True)
        places, reach = range(len(names)), 1.05 * abs(weights[0])
        panel.barh(places, weights, color=[RED if weight > 0 else BLUE for weight in weights])
        labels = [short(name, _NAME_LENGTH) for name in names]
        panel.set_yticks(places, labels)
        panel.set(xlim=(-reach, reach), ylim=(bars - 0.4, -0.6))
        panel.axvline(0, color=BLACK, linewidth=0.8)
        panel.tick_params(labelsize=9.5, left=False)
        panel.spines["left"].set_visible(False)
    figure.supxlabel("weight: a positive one turns the unit on", size=11.5)
    return panels


def _logos(figure: Figure, ranking: Ranking, count: int) -> list[Axes]:
    """Stack each site's letters outwards from zero, the largest last, as tall as their weights."""
    assert ranking.alphabet is not None
    n_sites = min(len(ranking.alphabet), _SITES)
    panels = _grid(figure, count, 1 + count // 13, max(7, 0.24 * n_sites), 1.75)
    colours = _letter_colours({letter for site in ranking.alphabet for letter in site})
    for panel, weights in zip(panels, ranking.weights, strict=False):
        sites = np.sort(np.argsort(-np.abs(weights).sum(axis=1), kind="stable")[:n_sites])
        reach = 1.03 * weights.clip(min=0).sum(axis=1).max()
        outlines, faces = [], []
        for place, site in enumerate(sites):
            ends = [0.0, 0.0]
            for code in np.argsort(np.abs(weights[site]), kind="stable"):
                weight = float(weights[site, code])
                ends[weight > 0] += weight
                # A lower letter than this could not be seen.
                if abs(weight) > reach / 200:
                    letter, foot = ranking.alphabet[site][code], ends[weight > 0] - max(weight, 0)
                    box = Affine2D().scale(0.9, abs(weight)).translate(place - 0.45, foot)
                    outlines.append(box.transform_path(_glyph(letter)))
                    faces.append(colours[letter])
        letters = PolyCollection([], facecolors=faces, linewidths=0)
        letters.set_verts_and_codes([x.vertices for x in outlines], [x.codes for x in outlines])  # type: ignore[misc]
        panel.add_collection(letters, autolim=False)
        panel.axhline(0, color=BLACK, linewidth=0.6)
        panel.set(xlim=(-0.6, n_sites - 0.4), ylim=(-reach, reach))
        panel.set_xticks(range(n_sites), list(map(str, sites + 1)))
        panel.tick_params("x", labelsize=8.5, labelrotation=90 * (sites[-1] >= 99))
    figure.supxlabel("site" if n_sites == len(ranking.alphabet) else "the unit's strongest sites")
    figure.supylabel("weight")
    return panels


def _letter_colours(letters: set[str]) -> dict[str, str]:
    """Colour a protein by chemistry, and any other alphabet in turn. Gaps are grey."""
    proper = sorted(filter(str.isalnum, letters))
    known = {letter: PALETTE[i % len(PALETTE)] for i, letter in enumerate(proper)}
    if len(letters & _AMINO_ACIDS.keys()) > len(PALETTE):
        known = _AMINO_ACIDS
    return {letter: known.get(letter, GREY) for letter in letters}


@cache
def _glyph(letter: str) -> Path:
    """Return the outline of a letter in the unit square."""
    # Stretched to the square, an I without serifs and a gap would both be plain blocks.
    shown = (
        "\u2205" if letter in "-." else letter if letter.isprintable() and letter.strip() else "?"
    )
    family = "DejaVu Sans Mono" if letter in "Iil1" else "DejaVu Sans"
    outline = TextPath((0, 0), shown, 1, FontProperties(family=family, weight="bold"))
    return BboxTransformFrom(outline.get_extents()).transform_path(outline)
