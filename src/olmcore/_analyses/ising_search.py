"""Find the +-J machine of highest relevance, for up to 256 spins."""

import math
from pathlib import Path

from olmcore import plots
from olmcore._analyses._analysis import Analysis, Seeded
from olmcore._analyses._console import progress_bar
from olmcore._analyses._report import Report, entries, pick, score
from olmcore._analyses._settings import option, positional, writes
from olmcore._errors import require_integer
from olmcore.ising import search_machine
from olmcore.ising._census.table import MIN_CENSUS_SPINS
from olmcore.ising._design.search import MAX_SEARCH_SPINS, MAX_SEARCHES


class IsingSearch(Seeded, Analysis):
    """Find couplings of +1 and -1 between N spins that give the highest relevance H[E].

    N is from 3 to 256. Up to 24 spins all matrices are searched, and beyond that the hub and
    nested machines, which can be solved exactly. Every value is exact for the machine found, and
    `olmcore ising curve --couplings` reads the saved matrix. The optimum is proven only if the
    census confirms it; `agreed` says how many searches reached it. h_s is H[s] / (N ln 2), and
    h_E is H[E] / ln N.
    """

    spins: int = positional(metavar="N", minimum=0)
    resolution: float | None = option(
        None,
        "Compare machines at this H[s], in nats from ln 2 to N ln 2, and not at their peaks.",
        metavar="H_S",
    )
    searches: int = option(
        8, "Independent searches, of which the best is kept.", maximum=MAX_SEARCHES
    )
    effort: float = option(1.0, "Make each search this many times as long.", metavar="X")
    prove: bool | None = option(
        None,
        "Whether to take the census too, which proves the optimum. By default it is taken up to "
        "11 spins. That of 12, the largest, takes minutes.",
    )
    save: Path | None = writes(
        "Write the matrix as `couplings`, in an .npz file.", ".npz", product=True
    )

    def check(self) -> None:
        require_integer("the number of spins", self.spins, MIN_CENSUS_SPINS, MAX_SEARCH_SPINS)

    def run(self) -> Report:
        settings = self.pick("searches", "effort", "prove", "seed", "threads")
        with progress_bar("Searching") as progress:
            found = search_machine(self.spins, self.resolution, progress=progress, **settings)

        peak = entries(found.peak)
        return Report(
            {
                **pick(found, "n_spins", "family"),
                **entries(found.optimum),
                "h_s": score(found.optimum.resolution / (self.spins * math.log(2))),
                "h_E": score(found.optimum.relevance / math.log(self.spins)),
                "peak": peak | {f"{key}_error": 0.0 for key in peak},
                "n_levels": found.spectrum.n_levels,
                "n_negative_links": int((found.couplings < 0).sum()) // 2,
                **entries(found, "agreed"),
                "searches": len(found.searches),
            },
            "The best machine found reaches H[E] = {relevance} at H[s] = {resolution}.",
            lambda ax: plots.plot_machine_search(found, ax, unit=self.unit),
            {"save": found.save},
            hidden=["peak_*"] * (self.resolution is None),
        )
