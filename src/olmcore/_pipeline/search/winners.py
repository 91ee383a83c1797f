"""Step: the best machine found at each size, with its traits, beside the paper's architectures."""

import math
from typing import Any, get_args

from olmcore._engine.job import Job
from olmcore._native.seeds import derive_seed
from olmcore._pipeline.census.rows import fit_exponential, inhomogeneity
from olmcore.ising._census.switching import negative_links
from olmcore.ising._design.rivals import best_of_family
from olmcore.ising._design.search import MachineSearch, search_machine
from olmcore.ising._exact.families import Family


def run(job: Job) -> None:
    rows = []
    for n in sorted(job.params["spins"]):
        found = search_machine(
            n,
            searches=job.params["searches"],
            effort=job.params["effort"],
            seed=derive_seed(job.seed, n),
            threads=job.threads,
        )
        rows.append(describe(found))
    job.write_table("winners", rows)


def describe(found: MachineSearch) -> dict[str, Any]:
    """Return the row of one size, with relevances as h_E and the resolution as h_s."""
    n, negative = found.n_spins, found.couplings < 0
    row = {
        "n_spins": n,
        "relevance": found.peak.relevance / math.log(n),
        "resolution": found.peak.resolution / (n * math.log(2)),
        "coupling": found.peak.coupling,
        "proven": found.proven,
        "agreed": found.agreed,
        "worst_search": min(found.searches) / math.log(n),
    }
    for family in get_args(Family):
        rival = best_of_family(family, n)
        row |= {family: rival.point.relevance / math.log(n), f"{family}_ell": rival.ell}
    del row["ferromagnet_ell"]
    return row | {
        "positive_share": 1 - negative.sum() / (n * (n - 1)),
        "inhomogeneity": inhomogeneity(found.couplings),
        "r_squared": fit_exponential(found.spectrum).r_squared,
        "ferromagnetic_spins": int((~negative.any(axis=0)).sum()),
        "aligned_ground": bool(found.spectrum.ground_energy == -found.couplings.sum() / 2),
        "negative_links": negative_links(found.couplings),
    }
