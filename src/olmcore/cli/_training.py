"""What the commands that train have in common: their options, their data and resuming."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from olmcore._errors import InputError
from olmcore._storage.locks import sole_writer
from olmcore.cli._console import note
from olmcore.cli._options import Decorator, option_group, whole_number
from olmcore.cli._paths import OutputPath, check_output
from olmcore.cli._tables import TableReader
from olmcore.data._tables.table import Table
from olmcore.rbm._training.binary_rows import check_probabilities
from olmcore.rbm._training.settings import POTTS_L2
from olmcore.rbm._training.stack import layer_checkpoint

model_option = click.option(
    "-o", "--output", "model", type=OutputPath(".npz"), required=True, help="The model, as .npz."
)
probabilities_option = click.option(
    "--probabilities",
    is_flag=True,
    help="Read numbers from 0 to 1, each the probability that its unit is on.",
)


def training_options(defaults: Mapping[str, Any]) -> Decorator:
    """Add an option for each setting of training, and pass them on as the mapping `options`."""

    def option(flag: str, **settings: Any) -> Decorator:
        name = flag.partition("/")[0].removeprefix("--").replace("-", "_")
        if "type" not in settings and "/" not in flag:
            return whole_number(flag, default=defaults[name], **settings)
        return click.option(flag, default=defaults[name], show_default=True, **settings)

    automatic = "; by default 20, or enough for 12,000 updates" * (defaults["epochs"] is None)
    suited = "; by default it suits the batch size" * (defaults["learning_rate"] is None)
    by_units = f"; by default 0, or {POTTS_L2} for Potts units" * (defaults["l2"] is None)
    return option_group(
        "options",
        dict,
        method=option(
            "--method",
            type=click.Choice(["pcd", "cd"], case_sensitive=False),
            help="Contrastive divergence, with persistent chains or without.",
        ),
        steps=option("--steps", help="Gibbs steps in an update."),
        batch_size=option("--batch-size", help="Samples in an update."),
        epochs=option("--epochs", help=f"Passes over the data{automatic}."),
        learning_rate=option("--learning-rate", type=float, help=f"The rate at the start{suited}."),
        schedule=option(
            "--schedule",
            type=click.Choice(["linear", "constant"], case_sensitive=False),
            help="Lower the rate to zero over the second half of the run, or hold it.",
        ),
        centred=option(
            "--centred/--no-centred",
            help="Measure each unit from its mean (the centred gradient), which learns better.",
        ),
        chains=option(
            "--chains", help="Persistent chains; by default one for each row of a batch."
        ),
        l2=option(
            "--l2",
            type=click.FloatRange(min=0),
            metavar="X",
            help="Take X/2 times the sum of the squared weights from the log-likelihood of a row"
            f"{by_units}.",
        ),
        shuffle=option(
            "--shuffle/--no-shuffle",
            help="Take the samples in a new order each epoch, or in the file's.",
        ),
    )


def read_activities(reader: TableReader, path: Path, probabilities: bool) -> Table:
    """Return a table of bits or, with --probabilities, of numbers from 0 to 1."""
    if not probabilities:
        return reader.binary(path)
    if reader.reduce or "threshold" in reader.settings:
        raise InputError("--threshold and --reduce make bits. Give neither with --probabilities.")
    table = reader.numbers(path)
    try:
        check_probabilities(table.values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return table


@contextmanager
def resumable(model: Path, inputs: Sequence[Path], n_layers: int = 0) -> Iterator[Path]:
    """Yield the checkpoint beside `model`, and delete it if the block, which saves, ends well."""
    checkpoint = model.with_name(f"{model.name}.checkpoint")
    check_output(checkpoint, inputs)
    files = [checkpoint, *(layer_checkpoint(checkpoint, i + 1) for i in range(n_layers))]
    with sole_writer(model, *files):
        if found := next(filter(Path.exists, files), None):
            note(f"Found the checkpoint {found}.")
        try:
            yield checkpoint
        except KeyboardInterrupt:
            if found := next(filter(Path.exists, files), None):
                note(f"Progress is kept in {found}. Give the same command again to resume.")
            raise
        checkpoint.unlink(missing_ok=True)
