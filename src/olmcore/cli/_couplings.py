"""The options that say how a file of couplings is written."""

from typing import Any

import click

from olmcore.cli._options import Decorator, option_group


def couplings_options() -> Decorator:
    """Add --layout, --first-spin and --negate, as the dictionary `written` of those given."""
    return option_group(
        "written",
        _given,
        layout=click.option(
            "--layout",
            type=click.Choice(["matrix", "edges", "vector"], case_sensitive=False),
            help="What --couplings holds, if it cannot be told: a square matrix, lines of "
            "'i j value', or ConIII's vector of n fields and then n(n-1)/2 couplings.",
        ),
        first_spin=click.option(
            "--first-spin",
            type=click.IntRange(0, 1),
            metavar="0|1",
            help="The number of an edge list's first spin. By default 1, unless the list has a 0.",
        ),
        negate=click.option(
            "--negate",
            is_flag=True,
            default=None,
            help="Change the sign of the couplings and fields, for files written for "
            "E = +sum J s s + sum h s, as by annealers and max-cut solvers.",
        ),
    )


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
