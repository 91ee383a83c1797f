"""Give each row of a table its probability under a model."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from olmcore import plots
from olmcore._analyses._analysis import Analysis, Seeded
from olmcore._analyses._any_model import Sweeping, TakesModel, masked
from olmcore._analyses._console import note, progress_bar
from olmcore._analyses._report import Report, entries, nats
from olmcore._analyses._settings import option, positional, writes
from olmcore._analyses._weights import Weighted, read_weighted
from olmcore._errors import InputError, blaming
from olmcore._result import nats_per
from olmcore._storage.tables import write_columns
from olmcore.data import Table
from olmcore.models import RowScores, score_rows
from olmcore.models._files import as_law
from olmcore.models._laws import Law
from olmcore.rbm._model.columns import training_order

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LISTED = 5
_FASTA = {".fasta", ".fa", ".faa", ".a2m", ".a3m"}


class Score(Sweeping, Weighted, Seeded, Analysis, TakesModel):
    """Find ln p of each row of DATA under MODEL: an RBM, an Ising model or a deep belief network.

    The higher ln p is, the more the model expects that row. A row with missing cells has the
    probability of its other cells. A deep belief network gives only a lower bound. The likeliest
    and the least likely rows are listed, and -o writes them all.
    """

    model: Path = positional()
    data: Path = positional()
    reference: str | None = option(
        None,
        "Also give each row's `difference` from this one, such as a protein's wild type: its name, "
        "its number from 1, a sequence, or a file of one row. That needs no ln Z, which is then "
        "found only if it is quick.",
        metavar="ROW",
        or_file=True,
    )
    output: Path | None = writes(
        "Write each row's number, name and `log_p`, as .csv.",
        ".csv",
        flags=("-o", "--output"),
        product=True,
    )

    def run(self) -> Report:
        law = as_law(self.read_any_model(self.model))
        reader, read = self.reading_for(law, self.model, self.data)
        table, weights = read_weighted(reader, self.data, self.weights, read)
        numbers = np.arange(len(table.values)) if table.kept is None else np.flatnonzero(table.kept)
        reference = self._reference(law, table, numbers + 1)
        with blaming(self.data), progress_bar("Finding ln Z") as progress:
            found = score_rows(
                law,
                masked(table, reader),
                reference=reference,
                weights=weights,
                names=table.row_names,
                columns=table.names,
                progress=progress,
                **self.pick("sweeps", "seed", "threads"),
            )
        if found.is_bound:
            note(
                "A deep belief network has no exact p(row). Each value is a lower bound on "
                "average, and the order of close rows may not be that of their true probabilities."
            )
        if reference is not None and found.converged and np.isnan(found.log_likelihood):
            note("Differences need no ln Z, so it was not estimated, and log_p is left empty.")
        columns = found._table() | {"row": numbers + 1}

        def write(path: Path) -> None:
            scale = nats_per(self.unit)
            write_columns(path, {k: x / scale if _in_nats(k) else x for k, x in columns.items()})

        def draw(ax: "Axes") -> None:

            names = found.names or tuple(map(str, columns["row"]))
            plots.plot_scores(replace(found, names=names), ax, unit=self.unit)

        values = {
            "model": self.model,
            "data": self.data,
            "n_samples": len(numbers),
            "n_incomplete": int(np.count_nonzero(found.n_missing)),
            "reference": self.reference,
            **entries(found),
            "extremes": _extremes(found, columns),
        }
        said = "The rows have a log-likelihood of " + "at least " * found.is_bound
        return Report(
            values,
            "The {n_samples} rows were set against the reference {reference}."
            if np.isnan(found.log_likelihood)
            else said + "{log_likelihood} each, under the {family}.",
            draw,
            {"output": write if found.converged else None},
            hidden=["is_bound"] * (not found.is_bound)
            + ["n_incomplete"] * (not values["n_incomplete"]),
        )

    def _reference(self, law: Law, table: Table, numbers: Any) -> Any:
        """Return --reference as the library takes it."""
        given = self.reference
        if given is None or given in (table.row_names or ()):
            return given
        # A long sequence is too long a name for `Path.is_file`.
        if os.path.isfile(given):  # noqa: PTH113
            # An alignment beside a table has none of the table's columns.
            is_unlike = _is_fasta(given) and not _is_fasta(self.data)
            plain = replace(self, columns=(), drop=(), header=None) if is_unlike else self
            reader, read = plain.reading_for(law, self.model, Path(given))
            own = read(reader)
            with blaming(given):
                order = training_order(own.names, table.names or law.columns) or slice(None)
            return masked(own, reader)[:, order]
        if not given.isdecimal() or len(given) == table.values.shape[1] > len(str(numbers[-1])):
            return given
        if int(given) not in numbers:
            raise InputError(f"--reference: {self.data} has no row {given} among those read.")
        return int(np.searchsorted(numbers, int(given)))


def _is_fasta(path: str | Path) -> bool:
    return not _FASTA.isdisjoint(Path(str(path).lower()).suffixes)


def _in_nats(column: str) -> bool:
    return column.startswith(("log_p", "difference"))


def _extremes(found: RowScores, columns: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the likeliest rows and the least likely, in falling order."""
    order = np.argsort(-columns.get("difference", found.log_p), kind="stable").tolist()
    del order[_LISTED : max(len(order) - _LISTED, _LISTED)]
    return [
        {name: nats(x[row]) if _in_nats(name) else x[row] for name, x in columns.items()}
        for row in order * found.converged
    ]
