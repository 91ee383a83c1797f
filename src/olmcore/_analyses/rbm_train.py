"""Train an RBM."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from olmcore import plots
from olmcore._analyses._console import note
from olmcore._analyses._report import Measured, Report, rows_of
from olmcore._analyses._settings import REQUIRED, option
from olmcore._analyses._tables import TableReader
from olmcore._analyses._training import Training, model_output, verdict_on
from olmcore._analyses._visible import Named, advising_potts, read_activities
from olmcore._analyses._weights import read_weighted
from olmcore._errors import InputError, blaming
from olmcore._result import KNOWN_NATS, WIDTH
from olmcore.data import Table
from olmcore.rbm import RBM, RBMParameters, exact_spectrum, sequence_weights
from olmcore.rbm._training.settings import MAX_EXACT_BITS
from olmcore.rbm._training.table import TrainingTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Comparing every pair of more sequences than this takes minutes.
_MOST_JUDGED = 200_000


class TrainRBM(Training):
    """Train an RBM on DATA, which has a row for each sample: bits, or letters for Potts units.

    The machine is then checked: it has converged if its equilibrium samples fall where the data do.
    A run that was stopped resumes when the same command is given again. --plot draws what the
    hidden units learned, or with --held-out the scores of those rows.
    """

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
    reward: float | None = option(
        None,
        "Add X times the relevance to the log-likelihood of a row; a negative X lowers it. This "
        f"takes exact gradients, for up to {MAX_EXACT_BITS} hidden units, and reports H[s], and "
        "H[E] in bins of 0.5 nats.",
        metavar="X",
    )
    resolution: float | None = option(
        None, "Hold H[s] at this value, with a reward or without.", metavar="NATS"
    )
    held_out: Path | None = option(
        None,
        "Rows to score during training but not to learn, read like DATA.",
        metavar="FILE",
    )

    def check(self) -> None:
        if self.probabilities and self.units == "potts":
            raise InputError("--probabilities are those of bits, but Potts units take letters.")
        if self.identity is not None and self.units != "potts":
            raise InputError("--identity needs Potts units. Give --units potts.")

    def run(self) -> Report:
        options = self.learning | self.pick("snapshots", "units", "identity", "seed")
        options |= self.pick("reward", "resolution")
        machine, read = RBM(self.hidden, **options), partial(self._read, self.data)
        table, counts, rows = self.read_arranged(self.reader, self.data, self.weights, read)
        fitting: dict[str, Any] = {"sample_weight": counts, "groups": rows}
        with blaming(self.data):
            checked = TrainingTable.of(table.values, self.units)
        if self.held_out:
            read = partial(self._read, self.held_out)
            reader = self.reader.for_model(table.levels, checked.layer.alphabet)
            column = None
            with suppress(InputError):  # Its groups are not needed, so it may lack their column.
                column = self.group_column(reader, self.held_out)
            other, held_out_counts = read_weighted(
                reader, self.held_out, self.weights, read, column
            )
            with blaming(self.held_out):
                checked.like(held_out := Named(other.values, other.names or ()), table.names)
            fitting |= {"held_out": held_out, "held_out_weight": held_out_counts}
        self.train(machine, table, self.output, **fitting)

        trained = machine.trajectory_
        final, curve = trained.final, trained.learning_curve
        last = curve.held_out_log_likelihood[-1] if curve else None

        def draw(ax: "Axes") -> None:

            if curve:
                plots.plot_held_out(curve, ax, unit=self.unit)
            else:
                plots.plot_units(machine, ax)

        steered = self._steered(final)
        return Report(
            {
                "model": self.output,
                "n_samples": len(table.values),
                "n_visible": final.n_visible,
                "n_letters": final.n_letters if final.is_potts else None,
                **{key: each for key, each in trained.settings.items() if key != "resolution"},
                **trained.used,
                **self._effective(table),
                **steered,
                "snapshots": len(trained.snapshots),
                **verdict_on(trained.check),
                # The curve has a likelihood only where its ln Z holds.
                "held_out_log_likelihood": Measured(last, KNOWN_NATS),
                "learning_curve": curve and rows_of(curve, *vars(curve)),
            },
            "An RBM of {n_hidden} hidden units has a log-likelihood of {log_likelihood} a row, "
            "against {independent_log_likelihood} for independent units."
            + " Its H[s] is {resolution}, and its H[E] {relevance}."
            * bool(steered),
            draw,
            hidden=self.unused(trained.used["method"]),
        )

    def _effective(self, table: Table) -> dict[str, Any]:
        """Return what an alignment's sequences are worth, unless training has weighed them."""
        if self.identity is not None or table.alphabet is None or len(table.values) > _MOST_JUDGED:
            return {}
        note("Every sequence had the same weight. With --identity 0.8, close relatives share one.")
        return {"effective_rows": float(sequence_weights(table.values, threads=self.threads).sum())}

    def _steered(self, model: RBMParameters) -> dict[str, Any]:
        """Return what a reward or a held resolution has come to."""
        if self.reward is None and self.resolution is None:
            return {}
        spectrum = exact_spectrum(model, threads=self.threads)
        values = {"target_resolution": self.resolution and Measured(self.resolution, WIDTH)}
        for name in ("resolution", "relevance", "ideal_relevance"):
            values[name] = Measured(getattr(spectrum, name), KNOWN_NATS)
        return values

    def _read(self, path: Path, reader: TableReader) -> Table:
        if self.units == "potts":
            return reader.letters(path)
        with advising_potts(path, reader, self.probabilities):
            return read_activities(reader, path, self.probabilities)
