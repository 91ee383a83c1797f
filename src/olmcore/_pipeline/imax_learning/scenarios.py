"""The paper's teachers, on which the learner is run. Each has the name of its theory's curve."""

from typing import NamedTuple


class Scenario(NamedTuple):
    thresholds: tuple[float, ...]
    title: str


SCENARIOS = {
    "two_random": Scenario((), "$K = 2$, independent views"),
    "two_kappa_05": Scenario((0.5,), r"$K = 2$, $\kappa = 0.5$"),
    "two_kappa_1": Scenario((1.0,), r"$K = 2$, $\kappa = 1$"),
    "three_diagonal": Scenario((-1.21, 1.21), r"$K = 3$, $\kappa = \pm 1.21$"),
}
