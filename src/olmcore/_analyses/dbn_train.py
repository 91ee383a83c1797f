"""Train a deep belief network."""

from functools import partial
from pathlib import Path

from olmcore._analyses._console import note
from olmcore._analyses._report import Report
from olmcore._analyses._settings import REQUIRED, option
from olmcore._analyses._training import Training, model_output, verdict_on
from olmcore._analyses._visible import read_activities
from olmcore._errors import InputError
from olmcore.rbm import DBN

_CHOSEN = ("method", "epochs", "l2", "choice")


def _parse_layers(text: str) -> list[int]:
    sizes = text.replace(",", " ").split()
    if not sizes or not all(size.isdecimal() and size[0] != "0" for size in sizes):
        raise InputError("give the units of each hidden layer, such as 120,40,16.")
    return list(map(int, sizes))


class TrainDBN(Training):
    """Train a deep belief network on DATA, a table of bits with a row for each sample.

    Each layer is an RBM that learns the activity of the layer below, with the same settings. A run
    that was stopped resumes when the same command is given again.
    """

    without = ("plot",)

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
        table, counts, rows = self.read_arranged(self.reader, self.data, self.weights, read)
        self.train(network, table, self.output, sample_weight=counts, groups=rows)
        if any(rows.description in used.get("choice", "") for used in network.used_):
            note(rows.description)
        n_samples, n_visible = table.values.shape
        machines = [
            {"layer": number, **{key: used.get(key) for key in _CHOSEN}, **verdict_on(check)}
            for number, (used, check) in enumerate(
                zip(network.used_, network.checks_, strict=True), 1
            )
        ]
        return Report(
            {
                "model": self.output,
                "n_samples": n_samples,
                "n_visible": n_visible,
                **network.settings_,
                "converged": network.converged_,
                "reason": network.reason_ or None,
                "machines": machines,
            },
            "A network with layers of {layers} units was trained on {n_samples} rows.",
            hidden=[*self.unused(network.settings_["method"]), "choice", "mismatch"],
        )
