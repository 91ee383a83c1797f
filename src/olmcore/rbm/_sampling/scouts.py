"""States that test whether annealing reaches every mode, and the strata for those that it misses.

A scout that is annealed back guesses Z times p / q, where p is the probability of its mode and q
the chance that a forward chain ends there. So a guess far too high shows a mode that is missed,
though perhaps a light one. A short run from that mode's own law then weighs it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.bracket import Bracket
from olmcore._montecarlo.budget import Context
from olmcore._montecarlo.modes import Mixture, floor_of, representatives, same_law, smoothed_means
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._sampling.chains import Chains
from olmcore.rbm._sampling.indicators import Array, Bits
from olmcore.rbm._sampling.machine import Machine
from olmcore.rbm._sampling.pilots import path_from
from olmcore.rbm._sampling.search import Survey, crosses
from olmcore.rbm._sampling.strata import GROUPS, LUCKY, Law, Stratum, Tally, log_membership

_MOST_STRATA = 64
_WAVE, _MOST_WAVES, _MOST_TURNS = 40, 6, 12
_WANDERERS, _LEAKS, _OUTLIERS = 16, 8, 4
_COPIES, _SNAPSHOTS, _SWEEPS_APART = 32, 8, 2
_TRIAL_STEPS = 64
_MOST_BIRTHS = 16
_EARLY_TRIALS = 12
# In nats, for chains that have not yet seen the whole of their mode.
_MARGIN = 3


class _Trial(NamedTuple):
    """A short run in one mode, judged beside the present strata.

    `kept` is the share of its chains that stay, and `missing` ln of what it would add to Z.
    """

    stratum: Stratum
    bracket: Bracket
    kept: float
    missing: float

    @classmethod
    def of(cls, stratum: Stratum, tally: Tally) -> "_Trial":
        inside = log_membership([stratum.law, *tally.laws], stratum.ends)[:, 0]
        bracket = Bracket.of(stratum.forward, inside, stratum.reverse)
        missing = min(bracket.highest, bracket.log_z + 0.3)
        # A mode is reached if the chains find half of the least that it may weigh.
        least = bracket.log_z - 1.5 * bracket.error
        if missing > tally.negligible and tally.reached(stratum.law) > least - 0.7:
            missing = -math.inf
        return cls(stratum, bracket, float(np.exp(inside).mean()), missing)

    def stands_apart(self, tally: Tally) -> bool:
        """Tell whether the mode counts, and its own path is much the better way to it."""
        share, spread = self.bracket.log_z - tally.log_z, self.bracket.spread
        is_clean = spread < 0.6 and self.kept > 0.95
        if is_clean and (share > math.log(0.003) or self.missing > tally.negligible):
            return True
        is_heavy = self.missing > tally.log_z + math.log(0.1) and self.kept > 0.8
        return is_heavy and spread < max(tally.leading.spread / 1.5, 1.2)


class Scouts:
    """The scouts that are still of use, and the modes that were found too light to matter."""

    def __init__(self, machine: Machine, found: Survey, max_steps: int, context: Context) -> None:
        self.machine, self.context = machine, context
        self._found, self._max_steps = found, max_steps
        self._unsent, self._waves = np.ones(len(found.states), bool), 0
        self._states: dict[int, Bits] = {}
        self._count = self._crossed = 0
        self._weighed: dict[int, Stratum | None] = {}
        self._followed: set[int] = set()
        self._dropped: list[Array] = []
        self._wanderers = found.states[context.rng.choice(len(found.states), _WANDERERS)]
        self._wandering = range(0)
        self._lost = -math.inf
        self._waiting: dict[int, _Trial] = {}
        self._send_wave(np.ones(len(found.states), bool))

    def __len__(self) -> int:
        return len(self._states)

    @property
    def left_out(self) -> float:
        """ln of the most that the missed modes without a stratum can weigh."""
        return float(
            np.logaddexp.reduce([self._lost, *(each.missing for each in self._waiting.values())])
        )

    def light_modes(self, log_z: float) -> Array:
        """Return the share of Z and the mean energy of each missed mode without a stratum."""
        # Those that were dropped may be narrow, and so have an energy near 0.
        rows = [(self._lost, log_z)]
        if share := self.machine.unswitched:
            rows.append((log_z + math.log(share), log_z))
        for trial in self._waiting.values():
            hidden = self.machine.layers.hidden_of(trial.stratum.ends)
            rows.append((trial.missing, hidden_log_weight(self.machine.parameters, hidden).mean()))
        masses, heights = np.array(rows).T - log_z
        return np.column_stack([np.exp(masses.clip(max=0)), -heights])

    def check(self, tally: Tally) -> tuple[Tally, Array]:
        """Add strata until no scout finds a new mode.

        Also returns for each stratum the highest guess of a scout that is still stranded in it.
        """
        tally = self._pruned(tally)
        if tally.is_smooth:
            self._add(_leaks(tally))
        # A forward chain with a far greater weight than the rest has found such a mode by luck.
        lucky = range(self._count, self._count + len(states := _outliers(tally)))
        self._add(states)
        for turn in range(_MOST_TURNS, -1, -1):
            numbers, owners, guesses = self._probe(tally)
            spread = np.array([bracket.spread for bracket in tally.brackets])[owners]
            spread = np.minimum(spread, tally.leading.spread + 1)
            is_suspect = guesses > tally.log_z + 0.7 + spread * (2.5 + spread / 2)
            is_suspect |= np.isin(numbers, lucky)
            is_rough = np.array([not bracket.is_even for bracket in tally.brackets])[owners]
            # A mode that is reached, but seldom, also makes the error unsure.
            is_rough |= (guesses > tally.log_z + 1.2) & (not tally.is_dear)
            if not turn:
                break
            count = self._count
            born = self._try(
                tally, list(numbers[is_suspect]), list(numbers[is_rough & ~is_suspect])
            )
            if born:
                tally = self._pruned(Tally([*tally.strata, *born]))
                if tally.is_dear:
                    continue
                is_wide = np.array([law.floor == -math.inf for law in tally.laws])
                self._send_wave(
                    is_wide[log_membership(tally.laws, self._found.states).argmax(axis=1)]
                )
            elif count == self._count and not self._send_crosses(tally):
                break

        is_kept = np.array([n in self._states and n not in self._waiting for n in numbers], bool)
        is_stranded = is_kept & is_suspect & (guesses > tally.log_weights.max() + spread + 1)
        stranded = np.full(len(tally.strata), -math.inf)
        np.maximum.at(stranded, owners[is_stranded], guesses[is_stranded])
        return tally, stranded

    def wander(self, n_sweeps: int) -> None:
        """Let some chains run on at the model, where they may fall into modes not yet seen."""
        chains = self.machine.chains(self._wanderers, self.context)
        self._wanderers = chains.rest(n_sweeps).indicators
        for number in self._wandering:
            self._states.pop(number, None)
        self._wandering = range(self._count, self._count + _WANDERERS)
        self._add(self._wanderers)

    def _pruned(self, tally: Tally) -> Tally:
        """Drop the strata that are too light to matter, and those that others stand in for."""
        while len(tally.strata) > 1:
            highest = [bracket.highest for bracket in tally.brackets]
            k: int | None = 1 + int(np.argmin(highest[1:]))
            if k and highest[k] < tally.negligible:
                self._drop(tally.laws[k], highest[k])
            elif (k := tally.idlest()) is None:
                break
            else:
                self._drop(tally.laws[k], -math.inf)
            tally = tally.without(k)
        return tally

    def _drop(self, law: Law, log_z: float) -> None:
        """Note a mode that gets no stratum, and the most of Z that is lost with it."""
        # With its first means too, or the scout that found it would bring it back for ever.
        self._dropped += [law.means, law.first_means]
        self._lost = float(np.logaddexp(self._lost, log_z))

    def _add(self, states: Bits) -> None:
        self._states |= dict(enumerate(states, self._count))
        self._count += len(states)

    def _send_wave(self, is_unclaimed: NDArray[np.bool_]) -> None:
        self._waves += 1
        if self._waves <= _MOST_WAVES:
            rows = np.flatnonzero(self._unsent & is_unclaimed)
            rows = rows[representatives(self._found.states[rows], self._found.heights[rows], _WAVE)]
            self._unsent[rows] = False
            self._add(self._found.states[rows])

    def _send_crosses(self, tally: Tally) -> bool:
        """Send scouts to what the known modes suggest, if that is new. Tell whether any went."""
        if len(tally.laws) < 3 or self._crossed == len(tally.laws):
            return False
        self._crossed = len(tally.laws)
        means = np.array([tally.laws[k].means for k in np.argsort(-tally.shares, kind="stable")])
        centres = self.machine.layers.hidden_of((means > 0.5).view(np.uint8))
        hidden = crosses(self.machine.parameters, centres, _WAVE, self.context.threads)
        if len(hidden):
            chains = Chains.from_hidden(self.machine.rungs, hidden, self.context)
            self._add(chains.rest(2).indicators)
        return bool(len(hidden))

    def _probe(self, tally: Tally) -> tuple[NDArray[np.intp], NDArray[np.intp], Array]:
        """Return the scouts' numbers, their strata, and their guesses of the whole ln Z."""
        numbers = np.array(list(self._states), np.intp)
        states = np.array(list(self._states.values()), np.uint8).reshape(-1, tally.ends.shape[1])
        membership = log_membership(tally.laws, states)
        owners, guesses = membership.argmax(axis=1), membership.max(axis=1)
        for k, stratum in enumerate(tally.strata):
            rows = np.flatnonzero(owners == k)
            if new := [row for row in rows if numbers[row] not in stratum.probed]:
                found = stratum.path.reverse(states[new], stratum.times, self.context)
                stratum.probed.update(zip(numbers[new], found, strict=True))
            guesses[rows] += tally.lifts[k] + np.array([stratum.probed[n] for n in numbers[rows]])
        return numbers, owners, guesses

    def _try(self, tally: Tally, missed: list[int], rough: list[int]) -> list[Stratum]:
        """Return strata for modes of scouts that annealing `missed`, or reaches by `rough` runs."""
        # The lucky chains are among the newest scouts.
        fresh = [n for n in (*missed[::-1][:_OUTLIERS], *missed, *rough) if n not in self._weighed]
        fresh = list(dict.fromkeys(fresh))
        self._weigh(
            tally,
            fresh if tally.is_smooth else fresh[:_EARLY_TRIALS],
            missed if tally.is_smooth and self.machine.stuck is None else [],
        )
        known = [*(law.means for law in tally.laws), *self._dropped]
        trials, light = {}, []
        for number in (number for number in (*missed, *rough) if number in self._weighed):
            stratum = self._weighed[number]
            if stratum is not None and not _is_among(stratum.law, known):
                known.append(stratum.law.means)
                trial = (self._judged if number in missed else _Trial.of)(stratum, tally)
                self._weighed[number] = trial.stratum
                if trial.bracket.highest > tally.negligible:
                    trials[number] = trial
                    continue
                if number in missed:
                    self._drop(trial.stratum.law, trial.bracket.highest)
                    light.append(self._states[number])
            if number in missed:
                del self._states[number]
        # Many light modes may be parts of one that is wide and heavy.
        if len(light) > 3:
            ((law, _, _),) = self._laws([np.resize(light, (_COPIES, len(light[0])))])
            if (
                pooled := self._judged(self._trial(law, tally.laws), tally)
            ).missing > tally.negligible:
                trials[-1], missed = pooled, [*missed, -1]

        # Wide modes with many small basins are best left to longer runs. So until those are smooth,
        # only a mode that stands well apart gets a stratum.
        wanted = [n for n, trial in trials.items() if trial.stands_apart(tally)]
        self._waiting = {}
        if tally.is_smooth:
            lightest = sorted(
                set(missed) & set(trials) - set(wanted), key=lambda n: trials[n].missing
            )
            sums = np.logaddexp.accumulate([trials[n].missing for n in lightest])
            n_left = int(np.searchsorted(sums, tally.log_z + math.log(tally.slack / 2)))
            self._waiting = {n: trials[n] for n in lightest[:n_left]}
            wanted += lightest[n_left:][::-1]
        room = min(_MOST_BIRTHS, _MOST_STRATA - len(tally.laws))
        born = [trials[number] for number in wanted[:room]]
        # A mode that cannot hold its own chains gets one chance.
        self._dropped += [trial.stratum.law.means for trial in born if trial.kept < 0.5]
        return [trial.stratum for trial in born]

    def _judged(self, stratum: Stratum, tally: Tally) -> _Trial:
        """Judge a trial. A rough one that seems to count may be lucky, so it is run again."""
        trial, steps = _Trial.of(stratum, tally), tally.steps // 2
        counts = trial.missing > tally.log_z + math.log(tally.slack / 4)
        if counts and trial.bracket.spread > 1.2 and steps > 2 * stratum.steps:
            times = stratum.times_for(steps)
            again = Stratum.run(stratum.law, tally.laws, stratum.path, times, GROUPS, self.context)
            return _Trial.of(again, tally)
        return trial

    def _weigh(self, tally: Tally, numbers: list[int], missed: list[int]) -> None:
        """Give each of these scouts the trial of its mode; None if that is known or light."""
        starts = [np.tile(self._states[number], (_COPIES, 1)) for number in numbers]
        known = [*(law.means for law in tally.laws), *self._dropped]
        for number, (law, ceiling, later) in zip(numbers, self._laws(starts), strict=True):
            if number in missed and number not in self._followed:
                # It may be on its way to another mode, so a copy is sent from further on.
                self._followed.add(self._count)
                self._add(later[None])
            trials = (each for each in self._weighed.values() if each is not None)
            trial = next((each for each in trials if _is_among(law, [each.law.means])), None)
            if trial is None and ceiling > tally.negligible and not _is_among(law, known):
                trial = self._trial(law, tally.laws)
            self._weighed[number] = trial

    def _laws(self, starts: list[Bits]) -> list[tuple[Law, float, Bits]]:
        """Return for each set of chains their law while they stay near, a ceiling of their mode's
        part of ln Z, and one of their last states."""
        if not starts:
            return []
        chains = self.machine.chains(np.concatenate(starts), self.context)
        snapshots = np.array([chains.rest(_SWEEPS_APART).indicators for _ in range(_SNAPSHOTS)])
        lasts = chains.rest(_SNAPSHOTS * _SWEEPS_APART).indicators[::_COPIES]
        laws = []
        for start, rows in zip(starts, np.split(snapshots, len(starts), axis=1), strict=True):
            distance = (rows != start).sum(axis=2)
            near = rows[distance <= 1.5 * np.median(distance[0]) + 3]
            # The floor needs states that had no part in the means.
            means = smoothed_means(np.delete(near, np.s_[::4], axis=0))
            laws.append((Law(means, floor_of(means, near[::4])), self._ceiling(means, near[::4])))
        return [(*each, last) for each, last in zip(laws, lasts, strict=True)]

    def _ceiling(self, means: Array, members: Bits) -> float:
        """A mode's ln Z is its mean log weight plus its entropy, which no law's -ln q is below."""
        layer = self.machine.layers.hidden
        hidden = self.machine.layers.hidden_of(members[: _COPIES * 2])
        laws = Mixture(layer.unflatten(means[layer.place])[None]).log_laws(hidden)[:, 0]
        return float((hidden_log_weight(self.machine.parameters, hidden) - laws).mean()) + _MARGIN

    def _trial(self, law: Law, others: list[Law]) -> Stratum:
        path = path_from(self.machine, law.means, self._max_steps)
        times = path.first_times(min(_TRIAL_STEPS, self._max_steps))
        return Stratum.run(law, others, path, times, GROUPS, self.context)


def _is_among(law: Law, known: list[Array]) -> bool:
    return any(same_law(law.means, means, _COPIES) for means in known)


def _outliers(tally: Tally) -> Bits:
    """Return the few chains that each carry as much weight as twenty others."""
    rows = np.argsort(-tally.log_weights, kind="stable")[:_OUTLIERS]
    return tally.ends[rows[tally.log_weights[rows] > tally.log_z + LUCKY]]


def _leaks(tally: Tally) -> Bits:
    """Return the heaviest chains that ended in another's stratum, whose path must reach them."""
    lost = np.concatenate(
        [
            np.where(inside < -1, stratum.forward - math.log(len(inside)), -math.inf)
            for stratum, inside in zip(tally.strata, tally.inside, strict=True)
        ]
    )
    rows = np.flatnonzero(lost > tally.negligible)
    return tally.ends[rows[representatives(tally.ends[rows], lost[rows], _LEAKS)]]
