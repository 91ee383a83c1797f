"""Hidden states that stand for p(s), for machines too large to enumerate.

Annealing leaves independent chains, each with an importance weight. With those weights they follow
p(s) however slowly they mix, and go on doing so while they run. So slow mixing costs precision,
which the spread between the chains shows, and does not bias the result.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.jackknife import Groups
from olmcore._montecarlo.weights import effective_size
from olmcore._numerics import Array, distinct_rows
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.ais import Annealed
from olmcore.rbm._sampling.bracket import LogZEstimate
from olmcore.rbm._sampling.budget import Budget
from olmcore.rbm._sampling.indicators import pack, unpack
from olmcore.rbm._sampling.strata import GROUPS

MAX_SAMPLES = 1_000_000

_GROUPS = 256
_MAX_BATCHES, _USUAL_SWEEPS = 8, 2048
_LEAST_GAIN = 0.9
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
    the states may not follow p(s). A slow state with the probability `unseen` may well have been
    reached by no chain, which their spread cannot show.
    """

    states: NDArray[np.uint8]
    n_hidden: int
    log_weights: Array
    groups: Groups
    log_z_influence: Array | float = 0.0
    bias: float = 0.0
    doubt: str = ""
    unseen: float = 0.0

    @classmethod
    def unweighted(
        cls, parameters: RBMParameters, states: NDArray[np.uint8], n_chains: int, doubt: str = ""
    ) -> Self:
        """Rows of 0s and 1s that come from `n_chains` chains in turn; 0 for independent rows."""
        groups = Groups(np.arange(len(states)) % (n_chains or _GROUPS), np.ones(len(states)))
        distinct, places = distinct_rows(packed := pack(states))
        weights = hidden_log_weight(parameters, unpack(distinct, parameters.n_hidden))[places]
        return cls(packed, parameters.n_hidden, weights, groups, doubt=doubt)

    @property
    def hidden(self) -> NDArray[np.uint8]:
        """The states as rows of 0s and 1s."""
        return unpack(self.states, self.n_hidden)

    def resolution_error(self, log_z: LogZEstimate) -> float:
        """Return the standard error of H[s] = ln Z - <ln Z p(s)>."""
        mean, influence = self.groups.mean(self.log_weights)
        shared = self.groups.error(self.log_z_influence + 0 * influence)
        return math.hypot(
            self.groups.error(self.log_z_influence - influence),
            math.sqrt(max(log_z.error**2 - shared**2, 0)),
            self.bias,
            self.unseen_error(log_z.log_z - mean),
        )

    def unseen_error(self, entropy: float) -> float:
        """Return what one unseen state would add to this entropy."""
        return self.unseen and self.unseen * max(-math.log(self.unseen) - entropy, 0)


def continue_chains(annealed: Annealed, n_samples: int, budget: Budget) -> Draws:
    """Record at least `n_samples` states, and more or further apart until their mean energy is
    within the tolerance or that has taken half as long as annealing did."""
    machine, tally, context = annealed.machine, annealed.tally, annealed.context
    chains = machine.chains(tally.ends, context)
    # The weights lead to the rounded model, on which the chains go on.
    weights = tally.log_weights - machine.excess(tally.ends, context.threads)
    power = 1.0 if annealed.estimate.converged else _affordable_power(weights, budget.chains)
    # A group holds its share of every stratum, so the groups differ only by chance.
    labels = np.arange(len(chains)) % (GROUPS if len(tally.strata) > 1 else len(chains))
    n_records = max(-(-n_samples // max(budget.chains, len(chains) // 2)), 2)
    batches: list[tuple[NDArray[np.uint8], Array, Array]] = []
    spacing, earlier_error = 4, math.inf
    left = min(budget.max_steps, max(tally.steps // 2, _USUAL_SWEEPS))
    while True:
        spacing = max(min(spacing, left // n_records), 1)
        context.clock.expect(len(chains) * n_records * spacing)
        states = np.concatenate([chains.rest(spacing).hidden for _ in range(n_records)])
        true, rounded = (
            hidden_log_weight(model, states, context.threads)
            for model in (machine.parameters, machine.rounded)
        )
        batches.append((pack(states), true, true - rounded))
        left = context.clock.affordable(left - spacing * n_records, len(chains), 0.7)

        packed, true, excess = map(np.concatenate, zip(*batches, strict=True))
        full = np.resize(weights, len(true)) + excess
        full -= full.max()
        # Each weight stays above zero, so that no group is empty, nor the whole of the sample.
        groups = Groups(np.resize(labels, len(true)), np.exp(np.maximum(power * full, -30)))
        mean, influence = groups.mean(true)
        error = groups.error(influence)
        is_full = len(batches) == _MAX_BATCHES or len(true) >= MAX_SAMPLES
        # No sweep takes away the error that lies between modes, which is that of their weights.
        is_stuck = error > _LEAST_GAIN * earlier_error and spacing >= tally.steps / 16
        is_slow = error > 1.5 * groups.error(groups.weights * (true - mean))
        if error <= budget.tolerance or is_full or is_stuck or left < n_records * spacing:
            bias = abs(float(np.average(true, weights=np.exp(full)) - mean))
            shares, energies = annealed.left_out.T
            bias += abs(float((shares * (energies - tally.log_z + mean)).sum())) / 2
            unseen = tally.heaviest if is_slow or len(tally.strata) > 1 else 0.0
            unseen = min(unseen + float(shares.sum()), 0.1)
            moved, doubt = groups.shares - 1 / groups.count, _MISSED if annealed.missed else ""
            return Draws(packed, states.shape[1], true, groups, moved, bias, doubt, unseen)
        earlier_error = error
        if is_slow and left >= 3 * n_records * spacing:
            # Records that are close together would only dilute those that follow.
            batches, spacing = [], min(8 * spacing, left // n_records)


def _affordable_power(log_weights: Array, n_chains: int) -> float:
    """Return the highest power of the weights, up to 1, at which enough chains count."""
    power = 1.0
    while effective_size(power * log_weights) < _MIN_EFFECTIVE_SHARE * n_chains:
        power *= 0.8
    return power
