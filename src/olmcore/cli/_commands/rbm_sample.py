"""Sample the hidden states: H[s] and H[k], at any size."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
from numpy.typing import NDArray

from olmcore._native.seeds import stream
from olmcore._storage.atomic import atomic_write
from olmcore.cli._console import progress_bar, show_warning
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, OutputPath
from olmcore.cli._rbm_shared import data_option, model_argument, read_visible
from olmcore.cli._report import Nats, Reporter, Row
from olmcore.cli._tables import TableReader, table_options
from olmcore.measures._bound import max_relevance
from olmcore.measures._null import shuffle_columns
from olmcore.measures._sample import SampleRelevance, sample_relevance
from olmcore.rbm._ais import LogZEstimate
from olmcore.rbm._files import load_trajectory
from olmcore.rbm._log_z import find_log_z
from olmcore.rbm._observables import conditional_entropy, visible_log_weight
from olmcore.rbm._parameters import RBMParameters
from olmcore.rbm._sampling import METHODS, sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@click.command("sample", cls=FileCommand)
@model_argument
@whole_number("--samples", "n_samples", default=60_000, help="Number of states to draw.")
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    default="auto",
    show_default=True,
    help="Exact draws, Markov chains, or whichever suits the model's size.",
)
@whole_number("--max-sweeps", help="Stop each chain after this many sweeps, converged or not.")
@click.option("--states", type=OutputPath(".npy"), help="Write the drawn states, as .npy.")
@click.option(
    "--log-z",
    is_flag=True,
    help="Add ln Z: exact where that is quick, else by annealed importance sampling.",
)
@data_option
@seed_option
@threads_option
@report_options()
@table_options(reduce=True)
def command(
    model: Path,
    states: Path | None,
    log_z: bool,
    data: Path | None,
    seed: int,
    threads: int | None,
    reporter: Reporter,
    reader: TableReader,
    **options: Any,
) -> None:
    """Draw hidden states from MODEL, an .npz or an rbms file, and count their repeats.

    This gives the resolution H[s], the relevance H[k] and the most that H[k] could be, beside a
    null in which the units are independent. Trust them only if the result says converged.
    """
    trajectory = load_trajectory(model, last_only=True)
    parameters, bits = trajectory.final, read_visible(data, reader, trajectory)
    with progress_bar("Sampling") as progress:
        drawn = sample(parameters, **options, seed=seed, threads=threads, progress=progress)
    if not drawn.converged:
        show_warning(f"The sample has not converged. {drawn.reason}")
    counted = sample_relevance(drawn.states)
    null = sample_relevance(shuffle_columns(drawn.states, stream(seed, "null")))

    result = {
        "model": model,
        "n_hidden": parameters.n_hidden,
        "n_samples": counted.n_samples,
        "n_states": counted.n_states,
        **_entropies(counted),
        "null": _entropies(null),
        "method": drawn.method,
        "converged": drawn.converged,
        "reason": drawn.reason or None,
        "r_hat": drawn.r_hat,
        "effective_size": drawn.effective_size,
        "round_trips": drawn.round_trips,
        "sweeps": drawn.sweeps,
        "seed": seed,
    }
    if log_z or bits is not None:
        with progress_bar("Finding ln Z") as progress:
            found = find_log_z(
                parameters,
                exact=False if options["method"] == "mcmc" else None,
                max_sweeps=options["max_sweeps"],
                seed=seed,
                threads=threads,
                progress=progress,
            )
        result |= _likelihood(parameters, bits, found)

    def draw(ax: "Axes") -> None:
        from olmcore.plots._frequencies import plot_frequencies

        plot_frequencies(counted, ax, label="sample" if drawn.converged else "not converged")
        plot_frequencies(null, ax, label="independent units")

    reporter.report(result, draw=draw, files={states: partial(_save_states, drawn.states)})


def _entropies(counted: SampleRelevance) -> Row:
    return {
        "resolution": Nats(counted.resolution),
        "relevance": Nats(counted.relevance),
        "max_relevance": Nats(max_relevance(counted.resolution, counted.n_samples)),
    }


def _likelihood(
    parameters: RBMParameters, bits: NDArray[np.uint8] | None, found: LogZEstimate
) -> Row:
    if not found.converged:
        show_warning(f"ln Z has not converged. {found.reason}")
    result = {
        "log_z": Nats(found.log_z),
        "log_z_error": Nats(found.error),
        "log_z_method": "ais" if found.steps else "exact",
        "log_z_converged": found.converged,
    }
    if bits is not None:
        result["log_likelihood"] = Nats(visible_log_weight(parameters, bits).mean() - found.log_z)
        result["conditional_entropy"] = Nats(conditional_entropy(parameters, bits))
    return result


def _save_states(states: NDArray[np.uint8], path: Path) -> None:
    with atomic_write(path) as file:
        # numpy.save's own write to a real file would hide why it failed, a full disk for one.
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(states))
        file.write(states.tobytes("A"))
