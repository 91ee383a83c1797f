"""What the hidden units learned: filters, logos or named columns."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from olmcore._analyses._analysis import Analysis
from olmcore._analyses._generating import as_shape
from olmcore._analyses._report import Report
from olmcore._analyses._settings import option, positional
from olmcore._errors import InputError
from olmcore.rbm._io.files import load_trajectory
from olmcore.rbm._model.ranking import Ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
        trajectory = load_trajectory(self.model, last_only=True)
        final = trajectory.final
        if self.shape is not None and final.is_potts:
            raise InputError(f"--shape is for images of bits, but {self.model} has Potts units.")
        shape = None if self.shape is None else as_shape(self.shape, final.n_visible)
        ranking = Ranking.of(final, trajectory.columns)
        rows = [
            {"hidden_unit": number, "strength": strength, "column": column, "weight": weight}
            for rank, (number, strength) in enumerate(
                zip(ranking.numbers.tolist(), ranking.strengths.tolist(), strict=True)
            )
            for column, weight in ranking.leading(rank, 1)
        ]
        sizes = {"n_hidden": final.n_hidden, "n_visible": final.n_visible, "n_idle": ranking.n_idle}
        return Report(
            {"model": self.model, **sizes, "hidden_units": rows},
            f"{len(rows):,} of {final.n_hidden:,} hidden units respond to the visible ones.",
            partial(_draw, ranking, shape, self.most),
        )


def _draw(ranking: Ranking, shape: tuple[int, int] | None, most: int | None, ax: "Axes") -> None:
    from olmcore.plots._units import draw_ranking

    draw_ranking(ranking, ax, shape, most)
