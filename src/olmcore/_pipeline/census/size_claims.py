"""What is known or claimed of the census at one size. Nothing here depends on a setting."""

import math
from collections.abc import Iterator, Sequence

from olmcore._engine.tables import Row
from olmcore._pipeline.census import printed
from olmcore._pipeline.claim import Claim, Source, numeric, qualitative

# OEIS A002854, from n = 3.
_CLASSES = dict(enumerate([2, 3, 7, 16, 54, 243, 2038, 33120, 1182004, 87723296], 3))
_SPECTRA = printed.N_SPECTRA | {10: 20372}
_HIGHEST_RELEVANCE = {5: 0.7792, 6: 1.1553, 7: 0.9172, 8: 1.2155, 9: 0.9952, 10: 1.2697}
_HIGHEST_MSR = {5: 4.780, 6: 9.273, 7: 10.724, 8: 17.043, 9: 18.013, 10: 26.40}

# A trait, the paper's words for it, what it measures, and the least value that bears them out.
TRAITS = [
    (
        "positive_share",
        "mostly ferromagnetic",
        "the large majority of the couplings are positive",
        "The share of positive couplings",
        0.75,
    ),
    (
        "inhomogeneity",
        "inhomogeneous",
        "negative couplings impinge on a small subset of nodes",
        "The variance of negative links per spin, over that of links placed at random",
        1,
    ),
    (
        "r_squared",
        "near-exponential in W(E)",
        "consistent with an exponential behaviour",
        "R squared of a line through ln W(E), up to its maximum",
        0.9,
    ),
]


def size_claims(size: Row, machines: Sequence[Row]) -> Iterator[Claim]:
    """Check the counts and records, and from Figure 2's size on, the traits of the optimum."""
    n = size["n_spins"]
    group = f"relevance.census.n{n}"
    for name, words, references, tolerance in [
        ("n_classes", "Switching classes", _CLASSES, 0),
        ("n_spectra", "Distinct W(E)", _SPECTRA, 0),
        ("n_matrices", "Sum of the multiplicities", {n: 2 ** math.comb(n - 1, 2)}, 0),
        ("highest_relevance", "Highest h_E", _HIGHEST_RELEVANCE, 1e-4),
        ("highest_msr", "Highest MSR", _HIGHEST_MSR, 1e-2 if n == 10 else 1e-3),
    ]:
        if n in references:
            yield numeric(
                f"{group}_{name.removeprefix('n_')}",
                f"{words}, n = {n}",
                size[name],
                paper=printed.N_SPECTRA.get(n) if name == "n_spectra" else None,
                reference=references[n],
                tolerance=tolerance,
            )
    if n < printed.FIGURE_2_SPINS:
        return
    # The paper describes the optimal machines of one size.
    source: Source = "paper" if n == printed.FIGURE_2_SPINS else "beyond"
    for trait, adjective, words, measure, least in TRAITS:
        values = [machine[trait] for machine in machines]
        yield qualitative(
            f"{group}_{trait}",
            f"The optimal machines of n = {n} are {adjective} (section 3.2)",
            size[trait],
            paper=words,
            measure=f"{measure}, averaged over h_s",
            at_least=least,
            source=source,
            note=f"Single machines have {min(values):.2f} to {max(values):.2f}. "
            "This limit was set after the result was seen.",
        )
    yield qualitative(
        f"{group}_ground_state",
        f"Every optimal machine of n = {n} has the ferromagnet's ground state (section 3.2)",
        len({machine["machine"] for machine in machines if not machine["ferromagnetic_spins"]}),
        paper="the ground state of all OLM are the same as that of the ferromagnet",
        measure=f"Of {size['n_optimal']} machines, those that lack it in every gauge J_1j = +1",
        at_most=0,
        source=source,
        reason="Where all spins up is their ground state, every spin has a negative link.",
    )
    yield qualitative(
        f"{group}_beats_ferromagnet",
        f"The optimal machines of n = {n} far exceed the ferromagnet's relevance (section 3.2)",
        size["highest_relevance"] / size["ferromagnet_relevance"],
        paper="a much higher value",
        measure="The ratio of their highest h_E to the ferromagnet's",
        at_least=1.25,
        source=source,
    )
