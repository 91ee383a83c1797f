"""`olmcore ising curve`."""

import click

from olmcore.cli._options import report_options, whole_number
from olmcore.cli._paths import FileCommand
from olmcore.cli._report import Nats, Reporter
from olmcore.ising._families import ferromagnet_spectrum


@click.command("curve", cls=FileCommand)
@click.option("--family", type=click.Choice(["ferromagnet"]), required=True, help="Architecture.")
@whole_number("--spins", minimum=2, required=True, help="Number of spins.")
@report_options(plot=False)
def command(family: str, spins: int, reporter: Reporter) -> None:
    """Find the highest relevance of an Ising machine."""
    spectrum = ferromagnet_spectrum(spins)
    relevance = Nats(spectrum.peak().relevance)
    reporter.report({"family": family, "n_levels": spectrum.n_levels, "relevance": relevance})
