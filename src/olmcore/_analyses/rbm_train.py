"""Train an RBM."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from olmcore._analyses._analysis import Analysis, Seeded, blaming
from olmcore._analyses._console import progress_bar
from olmcore._analyses._report import (
    Measured,
    Report,
    nats,
    rows_of,
)
from olmcore._analyses._settings import REQUIRED, option, positional
from olmcore._analyses._tables import TableReader
from olmcore._analyses._training import Learning, model_output, resumable
from olmcore._analyses._visible import (
    ReadsActivities,
    advising_potts,
    read_activities,
    read_letters,
)
from olmcore._analyses._weights import (
    Weighted,
    read_weighted,
)
from olmcore._errors import InputError
from olmcore.data import Table
from olmcore.rbm import RBM, log_partition
from olmcore.rbm._log_z import is_quick_to_sum
from olmcore.rbm._model.columns import letters_in_order
from olmcore.rbm._training.binary_rows import as_activities_of
from olmcore.rbm._training.loop import as_rows, like_rows
from olmcore.rbm._training.rows import Epochs, Rows
from olmcore.rbm._training.settings import TrainingSettings

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class TrainRBM(Learning, Weighted, Seeded, Analysis, ReadsActivities):
    """Train an RBM on DATA, which has a row for each sample: bits, or letters for Potts units.

    A run that was stopped resumes when the same command is given again. Where it is quick to
    compute, the exact log-likelihood of DATA is reported too. A warning says if the machine ends
    worse than independent units.
    """

    notes = """\
The default rate is 0.01 sqrt(batch size / 10), and at most 0.1. The log-likelihood counts as quick
if 2^(smaller layer) x (larger layer) is at most 2^35.

Progress is saved beside the model, in a .checkpoint file that is deleted at the end. Meanwhile, a
second training of the same model is refused.
"""

    data: Path = positional()
    hidden: int = option(REQUIRED, "Number of hidden units.")
    output: Path = model_output()
    snapshots: int = option(
        0, "Log-spaced models to keep in the file, the final one included.", minimum=0
    )
    units: Literal["binary", "potts"] = option(
        "binary",
        "The visible units: bits, or Potts units for an alignment or a table of categories.",
    )
    identity: float | None = option(
        None,
        "For Potts units, weight each sequence by 1 over the number that agree with it at this "
        "share of the sites or more. 0.8 is usual.",
        metavar="SHARE",
    )
    held_out: Path | None = option(
        None,
        "Rows to score during training but not to learn, read like DATA. --plot draws the scores.",
        metavar="FILE",
    )

    def check(self) -> None:
        if self.plot and not self.held_out:
            raise InputError("--plot draws the scores of held-out rows. Add --held-out.")
        if self.probabilities and self.units == "potts":
            raise InputError("--probabilities are those of bits, but Potts units take letters.")

    def run(self) -> Report:
        options = self.learning | self.pick("snapshots", "units", "identity")
        settings = TrainingSettings(self.hidden, **options)
        table, counts = self._read(self.data)
        with blaming(self.data):
            rows = as_rows(table.values, settings)
        held_out, followed, held_out_counts = None, None, None
        if self.held_out:
            other, held_out_counts = self._read(self.held_out)
            in_order = letters_in_order if self.units == "potts" else as_activities_of
            with blaming(self.held_out):
                held_out = in_order(other.values, other.names, table.names)
                followed = like_rows(rows, held_out)

        machine = RBM(self.hidden, seed=self.seed, **options)
        with resumable(self.output, self.inputs()) as checkpoint:
            with progress_bar("Training") as progress:
                machine.fit(
                    table.values,
                    sample_weight=counts,
                    held_out=held_out,
                    held_out_weight=held_out_counts,
                    threads=self.threads,
                    checkpoint=checkpoint,
                    progress=progress,
                )
            machine.trajectory_ = replace(machine.trajectory_, columns=table.names)
            machine.save(self.output)

        final, curve, log_z = machine.parameters_, machine.trajectory_.learning_curve, np.nan
        if is_quick_to_sum(final):
            with progress_bar("Summing Z") as progress:
                log_z = log_partition(final, threads=self.threads, progress=progress)

        def log_likelihood(scored: Rows | None, weights: Any) -> Measured:
            if scored is None or np.isnan(log_z):
                return nats(None)
            log_weights = scored.log_weights(final, np.arange(len(scored.values)))
            return nats(np.average(log_weights, weights=weights) - log_z)

        def draw(ax: "Axes") -> None:
            from olmcore.plots import plot_held_out

            assert curve is not None
            plot_held_out(curve, ax, unit=self.unit)

        return Report(
            {
                "model": self.output,
                "n_samples": len(table.values),
                "n_visible": final.n_visible,
                "n_letters": final.n_letters if final.is_potts else None,
                **asdict(settings),
                "learning_rate": settings.initial_rate(Epochs(len(table.values), counts).size),
                "snapshots": len(machine.trajectory_.snapshots),
                "seed": self.seed,
                "log_likelihood": log_likelihood(rows, counts),
                "held_out_log_likelihood": log_likelihood(followed, held_out_counts),
                "learning_curve": curve and rows_of(curve, *vars(curve)),
            },
            "An RBM of {n_hidden} hidden units has a log-likelihood of {log_likelihood} a row.",
            curve and draw,
        )

    def _read(self, path: Path) -> tuple[Table, NDArray[np.float64] | None]:
        def read(reader: TableReader) -> Table:
            if self.units == "potts":
                return read_letters(path, reader)
            with advising_potts(path, reader, self.probabilities):
                return read_activities(reader, path, self.probabilities)

        return read_weighted(self.reader, path, self.weights, read)
