"""Hidden states that stand for p(s), for machines too large to enumerate.

Annealing leaves independent chains, each with an importance weight. With those weights they follow
p(s) however slowly they mix, and go on doing so while they run. So slow mixing costs precision,
which the spread between the chains shows, and does not bias the result.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.jackknife import Groups
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._model.units import Array
from olmcore.rbm._sampling.ais import Annealed
from olmcore.rbm._sampling.bracket import LogZEstimate
from olmcore.rbm._sampling.budget import Budget, Clock
from olmcore.rbm._sampling.tempering import pack

MAX_SAMPLES = 1_000_000

_GROUPS = 256
_MAX_BATCHES = 8
# Errors that rest on fewer chains than this share are not to be trusted.
_MIN_EFFECTIVE_SHARE = 0.25
_MISSED = (
    "The draws may lack the states that annealing missed, so H[s] and H[E] may be off by more than "
    "their errors, either way."
)


@dataclass(frozen=True)
class Draws:
    """Packed hidden states, with their ln Z p(s) and their independent groups.

    `log_z_influence` is how far each group moved ln Z, if it came from the same chains. `bias` is
    how far the mean of E is from where the full importance weights would put it. `doubt` says why
    the states may not follow p(s).
    """

    states: NDArray[np.uint8]
    log_weights: Array
    groups: Groups
    log_z_influence: Array | float = 0.0
    bias: float = 0.0
    doubt: str = ""

    @classmethod
    def unweighted(
        cls, parameters: RBMParameters, states: NDArray[np.uint8], n_chains: int, doubt: str = ""
    ) -> Self:
        """Rows of 0s and 1s that come from `n_chains` chains in turn; 0 for independent rows."""
        groups = even_groups(len(states), n_chains)
        return cls(pack(states), hidden_log_weight(parameters, states), groups, doubt=doubt)

    def resolution_error(self, log_z: LogZEstimate) -> float:
        """Return the standard error of H[s] = ln Z - <ln Z p(s)>."""
        influence = self.groups.mean(self.log_weights)[1]
        shared = self.groups.error(self.log_z_influence + 0 * influence)
        return math.hypot(
            self.groups.error(self.log_z_influence - influence),
            math.sqrt(max(log_z.error**2 - shared**2, 0)),
            self.bias,
        )


def even_groups(n_rows: int, n_chains: int) -> Groups:
    """Group rows that come from `n_chains` chains in turn, or with 0 are independent."""
    return Groups(np.arange(n_rows) % (n_chains or _GROUPS), np.ones(n_rows))


def continue_chains(annealed: Annealed, n_samples: int, budget: Budget, clock: Clock) -> Draws:
    """Record at least `n_samples` states, and more or further apart until their mean energy is
    within the tolerance or the chains have made `max_steps` sweeps."""
    walkers = annealed.walkers
    n_records = max(-(-n_samples // walkers.n_chains), 2)
    power = _affordable_power(annealed.log_weights)
    batches: list[tuple[NDArray[np.uint8], Array, Array]] = []
    spacing, left = 4, budget.max_steps
    while True:
        spacing = max(min(spacing, left // n_records), 1)
        clock.expect(walkers.n_chains * n_records * spacing)
        states = np.concatenate([walkers.rest(spacing) for _ in range(n_records)])
        batches.append((states, *walkers.path.weigh(states, walkers.context.threads)))
        left = clock.affordable(left - spacing * n_records, walkers.n_chains, 0.7)

        draws = _weighted(
            annealed.log_weights, power, *map(np.concatenate, zip(*batches, strict=True))
        )
        mean, influence = draws.groups.mean(draws.log_weights)
        error = draws.groups.error(influence)
        independent_error = draws.groups.error(draws.groups.weights * (draws.log_weights - mean))
        is_full = len(batches) == _MAX_BATCHES or len(draws.states) >= MAX_SAMPLES
        if error <= budget.tolerance or is_full or left < n_records * spacing:
            return replace(draws, doubt=_MISSED if annealed.gap else "")
        if error > 1.5 * independent_error and left >= 3 * n_records * spacing:
            # Records that are close together would only dilute those that follow.
            batches, spacing = [], min(8 * spacing, left // n_records)


def _affordable_power(log_weights: Array) -> float:
    """Return the highest power of the weights, up to 1, at which enough chains count."""
    power = 1.0
    while True:
        weights = np.exp(power * (log_weights - log_weights.max()))
        if weights.sum() ** 2 >= _MIN_EFFECTIVE_SHARE * len(weights) * (weights**2).sum():
            return power
        power *= 0.8


def _weighted(
    chain_weights: Array, power: float, states: NDArray[np.uint8], log_weights: Array, excess: Array
) -> Draws:
    chain = np.arange(len(states)) % len(chain_weights)
    full = chain_weights[chain] + excess
    full -= full.max()
    # Each weight stays above zero, so that no group is empty, nor the whole of the sample.
    groups = Groups(chain, np.exp(np.maximum(power * full, -30)))
    bias = np.average(log_weights, weights=np.exp(full)) - groups.mean(log_weights)[0]
    return Draws(states, log_weights, groups, groups.shares - 1 / groups.count, abs(float(bias)))
