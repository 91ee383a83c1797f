"""Generate visible samples from any layer of a deep belief network."""

import math
from pathlib import Path

from olmcore._analyses._console import progress_bar
from olmcore._analyses._generated_files import choose_writer
from olmcore._analyses._generating import Generates, as_shape, report_generated
from olmcore._analyses._report import Report
from olmcore._analyses._settings import option, writes
from olmcore._errors import InputError
from olmcore.rbm import DBN, Trajectory


class GenerateFromDBN(Generates):
    """Generate visible samples from one layer of MODEL, a deep belief network.

    That layer is drawn from its own RBM, and each layer below from the one above it. Only if the
    result says converged can the samples be taken to follow the model.
    """

    layer: int | None = option(
        None, "The hidden layer to start from, from 1; by default the deepest."
    )
    states: Path | None = writes(
        "Write the samples, as .npy or .csv.", ".npy", ".csv", product=True
    )

    def check(self) -> None:
        self.check_source()
        if self.plot and not self.shape:
            raise InputError("--plot draws images. Give their --shape.")

    def run(self) -> Report:
        network = DBN.load(self.model)
        lowest = Trajectory((math.nan,), network.machines_[:1], columns=network.columns_)
        sides = as_shape(self.shape, network.n_features_in_)
        write = None if self.states is None else choose_writer(self.states, lowest, self.model)
        rows = self.read_visible(self.start, lowest)
        settings = self.pick("layer", "sweeps", "max_sweeps", "seed", "threads")
        with progress_bar("Generating") as progress:
            made = network.generate(
                n_samples=self.samples, start=rows, progress=progress, **settings
            )
        about = {
            "model": self.model,
            "layer": self.layer or len(network.machines_),
            "seed": self.seed,
        }
        return report_generated(made, about, write, sides)
