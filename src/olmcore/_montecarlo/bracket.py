"""What forward and reverse annealing together say of ln Z.

Each chain gives its own guess v of ln Z. Forward, e^v has the mean Z, so the estimate is too low
on average. In reverse from true draws, e^-v has the mean 1/Z, so the estimate is too high.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from olmcore._montecarlo.weights import Array, effective_size, weigh_strata

MIN_EFFECTIVE_SHARE = 0.5
"""The weights' own spread is a fair error bar only while no few of them dominate."""

# One stratum may fall a little short of that, as long as all together do not.
_EVEN_STRATUM = 0.35


@dataclass(frozen=True)
class Bracket:
    """The forward estimate of one stratum's ln Z, and the `upper` end that reverse chains allow.

    `spread` is that of the guesses, and `gap` how far beyond chance the reverse ones are higher.
    `size` is the number of equal chains that the forward ones are worth.
    """

    log_z: float
    error: float
    upper: float
    spread: float
    gap: float
    is_even: bool
    size: float

    @classmethod
    def of(cls, forward: Array, log_membership: Array, reverse: Array) -> Self:
        """Judge guesses, of which the forward ones count only by their share in the stratum."""
        counted, inside = forward + log_membership, np.exp(log_membership)
        log_z, error, _ = weigh_strata([counted])
        inverse, reverse_error, _ = weigh_strata([-reverse])
        # Reverse chains cannot know that some forward ones end elsewhere.
        reverse_log_z = math.log(max(inside.mean(), 1 / len(forward))) - inverse
        size, own = effective_size(counted), forward[inside >= inside.max() / 2]
        is_even = bool(size >= _EVEN_STRATUM * max(inside.sum(), len(forward) / 4))
        spread = float(own.std())
        if is_even:
            # A few chains of no weight would widen it, and with it every test for a missed mode.
            spread = min(spread, 1.2 * math.sqrt(max(math.log(len(own) / effective_size(own)), 0)))
        gap = reverse_log_z - log_z
        is_beyond_chance = gap > 3.5 * math.hypot(error, reverse_error) + spread
        upper = max(log_z + 2 * error, reverse_log_z + 2 * reverse_error)
        return cls(log_z, error, upper, spread, gap * is_beyond_chance, is_even, size)

    @property
    def highest(self) -> float:
        """The upper end that the error allows, or if that is no fair guide, `upper`."""
        return self.log_z + 2 * self.error if self.is_even and not self.gap else self.upper
