"""Ask whether a model is critical: its specific heat against temperature."""

from pathlib import Path
from typing import Any, Literal

from olmcore import plots
from olmcore._analyses._analysis import Analysis, Seeded
from olmcore._analyses._any_model import Sweeping, TakesModel, masked
from olmcore._analyses._console import note, progress_bar
from olmcore._analyses._report import Report, entries, pick, rows_of
from olmcore._analyses._rows import Grouped
from olmcore._analyses._settings import option, positional
from olmcore._analyses._tables import ReadsBits, ReadsLayout
from olmcore._analyses._weights import Weighted
from olmcore._errors import InputError, blaming
from olmcore.models import SpecificHeat, specific_heat
from olmcore.models._files import as_law


class Heat(Sweeping, Grouped, Weighted, Seeded, Analysis, TakesModel):
    """Heat and cool MODEL, an Ising model or an RBM, and find its specific heat and ln W(E).

    At temperature T a state has a probability in proportion to p(s)^(1/T), so T = 1 is the model
    itself. The specific heat of n units is Var(E) / (n T^2), with E = -ln p(s). The states are an
    Ising model's spins, or an RBM's hidden units.

    A tall peak near T = 1 is often read as criticality. It does not prove it: an input that many
    units share gives one too. An estimate covers only the temperatures that it can vouch for.
    """

    without = ("unit",)

    model: Path = positional()
    data: Path | None = option(
        None,
        "The rows to which the model was fitted. It is fitted again to resampled rows, for errors "
        "that include the data's size, and to independent columns, for a null.",
    )
    refits: int = option(
        10, "With --data, the fits to resampled rows: at least 3, or 0 for none.", minimum=0
    )
    method: Literal["auto", "exact", "estimate"] = option(
        "auto",
        "Count the states, or sample them. auto is exact where that takes seconds.",
        budget=True,
    )
    delta: float = option(0.5, "Width of a bin of ln W(E), in nats.")

    def check(self) -> None:
        of_rows = (name for name in ReadsBits.parameters() if name not in ReadsLayout.parameters())
        unused = self.given("refits", "groups", "independent", "weights", *of_rows)
        if unused and self.data is None:
            raise InputError(f"--{next(iter(unused)).replace('_', '-')} needs rows. Add --data.")

    def run(self) -> Report:
        model = self.read_any_model(self.model, has_rows=self.data is not None)
        settings = self.pick("method", "delta", "sweeps", "seed", "threads")
        if self.data:
            law = as_law(model)
            reader, read = self.reading_for(law, self.model, self.data)
            table, weights, rows = self.read_arranged(reader, self.data, self.weights, read)
            settings |= {"data": masked(table, reader), "columns": table.names, "groups": rows}
            settings |= {"weights": weights, "refits": self.refits}
            with blaming(self.data):
                law.encode(settings["data"], table.names)
        with progress_bar("Heating") as progress:
            found = specific_heat(model, progress=progress, **settings)
        null = found.null
        of_null = f"The null: {null.reason}" if null and null.reason else ""
        for sentence in filter(None, (found.rows, found.note, of_null)):
            note(sentence)

        values = {
            "model": self.model,
            "data": self.data,
            **entries(found, "peak", "peak_converged"),
            "null": null and pick(null, "specific_heat", "peak", "converged"),
            "curve": [row for row in _table(found.curve) if row["specific_heat"].value >= 0],
            "curve_converged": True,  # It has only the temperatures that hold.
            "levels": _table(found.levels),
        }
        hidden = ["curve", "levels", "rows", "note", "*_converged"]
        hidden += ["n_refits"] * (not self.data) + ["m??_temperature"] * (found.method == "exact")
        return Report(values, _summary(found), lambda ax: plots.plot_heat(found, ax), hidden=hidden)


def _table(result: Any) -> list[dict[str, Any]]:
    return rows_of(result, *result._table())


def _summary(found: SpecificHeat) -> str:
    said = "The specific heat is {specific_heat} at T = 1"
    if not found.peak:
        return f"{said}, and has no peak at the temperatures covered."
    said += ", and peaks at T = {peak_temperature}, where it is {peak_specific_heat}."
    if found.null and found.null.peak:
        said += (
            " With independent columns it peaks at T = {null_peak_temperature}, where it is "
            "{null_peak_specific_heat}."
        )
    return said
