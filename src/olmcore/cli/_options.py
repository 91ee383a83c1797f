"""The options that commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from olmcore._native.threads import MAX_THREADS
from olmcore.cli._paths import OutputPath
from olmcore.cli._report import Reporter
from olmcore.measures._units import NATS_PER_UNIT

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]


def option_group(name: str, build: Callable[..., object], **options: Decorator) -> Decorator:
    """Add `options` to a command, whose argument `name` is `build` called on their values."""

    def decorate(function: Callback) -> Callback:
        @functools.wraps(function)
        def gather(**values: Any) -> None:
            group = build(**{key: values.pop(key) for key in options})
            function(**values, **{name: group})

        callback: Callback = gather
        for option in reversed(options.values()):
            callback = option(callback)
        return callback

    return decorate


def whole_number(*names: str, minimum: int = 1, **settings: Any) -> Decorator:
    """Return an option that takes a whole number of at least `minimum`."""
    kind = click.IntRange(minimum, settings.pop("maximum", None))
    kind.name = "whole number"
    return click.option(*names, type=kind, show_default=True, **{"metavar": "N", **settings})


seed_option = whole_number("--seed", minimum=0, default=0, help="Seed of the random numbers.")
threads_option = whole_number(
    "--threads",
    maximum=MAX_THREADS,
    help="Threads to use; all cores by default. The result does not depend on it.",
)

_REPORT_OPTIONS = {
    "as_json": click.option(
        "--json", "as_json", is_flag=True, help="Print one JSON object instead of a table."
    ),
    "unit": click.option(
        "--unit",
        type=click.Choice(list(NATS_PER_UNIT), case_sensitive=False),
        default="nats",
        show_default=True,
        help="Unit of entropies, information, ln Z and log-likelihoods.",
    ),
    "output": click.option(
        "-o",
        "--output",
        type=OutputPath(".json", ".csv"),
        help="Also write the result, as .json or .csv.",
    ),
    "plot": click.option(
        "--plot",
        type=OutputPath(".png", ".pdf", ".svg"),
        help="Draw the result, as .png, .pdf or .svg.",
    ),
}


def report_options(*, unit: bool = True, output: bool = True, plot: bool = True) -> Decorator:
    """Add --json, and the chosen of --unit, -o and --plot, as the argument `reporter`."""
    wanted = {"as_json": True, "unit": unit, "output": output, "plot": plot}
    options = {name: option for name, option in _REPORT_OPTIONS.items() if wanted[name]}
    return option_group("reporter", Reporter, **options)
