"""What the hidden units learned: filters, logos or named columns."""

from pathlib import Path

from olmcore import plots
from olmcore._analyses._analysis import Analysis
from olmcore._analyses._generating import as_shape
from olmcore._analyses._report import Report, pick
from olmcore._analyses._settings import option, positional
from olmcore._errors import InputError
from olmcore.rbm import RBM


class UnitsOfRBM(Analysis):
    """List the hidden units of MODEL, an RBM, from the strongest, each with its largest weight.

    A unit's strength is the root of the sum of its squared weights. Idle units, whose weights are
    all zero, are only counted. --plot draws filters for images, logos for an alignment, and
    otherwise the columns that each unit weighs most.
    """

    without = ("unit",)

    model: Path = positional()
    shape: str | None = option(
        None,
        "Draw images of this size, such as 28x28. Square ones are recognised by their smooth "
        "weights.",
        metavar="HxW",
    )
    most: int | None = option(
        None, "The most units to draw; by default 48 filters, 6 logos or 12 charts.", maximum=200
    )

    def run(self) -> Report:
        machine = RBM.load(self.model, last_only=True)
        final = machine.parameters_
        if self.shape is not None and final.is_potts:
            raise InputError(f"--shape is for images of bits, but {self.model} has Potts units.")
        shape = as_shape(self.shape, final.n_visible)
        rows = machine.ranked_units()
        sizes = pick(final, "n_hidden", "n_visible") | {"n_idle": final.n_hidden - len(rows)}
        return Report(
            {"model": self.model, **sizes, "hidden_units": rows},
            f"{len(rows):,} of {final.n_hidden:,} hidden units respond to the visible ones.",
            lambda ax: plots.plot_units(machine, ax, shape=shape, most=self.most),
        )
