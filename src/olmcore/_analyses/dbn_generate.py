"""Generate visible samples from any layer of a deep belief network."""

import math
from pathlib import Path

from olmcore._analyses._analysis import Analysis
from olmcore._analyses._console import progress_bar
from olmcore._analyses._generated_files import choose_writer
from olmcore._analyses._generating import Generates, as_shape, report_generated
from olmcore._analyses._report import Report
from olmcore._analyses._settings import option, writes
from olmcore._analyses._tables import ReadsBits
from olmcore._analyses._visible import read_visible
from olmcore._errors import InputError
from olmcore.data._tables.levels import recorded_levels
from olmcore.rbm import DBN, Trajectory


class GenerateFromDBN(Generates, Analysis, ReadsBits):
    """Generate visible samples from one layer of MODEL, a deep belief network.

    That layer is drawn from its own RBM, and each layer below from the one above it. Only if the
    result says converged can the samples be taken to follow the model.
    """

    without = ("unit",)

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
        sides = None if self.shape is None else as_shape(self.shape, network.n_features_in_)
        levels = recorded_levels(self.model)
        write = None if self.states is None else choose_writer(self.states, lowest, levels)
        rows = read_visible(self.start, self.reader, self.model, lowest, self.weights)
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
