"""Count all small +-J models, and find the optimal ones."""

from pathlib import Path
from typing import TYPE_CHECKING

from olmcore._analyses._analysis import Analysis, Threaded
from olmcore._analyses._console import progress_bar
from olmcore._analyses._report import Report, nats
from olmcore._analyses._settings import option, positional, writes
from olmcore._errors import InputError, require_integer
from olmcore.ising import optimal_machines, take_census
from olmcore.ising._census.optimal import contenders, join_shards
from olmcore.ising._census.shards import shard_ranges
from olmcore.ising._census.switching import negative_links
from olmcore.ising._census.table import MAX_CENSUS_SPINS, MIN_CENSUS_SPINS
from olmcore.ising._census.take import frustration_range

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class IsingCensus(Threaded, Analysis):
    """Count all models of N spins with couplings of +1 and -1, and find the optimal ones.

    Models that differ only by gauge and by the order of their spins are one class. N is from 3
    to 12; the largest takes minutes.
    """

    notes = """\
In the result, `n_spectra` counts the distinct W(E), and `n_matrices` is the sum of the
multiplicities. `optimal` has the winner of each range of H[s]. --plot draws the winners' curves,
rescaled, so --unit does not change it.

For N = 12, --save takes one range of --frustrated at a time; without one, the error lists them.
"""

    spins: int = positional(metavar="N", minimum=0)
    frustrated: tuple[int, int] | None = option(
        None, "Only the models with so many frustrated triangles.", metavar="FEWEST MOST", minimum=0
    )
    save: Path | None = writes(
        "Write every class with its W(E), multiplicity and matrix, as .npz.", ".npz"
    )

    def check(self) -> None:
        require_integer("the number of spins", self.spins, MIN_CENSUS_SPINS, MAX_CENSUS_SPINS)

    def run(self) -> Report:
        fewest, most = frustration_range(self.spins, self.frustrated)
        ranges = [
            (max(low, fewest), min(high, most))
            for low, high in shard_ranges(self.spins)
            if low <= most and high >= fewest
        ]
        if self.save is not None and len(ranges) > 1:
            raise InputError(
                f"These models of {self.spins} spins are too many for one file. Save one range of "
                f"--frustrated at a time: {', '.join(f'{low} {high}' for low, high in ranges)}."
            )

        counts, best = {"n_classes": 0, "n_spectra": 0, "n_matrices": 0}, []
        for number, shard in enumerate(ranges, 1):
            part = f" part {number} of {len(ranges)}" if len(ranges) > 1 else ""
            with progress_bar(f"Counting{part}") as progress:
                census = take_census(
                    self.spins, frustrated=shard, threads=self.threads, progress=progress
                )
            counts = {name: count + getattr(census, name) for name, count in counts.items()}
            with progress_bar(f"Comparing{part}") as progress:
                best.append(contenders(census, progress=progress))
            if self.save is None:
                # Or two shards would be in memory at once.
                del census

        machines = optimal_machines(join_shards(best))
        stretches = sorted(
            ((stretch, machine) for machine in machines for stretch in machine.resolutions),
            key=lambda pair: pair[0],
        )
        optimal = [
            {
                "from": nats(low),
                "to": nats(high),
                "peak_relevance": nats(machine.spectrum.peak().relevance),
                "multiplicity": machine.multiplicity,
                "negative_links": negative_links(machine.couplings),
            }
            for (low, high), machine in stretches
        ]

        def draw(ax: "Axes") -> None:
            from olmcore.plots._census import plot_optimal_machines

            plot_optimal_machines(machines, ax)

        return Report(
            {"n_spins": self.spins, "frustrated": [fewest, most], **counts, "optimal": optimal},
            "{n_spins} spins have {n_classes} classes of models, with {n_spectra} spectra.",
            draw,
            {"save": lambda path: census.save(path)},
        )
