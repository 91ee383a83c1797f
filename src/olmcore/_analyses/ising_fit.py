"""Fit couplings and fields to data: the pairwise maximum-entropy model."""

from functools import partial
from pathlib import Path

from olmcore import plots
from olmcore._analyses._analysis import Analysis, Seeded
from olmcore._analyses._console import note, progress_bar
from olmcore._analyses._report import Measured, Report, entries, pick
from olmcore._analyses._rows import Grouped
from olmcore._analyses._settings import option, positional, writes
from olmcore._analyses._tables import ReadsBits, TableReader
from olmcore._analyses._weights import Weighted
from olmcore._errors import blaming
from olmcore._result import WIDTH
from olmcore.data._tables.levels import record_levels
from olmcore.ising import fit_pairwise
from olmcore.ising._model import Coding
from olmcore.ising._pairwise.optimum import FitMethod
from olmcore.ising._sampling.estimate import MAX_SWEEPS, MIN_SWEEPS


class IsingFit(Weighted, Grouped, Seeded, Analysis, ReadsBits):
    """Fit the Ising model that has the means and pair correlations of DATA.

    DATA has a row for each sample, and 2 to 2,048 binary columns. The model is p(s) ~ exp(sum_{i<j}
    J_ij s_i s_j + sum_i h_i s_i), with a spin for each column. `captured` is the share of the
    dependence between the columns (their multi-information) that it explains, or a range if the
    rows are too few. `misfit` is the error of its means and correlations, in units of the data's
    sampling error. `resolution` and `relevance` place it on its own curve, at J = 1.
    """

    data: Path = positional()
    coding: Coding = option("spin", "Whether to give J and h for +-1 spins or for 0/1 units.")
    fields: bool = option(True, "Whether to fit h, or hold it at 0.")
    symmetrise: bool = option(
        False, "Take each row flipped as well, as for votes whose sides have no fixed meaning."
    )
    l2: float | None = option(
        None,
        "Subtract X (sum J^2 + sum h^2) / 2, for +-1 spins, from the mean log-likelihood. By "
        "default it is chosen by cross-validation where the plain fit, 0, overfits or is infinite.",
        metavar="X",
    )
    l2_fields: float | None = option(None, "Take this in place of --l2 for h.", metavar="X")
    held_out: float = option(
        0.0,
        "Leave this share of the rows out of the fit, and give their log-likelihood.",
        metavar="SHARE",
    )
    method: FitMethod = option(
        "auto",
        "Sum over all states (at most 30 columns), or refine the pseudo-likelihood by sampling. "
        "auto is exact up to 26 columns.",
        budget=True,
    )
    steps: int | None = option(
        None,
        "Steps in the first of up to three rounds of refinement by sampling. By default 150 to "
        "2,000, more for more rows.",
        minimum=2,
        budget=True,
    )
    delta: float = option(0.5, "Width of a bin of -ln p(s) for the relevance, in nats.")
    sweeps: int | None = option(
        None,
        "Most sweeps for estimating ln Z and the curve of more than 30 columns. By default 1,024 "
        "to 16,384, and then as many as in ising curve if those do not reach the peak.",
        minimum=MIN_SWEEPS,
        maximum=MAX_SWEEPS,
        budget=True,
    )
    time_limit: float | None = option(
        None,
        "Refine and measure the fit for about this long at most. A seed then no longer fixes "
        "the result.",
        metavar="SECONDS",
        minimum=0,
        budget=True,
    )
    save: Path | None = writes(
        "Write `couplings`, `couplings_error` and `fields`, in an .npz file.", ".npz", product=True
    )

    def run(self) -> Report:
        read = partial(TableReader.binary, path=self.data)
        table, weights, rows = self.read_arranged(self.reader, self.data, self.weights, read)
        settings = self.pick(
            "coding", "fields", "symmetrise", "l2", "l2_fields", "held_out", "method"
        )
        settings |= self.pick("steps", "delta", "sweeps", "time_limit", "seed", "threads")
        names = table.names or list(table.column_numbers)
        with blaming(self.data), progress_bar("Fitting") as progress:
            fit = fit_pairwise(
                table.values,
                weights=weights,
                groups=rows,
                names=names,
                progress=progress,
                **settings,
            )
        if fit.method == "sampled":
            note("Fitted by pseudo-likelihood refined by sampling, so the model is approximate.")
        for sentence in filter(None, (fit.split, fit.l2_reason)):
            note(sentence)

        def save(path: Path) -> None:
            fit.save(path)
            record_levels(path, table.levels)

        curve = fit.curve
        values = {
            "data": self.data,
            **pick(fit.model, "n_spins", "coding"),
            **entries(fit),
            "n_samples": int(fit.n_samples) if fit.n_samples.is_integer() else fit.n_samples,
            "delta": Measured(self.delta, WIDTH),
            **pick(curve, "peak"),
            "peak_converged": fit.converged and curve.max_coupling > curve.peak.coupling,
        }
        # Without a penalty, the misfit of an exact fit is rounding.
        exact = ["peak_converged", *["*misfit", "largest_gap"] * (not fit.l2)]
        return Report(
            values,
            "The pairwise model has a log-likelihood of {log_likelihood} a row, with H[s] = "
            "{resolution} and H[E] = {relevance}.",
            lambda ax: plots.plot_pairwise_fit(fit, ax, unit=self.unit),
            {"save": save},
            hidden=[
                "split",
                "l2_reason",
                *["l2_fields"] * (fit.l2 == fit.l2_fields),
                *exact * (fit.method == "exact"),
            ],
        )
