"""Generate visible samples: images, sequences or rows of a table."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from olmcore._analyses._console import note, progress_bar
from olmcore._analyses._generated_files import SUFFIXES, choose_writer
from olmcore._analyses._generating import Generates, as_shape, report_generated
from olmcore._analyses._report import Report
from olmcore._analyses._settings import option, writes
from olmcore._errors import InputError
from olmcore.rbm import (
    RBM,
    GeneratedSamples,
    MomentComparison,
    Trajectory,
    compare_moments,
    generate,
    sequence_weights,
)
from olmcore.rbm._sampling.sample import METHODS


class GenerateFromRBM(Generates):
    """Generate visible samples from MODEL, an RBM with binary or Potts units.

    They come from equilibrium, or with --start from chains that start on data, and `source` says
    which. Only if the result says converged can they be taken to follow the model. --plot draws
    them as images if given --shape, and otherwise their means and correlations against the data's.
    """

    states: Path | None = writes(
        "Write the samples, as .npy, .csv, or for an alignment .fasta, .fa or .faa.",
        *SUFFIXES,
        product=True,
    )
    method: str = option(
        "auto",
        "For equilibrium: exact draws, Markov chains, or whichever suits the model's size.",
        choices=METHODS,
        budget=True,
    )
    data: Path | None = option(
        None,
        "Data from which to search for the machine's modes too, and whose means and correlations "
        "the samples' are compared with; by default, --start's.",
        metavar="FILE",
    )

    def check(self) -> None:
        self.check_source(self.method)
        if self.plot and not (self.shape or self.data or self.start):
            raise InputError("--plot needs --shape to draw images, or --data to compare with.")

    def run(self) -> Report:
        trajectory = RBM.load(self.model, last_only=True).trajectory_
        parameters = trajectory.final
        sides = as_shape(self.shape, parameters.n_visible)
        write = None if self.states is None else choose_writer(self.states, trajectory, self.model)
        rows, starts = self.read_visible(self.data or self.start, trajectory), None
        if self.start is not None:
            starts = self.read_visible(self.start, trajectory) if self.data else rows
        settings = self.pick("sweeps", "method", "max_sweeps", "seed", "threads")
        with progress_bar("Generating") as progress:
            made = generate(
                parameters, self.samples, data=rows, start=starts, progress=progress, **settings
            )
        moments = None
        if not (made.converged or self.start):
            note("To begin the chains on data instead, give --start.")
        elif rows is not None:
            moments = _compare(trajectory, made, rows, self.threads)
        about: dict[str, object] = {
            "model": self.model,
            "units": "potts" if parameters.is_potts else "binary",
            "seed": self.seed,
        }
        about |= {key: moments and getattr(moments, key) for key in ("means_r", "correlations_r")}
        return report_generated(made, about, write, sides, moments)


def _compare(
    trajectory: Trajectory, made: GeneratedSamples, rows: NDArray[np.uint8], threads: int | None
) -> MomentComparison:
    weights = None
    if identity := trajectory.settings.get("identity"):
        note(f"The data are weighted as in training, at an identity of {identity}.")
        weights = sequence_weights(rows, identity, threads=threads)
    return compare_moments(trajectory.final, made, rows, sample_weight=weights)
