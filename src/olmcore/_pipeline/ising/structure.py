"""Step: ground states of the star and recursive models, and how their relabellings connect."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore.ising._exact.families import family_couplings
from olmcore.ising._exact.spectrum import exact_spectrum

Link = tuple[int, int]
Graph = frozenset[Link]


def run(job: Job) -> None:
    rows = []
    for family in ("star", "recursive"):
        for n in sorted(job.params["spins"]):
            for ell in range(1, n - 1):
                couplings = family_couplings(family, n, ell)
                models = relabellings(couplings)
                rows.append(
                    {
                        "family": family,
                        "n_spins": n,
                        "ell": ell,
                        "ground_energy": int(exact_spectrum(couplings, threads=1).ground_energy),
                        "aligned_energy": -int(couplings.sum()) // 2,
                        "n_models": len(models),
                        "n_components": count_components(models),
                    }
                )
    job.write_table("structure", rows)


def relabellings(couplings: NDArray[np.int8]) -> set[Graph]:
    """Return every set of negative links that renumbering the spins gives."""
    spins = range(len(couplings))
    pairs = list(combinations(spins, 2))
    # One swap and one rotation generate all permutations.
    moves = [
        {(i, j): (min(order[i], order[j]), max(order[i], order[j])) for i, j in pairs}
        for order in ([1, 0, *spins[2:]], [*spins[1:], 0])
    ]
    found: set[Graph] = set()
    new = {frozenset(pair for pair in pairs if couplings[pair] < 0)}
    while new:
        found |= new
        new = {frozenset(map(move.__getitem__, graph)) for graph in new for move in moves} - found
    return found


def count_components(graphs: set[Graph]) -> int:
    """Count the connected sets, where a step moves one end of one negative link."""
    bits = {link: 1 << place for place, link in enumerate(set().union(*graphs))}
    parent = list(range(len(graphs)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = index = parent[parent[index]]
        return index

    # Neighbours look alike once the moved link is cut down to the end that stays.
    first_alike: dict[tuple[int, int], int] = {}
    for index, graph in enumerate(graphs):
        mask = sum(bits[link] for link in graph)
        for link in graph:
            for end in link:
                parent[root(index)] = root(first_alike.setdefault((mask ^ bits[link], end), index))
    return sum(index == above for index, above in enumerate(parent))
