"""Evidence that Markov chains gave a sample as good as independent draws."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MIN_DRAWS = 64
"""Fewer draws a chain cannot show that the chain has forgotten its start."""

MAX_R_HAT = 1.05
MAX_ENERGY_TIME = 1.5
"""Largest autocorrelation time of E = -ln p(s), in draws. Its mean is the resolution."""

MAX_UNIT_TIME = 4.0
"""Largest autocorrelation time of any unit, in draws."""

MAX_REPEAT_BIAS = 0.01
"""Most that repeats within chains may take from H[s], in nats."""

# Without a floor, one brief excursion of a unit that is otherwise constant would pass for
# slow mixing. One chain stuck among 256 still exceeds every limit above.
_VARIANCE_FLOOR = 0.004


@dataclass(frozen=True)
class Diagnostics:
    """How far the draws of many chains are from independent ones."""

    r_hat: float
    energy_time: float
    unit_time: float
    repeat_bias: float
    repeat_limit: float

    @property
    def time(self) -> float:
        """Draws per independent draw, for the slowest quantity that was watched."""
        return max(self.energy_time, self.unit_time, 1.0)

    def faults(self) -> list[str]:
        """Each limit that is exceeded, in words."""
        faults = []
        if self.r_hat > MAX_R_HAT:
            faults.append(f"the chains disagree (R-hat {self.r_hat:.3f}, limit {MAX_R_HAT})")
        if self.energy_time > MAX_ENERGY_TIME or self.unit_time > MAX_UNIT_TIME:
            faults.append(f"only one draw in {self.time:.1f} is effectively independent")
        if self.repeat_bias > self.repeat_limit:
            faults.append(f"repeats within chains lower H[s] by {self.repeat_bias:.3f} nats")
        return faults

    def shortfall(self) -> float:
        """The factor by which draws should be spaced further apart to meet every limit.

        Assumes one relaxation time T, for which draws t apart have time coth(t / 2T).
        A spread of relaxation times needs more, so this is a lower estimate.
        """

        def rate(time: float) -> float:
            return float(np.arctanh(1 / max(time, 1.05)))

        return max(
            rate(MAX_ENERGY_TIME) / rate(self.energy_time),
            rate(MAX_UNIT_TIME) / rate(self.unit_time),
            float(np.sqrt(max(self.repeat_bias, 0) / self.repeat_limit)),
        )


def diagnose(
    labels: NDArray[np.intp], energies: NDArray[np.float64], activity: NDArray[np.float64]
) -> Diagnostics:
    """Judge an even number of draws from each of many chains.

    `labels` numbers their states and `energies` has their -ln p, both as draws x chains.
    `activity` is how often each unit is on in each half of each chain, with a column for a unit.
    """
    length = len(labels) // 2
    halves = energies.reshape(2, length, -1)
    energy_r_hat, energy_time = r_hat_and_time(
        halves.mean(axis=1).reshape(-1, 1), halves.var(axis=1).reshape(-1, 1), length
    )
    unit_r_hat, unit_time = r_hat_and_time(activity, activity * (1 - activity), length)
    bias, error = repeat_bias(labels)
    return Diagnostics(
        r_hat=max(energy_r_hat, unit_r_hat),
        energy_time=energy_time,
        unit_time=unit_time,
        repeat_bias=bias,
        repeat_limit=max(MAX_REPEAT_BIAS, 3 * error),
    )


def r_hat_and_time(
    means: NDArray[np.float64], variances: NDArray[np.float64], length: int
) -> tuple[float, float]:
    """The worst R-hat and autocorrelation time among quantities (columns) in half chains (rows).

    With B the variance of the half chains' means, W the mean variance within them and
    V = W (length - 1) / length + B, R-hat is sqrt(V / W) and the time is length B / V.
    Taking the time from the spread between many chains misses no slow tail of the
    autocorrelation, as a truncated sum over lags would.
    """
    between = means.var(axis=0, ddof=1) + _VARIANCE_FLOOR / length
    within = variances.mean(axis=0) * length / (length - 1) + _VARIANCE_FLOOR
    total = within * (length - 1) / length + between
    return float(np.sqrt(total / within).max()), float((length * between / total).max())


def repeat_bias(labels: NDArray[np.intp]) -> tuple[float, float]:
    """What repeats within chains take from H[s] = ln N - <ln k>, in nats, and its error.

    `labels` (draws, chains) numbers the states. Each draw's frequency k is counted twice:
    leaving out the other draws of the next chain, and leaving out those of its own. For
    independent draws the two counts have the same distribution. The estimate is right where
    states seldom recur by chance, and up to twice too large where they often do.
    """
    n_chains = labels.shape[1]
    frequency = np.bincount(labels.ravel())
    tally = np.zeros_like(frequency)
    chains = np.ascontiguousarray(labels.T)
    excess = np.empty(n_chains)

    def matches(chain: NDArray[np.intp], other: NDArray[np.intp]) -> NDArray[np.intp]:
        np.add.at(tally, other, 1)
        found: NDArray[np.intp] = tally[chain] - (chain == other)
        tally[other] = 0
        return found

    for index, chain in enumerate(chains):
        k = frequency[chain]
        ratio = (k - matches(chain, chains[index - 1])) / (k - matches(chain, chain))
        excess[index] = np.log(ratio).mean()
    return float(excess.mean()), float(excess.std(ddof=1) / np.sqrt(n_chains))
