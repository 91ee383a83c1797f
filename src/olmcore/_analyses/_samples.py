"""The report on one or more samples, for every analysis that measures them."""

from functools import partial
from typing import TYPE_CHECKING, Any

from olmcore import plots
from olmcore._analyses._analysis import Seeded
from olmcore._analyses._console import note
from olmcore._analyses._report import Report, Row, entries, nats, pick
from olmcore._analyses._settings import option
from olmcore.measures import RelevanceCurve, SampleAnalysis
from olmcore.measures._analysis import MAX_REPLICATES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FREQUENCIES_SHOWN = 10
_TOO_WIDE = ("n_singletons", "n_variables", "label_entropy", "*_excess", "*_reason", "rows")


class Replicated(Seeded):
    """The settings of a sample's null and errors."""

    null: int = option(
        0,
        "Also measure N copies with each column shuffled on its own.",
        minimum=0,
        maximum=MAX_REPLICATES,
    )
    subsamples: int = option(
        0,
        "Estimate the standard errors from N random halves of the rows.",
        minimum=0,
        maximum=MAX_REPLICATES,
    )


def report_samples(curve: RelevanceCurve, unit: str) -> Report:
    """Return the report on the samples of `curve`, in its order."""
    if biased := [each.name for each in curve.results if each.labels and not each.labels.converged]:
        note(
            f"States repeat so seldom in {', '.join(biased)} that the label information is only "
            "a range."
        )
    rows = [
        _row(each) | {"tradeoff_deficit": nats(deficit), "tradeoff_deficit_error": nats(error)}
        for each, (deficit, error) in zip(curve.results, curve.tradeoff_deficits, strict=True)
    ]
    winners = ("highest_relevance", "best_tradeoff")
    values = {key: getattr(curve, key).name for key in winners}
    values |= {
        f"{key}_ties": [each.name for each in getattr(curve, f"{key}_ties")] for key in winners
    }
    hidden = ["*_converged", "multiplicities", "tradeoff_deficit", "*_count", "*_n_samples"]
    hidden += ["subsample_resolution", "subsample_relevance", "null_resolution_sd"]
    if len(rows) == 1:
        summary = (
            "The rows have a resolution H[s] of {resolution} and a relevance H[k] of "
            "{relevance}, where the most is {max_relevance}."
        )
        shown = rows[0] | {"frequencies": _frequencies(curve.results[0])}
    else:
        summary = (
            "{highest_relevance} has the highest relevance, and {best_tradeoff} the best trade-off."
        )
        hidden += [*_TOO_WIDE, "frequencies", "null_relevance_sd"]
        hidden += [f"{key}_ties" for key in winners if len(values[f"{key}_ties"]) == 1]
        shown = None
        if curve.results[-1].rows:
            note(curve.results[-1].rows)
    draw = partial(_draw, curve, unit)
    return Report(values | {"results": rows}, summary, draw, hidden=hidden, shown=shown)


def _row(result: SampleAnalysis) -> dict[str, Any]:
    row = pick(result, "name") | entries(result, "n_singletons", "gap", "null", "subsample")
    row |= pick(result, "frequencies", "multiplicities")
    row |= _about("exponent", entries(result.power_law, without=["n_states"]))
    if result.power_law.exponent_error is None:
        row["exponent"] = None
    if result.labels is None:
        return row | {"label_information": None}
    labels = _about("information", entries(result.labels, "excess", without=["entropy"]))
    return row | {f"label_{k}": v for k, v in (labels | pick(result.labels, "entropy")).items()}


def _about(name: str, values: Row) -> dict[str, Any]:
    return {key if key.startswith(name) else f"{name}_{key}": x for key, x in values.items()}


def _frequencies(result: SampleAnalysis) -> list[Row]:
    pairs = zip(result.frequencies, result.multiplicities, strict=True)
    rows: list[Row] = [{"k": k, "m_k": m} for k, m in pairs]
    if len(rows) > _FREQUENCIES_SHOWN:
        rows[_FREQUENCIES_SHOWN - 2 : -1] = [{"k": "...", "m_k": "..."}]
    return rows


def _draw(curve: RelevanceCurve, unit: str, ax: "Axes") -> None:
    from olmcore.plots._style import side_by_side

    if len(curve.results) == 1:
        ax, right = side_by_side(ax)
        plots.plot_frequencies(curve.results[0], right, power_law=curve.results[0].power_law)
    plots.plot_relevance(curve, ax, unit=unit)
