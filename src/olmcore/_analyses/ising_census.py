"""Count all small +-J models, and find the optimal ones."""

from itertools import starmap
from pathlib import Path

from olmcore import plots
from olmcore._analyses._analysis import Analysis, Threaded
from olmcore._analyses._console import progress_bar
from olmcore._analyses._report import Report, nats
from olmcore._analyses._settings import option, positional, writes
from olmcore._errors import InputError
from olmcore.ising import Census, optimal_machines, take_census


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
        Census.parts(self.spins, self.frustrated)

    def run(self) -> Report:
        ranges = Census.parts(self.spins, self.frustrated)
        if self.save is not None and len(ranges) > 1:
            raise InputError(
                f"These models of {self.spins} spins are too many for one file. Save one range of "
                f"--frustrated at a time: {', '.join(f'{low} {high}' for low, high in ranges)}."
            )

        counts, files = dict.fromkeys(("n_classes", "n_spectra", "n_matrices"), 0), {}

        def count(number: int, part: tuple[int, int]) -> Census:
            label = f"Counting part {number} of {len(ranges)}" if len(ranges) > 1 else "Counting"
            with progress_bar(label) as progress:
                census = take_census(
                    self.spins, frustrated=part, threads=self.threads, progress=progress
                )
            counts.update({name: total + getattr(census, name) for name, total in counts.items()})
            if self.save:
                files["save"] = census.save
            return census

        machines = optimal_machines(starmap(count, enumerate(ranges, 1)))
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
                "negative_links": machine.negative_links,
            }
            for (low, high), machine in stretches
        ]

        return Report(
            {
                "n_spins": self.spins,
                "frustrated": [ranges[0][0], ranges[-1][1]],
                **counts,
                "optimal": optimal,
            },
            "{n_spins} spins have {n_classes} classes of models, with {n_spectra} spectra.",
            lambda ax: plots.plot_optimal_machines(machines, ax),
            files,
        )
