"""The report on one or more samples, for every command that measures them."""

from typing import TYPE_CHECKING, Any

from olmcore.cli._options import whole_number
from olmcore.cli._report import Nats, Reporter, Row
from olmcore.measures._analysis import MAX_REPLICATES, RelevanceCurve, Replicates, SampleAnalysis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FREQUENCIES_SHOWN = 10

null_option = whole_number(
    "--null",
    "n_null",
    minimum=0,
    maximum=MAX_REPLICATES,
    default=0,
    help="Also measure N copies with each column shuffled on its own.",
)
subsamples_option = whole_number(
    "--subsamples",
    "n_subsamples",
    minimum=0,
    maximum=MAX_REPLICATES,
    default=0,
    help="Estimate the standard errors from N random halves of the rows.",
)


def report_curve(curve: RelevanceCurve, reporter: Reporter) -> None:
    """Print, write and draw the samples of `curve`, in its order."""
    result: dict[str, Any] = {
        "highest_relevance": curve.highest_relevance.name,
        "best_tradeoff": curve.best_tradeoff.name,
        "results": [_row(each) for each in curve.results],
    }
    shown = _show_one(curve.results[0]) if len(curve.results) == 1 else _show_several(result, curve)
    reporter.report(result, shown=shown, draw=lambda ax: _draw(curve, ax, reporter.unit or "nats"))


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
