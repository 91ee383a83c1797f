"""What section 3.2 and Tables 1 and 2 of the relevance paper say about small machines."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.census import printed
from olmcore._pipeline.census.size_claims import size_claims
from olmcore._pipeline.claim import Claim, numeric, qualitative, read_as, write_claims

# The h_s at which each machine takes over, and how finely it is known.
_CROSSINGS = {
    "b": (0.217, 1e-3),
    "c": (0.616, 1e-3),
    "a": (0.710, 1e-3),
    "d": (0.9847, 1e-4),
    "e": (0.9953, 1e-4),
    "f": (0.9995, 1e-4),
}
_MSR_AND_COMPLEXITY = {
    "FM": (4.1878, 2.7686),
    "A": (4.7804, 3.0001),
    "B": (3.0427, 2.6862),
    "C": (1.5134, 2.2403),
    "D": (3.6639, 3.0271),
    "E": (1.3325, 2.0836),
    "AF": (0.3114, 1.3948),
}

_READINGS = {
    "relevance.table2.*_complexity": {"difference": "detail"},
    "relevance.table2.largest_stochastic_complexity": {"difference": "conclusion"},
    "relevance.table2.lists": {"difference": "misprint"},
}


def run(job: Job) -> None:
    """Judge the claims about the paper's own sizes."""
    tables = {name: job.read_table(name) for name in job.inputs}
    optimal = tables["optimal"]
    claims: list[Claim] = []
    for size in _rows(tables["sizes"]):
        claims += size_claims(size, _rows(optimal[optimal["n_spins"] == size["n_spins"]]))
    claims += figure_2(tables["spectra"], optimal, tables["table1"])
    claims += table_1(tables["table1"])
    claims += table_2(tables["table2"].set_index("class", drop=False))
    write_claims(job.output("claims"), read_as(claims, _READINGS))


def figure_2(spectra: pd.DataFrame, optimal: pd.DataFrame, sets: pd.DataFrame) -> Iterator[Claim]:
    """Test the statements of Figure 2 and its caption."""
    optimal = optimal[optimal["n_spins"] == printed.FIGURE_2_SPINS]
    lowest = optimal.iloc[0]
    yield numeric(
        "relevance.fig2.n_optimal",
        "Spectra of n = 8 that are optimal at some resolution",
        optimal["machine"].nunique(),
        paper=len(printed.TABLE_1),
        tolerance=0,
        reason=f"Table 1 stops at h_s = 0.22. Below {lowest['high']:.3f} the winner has the "
        f"negative links {lowest['negative_links']}.",
    )
    a = _rows(sets[sets["machine"] == "a"])[0]
    yield numeric(
        "relevance.fig2.models_of_a",
        "Models with the W(E) of machine a that differ by more than gauge and labels",
        a["n_classes"],
        paper=325,
        tolerance=0,
        reason="That exceeds the number of all classes of n = 8. With the first spin's couplings "
        f"at +1, a has {a['multiplicity']} matrices.",
    )
    yield numeric(
        "relevance.fig2.exponent",
        "The exponent nu of W(E) for machine a",
        spectra.loc[spectra["name"] == "a", "nu"].item(),
        paper=0.2,
        tolerance=0.05,
        note="A least-squares line through ln W(E), up to its maximum.",
    )
    yield qualitative(
        "relevance.fig2.complexity_rises",
        "Stochastic complexity rises with MSR (Fig. 2, inset)",
        spectra["msr"].rank().corr(spectra["stochastic_complexity"].rank()),
        paper="generally increases",
        measure="Their rank correlation over all spectra",
        at_least=0.8,
        reason=f"With the integral cut at J = {printed.COMPLEXITY_CUT}, as Table 2's values are, "
        f"it is {spectra['msr'].rank().corr(spectra['cut_complexity'].rank()):.2f}.",
    )


def table_1(sets: pd.DataFrame) -> Iterator[Claim]:
    """Test each cell of Table 1, and what the text reads from it."""
    for row in _rows(sets):
        name = row["machine"]
        yield numeric(
            f"relevance.table1.{name}_multiplicity",
            f"Matrices with the W(E) of machine {name}",
            row["multiplicity"],
            paper=row["paper_multiplicity"],
            reference=row["paper_multiplicity"],
            tolerance=0,
        )
        terms = (set(row[column].split(" + ")) for column in ("components", "paper_components"))
        yield numeric(
            f"relevance.table1.{name}_components",
            f"Terms in which the connected components of machine {name} differ from Table 1",
            len(set.symmetric_difference(*terms)),
            paper=0,
            reference=0,
            tolerance=0,
            note=f"{row['components']}, where neighbours differ in at most two couplings.",
        )
        reference, tolerance = _CROSSINGS[name]
        yield numeric(
            f"relevance.table1.{name}_from",
            f"The h_s from which machine {name} is optimal",
            row["low"],
            paper=row["paper_low"],
            paper_tolerance=10 ** -len(str(row["paper_low"]).partition(".")[2]),
            reference=reference,
            tolerance=tolerance,
        )
    yield qualitative(
        "relevance.table1.one_large_component",
        "Each set of optimal matrices is mostly one connected component",
        (sets["largest_component"] / sets["multiplicity"]).min(),
        paper="dominated by a single largest component",
        measure="The least share of a set in its largest component",
        at_least=0.5,
    )
    yield qualitative(
        "relevance.table1.sets_shrink",
        "The sets shrink as the resolution falls",
        sets["low"].rank().corr(sets["multiplicity"].rank()),
        paper="a tendency of the set to shrink",
        measure="The rank correlation of a set's size with its h_s",
        at_least=0.5,
    )
    yield qualitative(
        "relevance.table1.local_moves",
        "Each optimal machine is a local move away from another",
        sets["near_other_machine"].min(),
        paper="any OLM can be obtained by a different OLM by local moves",
        measure="The fewest matrices of a set within two couplings of another set",
        at_least=1,
    )


def table_2(classes: pd.DataFrame) -> Iterator[Claim]:
    """Test each cell of Table 2, and what the text reads from it."""
    for row in _rows(classes):
        name = row["class"]
        msr, complexity = _MSR_AND_COMPLEXITY[name]
        yield numeric(
            f"relevance.table2.{name}_msr",
            f"MSR of class {name}, in bits squared",
            row["msr"],
            paper=row["paper_msr"],
            paper_tolerance=1e-3,
            reference=msr,
            tolerance=1e-4,
            reason=f"The converged area is {row['msr'] / row['paper_msr'] - 1:.1%} larger. "
            "The paper does not give its grid of couplings.",
        )
        yield numeric(
            f"relevance.table2.{name}_complexity",
            f"Stochastic complexity of class {name}",
            row["stochastic_complexity"],
            paper=row["paper_complexity"],
            paper_tolerance=1e-3,
            reference=complexity,
            tolerance=1e-4,
            reason=f"An integral cut at J = {printed.COMPLEXITY_CUT} gives "
            f"{row['cut_complexity']:.3f}.",
        )
    for column, words in [("msr", "MSR"), ("stochastic_complexity", "stochastic complexity")]:
        others = classes[column].drop("A")
        yield qualitative(
            f"relevance.table2.largest_{column}",
            f"Class A has the largest {words}",
            classes[column]["A"] - others.max(),
            paper="Class A also has the largest values of the SC and of the MSR",
            measure=f"Its lead over class {others.idxmax()}",
            at_least=0,
            reason="With the integral cut short, as in the paper's values, class "
            f"{classes['cut_complexity'].idxmax()} leads.",
        )
    misplaced = [
        f"a list for {row['class']} belongs to {found}"
        for row in _rows(classes)
        for found in row["paper_lists_belong_to"].split()
        if found != row["class"]
    ]
    yield qualitative(
        "relevance.table2.lists",
        "The negative links of Table 2 give the classes that they are listed under",
        len(misplaced),
        paper="the last column of Table 2",
        measure="Lists that give another class",
        at_most=0,
        reason=f"As printed, {', and '.join(misplaced)}.",
    )
    yield numeric(
        "relevance.table2.two_models",
        "Classes of n = 5 that hold two models",
        int((classes["n_classes"] > 1).sum()),
        paper=4,
        tolerance=0,
        reason="Matrices with one W(E) are here one model, up to gauge and labels.",
    )


def _rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.to_dict("records")
