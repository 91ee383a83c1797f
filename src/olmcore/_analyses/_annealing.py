"""What the analyses that find an RBM's ln Z have in common."""

from pathlib import Path
from typing import Any

from olmcore._analyses._report import nats
from olmcore._analyses._settings import option
from olmcore._analyses._visible import OfMachine
from olmcore.rbm import LogZEstimate
from olmcore.rbm._sampling.budget import MAX_CHAINS


class Annealed(OfMachine):
    """The settings of an RBM's ln Z, and of the log-likelihood that follows from it."""

    data: Path | None = option(None, "Data, whose log-likelihood is added.", metavar="FILE")
    chains: int | None = option(
        None,
        "Chains to anneal for ln Z; by default 1,024, falling to 128 for large models.",
        minimum=2,
        maximum=MAX_CHAINS,
        budget=True,
    )
    time_limit: float | None = option(
        None,
        "Stop annealing after about this long, with the estimate so far. A seed then no longer "
        "fixes the result.",
        metavar="SECONDS",
        minimum=0,
        budget=True,
    )


def log_z_row(found: LogZEstimate, log_likelihood: float | None) -> dict[str, Any]:
    """Return ln Z and its bracket, with the log-likelihood that follows from each."""
    found = found._computed
    row: dict[str, Any] = {
        "log_z": nats(found.log_z),
        "log_z_error": nats(found.error),
        "log_z_lower": nats(found.lower),
        "log_z_upper": nats(found.upper),
        "log_z_converged": found.converged,
    }
    if log_likelihood is None:
        return row
    return row | {
        "log_likelihood": nats(log_likelihood),
        "log_likelihood_error": nats(found.error),
        "log_likelihood_lower": nats(log_likelihood + found.log_z - found.upper),
        "log_likelihood_upper": nats(log_likelihood + found.log_z - found.lower),
        "log_likelihood_converged": found.converged,
    }
