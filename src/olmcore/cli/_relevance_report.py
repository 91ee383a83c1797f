"""The report on one or more samples, for every command that measures them."""

from typing import TYPE_CHECKING, Any

from olmcore.cli._console import note
from olmcore.cli._options import whole_number
from olmcore.cli._report import Nats, Reporter, Row, Score
from olmcore.measures._analysis import MAX_REPLICATES, Replicates, SampleAnalysis
from olmcore.measures._comparison import TRADEOFF, Deficit, RelevanceCurve, deficits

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
        "highest_relevance_ties": [each.name for each in curve.highest_relevance_ties],
        "best_tradeoff_ties": [each.name for each in curve.best_tradeoff_ties],
        "results": list(map(_row, curve.results, deficits(curve, TRADEOFF))),
    }
    if biased := [each.name for each in curve.results if each.labels and not each.labels.converged]:
        note(
            f"States repeat so seldom in {', '.join(biased)} that much of the label information "
            "is chance. Compare it with its null."
        )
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


def _label_information(result: SampleAnalysis) -> Row:
    if (labels := result.labels) is None:
        return {"label_information": None}
    return {
        "label_information": Nats(labels.information),
        "label_information_error": Nats(labels.information_error),
        "label_information_null": Nats(labels.null),
        "label_information_excess": Nats(labels.excess),
        "label_information_converged": labels.converged,
        "label_information_reason": labels.reason,
        "label_entropy": Nats(labels.entropy),
    }


def _exponent(result: SampleAnalysis) -> Row:
    fit = result.power_law
    return {
        "exponent": Score(fit.exponent),
        "exponent_error": Score(fit.exponent_error),
        "exponent_min_frequency": fit.min_frequency,
        "exponent_converged": fit.converged,
        "exponent_reason": fit.reason,
    }


def _row(result: SampleAnalysis, deficit: Deficit) -> Row:
    return _measures(result) | {
        "null": _replicates(result.null),
        "subsample": _replicates(result.subsample),
        "frequencies": result.frequencies,
        "multiplicities": result.multiplicities,
        **_exponent(result),
        **_label_information(result),
        "tradeoff_deficit": Nats(deficit.value),
        "tradeoff_deficit_error": Nats(deficit.error),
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
    shown |= {**_exponent(result), **_label_information(result)}
    # A reason says as much, where there is one.
    return {key: shown[key] for key in shown if not key.endswith("_converged")} | {
        "frequencies": rows
    }


def _show_several(result: dict[str, Any], curve: RelevanceCurve) -> Row:
    rows = [_measures(each) | _evidence(each) for each in curve.results]
    for row, each in zip(rows, curve.results, strict=True):
        del row["n_singletons"], row["n_variables"]
        fit = each.power_law
        row["exponent"] = Score(fit.exponent if fit.converged else None)
        row["exponent_error"] = Score(fit.exponent_error if fit.converged else None)
        row["from_k"] = fit.min_frequency if fit.converged else None
        if each.labels:
            row["label_information"] = Nats(each.labels.information)
            row["label_null"] = Nats(each.labels.null)
    lone = [key for key in result if key.endswith("_ties") and len(result[key]) == 1]
    return result | dict.fromkeys(lone) | {"results": rows}


def _draw(curve: RelevanceCurve, ax: "Axes", unit: str) -> None:
    from olmcore.plots._frequencies import plot_frequencies
    from olmcore.plots._relevance import plot_relevance
    from olmcore.plots._style import side_by_side

    if len(curve.results) == 1:
        ax, right = side_by_side(ax)
        plot_frequencies(curve.results[0], right, power_law=curve.results[0].power_law)
    plot_relevance(curve, ax, unit=unit)
