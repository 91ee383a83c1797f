"""Section 2 of the relevance paper: the feature bound, and when it is tight."""

from fractions import Fraction

import pandas as pd
from matplotlib.axes import Axes

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore.plots._style import BLACK, BLUE, GREEN, GREY, ORANGE, RED

_KINDS = {
    "generic": ("generic $g$", BLUE, "o"),
    "signs": (r"$g_\mu = \pm J$", ORANGE, "s"),
    "mirrored": ("mixture of $g$ and $-g$", GREEN, "^"),
}
_INFORMATION = r"$I(\mathbf{s};\phi)$"


def run(job: Job) -> None:
    """Draw random machines under the diagonal, and two scans that open the gap."""
    table = job.read_table("bound")
    with canvas(job, 15, 5) as figure:
        panels = {"random": _draw_random, "turning": _draw_turning, "cooling": _draw_cooling}
        for ax, (scan, draw) in zip(figure.subplots(1, 3), panels.items(), strict=True):
            draw(ax, table[table["scan"] == scan])


def _draw_random(ax: Axes, machines: pd.DataFrame) -> None:
    top = machines["information"].max() * 1.04
    ax.fill_between([0, top], [0, top], top, color=GREY, alpha=0.15, linewidth=0)
    ax.plot([0, top], [0, top], color=BLACK, linewidth=1)
    for depth, (kind, (label, colour, marker)) in enumerate(_KINDS.items()):
        rows = machines[machines["kind"] == kind]
        ax.plot(
            rows["information"],
            rows["relevance"],
            marker,
            color=colour,
            alpha=0.7,
            label=label,
            zorder=5 - depth,
        )
    ax.text(0.06 * top, 0.6 * top, "ruled out\nby Eq. 9", color=BLACK)
    ax.set(
        title="(a) Random machines",
        xlabel=f"information on the features {_INFORMATION} (nats)",
        ylabel="relevance $H[E]$ (nats)",
        xlim=(0, top),
        ylim=(0, top),
    )
    ax.legend(loc="upper left")


def _draw_turning(ax: Axes, machines: pd.DataFrame) -> None:
    generic, rational = (machines[machines["kind"] == kind] for kind in ("generic", "rational"))
    ax.plot(machines["control"], machines["information"], color=BLACK, label=_INFORMATION)
    ax.plot(
        generic["control"], generic["relevance"], "o", color=BLUE, ms=3.5, label="$H[E]$, generic"
    )
    ax.vlines(rational["control"], rational["relevance"], rational["information"], color=RED, lw=1)
    ax.plot(
        rational["control"], rational["relevance"], "o", color=RED, label="$H[E]$, levels merge"
    )
    ticks = [Fraction(text) for text in ("0", "1/4", "1/3", "1/2", "2/3", "3/4", "1")]
    ax.set_xticks([float(tick) for tick in ticks], [str(tick) for tick in ticks])
    ax.set(title="(b) Two features", xlabel="ratio of the parameters $g_2 / g_1$", ylabel="nats")
    ax.legend(loc="lower center")


def _draw_cooling(ax: Axes, machines: pd.DataFrame) -> None:
    x, information, relevance = (machines[name] for name in ("control", "information", "relevance"))
    ax.plot(x, machines["resolution"], "--", color=GREY, label=r"$H[\mathbf{s}]$")
    ax.plot(x, information, color=BLACK, label=_INFORMATION)
    ax.plot(x, relevance, color=ORANGE, label="$H[E]$")
    ax.fill_between(x, relevance, information, color=ORANGE, alpha=0.15, label=r"$H[\phi|E]$")
    ax.set(
        title=r"(c) The ferromagnet, with features $s_i s_j$",
        xlabel="coupling $Jn$",
        ylabel="nats",
        ylim=(0, None),
    )
    ax.legend()
