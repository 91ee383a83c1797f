"""Find the +-J machine of highest relevance, for up to 256 spins."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from olmcore._errors import require_integer
from olmcore.cli._console import progress_bar
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, OutputPath
from olmcore.cli._points import point_row
from olmcore.cli._report import Reporter, Score
from olmcore.ising._census.table import MIN_CENSUS_SPINS
from olmcore.ising._design.search import MAX_SEARCH_SPINS, search_machine

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@click.command("search", cls=FileCommand)
@click.argument("n_spins", metavar="N", type=int)
@click.option(
    "--resolution",
    type=float,
    metavar="H_S",
    help="Compare machines at this H[s], in nats from ln 2 to N ln 2, and not at their peaks.",
)
@whole_number("--searches", default=8, help="Independent searches, of which the best is kept.")
@click.option(
    "--effort",
    type=float,
    default=1.0,
    show_default=True,
    metavar="X",
    help="Make each search this many times as long.",
)
@click.option(
    "--prove/--no-prove",
    default=None,
    help="Whether to take the census too, which proves the optimum. By default it is taken up to "
    "11 spins. That of 12, the largest, takes minutes.",
)
@click.option(
    "--save", type=OutputPath(".npz"), help="Write the matrix as `couplings`, in an .npz file."
)
@seed_option
@threads_option
@report_options()
def command(
    n_spins: int, resolution: float | None, save: Path | None, reporter: Reporter, **settings: Any
) -> None:
    """Find couplings of +1 and -1 between N spins that give the highest relevance H[E].

    N is from 3 to 256. Up to 24 spins all matrices are searched, and beyond that the hub and
    nested machines, which can be solved exactly. Every value is exact for the machine found, and
    `olmcore ising curve --couplings` reads the saved matrix. The optimum is proven only if the
    census confirms it; `agreed` says how many searches reached it. h_s is H[s] / (N ln 2), and
    h_E is H[E] / ln N.
    """
    require_integer("the number of spins", n_spins, MIN_CENSUS_SPINS, MAX_SEARCH_SPINS)
    with progress_bar("Searching") as progress:
        found = search_machine(n_spins, resolution, progress=progress, **settings)
    result = {
        "n_spins": n_spins,
        "family": found.family,
        **point_row(found.optimum),
        "h_s": Score(found.optimum.resolution / (n_spins * math.log(2))),
        "h_E": Score(found.optimum.relevance / math.log(n_spins)),
        "peak": point_row(found.peak),
        "n_levels": found.spectrum.n_levels,
        "n_negative_links": int((found.couplings < 0).sum()) // 2,
        "proven": found.proven,
        "searches": len(found.searches),
        "agreed": found.agreed,
    }

    def draw(ax: "Axes") -> None:
        from olmcore.plots._design import plot_machine_search

        unit: Any = reporter.unit
        plot_machine_search(found, ax, unit=unit)

    shown = result | {"peak": None} if resolution is None else result
    reporter.report(result, shown=shown, draw=draw, files={save: found.save})
