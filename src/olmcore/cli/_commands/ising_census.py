"""Count all small +-J models, and find the optimal ones."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from olmcore._errors import InputError, require_integer
from olmcore.cli._console import progress_bar
from olmcore.cli._options import report_options, threads_option
from olmcore.cli._paths import FileCommand, OutputPath
from olmcore.cli._report import Nats, Reporter
from olmcore.ising._census.optimal import contenders, join_shards, optimal_machines
from olmcore.ising._census.shards import shard_ranges
from olmcore.ising._census.switching import negative_links
from olmcore.ising._census.table import MAX_CENSUS_SPINS, MIN_CENSUS_SPINS
from olmcore.ising._census.take import frustration_range, take_census

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NOTES = """\
In the result, `n_spectra` counts the distinct W(E), and `n_matrices` is the sum of the
multiplicities. `optimal` has the winner of each range of H[s]. --plot draws the winners' curves,
rescaled, so --unit does not change it.

For N = 12, --save takes one range of --frustrated at a time; without one, the error lists them.
"""


@click.command("census", cls=FileCommand, epilog=_NOTES)
@click.argument("n_spins", metavar="N", type=int)
@click.option(
    "--frustrated",
    type=(int, int),
    metavar="FEWEST MOST",
    help="Only the models with so many frustrated triangles.",
)
@click.option(
    "--save",
    type=OutputPath(".npz"),
    help="Write every class with its W(E), multiplicity and matrix, as .npz.",
)
@threads_option
@report_options()
def command(
    n_spins: int,
    frustrated: tuple[int, int] | None,
    save: Path | None,
    threads: int | None,
    reporter: Reporter,
) -> None:
    """Count all models of N spins with couplings of +1 and -1, and find the optimal ones.

    Models that differ only by gauge and by the order of their spins are one class. N is from 3
    to 12; the largest takes minutes.
    """
    require_integer("the number of spins", n_spins, MIN_CENSUS_SPINS, MAX_CENSUS_SPINS)
    fewest, most = frustration_range(n_spins, frustrated)
    ranges = [
        (max(low, fewest), min(high, most))
        for low, high in shard_ranges(n_spins)
        if low <= most and high >= fewest
    ]
    if save is not None and len(ranges) > 1:
        raise InputError(
            f"These models of {n_spins} spins are too many for one file. Save one range of "
            f"--frustrated at a time: {', '.join(f'{low} {high}' for low, high in ranges)}."
        )

    counts, best = {"n_classes": 0, "n_spectra": 0, "n_matrices": 0}, []
    for number, shard in enumerate(ranges, 1):
        part = f" part {number} of {len(ranges)}" if len(ranges) > 1 else ""
        with progress_bar(f"Counting{part}") as progress:
            census = take_census(n_spins, frustrated=shard, threads=threads, progress=progress)
        counts = {name: count + getattr(census, name) for name, count in counts.items()}
        with progress_bar(f"Comparing{part}") as progress:
            best.append(contenders(census, progress=progress))
        if save is None:
            # Or two shards would be in memory at once.
            del census

    machines = optimal_machines(join_shards(best))
    stretches = sorted(
        ((stretch, machine) for machine in machines for stretch in machine.resolutions),
        key=lambda pair: pair[0],
    )
    optimal = [
        {
            "from": Nats(low),
            "to": Nats(high),
            "peak_relevance": Nats(machine.spectrum.peak().relevance),
            "multiplicity": machine.multiplicity,
            "negative_links": negative_links(machine.couplings),
        }
        for (low, high), machine in stretches
    ]

    def draw(ax: "Axes") -> None:
        from olmcore.plots._census import plot_optimal_machines

        plot_optimal_machines(machines, ax)

    result = {"n_spins": n_spins, "frustrated": [fewest, most], **counts, "optimal": optimal}
    reporter.report(result, draw=draw, files={save: lambda path: census.save(path)})
