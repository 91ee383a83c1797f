"""The command of any analysis."""

import sys
from typing import Any

import click

from olmcore._analyses._catalogue import find_analysis
from olmcore._analyses._console import as_flag
from olmcore._analyses._report import Report
from olmcore._errors import arguments_spelt

NOT_CONVERGED = 3

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object instead of a table."
)


def analysis_command(name: str) -> click.Command:
    """Return the command of an analysis such as "ising fit"."""
    kind = find_analysis(name)

    def run(as_json: bool, **settings: Any) -> None:
        analysis = kind(**settings)
        with arguments_spelt(kind.speller(as_flag)):
            report = analysis.perform()
        try:
            analysis.write(report)
        finally:
            # A file that cannot be written must not cost the user the result of a long run.
            show(report, as_json)
        if not (report.converged or analysis.sets_budget()):
            click.get_current_context().exit(NOT_CONVERGED)

    options = [each.for_click() for each in kind.parameters().values()]
    command = click.Command(
        name.split()[-1], callback=run, params=options, help=kind.__doc__, epilog=kind.notes
    )
    return json_option(command)


def show(report: Report, as_json: bool) -> None:
    """Print a report."""
    try:
        sys.stdout.write(report.to_json() if as_json else f"{report}\n")
        sys.stdout.flush()
    except OSError as error:
        raise OSError(error.errno, error.strerror, "standard output") from error
