"""Train an RBM on binary data."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from olmcore._storage.locks import sole_writer
from olmcore.cli._console import note, progress_bar
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, InputPath, OutputPath, check_output
from olmcore.cli._report import Nats, Reporter
from olmcore.cli._tables import TableReader, table_options
from olmcore.rbm._files import save_trajectory
from olmcore.rbm._log_z import is_quick_to_sum
from olmcore.rbm._observables import visible_log_weight
from olmcore.rbm._settings import TrainingSettings
from olmcore.rbm._spectrum import log_partition
from olmcore.rbm._training import train


@click.command("train", cls=FileCommand)
@click.argument("data", type=InputPath())
@whole_number("--hidden", "n_hidden", required=True, help="Number of hidden units.")
@click.option(
    "-o", "--output", "model", type=OutputPath(".npz"), required=True, help="The model, as .npz."
)
@click.option(
    "--method",
    type=click.Choice(["pcd", "cd"], case_sensitive=False),
    default=TrainingSettings.method,
    show_default=True,
    help="Contrastive divergence, with persistent chains or without.",
)
@whole_number("--steps", default=TrainingSettings.steps, help="Gibbs steps in an update.")
@whole_number("--batch-size", default=TrainingSettings.batch_size, help="Samples in an update.")
@whole_number("--epochs", default=TrainingSettings.epochs, help="Passes over the data.")
@click.option(
    "--learning-rate", type=float, help="The first rate; by default it suits the batch size."
)
@click.option(
    "--schedule",
    type=click.Choice(["linear", "constant"], case_sensitive=False),
    default=TrainingSettings.schedule,
    show_default=True,
    help="Lower the rate to zero over the second half of the run, or hold it.",
)
@whole_number(
    "--snapshots",
    minimum=0,
    default=TrainingSettings.snapshots,
    help="Log-spaced models to keep in the file, the final one included.",
)
@click.option(
    "--shuffle/--no-shuffle",
    default=TrainingSettings.shuffle,
    help="Take the samples in a new order each epoch (the default), or in the file's.",
)
@seed_option
@threads_option
@report_options(output=False, plot=False)
@table_options(reduce=True)
def command(
    data: Path,
    model: Path,
    seed: int,
    threads: int | None,
    reporter: Reporter,
    reader: TableReader,
    **options: Any,
) -> None:
    """Train an RBM on DATA, a table of bits with a row for each sample.

    A run that was stopped resumes when the same command is given again. Training itself uses one
    thread. Where it is quick to compute, the exact log-likelihood of DATA is reported too.
    """
    settings = TrainingSettings(**options)
    checkpoint = model.with_name(f"{model.name}.checkpoint")
    check_output(checkpoint, [data])
    table = reader.binary(data)
    bits = table.values

    with sole_writer(model, checkpoint):
        if checkpoint.exists():
            note(f"Found the checkpoint {checkpoint}.")
        try:
            with progress_bar("Training") as progress:
                trajectory = train(
                    bits, settings, seed=seed, checkpoint=checkpoint, progress=progress
                )
        except KeyboardInterrupt:
            if checkpoint.exists():
                note(f"Progress is kept in {checkpoint}. Give the same command again to resume.")
            raise
        save_trajectory(model, replace(trajectory, columns=table.names))
        checkpoint.unlink(missing_ok=True)

    log_likelihood = None
    if is_quick_to_sum(trajectory.final):
        with progress_bar("Summing Z") as progress:
            log_z = log_partition(trajectory.final, threads=threads, progress=progress)
        log_likelihood = visible_log_weight(trajectory.final, bits).mean() - log_z
    reporter.report(
        {
            "model": model,
            "n_samples": bits.shape[0],
            "n_visible": bits.shape[1],
            **asdict(settings),
            "learning_rate": settings.initial_rate(len(bits)),
            "snapshots": len(trajectory.snapshots),
            "seed": seed,
            "log_likelihood": Nats(log_likelihood),
        }
    )
