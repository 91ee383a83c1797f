"""Find the most informative columns of a table."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from olmcore._storage.atomic import atomic_write
from olmcore._storage.tables import protect
from olmcore.cli._console import note, printable, progress_bar
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, InputPath, OutputPath
from olmcore.cli._report import Nats, Reporter, Row, Score
from olmcore.cli._states import bins_option
from olmcore.cli._tables import TableReader, table_options
from olmcore.cli._weights import read_weighted, weights_option
from olmcore.data._tables.table import Bins
from olmcore.measures._analysis import MAX_REPLICATES
from olmcore.measures._packed import PackedTable
from olmcore.measures._selection import (
    MAX_STARTS,
    METHODS,
    as_sizes,
    list_subsets,
    prepare_table,
    refuse_long_list,
    select_variables,
)
from olmcore.measures._selection_result import ENTROPIES, Selection, Subset
from olmcore.measures._subset_scores import COSTS
from olmcore.measures._units import nats_per

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INCHES_A_LETTER = 0.065
_RANKS_SHOWN = 15
_RANDOM_SUBSETS = 100


def _parse_size(ctx: click.Context, param: click.Parameter, text: str | None) -> range | None:
    if text is None:
        return None
    ends = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[-\u2013]\s*([0-9]{1,9})\s*)?", text)
    if not ends or not 1 <= int(ends[1]) <= int(ends[2] or ends[1]):
        raise click.BadParameter("give a number of columns such as 3, or a range such as 1-5.")
    return range(int(ends[1]), int(ends[2] or ends[1]) + 1)


@click.command("select", cls=FileCommand)
@click.argument("data", type=InputPath())
@click.option(
    "--size",
    metavar="K[-L]",
    callback=_parse_size,
    help="How many columns to keep, or a range. By default, sizes are tried from 1 until three "
    "in a row fail to improve H[s] + H[k].",
)
@click.option(
    "--by",
    type=click.Choice(list(COSTS), case_sensitive=False),
    help="Seek the highest H[k] (the default with --size), the highest H[s] + H[k] (the default "
    "without it), or the lowest mapping entropy.",
)
@click.option("--unique", is_flag=True, help="Count each distinct row once.")
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    default="auto",
    show_default=True,
    help="Score every subset, or search by swaps. auto scores them all where that takes seconds.",
)
@whole_number(
    "--starts",
    "n_starts",
    maximum=MAX_STARTS,
    help="Starts of a search by swaps; by default 1,000, falling to 50 for large tables.",
)
@whole_number(
    "--null",
    "n_null",
    minimum=0,
    maximum=MAX_REPLICATES,
    default=0,
    help="Repeat the whole search on N copies with each column shuffled on its own.",
)
@whole_number(
    "--subsamples",
    "n_subsamples",
    minimum=0,
    maximum=MAX_REPLICATES,
    default=0,
    help="Repeat it on N random halves of the rows, which gives each column's stability.",
)
@click.option(
    "--all-subsets",
    type=OutputPath(".csv"),
    help="Also write every subset of --size, or of any size without it, as .csv.",
)
@weights_option(counts=True)
@bins_option
@seed_option
@threads_option
@report_options()
@table_options(reduce=True)
def command(
    data: Path,
    size: range | None,
    all_subsets: Path | None,
    weights: str | None,
    bins: Bins,
    reporter: Reporter,
    reader: TableReader,
    **settings: Any,
) -> None:
    """Find the columns of DATA whose joint states are the most informative.

    DATA is a table of bits, whole numbers or words, or an alignment. Real numbers need --threshold
    or --bins. The result has the best subset of each size, and ranks the columns by how often the
    leading subsets hold them. Columns are counted from 1, as in the file.
    """
    table, counts = read_weighted(
        reader, data, weights, lambda each: each.states(data, None, bins), counts=True
    )
    numbers = table.column_numbers
    given = table.names or [""] * len(numbers)
    names = [name or str(number) for name, number in zip(given, numbers, strict=True)]
    files: dict[Path | None, Callable[[Path], None]] = {}
    if all_subsets:
        packed = prepare_table(table.values, unique=settings["unique"], weights=counts)
        sizes = as_sizes(size, len(names)) or range(1, len(names) + 1)
        refuse_long_list(packed, sizes)
        files[all_subsets] = partial(
            _write_all, packed, sizes, numbers, names, reporter, settings["threads"]
        )
    with progress_bar("Selecting") as progress:
        found = select_variables(
            table.values,
            size,
            weights=counts,
            names=names,
            n_random=_RANDOM_SUBSETS if reporter.plot else 0,
            progress=progress,
            **settings,
        )
    if doubtful := [str(each.size) for each in found.subsets if each.n_found == 1]:
        note(f"Only one start reached the best of size {', '.join(doubtful)}. Try more --starts.")
    result = {
        "by": found.by,
        "n_samples": found.n_samples,
        "n_variables": len(names),
        "best_tradeoff": {
            "size": found.best_tradeoff.size,
            "columns": [numbers[column] for column in found.best_tradeoff.columns],
        },
        "subsets": [_subset_row(each, numbers) for each in found.subsets],
        "ranking": _ranking(found, numbers),
    }
    reporter.report(
        result,
        shown=_shown(result, named=names != list(map(str, numbers))),
        draw=lambda ax: _draw(found, ax, reporter.unit or "nats"),
        files=files,
    )


def _subset_row(subset: Subset, numbers: Sequence[int]) -> Row:
    null = subset.null and {
        key: value if key in ("count", "p_value") else Nats(value)
        for key, value in vars(subset.null).items()
    }
    return (
        vars(subset)
        | {key: Nats(getattr(subset, key)) for key in (*ENTROPIES, "score")}
        | {"columns": [numbers[column] for column in subset.columns], "null": null}
    )


def _ranking(found: Selection, numbers: Sequence[int]) -> list[Row]:
    return [
        {
            "column": numbers[column],
            "name": found.names[column],
            "chosen": Score(found.chosen[column]),
            "stability": None if found.stability is None else Score(found.stability[column]),
        }
        for column in found.ranking.tolist()
    ]


def _shown(result: dict[str, Any], *, named: bool) -> Row:
    """Return what a terminal has room for."""
    subsets = []
    for row in result["subsets"]:
        shown = {key: row[key] for key in ("size", *ENTROPIES, "exhaustive")}
        if row["n_starts"]:
            shown["found_by"] = f"{row['n_found']} of {row['n_starts']} starts"
        if null := row["null"]:
            shown |= {"null_score": null["score"], "null_sd": null["score_sd"]}
        subsets.append(shown | {"columns": ", ".join(row["names"])})
    ranking = [
        {key: value for key, value in row.items() if value is not None and (named or key != "name")}
        for row in result["ranking"][: max(_RANKS_SHOWN, subsets[-1]["size"])]
        if row["chosen"].value
    ]
    best = {"best_tradeoff": result["best_tradeoff"] if len(subsets) > 1 else None}
    # Searched sizes have a column more, and the widest column must stay the last.
    keys = max((list(row) for row in subsets), key=len)
    subsets = [{key: row.get(key) for key in keys} for row in subsets]
    return result | best | {"subsets": subsets, "ranking": ranking}


def _write_all(
    table: PackedTable,
    sizes: Sequence[int],
    numbers: Sequence[int],
    names: Sequence[str],
    reporter: Reporter,
    threads: int | None,
    path: Path,
) -> None:
    """Write in batches, since the list may be far larger than memory."""
    numerals, names = list(map(str, numbers)), [printable(name) for name in names]
    with atomic_write(path) as file, progress_bar("Writing every subset") as progress:
        file.write(f"size,columns,names,{','.join(ENTROPIES)}\n".encode())
        for subsets, values in list_subsets(table, sizes, threads, progress):
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(
                (
                    len(columns),
                    " ".join([numerals[column] for column in columns]),
                    protect(" ".join([names[column] for column in columns])),
                    *row,
                )
                for columns, row in zip(
                    subsets.tolist(),
                    (values / nats_per(reporter.unit or "nats")).tolist(),
                    strict=True,
                )
            )
            file.write(text.getvalue().encode("utf-8", "backslashreplace"))


def _draw(found: Selection, ax: "Axes", unit: str) -> None:
    from olmcore.plots._selection import plot_ranking, plot_selection
    from olmcore.plots._style import side_by_side

    left, right = side_by_side(ax)
    plot_ranking(found, right)
    # Upright names take from the panels' height, and the legend must know what is left.
    figure = cast("Figure", left.figure)
    longest = max(len(tick.get_text()) for tick in right.get_xticklabels())
    figure.set_figheight(figure.get_figheight() + _INCHES_A_LETTER * longest)
    figure.draw_without_rendering()
    plot_selection(found, left, unit=unit)
