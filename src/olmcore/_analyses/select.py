"""Find the most informative columns of a table."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from olmcore import plots
from olmcore._analyses._analysis import Analysis, Seeded
from olmcore._analyses._console import note, printable, progress_bar
from olmcore._analyses._report import Report, Row, entries, score
from olmcore._analyses._rows import Grouped
from olmcore._analyses._settings import option, positional, writes
from olmcore._analyses._states import Binned
from olmcore._analyses._tables import ReadsBits, TableReader
from olmcore._analyses._weights import Counted
from olmcore._errors import InputError
from olmcore._result import nats_per
from olmcore._storage.atomic import atomic_write
from olmcore._storage.tables import protect
from olmcore.measures import Selection, Subset, SubsetScores, list_subsets, select_variables
from olmcore.measures._analysis import MAX_REPLICATES, SINGLETON_SHARE
from olmcore.measures._selection import MAX_STARTS, METHODS
from olmcore.measures._selection_result import ENTROPIES
from olmcore.measures._subset_scores import COSTS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INCHES_A_LETTER = 0.065
_RANKS_SHOWN = 15


def _parse_size(text: str) -> range:
    ends = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[-\u2013]\s*([0-9]{1,9})\s*)?", text)
    if not ends or not 1 <= int(ends[1]) <= int(ends[2] or ends[1]):
        raise InputError("give a number of columns such as 3, or a range such as 1-5.")
    return range(int(ends[1]), int(ends[2] or ends[1]) + 1)


class Select(Counted, Grouped, Binned, Seeded, Analysis, ReadsBits):
    """Find the columns of DATA whose joint states are the most informative.

    DATA is a table of bits, whole numbers or words, or an alignment. Real numbers need --threshold
    or --bins. The result has the best subset of each size, and ranks the columns by how often the
    leading subsets hold them. Columns are counted from 1, as in the file.

    A size at which nearly every state occurs once has no best subset, and a table in which nearly
    every row does has no mapping entropy.
    """

    data: Path = positional()
    size: range | None = option(
        None,
        "How many columns to keep, or a range. By default, sizes are tried from 1 until three in a "
        "row fail to improve H[s] + H[k].",
        metavar="K[-L]",
        parse=_parse_size,
    )
    by: str | None = option(
        None,
        "Seek the highest H[k] (the default with --size), the highest H[s] + H[k] (the default "
        "without it), or the lowest mapping entropy.",
        choices=list(COSTS),
    )
    unique: bool = option(False, "Count each distinct row once.")
    method: str = option(
        "auto",
        "Score every subset, or search by swaps. auto scores them all where that takes seconds.",
        choices=METHODS,
        budget=True,
    )
    starts: int | None = option(
        None,
        "Starts of a search by swaps; by default 1,000, falling to 50 for large tables.",
        maximum=MAX_STARTS,
        budget=True,
    )
    null: int = option(
        0,
        "Repeat the whole search on N copies with each column shuffled on its own.",
        minimum=0,
        maximum=MAX_REPLICATES,
    )
    subsamples: int = option(
        0,
        "Repeat it on N random halves of the rows, which gives each column's stability.",
        minimum=0,
        maximum=MAX_REPLICATES,
    )
    all_subsets: Path | None = writes(
        "Also write every subset of --size, or of any size without it, as .csv. An entropy that "
        "too few repeats leave unknown is empty.",
        ".csv",
    )

    def run(self) -> Report:
        read = partial(TableReader.states, path=self.data, array=None, bins=self.bins)
        # Only copies and halves depend on the arrangement, which can be slow to find.
        settings = (
            self if self.null or self.subsamples or self.groups else replace(self, independent=True)
        )
        table, counts, rows = settings.read_arranged(self.reader, self.data, self.weights, read)
        numbers = table.column_numbers
        given = table.names or [""] * len(numbers)
        names = [name or str(number) for name, number in zip(given, numbers, strict=True)]
        listing = partial(list_subsets, table.values, self.size, weights=counts, unique=self.unique)
        if self.all_subsets:
            listing()  # It refuses a list that is too long, before any work.
        with progress_bar("Selecting") as progress:
            found = select_variables(
                table.values,
                self.size,
                weights=counts,
                groups=rows,
                names=names,
                n_starts=self.starts,
                n_null=self.null,
                n_subsamples=self.subsamples,
                progress=progress,
                **self.pick("by", "unique", "method", "seed", "threads"),
            )
        if doubtful := [str(each.size) for each in found.subsets if each.n_found == 1]:
            note(
                f"Only one start reached the best of size {', '.join(doubtful)}. Try more --starts."
            )
        subsets = [_subset(each, numbers) for each in found.subsets]
        sound = [each for each in found.subsets if each.converged]
        best = found.best_tradeoff if sound else None
        values: dict[str, Any] = entries(found) | {
            "n_variables": len(names),
            "best_tradeoff": best
            and {"size": best.size, "columns": [numbers[j] for j in best.columns]},
            "subsets": subsets,
            "ranking": _ranking(found, numbers) if sound else [],
            "converged": bool(sound),
            "reason": None if sound else found.subsets[0].reason,
        }
        ranks = values["ranking"][: max(_RANKS_SHOWN, found.subsets[-1].size)]
        hidden = [
            "score",
            "columns",
            "null_count",
            "singleton_share",
            *(["converged"] if len(sound) == len(subsets) else []),
            "reason",
            "null_p_value",
            *(f"null_{x}" for x in ENTROPIES),
        ]
        hidden += ["name"] * (names == list(map(str, numbers)))
        hidden += ["best_tradeoff_*"] * (len(subsets) == 1)
        return Report(
            values,
            "The best trade-off keeps {best_tradeoff_size} of {n_variables} columns, numbered "
            "{best_tradeoff_columns}.",
            partial(_draw, found, self.unit) if sound else None,
            {"all_subsets": partial(self._write_all, listing, found, numbers)},
            hidden=hidden,
            shown=values | {"ranking": [row for row in ranks if row["chosen"].value]},
        )

    def _write_all(
        self,
        listing: Callable[..., Iterator[SubsetScores]],
        found: Selection,
        numbers: Sequence[int],
        path: Path,
    ) -> None:
        """Write in batches, since the list may be far larger than memory."""
        numerals, names = list(map(str, numbers)), list(map(printable, found.names))
        with atomic_write(path) as file, progress_bar("Writing every subset") as progress:
            file.write(f"size,columns,names,{','.join(ENTROPIES)}\n".encode())
            for batch in listing(threads=self.threads, progress=progress):
                values = np.column_stack([getattr(batch, name) for name in ENTROPIES])
                cells = (values / nats_per(self.unit)).astype(object)
                cells[batch.singleton_share >= SINGLETON_SHARE] = cells[np.isnan(values)] = None
                text = io.StringIO()
                csv.writer(text, lineterminator="\n").writerows(
                    (
                        len(columns),
                        " ".join([numerals[column] for column in columns]),
                        protect(" ".join([names[column] for column in columns])),
                        *row,
                    )
                    for columns, row in zip(batch.columns.tolist(), cells.tolist(), strict=True)
                )
                file.write(text.getvalue().encode("utf-8", "backslashreplace"))


def _subset(subset: Subset, numbers: Sequence[int]) -> dict[str, Any]:
    row: dict[str, Any] = entries(subset._computed, "null", "names") | {
        "columns": [numbers[j] for j in subset.columns]
    }
    if not subset.converged:
        row |= {"names": None, "columns": None}
    return row


def _ranking(found: Selection, numbers: Sequence[int]) -> list[Row]:
    return [
        {
            "column": numbers[column],
            "name": found.names[column],
            "chosen": score(found.chosen[column]),
            "stability": None if found.stability is None else score(found.stability[column]),
        }
        for column in found.ranking.tolist()
    ]


def _draw(found: Selection, unit: str, ax: "Axes") -> None:
    from olmcore.plots._style import side_by_side

    left, right = side_by_side(ax)
    plots.plot_ranking(found, right)
    # Upright names take from the panels' height, and the legend must know what is left.
    figure = cast("Figure", left.figure)
    longest = max(len(tick.get_text()) for tick in right.get_xticklabels())
    figure.set_figheight(figure.get_figheight() + _INCHES_A_LETTER * longest)
    figure.draw_without_rendering()
    plots.plot_selection(found, left, unit=unit)
