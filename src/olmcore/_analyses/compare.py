"""Find which model explains a table: independent units, pairs, or an RBM."""

from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from olmcore import plots
from olmcore._analyses._analysis import Analysis, Seeded
from olmcore._analyses._any_model import SumsMissing, Sweeping, masked
from olmcore._analyses._console import note, progress_bar
from olmcore._analyses._paths import check_output
from olmcore._analyses._report import Report, entries
from olmcore._analyses._rows import Grouped
from olmcore._analyses._settings import option, positional, writes
from olmcore._analyses._tables import TableReader
from olmcore._analyses._weights import Weighted, kept_rows, read_weighted
from olmcore._errors import InputError, blaming
from olmcore._storage.tables import write_columns
from olmcore.data import Table
from olmcore.data._source import warn
from olmcore.data._tables.levels import record_levels
from olmcore.models import ModelComparison, compare_models
from olmcore.models._compare import HIDDEN, model_names
from olmcore.rbm._model.columns import training_order
from olmcore.rbm._model.letters import learn_letters

# If fewer cells than this keep a table from being bits, they are more likely slips than letters.
_STRAY_SHARE = 0.01


def _sizes(text: str) -> list[int]:
    words = [] if text.strip().lower() in ("", "none") else text.split(",")
    if not all(word.strip().isdecimal() and int(word) for word in words):
        raise InputError(f"{text!r} is not a list of numbers of units, such as 8,32, or none.")
    return list(map(int, words))


class Compare(Sweeping, Grouped, Weighted, Seeded, Analysis, SumsMissing):
    """Fit several models to DATA, and rank them by the likelihood of rows that none has seen.

    DATA has a row for each sample: bits, categories, or aligned sequences. The models are
    independent units, the pairwise model if the cells are bits, and RBMs.

    `behind` is how far a model falls short of the best, on the same rows. It ties if that is at
    most two errors. A model that has not converged cannot win. `resolution` and `relevance` are
    those of its own `states`: whole rows, or an RBM's hidden units.
    """

    data: Path = positional()
    hidden: list[int] | None = option(
        None,
        "The hidden units of each RBM, or none. By default 8,32. Under 2,000 rows get 4,8, and 32 "
        "only if 8 leads 4 and the table has more cells than 32 have weights.",
        parse=_sizes,
        metavar="LIST",
    )
    pairwise: bool = option(True, "Whether to fit the pairwise model, to 2 to 512 columns of bits.")
    held_out: str | None = option(
        None,
        "The share of the rows to score on, or a file of other rows. By default a fifth, or with "
        "under 2,000 rows each of five folds in turn.",
        metavar="SHARE|FILE",
        or_file=True,
    )
    folds: int | None = option(None, "Hold out each of this many parts in turn.", minimum=2)
    units: Literal["auto", "binary", "potts"] = option(
        "auto", "Whether the cells are bits, or letters and categories."
    )
    delta: float = option(0.5, "Width of a bin of -ln p(s) for the relevance, in nats.")
    save: Path | None = writes("Write the best model, as .npz.", ".npz", product=True)
    keep: str | None = option(
        None, "The model that --save writes in place of the best, such as pairwise.", metavar="NAME"
    )
    save_split: Path | None = writes("Write the fold in which each row was held out.", ".csv")
    save_all: str | None = option(
        None, "Write every model as NAME.npz, and split.csv, in this folder.", metavar="FOLDER"
    )

    def check(self) -> None:
        if self.held_out and self.folds:
            raise InputError("Give --held-out or --folds, not both.")
        if (share := self._share()) is not None and not 0 < share < 1:
            raise InputError(f"--held-out must be a file or a share such as 0.2, not {share:g}.")
        self._require_kept(model_names(self._hidden(), self.pairwise))

    def run(self) -> Report:
        reader = self.masking(self.reader)
        table, weights, rows = self.read_arranged(
            reader, self.data, self.weights, partial(self._read, self.data, self.units)
        )
        is_bits = table.values.dtype.kind in "bu" and table.values.max() <= 1
        units = "binary" if is_bits and self.units != "potts" else "potts"
        names = model_names(self._hidden(), self.pairwise, table.values.shape[1], units == "potts")
        self._require_kept(names)
        for name in [*(f"{each}.npz" for each in names), "split.csv"] if self.save_all else ():
            check_output(Path(self.save_all or "", name), self.inputs())
        if self.pairwise and "pairwise" not in names:
            note("The pairwise model is left out: it takes 2 to 512 columns of bits.")
        settings = self.pick("folds", "pairwise", "delta", "sweeps", "seed", "threads")
        settings |= self._held_out(reader, table, units)
        with blaming(self.data), progress_bar("Fitting") as progress:
            found = compare_models(
                masked(table, reader),
                # A model that is to be kept must be fitted, whatever the rows suggest.
                self._hidden() if (self.keep or "").startswith("rbm") else self.hidden,
                units=units,  # type: ignore[arg-type]
                weights=weights,
                groups=rows,
                names=table.row_names,
                columns=table.names,
                progress=progress,
                **settings,
            )
        if table.kept is not None:
            found._split["row"] = np.flatnonzero(table.kept) + 1
        return self._report(found, table)

    def _report(self, found: ModelComparison, table: Table) -> Report:
        note(found.split)
        for each in found.models:
            if each.note:
                note(f"{each.name}: {each.note}")
            if not each.converged:
                warn(f"{each.name} has not converged, so it cannot win. {each.reason}")
        if self.save_all:
            found.save(self.save_all)
            for each in found.models:
                record_levels(Path(self.save_all, f"{each.name}.npz"), table.levels)

        def save(path: Path) -> None:
            found.save_model(self.keep or found.best, path)
            record_levels(path, table.levels)

        failed = " and ".join(each.name for each in found.models if not each.converged)
        return Report(
            {"data": self.data, **entries(found, "tied", "models")},
            "The best model is {best}"
            + (", tied with {tied}." if found.tied else ", and no other ties with it.")
            + f" Left out, as not converged: {failed}." * bool(failed),
            lambda ax: plots.plot_comparison(found, ax, unit=self.unit),
            {
                "save": save,
                "save_split": partial(write_columns, columns=found._split),
            },
            hidden=[
                "split",
                "reason",
                "note",
                "delta",
                *["n_incomplete"] * (not found.n_incomplete),
            ],
        )

    def _hidden(self) -> list[int]:
        return list(HIDDEN) if self.hidden is None else self.hidden

    def _share(self) -> float | None:
        try:
            return float(self.held_out or "")
        except ValueError:
            return None

    def _require_kept(self, names: list[str]) -> None:
        if self.keep not in (None, *names):
            raise InputError(f"--keep must be one of {', '.join(names)}, not {self.keep!r}.")

    def _held_out(self, reader: TableReader, table: Table, units: str) -> dict[str, Any]:
        if not self.held_out or self._share() is not None:
            return {"held_out": self._share()}
        path, reader = Path(self.held_out), reader.for_model(table.levels)
        column = self.group_column(reader, path)
        read = partial(self._read, path, units)
        other, weights = read_weighted(reader, path, self.weights, read, column)
        with blaming(path):
            order = training_order(other.names, table.names) or slice(None)
        groups = self.group_labels(column, kept_rows(other)) if column else None
        return {
            "held_out": masked(other, reader)[:, order],
            "held_out_weights": weights,
            "held_out_groups": self.arrange(other, weights, groups),
        }

    def _read(self, path: Path, units: str, reader: TableReader) -> Table:
        """Read bits, or else letters if that is plainly what the file holds."""
        if units == "potts":
            return reader.letters(path)
        try:
            return reader.binary(path)
        except InputError as error:
            # A pipe cannot be read a second time.
            if units == "binary" or self.reduce or self.threshold is not None or not path.is_file():
                raise
            try:
                table = reader.letters(path)
                learn_letters(table.values)
            except InputError:
                raise error from None
            sample = np.ma.asarray(masked(table, reader)[:: 1 + len(table.values) // 5000])
            counts = (
                np.unique(each.compressed().astype(str), return_counts=True)[1] for each in sample.T
            )
            others = sum(np.sort(each)[:-2].sum() for each in counts)
            if table.alphabet is None and others < _STRAY_SHARE * sample.size:
                advice = "To take its values as categories, give --units potts."
                raise InputError(f"{error}\n{advice}") from error
            return table
