"""The words in a plot: users' names, and labels that several plots share."""

from collections.abc import Iterable, Sequence

from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from olmcore.plots._style import BLACK, literal

RESCALED_PLANE = {
    "xlabel": r"resolution $h_s = H[\mathbf{s}]\,/\,(n\,\ln 2)$",
    "ylabel": r"relevance $h_E = H[E]\,/\,\ln n$",
}
POINT_NAME = "_name of a point: "

_MAX_LENGTH = 26
_MAX_LABELS = 30


def short(name: str, most: int = _MAX_LENGTH) -> str:
    """Return a name that fits a legend, and is neither hidden nor read as a formula."""
    text = "".join(letter if letter.isprintable() else "?" for letter in name)
    if len(text) > most:
        text = "\u2026" + text[1 - most :]
    return literal(f" {text}" if text.startswith("_") else text)


def label_points(ax: Axes, x: Iterable[float], y: Iterable[float], names: Sequence[str]) -> None:
    """Write each name beside its point, unless it would cover another. Set the limits first."""
    if len(names) > _MAX_LABELS:
        return
    taken: list[Bbox] = []
    for at_x, at_y, name in zip(x, y, names, strict=True):
        # Names go inside the arch of the bound, and stay above the axis.
        rising, low = at_x < 0.55 * ax.get_xlim()[1], at_y < 0.08 * ax.get_ylim()[1]
        text = ax.annotate(
            short(name),
            (at_x, at_y),
            (9 if rising else -9, 3 if low else -7),
            textcoords="offset points",
            ha="left" if rising else "right",
            va="baseline" if low else "top",
            color=BLACK,
            size=9.5,
            in_layout=False,
            bbox={"color": "white", "alpha": 0.8, "pad": 0.5},
            zorder=1.8,
            label=POINT_NAME + name,
        )
        box = text.get_window_extent().padded(2)
        if box.count_overlaps(taken):
            text.remove()
        else:
            taken.append(box)
