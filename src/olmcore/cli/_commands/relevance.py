"""Measure the resolution and relevance of samples, or compare several."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.cli._console import progress_bar
from olmcore.cli._names import distinct_names
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, InputPath
from olmcore.cli._report import Nats, Reporter, Row
from olmcore.cli._tables import TableReader, table_options
from olmcore.data._tables.table import Bins
from olmcore.measures._analysis import (
    MAX_REPLICATES,
    RelevanceCurve,
    Replicates,
    SampleAnalysis,
    analyse_sample,
    as_curve,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FREQUENCIES_SHOWN = 10


def _parse_bins(ctx: click.Context, param: click.Parameter, text: str | None) -> Bins:
    if text is None:
        return None
    try:
        return [float(edge) for edge in text.split(",")] if "," in text else int(text)
    except ValueError:
        raise click.BadParameter("give a number of bins, or edges such as 0,0.5,1.") from None


@click.command("relevance", cls=FileCommand)
@click.argument("data", type=InputPath(), nargs=-1, required=True)
@click.option(
    "--each-column",
    is_flag=True,
    help="Take each column as a sample of its own, such as the labels of one clustering.",
)
@click.option(
    "--bins",
    metavar="N|EDGES",
    callback=_parse_bins,
    help="Cut real numbers into N equal bins over the table's range, or at edges like 0,0.5,1.",
)
@whole_number(
    "--null",
    "n_null",
    minimum=0,
    maximum=MAX_REPLICATES,
    default=0,
    help="Also measure N copies with each column shuffled on its own.",
)
@whole_number(
    "--subsamples",
    "n_subsamples",
    minimum=0,
    maximum=MAX_REPLICATES,
    default=0,
    help="Estimate the standard errors from N random halves of the rows.",
)
@seed_option
@threads_option
@report_options()
@table_options(reduce=True)
def command(
    data: tuple[Path, ...],
    each_column: bool,
    bins: Bins,
    reporter: Reporter,
    reader: TableReader,
    **settings: Any,
) -> None:
    """Measure the resolution H[s] and the relevance H[k] of the rows of DATA.

    A row is a sample: bits, +-1, whole numbers or words. Real numbers need --threshold or --bins.
    Several files, the arrays of an .npz, or --each-column give a curve, with its highest relevance
    and its best trade-off, the largest H[s] + H[k].
    """
    results, origins = [], []
    for path in data:
        for name, values in _samples(path, reader, bins, each_column):
            with progress_bar(name) as progress:
                results.append(analyse_sample(values, name=name, progress=progress, **settings))
            origins.append((path, name))
            del values  # or it would stay in memory while the next is read
    names = distinct_names(origins)
    curve = as_curve([replace(each, name=name) for each, name in zip(results, names, strict=True)])

    result: dict[str, Any] = {
        "highest_relevance": curve.highest_relevance.name,
        "best_tradeoff": curve.best_tradeoff.name,
        "results": [_row(each) for each in curve.results],
    }
    shown = _show_one(curve.results[0]) if len(results) == 1 else _show_several(result, curve)
    reporter.report(result, shown=shown, draw=lambda ax: _draw(curve, ax, reporter.unit or "nats"))


def _samples(
    path: Path, reader: TableReader, bins: Bins, each_column: bool
) -> Iterator[tuple[str, NDArray[Any]]]:
    arrays = reader.arrays(path)
    for array in arrays:
        table = reader.states(path, array, bins)
        prefix = array if len(arrays) > 1 or "array" in reader.settings else None
        if not each_column:
            yield prefix or path.name, table.values
        elif reader.reduce:
            raise InputError("--reduce makes images, not labels. Give it or --each-column.")
        else:
            for index, number in enumerate(table.column_numbers):
                name = (table.names and table.names[index]) or f"column {number}"
                yield f"{prefix}:{name}" if prefix else name, table.values[:, index]
        del table


def _measures(result: SampleAnalysis) -> dict[str, Any]:
    return {
        "name": result.name,
        "n_samples": result.n_samples,
        "n_variables": result.n_variables,
        "n_states": result.n_states,
        "n_singletons": result.n_singletons,
        "resolution": Nats(result.resolution),
        "relevance": Nats(result.relevance),
        "max_relevance": Nats(result.max_relevance),
        "gap": Nats(result.gap),
    }


def _replicates(replicates: Replicates | None) -> Row | None:
    if replicates is None:
        return None
    counts = ("count", "n_samples")
    return {key: value if key in counts else Nats(value) for key, value in vars(replicates).items()}


def _row(result: SampleAnalysis) -> Row:
    return _measures(result) | {
        "null": _replicates(result.null),
        "subsample": _replicates(result.subsample),
        "frequencies": result.frequencies,
        "multiplicities": result.multiplicities,
    }


def _evidence(result: SampleAnalysis) -> dict[str, Nats]:
    """Return as much of the subsamples and the null as a terminal has room for."""
    values = {}
    if result.subsample:
        values["resolution_sd"] = Nats(result.subsample.resolution_sd)
        values["relevance_sd"] = Nats(result.subsample.relevance_sd)
    if result.null:
        values["null_resolution"] = Nats(result.null.resolution)
        values["null_relevance"] = Nats(result.null.relevance)
    return values


def _show_one(result: SampleAnalysis) -> Row:
    pairs = zip(result.frequencies, result.multiplicities, strict=True)
    rows: list[Row] = [{"k": k, "m_k": m} for k, m in pairs]
    if len(rows) > _FREQUENCIES_SHOWN:
        rows[_FREQUENCIES_SHOWN - 2 : -1] = [{"k": "...", "m_k": "..."}]
    shown = _measures(result) | _evidence(result)
    if result.null:
        shown["null_relevance_sd"] = Nats(result.null.relevance_sd)
    return shown | {"frequencies": rows}


def _show_several(result: dict[str, Any], curve: RelevanceCurve) -> Row:
    rows = [_measures(each) | _evidence(each) for each in curve.results]
    for row in rows:
        del row["n_singletons"], row["n_variables"]
    return result | {"results": rows}


def _draw(curve: RelevanceCurve, ax: "Axes", unit: str) -> None:
    from olmcore.plots._frequencies import plot_frequencies
    from olmcore.plots._relevance import plot_relevance
    from olmcore.plots._style import side_by_side

    if len(curve.results) == 1:
        ax, right = side_by_side(ax)
        plot_frequencies(curve.results[0], right)
    plot_relevance(curve, ax, unit=unit)
