"""The machine's own ln Z, H[s] and H[E], exact or estimated."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from olmcore import plots
from olmcore._analyses._annealing import Annealed, log_z_row
from olmcore._analyses._console import note, progress_bar, show_warning
from olmcore._analyses._report import Report, Row, entries, pick, plain, rows_of
from olmcore._analyses._settings import option, writes
from olmcore._errors import InputError
from olmcore._storage.tables import write_csv
from olmcore.rbm import (
    RBM,
    RBMSpectrum,
    SnapshotMeasures,
    check_fit,
    measure_spectrum,
    measure_trajectory,
)
from olmcore.rbm._exact.enumeration import MAX_EXACT_UNITS
from olmcore.rbm._measure import DEFAULT_SAMPLES, DEFAULT_TOLERANCE, METHODS
from olmcore.rbm._spectrum_result import LEVEL_COLUMNS

_PLANE = ("resolution", "relevance", "ideal_relevance", "null")


class SpectrumOfRBM(Annealed):
    """Measure the hidden states of MODEL: an .npz, a .mat or a file of the rbms package.

    This gives ln Z, the resolution H[s] and the relevance H[E], with E = -ln p(s) in bins of width
    --delta, beside the ideal limit and a null of independent units. A small model is enumerated,
    which takes twice as long with each hidden unit. A large one is estimated by annealing, with
    standard errors. --all gives the learning trajectory, in the same quantities at any size.
    """

    notes = """\
In the result, `relevance` is at the first --delta, and `binned` has it at each. `min_energy` and
`max_energy` are the range of E. --data adds the `log_likelihood` per row and the
`conditional_entropy` H[s|x], and `matches_data` says whether the machine's samples fall where the
data do, with a `mismatch_reason` if not. In --levels, `probability` is p(E), `degeneracy` is W(E),
and `clamped` is N(E): the rows of data whose most probable hidden state is in the bin. --plot draws
p(E).

--all takes one --delta, and --plot then draws the path through the plane. `snapshots` has a row
for each `epoch` or `update`. Its `relevance_is` says H[E] for the machine's own values and H[k]
for a sample's; the two cannot be compared. A sampled row has ln Z only with --data.
"""

    delta: tuple[float, ...] = option(
        (0.5,), "Width of an energy bin, always in nats. Repeat it for several widths."
    )
    method: str | None = option(
        None,
        "Enumerate, estimate, or choose by the size (auto, the default). With --all, sample gives "
        "the snapshots that are not enumerated a sample's H[s] and H[k] instead.",
        choices=[*METHODS, "sample"],
        budget=True,
    )
    levels: Path | None = writes("Write p(E), W(E) and N(E) of each bin, as .csv.", ".csv")
    all: bool = option(False, "Measure every snapshot or checkpoint, not only the last.")
    max_exact_hidden: int | None = option(
        None,
        f"Enumerate up to this many hidden units; by default {MAX_EXACT_UNITS}.",
        minimum=0,
        maximum=MAX_EXACT_UNITS,
    )
    samples: int = option(
        DEFAULT_SAMPLES,
        "Hidden states to draw for an estimate, at least; or for a sample.",
        budget=True,
    )
    max_sweeps: int | None = option(
        None,
        "The most sweeps of a chain in one stage, converged or not; in an estimate 100,000, "
        "falling to 20,000 for large models.",
        maximum=10**8,
        budget=True,
    )
    tolerance: float | None = option(
        None,
        f"Standard error of ln Z at which to stop, in nats; {DEFAULT_TOLERANCE} by default.",
        metavar="NATS",
        minimum=0,
    )

    def check(self) -> None:
        if self.all and (self.levels or len(self.delta) > 1):
            raise InputError(
                "--all takes one --delta, and no --levels. Those serve the last snapshot."
            )
        if not self.all and self.method == "sample":
            raise InputError(
                "--method sample needs --all. For one sample, use `olmcore rbm sample`."
            )

    def run(self) -> Report:
        machine = RBM.load(self.model, last_only=not self.all)
        trajectory, parameters = machine.trajectory_, machine.parameters_
        bits = self.read_visible(self.data, trajectory)
        if self.method == "exact" and parameters.n_hidden > MAX_EXACT_UNITS:
            raise InputError(
                f"{self.model}: has {parameters.n_hidden:,} hidden units, but at most "
                f"{MAX_EXACT_UNITS} can be enumerated. Use --method estimate."
            )
        about = {
            "model": self.model,
            **pick(parameters, "n_hidden", "n_visible"),
            "seed": self.seed,
        }
        settings = self.given("method", "max_exact_hidden", "max_sweeps", "tolerance", "chains")
        settings |= self.pick("time_limit", "seed", "threads")
        with progress_bar("Measuring") as progress:
            settings |= {"data": bits, "n_samples": self.samples, "progress": progress}
            if self.all:
                snapshots = measure_trajectory(trajectory, self.delta[0], **settings)
                match = self._match(machine, bits, snapshots[-1].spectrum)
                return self._history({**about, **match}, snapshots)
            found = measure_spectrum(parameters, self.delta, **settings)
        about |= {"update": trajectory.updates[-1]} if trajectory.updates else {}
        return _report(about, found, self._match(machine, bits, found))

    def _match(
        self, machine: RBM, bits: NDArray[np.uint8] | None, found: RBMSpectrum | None
    ) -> Row:
        """Check the final machine against any data, on any draws that gave its spectrum."""
        if bits is None:
            return {}
        check = check_fit(machine, bits, spectrum=found, **self.pick("seed", "threads"))
        row = pick(check, "independent_log_likelihood")
        if not (check.converged or (found.converged if found else check.log_likelihood_converged)):
            return {**row, "matches_data": None, "mismatch_reason": None}
        if not check.converged:
            show_warning(f"This machine is no model of these data. {check.reason}")
        return {**row, "matches_data": check.converged, "mismatch_reason": check.reason or None}

    def _history(self, about: Row, snapshots: Sequence[SnapshotMeasures]) -> Report:
        last = snapshots[-1]
        if last.delta is None:
            note(
                f"With {last.n_hidden:,} hidden units, the snapshots were sampled. A sample's H[s] "
                "and H[k] cannot be compared with the machine's own H[s] and H[E]: see --method "
                "auto."
            )

        how = pick(last, "n_samples" if last.delta is None else "delta")
        hidden = ["null_*", "own_*", "reason", "mismatch_reason", "*_converged"]
        return Report(
            {**about, **how, "snapshots": list(map(_snapshot_row, snapshots))},
            f"The path through the plane has {len(snapshots):,} snapshots.",
            lambda ax: plots.plot_trajectory(snapshots, ax, unit=self.unit),
            hidden=hidden + ["converged"] * (last.method == "exact"),
        )


def _report(about: Row, spectrum: RBMSpectrum, match: Row) -> Report:
    found = spectrum.normalisation
    values = {
        **about,
        **pick(spectrum, "method", "converged"),
        **log_z_row(found, spectrum._computed.log_likelihood),
        **match,
        **pick(spectrum, *_PLANE),
        **pick(spectrum.binned[0], "delta"),
        **entries(spectrum, without=["log_z", "log_likelihood"]),
        **(pick(found, "chains", "steps") if spectrum.method == "estimate" else {}),
        "binned": [entries(bins) | {"n_levels": len(bins.energy)} for bins in spectrum.binned],
    }
    levels = (
        {"delta": bins.delta, **row}
        for bins in spectrum.binned
        for row in rows_of(bins, *LEVEL_COLUMNS)
    )

    return Report(
        values,
        "The hidden states have H[s] = {resolution} and H[E] = {relevance}, where independent "
        "units would have H[E] = {null_relevance}.",
        lambda ax: plots.plot_spectrum(spectrum, ax),
        {"levels": partial(write_csv, rows=levels) if spectrum.converged else None},
        hidden=["*_converged", "mismatch_reason"],
    )


def _snapshot_row(snapshot: SnapshotMeasures) -> Row:
    spectrum, sampled = snapshot.spectrum, snapshot.method == "sampled"
    row = entries(snapshot._computed, without=["n_hidden", "delta", "n_samples"])
    row = {key: x for key, x in row.items() if plain(x) is not None or key in ("reason", "epoch")}
    row["relevance_is"] = "H[k]" if sampled else "H[E]"
    if spectrum is not None and snapshot.log_z is not None:
        row |= log_z_row(spectrum.normalisation, spectrum._computed.log_likelihood)
    if spectrum is not None:
        row |= {"own": pick(spectrum, *_PLANE, "converged")} if sampled else pick(spectrum, *_PLANE)
    return row
