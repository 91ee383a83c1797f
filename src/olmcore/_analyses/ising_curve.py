"""Trace relevance against resolution, for a family or your own couplings."""

import math
from functools import partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from olmcore import plots
from olmcore._analyses._analysis import Analysis, Seeded
from olmcore._analyses._console import progress_bar
from olmcore._analyses._couplings import ReadsCouplings
from olmcore._analyses._report import Measured, Report, Row, entries, pick
from olmcore._analyses._settings import option, writes
from olmcore._errors import InputError
from olmcore._result import WIDTH, nats_per
from olmcore._storage.tables import write_columns
from olmcore.ising import (
    IsingModel,
    MachineMeasures,
    family_couplings,
    family_spectrum,
    measure_machine,
)
from olmcore.ising._exact.families import MAX_SPINS, Family, family_settings
from olmcore.ising._measure import Method
from olmcore.ising._model import MAX_MODEL_SPINS
from olmcore.ising._sampling.estimate import MAX_SWEEPS, MIN_SWEEPS
from olmcore.measures import Spectrum

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class IsingCurve(Seeded, Analysis, ReadsCouplings):
    """Trace the relevance H[E] against the resolution H[s] of an Ising machine.

    The energy is E(s) = -sum_{i<j} J_ij s_i s_j - sum_i h_i s_i, and p(s) ~ exp(-J E(s)) for a
    coupling J from 0 to infinity. Give --family with --spins, or --couplings.

    A model that is too large to solve is sampled by replica exchange. Each result then comes with
    its standard error, and `max_coupling` says how far the curve holds if it has not converged.
    """

    notes = """\
In the result, `ground_energy` and `n_levels` are at J = 1, which is the model as written; with
real couplings the levels are the occupied bins. `peak` is the point of highest relevance. `msr` is
the area under the curve, always in bits squared, and `stochastic_complexity` the integral of the
energy's standard deviation over J.

--levels writes `energy`, `degeneracy` and `log_degeneracy`, and --curve writes `coupling`,
`resolution` and `relevance` at 400 points; both leave out what does not hold.
--plot draws the curve, its peak and the point of --at.
The options for tables apply to --couplings; --separator and --decimal apply to --fields too.
"""

    family: Family | None = option(
        None, "One of the paper's architectures.", choices=list(MAX_SPINS)
    )
    spins: int | None = option(None, "The family's number of spins.", minimum=2)
    ell: int | None = option(
        None,
        "The family's parameter. By default N/2 for the star, and 1 for the recursive model.",
        metavar="L",
        minimum=0,
    )
    couplings: Path | None = option(
        None, f"Your own matrix or edge list, of at most {MAX_MODEL_SPINS:,} spins."
    )
    delta: float | None = option(
        None, "Width of a bin of -ln p(s), in nats. Real couplings need it."
    )
    at: float | None = option(None, "Also measure at this coupling.", metavar="J")
    method: Method = option(
        "auto",
        "auto is exact up to 40 spins and for nested or narrow sparse models, and else estimates.",
        budget=True,
    )
    sweeps: int | None = option(
        None,
        "The most sweeps of an estimate, which stops sooner once it is precise. By default "
        "262,144, and fewer for large models.",
        minimum=MIN_SWEEPS,
        maximum=MAX_SWEEPS,
        budget=True,
    )
    time_limit: float | None = option(
        None,
        "Stop an estimate after about this long, and let auto estimate what it could not count in "
        "that time. A seed then no longer fixes the result.",
        metavar="SECONDS",
        minimum=0,
        budget=True,
    )
    levels: Path | None = writes("Write W(E), as .csv.", ".csv")
    curve: Path | None = writes("Write the curve's points, as .csv.", ".csv")

    def check(self) -> None:
        if self.family and self.spins and not self.couplings:
            source, others = "--family", self.given(*ReadsCouplings.parameters())
        elif self.couplings and not self.family:
            source, others = "--couplings", self.given("spins", "ell")
        else:
            raise InputError("Give either --family with --spins, or --couplings.")
        for name in others:
            raise InputError(
                f"--{name.replace('_', '-')} does not go with {source}. Leave one of them out."
            )

    def run(self) -> Report:
        machine, about = self._machine()
        settings = self.pick("at", "method", "sweeps", "time_limit", "seed", "threads")
        with progress_bar("Counting states") as progress:
            found = measure_machine(machine, self.delta, progress=progress, **settings)
        estimated = found.method == "estimate"

        def draw(ax: "Axes") -> None:

            doubt: dict[str, Any] = {"errors": found.errors, "max_coupling": found.max_coupling}
            plots.plot_curve(
                found.spectrum,
                ax,
                unit=self.unit,
                peak=found.peak,
                at=found.at,
                **doubt if estimated else {},
            )

        return Report(
            {
                **about,
                "n_levels": found.levels.n_levels if found.levels and found.converged else None,
                "ground_energy": _whole(found.spectrum.ground_energy) if found.converged else None,
                "delta": Measured(self.delta, WIDTH),
                **pick(found, "peak"),
                **entries(found),
                **(pick(found, "at")["at"] or {}),
                **({} if found.converged else _verdicts(found)),
                "sweeps": found.sweeps or None,
            },
            "The relevance peaks at H[E] = {peak_relevance}, where H[s] = {peak_resolution} and "
            "J = {peak_coupling}.",
            draw,
            {
                "curve": partial(_write_curve, found, self.unit),
                "levels": partial(_write_levels, found),
            },
            hidden=[
                "resolution_converged",
                "relevance_converged",
                "coupling_converged",
                *["converged"] * (not estimated),
            ],
        )

    def _machine(self) -> tuple[Spectrum | IsingModel, Row]:
        if self.couplings is not None:
            model = self.read_model(self.couplings)
            return model, {"couplings": self.couplings, **pick(model, "n_spins", "coding")}
        assert self.family and self.spins
        spins, ell = family_settings(self.family, self.spins, self.ell)
        about = {
            "family": self.family,
            "n_spins": spins,
            "ell": None if self.family == "ferromagnet" else ell,
        }
        if self.method == "estimate":
            return IsingModel(family_couplings(self.family, spins, ell)), about
        return family_spectrum(self.family, spins, ell), about


def _verdicts(found: MachineMeasures) -> Row:
    """Say which points lie on the part of the curve that holds."""
    points = {"peak": found.peak} | dict.fromkeys(vars(found.at) if found.at else (), found.at)
    return {
        f"{name}_converged": bool(point and not math.isnan(point.resolution))
        for name, point in points.items()
    }


def _whole(energy: float) -> float:
    return int(energy) if energy.is_integer() else energy


def _write_levels(found: MachineMeasures, path: Path) -> None:
    if (levels := found.levels) is None:
        raise InputError("--levels: there are too many bins to list. Raise --delta.")
    columns = {
        "energy": map(_whole, levels.energy.tolist()),
        "degeneracy": levels.degeneracy or [None] * levels.n_levels,
        "log_degeneracy": levels.log_degeneracy.tolist(),
    }
    if found.method == "estimate":
        columns["log_degeneracy_error"] = found.log_degeneracy_error().tolist()
    holds = levels.energy >= found.lowest_energy()
    write_columns(path, {name: compress(cells, holds) for name, cells in columns.items()})


def _write_curve(found: MachineMeasures, unit: str, path: Path) -> None:
    table = found._table()
    table |= {name: table[name] / nats_per(unit) for name in table if name.startswith("re")}
    table["unit"] = [unit] * len(table["holds"])
    names = ["coupling", "resolution", "relevance", "unit"]
    names += ["resolution_error", "relevance_error", "holds"] * (found.method == "estimate")
    write_columns(path, {name: table[name] for name in names})
