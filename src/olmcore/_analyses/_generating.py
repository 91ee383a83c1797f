"""What the analyses that generate visible samples have in common."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from olmcore import plots
from olmcore._analyses._generated_files import Writer, describe_source
from olmcore._analyses._report import Report, Row, entries
from olmcore._analyses._settings import option
from olmcore._analyses._visible import OfMachine
from olmcore._errors import InputError
from olmcore.rbm import GeneratedSamples, MomentComparison
from olmcore.rbm._sampling.generation import DEFAULT_SWEEPS, MAX_SWEEPS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Generates(OfMachine):
    """The settings of visible samples, from equilibrium or from chains that start on data."""

    without = ("unit",)

    samples: int = option(1000, "Number of samples to generate.")
    start: Path | None = option(
        None,
        "Start each sample's chain on a row of these data, instead of seeking equilibrium.",
        metavar="FILE",
        budget=True,
    )
    sweeps: int | None = option(
        None,
        f"With --start, the Gibbs sweeps of each chain; {DEFAULT_SWEEPS} by default.",
        maximum=MAX_SWEEPS,
    )
    max_sweeps: int | None = option(
        None, "For equilibrium: stop each chain here, converged or not.", budget=True
    )
    shape: str | None = option(
        None, "Make --plot draw images of this size, such as 28x28.", metavar="HxW"
    )

    def check_source(self, method: str = "auto") -> None:
        """Refuse the options of equilibrium with --start, and those of --start without it."""
        if self.start is None and self.sweeps is not None:
            raise InputError(
                "--sweeps needs --start. To limit the search for equilibrium, give --max-sweeps."
            )
        if self.start is not None and (self.max_sweeps or method != "auto"):
            raise InputError(
                "--method and --max-sweeps are for equilibrium. With --start, give --sweeps."
            )


def report_generated(
    made: GeneratedSamples,
    about: Row,
    write: Writer | None,
    shape: tuple[int, int] | None,
    moments: MomentComparison | None = None,
) -> Report:
    """Return the report on samples, which draws images if given their shape, or else moments."""
    # Chains that start on data claim no equilibrium.
    usable = made.converged or made.source == "data"

    def draw(ax: "Axes") -> None:
        from olmcore.plots._style import say

        figure = ax.figure
        if not usable:
            say(ax)
        elif shape is not None:
            plots.plot_images(made.states, shape, ax)
        elif moments is not None:
            plots.plot_moments(moments, ax)
        figure.suptitle(f"Samples {describe_source(made)}")

    n_samples, n_visible = made.raw_states.shape
    return Report(
        {**about, "n_samples": n_samples, "n_visible": n_visible, **entries(made)},
        f"{n_samples:,} samples were generated {describe_source(made)}.",
        draw if shape or moments or not usable else None,
        {"states": partial(write, made) if write and usable else None},
    )


def as_shape(text: str | None, n_visible: int) -> tuple[int, int] | None:
    """Return the height and width that --shape gives, if any."""
    if text is None:
        return None
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*[xX\u00d7,* ]\s*([0-9]{1,9})\s*", text)
    if match is None:
        raise InputError(f"--shape takes a height and a width, such as 28x28, not {text!r}.")
    height, width = map(int, match.groups())
    if height * width != n_visible:
        raise InputError(
            f"--shape {height}x{width} has {height * width:,} pixels, but the model has "
            f"{n_visible:,} visible units."
        )
    return height, width
