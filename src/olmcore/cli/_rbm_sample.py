"""`olmcore rbm sample`."""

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
from olmcore.cli._rbm_shared import data_option, model_argument, quick_log_z, read_visible
from olmcore.cli._report import Nats, Reporter, Row
from olmcore.cli._tables import TableReader, table_options
from olmcore.measures._bound import max_relevance
from olmcore.measures._null import shuffle_columns
from olmcore.measures._sample import SampleRelevance, sample_relevance
from olmcore.rbm._ais import estimate_log_z
from olmcore.rbm._files import load_trajectory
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
        result |= _likelihood(parameters, bits, options["method"], seed, threads)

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
    parameters: RBMParameters,
    bits: NDArray[np.uint8] | None,
    method: str,
    seed: int,
    threads: int | None,
) -> Row:
    log_z = None if method == "mcmc" else quick_log_z(parameters, threads)
    how, error, converged = "exact", 0.0, True
    if log_z is None:
        with progress_bar("Annealing") as progress:
            estimate = estimate_log_z(parameters, seed=seed, threads=threads, progress=progress)
        log_z, how, error, converged = estimate.log_z, "ais", estimate.error, estimate.converged
        if not converged:
            show_warning(f"ln Z has not converged. {estimate.reason}")
    result = {
        "log_z": Nats(log_z),
        "log_z_error": Nats(error),
        "log_z_method": how,
        "log_z_converged": converged,
    }
    if bits is not None:
        result["log_likelihood"] = Nats(visible_log_weight(parameters, bits).mean() - log_z)
        result["conditional_entropy"] = Nats(conditional_entropy(parameters, bits))
    return result


def _save_states(states: NDArray[np.uint8], path: Path) -> None:
    with atomic_write(path) as file:
        # numpy.save's own write to a real file would hide why it failed, a full disk for one.
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(states))
        file.write(states.tobytes("A"))
