"""What the relevance paper prints about its census, to show beside our results."""

from typing import NamedTuple

# Footnote 6: the number M of distinct W(E).
N_SPECTRA = {3: 2, 4: 3, 5: 7, 6: 16, 7: 54, 8: 219, 9: 1625}
FIGURE_2_SPINS = 8


class OptimalSet(NamedTuple):
    """A row of Table 1. `components` is size x number; `low` and `high` bound h_s."""

    multiplicity: int
    components: str
    low: float
    high: float


# From the highest resolution down, which is how the machines get their names.
TABLE_1 = {
    "f": OptimalSet(80640, "80640 x 1", 0.999, 1),
    "e": OptimalSet(40320, "35280 x 1 + 5040 x 1", 0.995, 0.999),
    "d": OptimalSet(10080, "10080 x 1", 0.984, 0.995),
    "a": OptimalSet(3360, "2940 x 1 + 12 x 35", 0.71, 0.984),
    "c": OptimalSet(10080, "7560 x 1 + 1260 x 1 + 12 x 105", 0.62, 0.71),
    "b": OptimalSet(3360, "2100 x 1 + 420 x 2 + 4 x 105", 0.22, 0.62),
}


class FiveSpinClass(NamedTuple):
    """A row of Table 2, with each list of negative links as printed."""

    msr: float
    stochastic_complexity: float
    lists: tuple[str, ...]


TABLE_2 = {
    "FM": FiveSpinClass(4.176, 2.768, ("",)),
    "A": FiveSpinClass(4.771, 2.919, ("12", "12 13 14")),
    "B": FiveSpinClass(3.037, 2.595, ("12 13", "12 12 23 34")),
    "C": FiveSpinClass(1.510, 2.154, ("12 13 23", "12 13 14 23 24")),
    "D": FiveSpinClass(3.656, 2.861, ("14 23", "12 13 14 23")),
    "E": FiveSpinClass(1.329, 2.022, ("12 13 14 23 24 34",)),
    "AF": FiveSpinClass(0.310, 1.356, ("12 13 14 15 23 24 25 34 35 45",)),
}
# Not printed: the coupling at which the integral must stop to give the printed complexities.
COMPLEXITY_CUT = 1.75
