"""W(E) of a model that is too large to solve, from independent runs of replica exchange.

Each round is as long as all before it, and only the last is measured. The others tune the ladder
of couplings and the jumps between modes, let the runs forget their start, and show whether the
answer still drifts.
"""

import math
from dataclasses import dataclass

import numpy as np

from olmcore._errors import InputError
from olmcore._montecarlo.budget import Clock
from olmcore._native.seeds import stream
from olmcore._native.threads import ordered_map
from olmcore.ising._kernels import _exchange
from olmcore.ising._model import Array, Bits
from olmcore.ising._sampling.histograms import Cells
from olmcore.ising._sampling.modes import Modes, find_modes, plan_jumps
from olmcore.ising._sampling.replicas import Profile, Run, first_ladder, group_links, tuned_ladder
from olmcore.ising._sampling.rounds import N_RUNS, Round
from olmcore.ising._spin_form import SpinForm
from olmcore.measures._spectrum import Spectrum

MIN_SWEEPS, MAX_SWEEPS = 2**8, 2**30

_FIRST_ROUND, _LEAST_ROUND = 8, 2**10
# This share of a round is not tallied: all runs lag alike behind a new ladder, which errors miss.
_UNSETTLED = 1 / 8
# The runs stop once their errors are this many times smaller than they must be.
_MARGIN = 4
# By default a model gets sweeps worth this many multiply-adds, and no more than `_USUAL_SWEEPS`.
_WORK, _USUAL_SWEEPS = 6e12, 2**18
_CALL_WORK, _CALL_SWEEPS = 2e9, 2**12
# Whole energies up to this size get a cell each, and so do those of any couplings of +-1.
_MAX_WHOLE_REACH = 2**19
# Jumps get more or fewer steps to keep between these the share taken, times the number of laws.
_FEW_TAKEN, _MANY_TAKEN = 0.15, 0.6


@dataclass(frozen=True, eq=False)
class Estimate:
    """A spectrum from all runs, and for its errors one from each balanced half of the runs."""

    spectrum: Spectrum
    halves: list[Spectrum]
    sweeps: int
    max_coupling: float
    reason: str


def estimate_spectrum(
    form: SpinForm,
    delta: float | None,
    data: Bits | None,
    sweeps: int | None,
    seed: int,
    threads: int,
    clock: Clock,
) -> Estimate:
    """Run until the whole curve is precise, or until the `sweeps` or the time are up."""
    has_levels = form.is_whole and form.reach <= max(_MAX_WHOLE_REACH, len(form.fields) ** 2)
    if not has_levels and delta is None:
        raise InputError(
            "These couplings give too many distinct energies to estimate each. Give a precision "
            "delta to measure them in bins, or round them more coarsely."
        )
    modes = find_modes(form, data, seed, threads)
    sampler = _Sampler(form, modes, seed, threads, clock)
    is_default = sweeps is None
    if sweeps is None:
        sweeps = int(np.clip(_WORK / (N_RUNS * sampler.sweep_work), _LEAST_ROUND, _USUAL_SWEEPS))
    lengths = [sweeps >> k & ~1 for k in range(int(math.log2(sweeps / _FIRST_ROUND)), 0, -1)]
    clock.expect(_FIRST_ROUND + sum(lengths))
    # Under a time limit, any round may be the last.
    first_measured = min(_LEAST_ROUND // 2, lengths[-2]) if clock.time_limit == math.inf else 0

    ladder = first_ladder(form, sampler.n_rungs)
    profile = sampler.sample(ladder, _FIRST_ROUND, None)[0]
    rounds: list[Round] = []
    for length in lengths + [2 * lengths[-1]] * is_default:
        if len(rounds) == 2 and clock.affordable(length, 1, 1.2) < length:
            break
        if length > lengths[-1]:
            # One more round is worth its time only if there is no answer without it.
            if rounds[1].judge(rounds[0], 1)[0] > rounds[1].spectrum.peak().coupling:
                break
            clock.expect(length)
        ladder, cells, made = tuned_ladder(form, ladder, profile), None, 2 * length
        if length >= first_measured:
            cells = Cells.of_levels(form) if has_levels else None
            cells = cells or Cells.of_ranges(form, ladder, profile, delta or 0.0)
        profile, deepest, tallies = sampler.sample(ladder, length, cells)
        if cells is not None:
            latest = Round(form, delta, ladder, profile, deepest, cells.width, tallies)
            rounds = [*rounds[-1:], latest]
        if (
            length >= _LEAST_ROUND
            and len(rounds) == 2
            and not rounds[1].judge(rounds[0], _MARGIN)[1]
        ):
            break
    clock.finish()
    before, last = rounds
    return Estimate(last.spectrum, last.halves, made, *last.judge(before, strictness=1))


class _Sampler:
    """Advances every run. Results are joined in the order of the runs, whatever the threads."""

    def __init__(self, form: SpinForm, modes: Modes, seed: int, threads: int, clock: Clock) -> None:
        self._links, self._modes = group_links(form.couplings, form.fields), modes
        # The ladder's length in standard deviations grows as the root of the number of spins.
        self.n_rungs = _exchange.TILE if len(form.fields) <= 160 else _exchange.MAX_REPLICAS
        self.sweep_work = self.n_rungs * self._links.work
        # Calls are short enough for Ctrl-C, and of even length.
        self._call = int(
            np.clip(2 ** int(math.log2(_CALL_WORK / self.sweep_work)), 2, _CALL_SWEEPS)
        )
        self._rng, self._threads, self._clock, self._n_steps = (
            stream(seed, "laws"),
            threads,
            clock,
            1,
        )
        # Runs that start in different modes agree only once they have weighed them. Those that
        # start in spare ones show whether the laws leave out a mode that matters.
        found = np.vstack([modes.spare, modes.states])
        starts = np.resize(found, (N_RUNS * 3 // 4, len(form.fields)))
        self._runs = [
            Run(self._links, self.n_rungs, stream(seed, "exchange", run), start)
            for run, start in enumerate([*starts, *[None] * (N_RUNS // 4)])
        ]

    def _jumps(self) -> Array:
        return np.asarray(np.sum([run.jumps for run in self._runs], axis=0))

    def sample(
        self, ladder: Array, length: int, cells: Cells | None
    ) -> tuple[Profile, Array, Array]:
        """Return one round's profile, each rung's energy in its deepest mode, and the tallies."""
        jumps, deepest = plan_jumps(
            self._links, self._modes, ladder, length, self._n_steps, self._rng, self._threads
        )
        tallies = np.zeros((N_RUNS, 2, cells.size if cells else 0))

        def advance(task: tuple[int, int, int]) -> Profile:
            run, n_sweeps, unsettled = task
            energies = self._runs[run].advance(ladder, n_sweeps, jumps)
            if cells:
                cells.tally(energies[unsettled:], tallies[run])
            return Profile.of(energies)

        profiles, before = [], self._jumps()
        calls = [min(self._call, length - start) for start in range(0, length, self._call)]
        for number, n_sweeps in enumerate(calls):
            unsettled = max(int(_UNSETTLED * length) - number * self._call, 0)
            tasks = [(run, n_sweeps, unsettled) for run in range(N_RUNS)]
            profiles.append(list(ordered_map(advance, tasks, self._threads)))
            self._clock.add(n_sweeps)
        profile = Profile.pooled(profiles, calls, ladder)

        slowest = profile.r_hat.argmax()
        offered, taken = (self._jumps() - before)[:, slowest]
        share = taken * jumps.counts[slowest] / max(offered, 1)
        factor = 4 if share < _FEW_TAKEN else 0.5 if share > _MANY_TAKEN else 1
        most = max(min(length // 128, 4 * self._call), 1)
        self._n_steps = int(np.clip(self._n_steps * factor, 1, most))
        return profile, deepest, tallies
