"""Sample the hidden states: H[s] and H[k] of the sample."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
from numpy.typing import NDArray

from olmcore._native.seeds import stream
from olmcore._storage.arrays import save_array
from olmcore.cli._console import progress_bar, show_warning
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, OutputPath
from olmcore.cli._rbm_estimates import (
    chains_option,
    for_terminal,
    log_z_row,
    time_limit_option,
    warn_of_log_z,
)
from olmcore.cli._rbm_shared import data_option, model_argument, read_visible
from olmcore.cli._report import Nats, Reporter, Row
from olmcore.cli._tables import TableReader, table_options
from olmcore.cli._weights import weights_option
from olmcore.measures._bound import max_relevance
from olmcore.measures._null import shuffle_columns
from olmcore.measures._sample import SampleRelevance, sample_relevance
from olmcore.rbm._io.files import load_trajectory
from olmcore.rbm._log_z import find_log_z
from olmcore.rbm._model.observables import conditional_entropy, visible_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.bracket import LogZEstimate
from olmcore.rbm._sampling.sample import METHODS, sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOSTLY_SINGLETONS = 0.9

_NOTES = """\
In the result, `n_states` counts the distinct states, and `method` is exact, gibbs or tempering.
`r_hat`, `effective_size`, `round_trips` and `sweeps` are the chains' diagnostics. --data also adds
ln Z and the `conditional_entropy` H[s|x]. The log-likelihood shares `log_z_error`, which holds
only if `log_z_converged`. --plot draws m_k against k, for the sample and its null.

With --method mcmc, ln Z is always annealed. --max-sweeps limits that annealing too.
"""


@click.command("sample", cls=FileCommand, epilog=_NOTES)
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
@chains_option
@time_limit_option
@data_option
@seed_option
@threads_option
@weights_option(counts=True)
@report_options()
@table_options(reduce=True)
def command(
    model: Path,
    states: Path | None,
    log_z: bool,
    chains: int | None,
    time_limit: float | None,
    data: Path | None,
    seed: int,
    threads: int | None,
    weights: str | None,
    reporter: Reporter,
    reader: TableReader,
    **options: Any,
) -> None:
    """Draw hidden states from MODEL, an .npz, a .mat or an rbms file, and count their repeats.

    This gives the resolution H[s], the relevance H[k] and the most that H[k] could be, beside a
    null in which the units are independent. Trust them only if the result says converged.
    They describe the sample, whose H[s] cannot pass ln N. For the machine's own H[s] and H[E], use
    `olmcore rbm spectrum`.
    """
    trajectory = load_trajectory(model, last_only=True)
    parameters, bits = trajectory.final, read_visible(data, reader, trajectory, weights)
    with progress_bar("Sampling") as progress:
        drawn = sample(parameters, **options, seed=seed, threads=threads, progress=progress)
    if not drawn.converged:
        show_warning(f"The sample has not converged. {drawn.reason}")
    counted = sample_relevance(drawn.states)
    _warn_of_singletons(counted)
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
    shown = None
    if log_z or bits is not None:
        with progress_bar("Finding ln Z") as progress:
            found = find_log_z(
                parameters,
                exact=False if options["method"] == "mcmc" else None,
                data=bits,
                chains=chains,
                time_limit=time_limit,
                max_sweeps=options["max_sweeps"],
                seed=seed,
                threads=threads,
                progress=progress,
            )
        result |= _likelihood(parameters, bits, found, reporter.unit or "nats")
        shown = for_terminal(result, found, reporter.unit or "nats")

    def draw(ax: "Axes") -> None:
        from olmcore.plots._frequencies import plot_frequencies

        plot_frequencies(counted, ax, label="sample" if drawn.converged else "not converged")
        plot_frequencies(null, ax, label="independent units")

    reporter.report(
        result, shown=shown, draw=draw, files={states: lambda path: save_array(path, drawn.states)}
    )


def _entropies(counted: SampleRelevance) -> Row:
    return {
        "resolution": Nats(counted.resolution),
        "relevance": Nats(counted.relevance),
        "max_relevance": Nats(max_relevance(counted.resolution, counted.n_samples)),
    }


def _warn_of_singletons(counted: SampleRelevance) -> None:
    share = counted.multiplicities[counted.frequencies == 1].sum() / counted.n_samples
    if share >= _MOSTLY_SINGLETONS:
        show_warning(
            f"{share:.0%} of the states were drawn only once, so H[s] and H[k] measure the size of "
            "the sample and not the machine. `olmcore rbm spectrum` estimates the machine's own "
            "H[s] and H[E]."
        )


def _likelihood(
    parameters: RBMParameters, bits: NDArray[np.uint8] | None, found: LogZEstimate, unit: str
) -> Row:
    likelihood, entropy = None, {}
    if bits is not None:
        likelihood = float(visible_log_weight(parameters, bits).mean()) - found.log_z
        entropy = {"conditional_entropy": Nats(conditional_entropy(parameters, bits))}
    warn_of_log_z(found, likelihood, unit)
    method = {"log_z_method": "ais" if found.steps else "exact", "log_z_converged": found.converged}
    return {**log_z_row(found, likelihood), **method, **entropy}
