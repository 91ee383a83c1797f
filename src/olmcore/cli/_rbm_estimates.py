"""The options and the reports of whatever `olmcore rbm` estimates by annealing."""

import click

from olmcore.cli._console import show_warning
from olmcore.cli._options import whole_number
from olmcore.cli._report import Nats, Row
from olmcore.measures._units import nats_per
from olmcore.rbm._sampling.bracket import LogZEstimate
from olmcore.rbm._sampling.budget import MAX_CHAINS
from olmcore.rbm._spectrum_result import RBMSpectrum

chains_option = whole_number(
    "--chains",
    minimum=2,
    maximum=MAX_CHAINS,
    help="Chains to anneal for ln Z; by default 1,024, falling to 128 for large models.",
)
time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Stop annealing after about this long, with the estimate so far. A seed then no longer "
    "fixes the result.",
)


def with_errors(result: object, *names: str) -> Row:
    """Return these entropies of `result`, each followed by its error."""
    keys = (key for name in names for key in (name, f"{name}_error"))
    return {key: Nats(getattr(result, key)) for key in keys}


def plane_row(spectrum: RBMSpectrum) -> Row:
    """Return a machine's place in the plane of H[s] and H[E], beside its limit and its null."""
    assert spectrum.null is not None
    return {
        **with_errors(spectrum, "resolution", "relevance"),
        "ideal_relevance": Nats(spectrum.ideal_relevance),
        "null": {
            **with_errors(spectrum.null, "resolution", "relevance"),
            "converged": spectrum.null.converged,
        },
    }


def log_z_row(found: LogZEstimate, log_likelihood: float | None) -> Row:
    """Return ln Z and its bracket, with the log-likelihood that follows from each."""
    row = {
        "log_z": Nats(found.log_z),
        "log_z_error": Nats(found.error),
        "log_z_lower": Nats(found.lower),
        "log_z_upper": Nats(found.upper),
    }
    if log_likelihood is None:
        return row
    return row | {
        "log_likelihood": Nats(log_likelihood),
        "log_likelihood_error": Nats(found.error),
        "log_likelihood_lower": Nats(log_likelihood + found.log_z - found.upper),
        "log_likelihood_upper": Nats(log_likelihood + found.log_z - found.lower),
    }


def warn_of_log_z(found: LogZEstimate, log_likelihood: float | None, unit: str) -> None:
    """Warn if ln Z has not converged, in the unit of the table."""
    if not found.converged:
        show_warning(found.warning(log_likelihood, unit))


def for_terminal(row: Row, found: LogZEstimate, unit: str) -> Row:
    """Drop the errors and brackets of what is exact, and show a doubtful likelihood as a range."""
    shown = {
        key: value
        for key, value in row.items()
        if not key.startswith("log_likelihood_")
        and (found.steps or not key.startswith(("log_z_lower", "log_z_upper")))
        and not (key.endswith("_error") and value == Nats(0.0))
    }
    if "log_likelihood" in row and not found.converged:
        low, high = (
            row[f"log_likelihood_{end}"].value / nats_per(unit) for end in ("lower", "upper")
        )
        shown["log_likelihood"] = f"{low:.3f} to {high:.3f} {unit}"
    return shown
