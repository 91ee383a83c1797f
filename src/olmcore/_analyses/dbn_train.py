"""Train a deep belief network."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from olmcore._analyses._analysis import Analysis, Seeded
from olmcore._analyses._console import progress_bar
from olmcore._analyses._report import (
    Report,
)
from olmcore._analyses._settings import REQUIRED, option, positional
from olmcore._analyses._training import Learning, model_output, resumable
from olmcore._analyses._visible import ReadsActivities, read_activities
from olmcore._analyses._weights import (
    Weighted,
    read_weighted,
)
from olmcore._errors import InputError
from olmcore.rbm import DBN

if TYPE_CHECKING:
    pass


def _parse_layers(text: str) -> list[int]:
    sizes = text.replace(",", " ").split()
    if not sizes or not all(size.isdecimal() and size[0] != "0" for size in sizes):
        raise InputError("give the units of each hidden layer, such as 120,40,16.")
    return list(map(int, sizes))


class TrainDBN(Learning, Weighted, Seeded, Analysis, ReadsActivities):
    """Train a deep belief network on DATA, a table of bits with a row for each sample.

    Each layer is an RBM that learns the activity of the layer below, with the same settings. A run
    that was stopped resumes when the same command is given again.
    """

    without = ("unit", "plot")

    data: Path = positional()
    layers: list[int] = option(
        REQUIRED,
        "Units in each hidden layer, from the data upwards, such as 120,40,16.",
        metavar="LIST",
        parse=_parse_layers,
    )
    output: Path = model_output()

    def run(self) -> Report:
        network = DBN(self.layers, seed=self.seed, **self.learning)
        read = partial(read_activities, path=self.data, probabilities=self.probabilities)
        table, counts = read_weighted(self.reader, self.data, self.weights, read)
        with resumable(self.output, self.inputs(), len(self.layers)) as checkpoint:
            with progress_bar("Training") as progress:
                network.fit(
                    table.values,
                    sample_weight=counts,
                    threads=self.threads,
                    checkpoint=checkpoint,
                    progress=progress,
                )
            network.columns_ = table.names
            network.save(self.output)
        n_samples, n_visible = table.values.shape
        return Report(
            {
                "model": self.output,
                "n_samples": n_samples,
                "n_visible": n_visible,
                **network.settings_,
            },
            "A network with layers of {layers} units was trained on {n_samples} rows.",
        )
