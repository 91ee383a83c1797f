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
from olmcore._montecarlo.modes import floor_of, representatives, same_law, smoothed_means
from olmcore.rbm._sampling.indicators import Array, Bits
from olmcore.rbm._sampling.machine import Machine
from olmcore.rbm._sampling.pilots import path_from
from olmcore.rbm._sampling.search import Survey
from olmcore.rbm._sampling.strata import GROUPS, Law, Stratum, Tally, log_membership

_MOST_STRATA = 64
_WAVE, _MOST_WAVES, _MOST_TURNS = 40, 6, 12
_WANDERERS, _LEAKS = 16, 8
_COPIES, _SNAPSHOTS, _SWEEPS_APART = 32, 8, 2
_TRIAL_STEPS = 64
_MOST_BIRTHS = 16
# A mode that annealing does reach gets a stratum if it is this heavy and its own weights are even.
_HEAVY = math.log(0.01)


class _Trial(NamedTuple):
    stratum: Stratum
    bracket: Bracket


class Scouts:
    """The scouts that are still of use, and the modes that were found too light to matter."""

    def __init__(self, machine: Machine, found: Survey, max_steps: int, context: Context) -> None:
        self.machine, self.context = machine, context
        self._found, self._max_steps = found, max_steps
        self._unsent, self._waves = np.ones(len(found.states), bool), 0
        self._states: dict[int, Bits] = {}
        self._count = 0
        self._weighed: dict[int, _Trial | None] = {}
        self._followed: set[int] = set()
        self._dropped: list[Array] = []
        self._wanderers = found.states[context.rng.choice(len(found.states), _WANDERERS)]
        self._wandering = range(0)
        self.left_out = -math.inf
        """ln of the most that the modes without a stratum can weigh."""
        self._send_wave(np.ones(len(found.states), bool))

    def __len__(self) -> int:
        return len(self._states)

    def check(self, tally: Tally) -> tuple[Tally, Array]:
        """Add strata until no scout finds a new mode.

        Also returns for each stratum the highest guess of a scout that is still stranded in it.
        """
        tally = self._pruned(tally)
        self._add(_leaks(tally))
        for turn in range(_MOST_TURNS, -1, -1):
            numbers, owners, guesses = self._probe(tally)
            spread = np.array([bracket.spread for bracket in tally.brackets])[owners]
            spread = np.minimum(spread, tally.brackets[int(tally.shares.argmax())].spread + 1)
            is_suspect = guesses > tally.log_z + 0.7 + spread * (2.5 + spread / 2)
            is_rough = np.array([not bracket.is_even for bracket in tally.brackets])[owners]
            if not turn:
                break
            count = self._count
            born = self._try(
                tally, list(numbers[is_suspect]), list(numbers[is_rough & ~is_suspect])
            )
            if born:
                tally = self._pruned(Tally([*tally.strata, *born]))
                self._send_wave(log_membership(tally.laws, self._found.states).argmax(axis=1) == 0)
            elif count == self._count:
                break

        is_kept = np.array([number in self._states for number in numbers], bool)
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
        self._dropped.append(law.means)
        self.left_out = float(np.logaddexp(self.left_out, log_z))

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
        self._weigh(tally, [n for n in (*missed, *rough) if n not in self._weighed], missed)
        log_z = float(np.logaddexp.reduce([bracket.highest for bracket in tally.brackets]))
        known = [*(law.means for law in tally.laws), *self._dropped]
        wanted: list[_Trial] = []
        light = []
        for number in (*missed, *rough):
            trial, is_missed = self._weighed[number], number in missed
            if trial is not None and not _is_among(trial.stratum.law, known):
                known.append(trial.stratum.law.means)
                bracket = trial.bracket
                if bracket.highest > tally.negligible:
                    if is_missed or (bracket.is_even and bracket.log_z > log_z + _HEAVY):
                        wanted.append(trial)
                    continue
                if is_missed:
                    self._drop(trial.stratum.law, bracket.highest)
                    light.append(self._states[number])
            if is_missed:
                del self._states[number]
        # Many light modes may be parts of one that is wide and heavy.
        if len(light) > 3:
            ((law, _),) = self._laws([np.resize(light, (_COPIES, len(light[0])))])
            pooled = self._trial(law, tally.laws)
            if pooled.bracket.log_z > tally.negligible:
                wanted.append(pooled)

        # While the heavy strata are rough, a longer run may yet reach the light modes.
        wanted.sort(key=lambda trial: -trial.bracket.log_z)
        if not tally.brackets[int(tally.shares.argmax())].is_even:
            wanted = [trial for trial in wanted if trial.bracket.log_z > log_z + _HEAVY]
        return [
            trial.stratum for trial in wanted[: min(_MOST_BIRTHS, _MOST_STRATA - len(tally.laws))]
        ]

    def _weigh(self, tally: Tally, numbers: list[int], missed: list[int]) -> None:
        """Give each of these scouts the trial of its mode, or None if that is a known one."""
        starts = [np.tile(self._states[number], (_COPIES, 1)) for number in numbers]
        known = [*(law.means for law in tally.laws), *self._dropped]
        for number, (law, later) in zip(numbers, self._laws(starts), strict=True):
            if number in missed and number not in self._followed:
                # It may be on its way to another mode, so a copy is sent from further on.
                self._followed.add(self._count)
                self._add(later[None])
            trials = (each for each in self._weighed.values() if each is not None)
            trial = next(
                (each for each in trials if _is_among(law, [each.stratum.law.means])), None
            )
            if trial is None and not _is_among(law, known):
                trial = self._trial(law, tally.laws)
            self._weighed[number] = trial

    def _laws(self, starts: list[Bits]) -> list[tuple[Law, Bits]]:
        """Return the law of each set of chains while they stay near, and one of their last states."""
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
            laws.append(Law(means, floor_of(means, near[::4])))
        return list(zip(laws, lasts, strict=True))

    def _trial(self, law: Law, others: list[Law]) -> _Trial:
        path = path_from(self.machine, law.means, self._max_steps)
        times = path.first_times(min(_TRIAL_STEPS, self._max_steps))
        stratum = Stratum.run(law, others, path, times, GROUPS, self.context)
        inside = log_membership([law, *others], stratum.ends)[:, 0]
        return _Trial(stratum, Bracket.of(stratum.forward, inside, stratum.reverse))


def _is_among(law: Law, known: list[Array]) -> bool:
    return any(same_law(law.means, means, _COPIES) for means in known)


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
