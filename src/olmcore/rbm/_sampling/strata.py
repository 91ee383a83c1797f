"""Z as a sum over strata, each annealed on a path of its own.

One path seldom leads to several sharp modes in their right proportions. So each such mode gets a
product law, and a path that starts there. The laws share out all states, and a chain counts only
by the share that its own law has in the state where it ends. The strata's mean weights then add up
to Z whatever the laws are, provided that they were fixed before the chains ran. Wide laws, of
which the first is one, take all that no other claims.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from olmcore._montecarlo.bracket import Bracket
from olmcore._montecarlo.budget import Context
from olmcore._montecarlo.modes import Mixture
from olmcore._montecarlo.weights import equal_steps, log_mean_exp, resample, weigh_strata
from olmcore.rbm._sampling.indicators import Array, Bits
from olmcore.rbm._sampling.path import Path

GROUPS = 32
"""With several strata, each has a multiple of this many chains."""

LUCKY = 3
"""ln of the weight, over the mean, from which a chain has reached its state only by luck."""

# In weights: a second or two.
_DEAR_WORK = 1 << 37
_SEGMENTS = 32
_REVERSE_CHAINS = 48


@dataclass(frozen=True, eq=False)
class Law:
    """The mean indicators of a stratum, and the ln q below which it claims no state.

    Each run moves the means to where its chains ended, and `first` then keeps the earliest.
    """

    means: Array
    floor: float = -math.inf
    first: Array | None = None

    @property
    def first_means(self) -> Array:
        """The means with which the stratum was born."""
        return self.means if self.first is None else self.first


def log_membership(laws: Sequence[Law], indicators: Bits) -> Array:
    """Return the log share of each law, as a column, in each row."""
    if len(laws) == 1:
        return np.zeros((len(indicators), 1))
    return _mixture(laws).log_membership(indicators)


def _mixture(laws: Sequence[Law]) -> Mixture:
    return Mixture(np.array([law.means for law in laws]), np.array([law.floor for law in laws]))


@dataclass(frozen=True, eq=False)
class Stratum:
    """One run along a path: where its chains end, and their guesses of ln Z both ways.

    `density` is the share of a longer run that each step deserves. `probed` keeps the guesses of
    the scouts that were annealed back along this path, by their numbers.
    """

    law: Law
    path: Path
    times: Array
    ends: Bits
    forward: Array
    reverse: Array
    density: Array
    probed: dict[int, float] = field(default_factory=dict)

    @classmethod
    def run(
        cls,
        law: Law,
        others: Sequence[Law],
        path: Path,
        times: Array,
        n_chains: int,
        context: Context,
    ) -> Self:
        """Anneal forward, and back again from where the chains that count ended."""
        steps = len(times) - 1
        edges = np.linspace(0, steps, min(-(-steps // 4), _SEGMENTS) + 1).astype(int)
        legs = [times[first : last + 1] for first, last in itertools.pairwise(edges)]
        ends, forward, gains = path.forward(n_chains, legs, context)

        counted = forward + log_membership([law, *others], ends)[:, 0]
        starts = resample(counted, min(max(n_chains // 2, 8), _REVERSE_CHAINS), context.rng)
        reverse = path.reverse(ends[starts], times, context)

        # A segment's variance falls as 1 / its steps, so the total is least with steps in
        # proportion to sqrt(variance x steps). A third stay evenly spread, for slower modes.
        counts = np.diff(edges)
        density = np.repeat(gains.std(axis=1) / np.sqrt(counts), counts)
        density += (0.5 * density.sum() + 1e-9) * np.diff(times)
        return cls(law, path, times, ends, forward, reverse, density)

    def with_more(self, n_chains: int, context: Context) -> Self:
        """Return this run with further forward chains."""
        ends, forward, _ = self.path.forward(n_chains, [self.times], context)
        ends, forward = np.vstack([self.ends, ends]), np.append(self.forward, forward)
        return replace(self, ends=ends, forward=forward)

    @property
    def steps(self) -> int:
        """The length of the run, in sweeps or their cost."""
        return (len(self.times) - 1) * self.path.effort

    def times_for(self, steps: int) -> Array:
        """Return the best times for a run of that length on the same path."""
        return equal_steps(self.times, self.density, max(steps // self.path.effort, 1))


class Tally:
    """What the latest runs of all the strata add up to.

    `counted` has each stratum's guesses times their shares in it. `log_weights` joins them, so
    that their mean is Z, and with them the rows of `ends` are draws of the model.
    """

    def __init__(self, strata: Sequence[Stratum]) -> None:
        self.strata, self.laws = list(strata), [stratum.law for stratum in strata]
        self._memberships = [log_membership(self.laws, each.ends) for each in strata]
        self.inside = [shares[:, k] for k, shares in enumerate(self._memberships)]
        pairs = list(zip(strata, self.inside, strict=True))
        self.brackets = [Bracket.of(each.forward, inside, each.reverse) for each, inside in pairs]
        self.counted = [each.forward + inside for each, inside in pairs]
        self.log_z, self.error, self.shares = weigh_strata(self.counted)

        self.ends = np.concatenate([stratum.ends for stratum in strata])
        self.lifts = np.log(len(self.ends) / np.array([len(each) for each in self.counted]))
        self.log_weights = np.concatenate(
            [each + lift for each, lift in zip(self.counted, self.lifts, strict=True)]
        )

    @property
    def heaviest(self) -> float:
        """The share of the heaviest chain. One more like it may well have been missed."""
        return math.exp(self.log_weights.max() - self.log_z) / len(self.ends)

    @property
    def fair_error(self) -> float:
        """The error with one more heavy chain, since skewed weights show too little spread."""
        return math.hypot(self.error, min(self.heaviest, self.error))

    @property
    def negligible(self) -> float:
        """ln of the weight below which a mode needs no stratum: a two-hundredth of the error."""
        return self.log_z + math.log(
            np.clip(self.error, 0.002, 0.1 if self.is_dear else 0.02) / 200
        )

    @property
    def slack(self) -> float:
        """The share of Z that may be left unweighed. It is added to the error."""
        return float(np.clip(self.error / (1 if self.is_dear else 4), 2e-4, 0.1))

    @property
    def is_dear(self) -> bool:
        """Whether the runs take so long that no more precision should be sought than was asked."""
        return self.steps * len(self.ends) * self.strata[0].path.machine.rungs.cost > _DEAR_WORK

    @property
    def leading(self) -> Bracket:
        """The bracket of the heaviest stratum."""
        return self.brackets[int(self.shares.argmax())]

    @property
    def is_smooth(self) -> bool:
        """Whether the heavy strata are annealed well enough for their misses to mean something."""
        return self.leading.is_even or self.leading.spread < 1.15

    def reached(self, law: Law) -> float:
        """Return ln of the part of Z that the chains find, without luck, in a new law's states."""
        claims = _mixture([law]).log_claims(self.ends)[:, 0]
        shares = claims - np.logaddexp(claims, self._claims)
        return log_mean_exp(np.minimum(self.log_weights, self.log_z + LUCKY) + shares)

    @cached_property
    def _claims(self) -> Array:
        return np.asarray(np.logaddexp.reduce(_mixture(self.laws).log_claims(self.ends), axis=1))

    def idlest(self) -> int | None:
        """Return a stratum whose chains often end elsewhere, and whose states others reach too."""
        # No lucky chain may stand in for a stratum.
        capped = [np.minimum(each.forward, np.quantile(each.forward, 0.9)) for each in self.strata]
        masses = np.array(
            [
                np.logaddexp.reduce(guesses[:, None] + shares) - math.log(len(shares))
                for guesses, shares in zip(capped, self._memberships, strict=True)
            ]
        )
        own = masses.diagonal().copy()
        np.fill_diagonal(masses, -math.inf)
        kept = np.array([np.exp(inside).mean() for inside in self.inside])
        is_idle = (kept < 0.65) & (masses.max(axis=0) > own + math.log(0.6))
        is_idle |= (kept < 0.01) & (own < self.negligible)
        return int(np.where(is_idle, kept, 1).argmin()) if is_idle.any() else None

    def without(self, k: int) -> "Tally":
        """Return the tally of the other strata, of which the first then claims the rest."""
        first, *others = (each for index, each in enumerate(self.strata) if index != k)
        return Tally([replace(first, law=replace(first.law, floor=-math.inf)), *others])

    @property
    def steps(self) -> int:
        """The length of the longest run."""
        return max(stratum.steps for stratum in self.strata)
