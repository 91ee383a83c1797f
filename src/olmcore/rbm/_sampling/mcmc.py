"""Run Gibbs chains, or tempered ones where they are cheaper, until their draws pass."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._native.threads import Progress
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.diagnostics import MIN_DRAWS, Diagnostics, diagnose, unpack
from olmcore.rbm._sampling.tempering import (
    Chains,
    Context,
    Meter,
    TemperedModel,
    quenched_states,
    reference_chains,
    resample,
)

SWEEPS_PER_DRAW = 8192
"""The default limit on the sweeps between two draws, summed over a ladder's rungs."""

_CHAINS = 256
_MAX_DRAWS = 1024
_MAX_CHAIN_UNITS = 100_000_000
# Discarded, in units of the final spacing: 12 relaxation times if the diagnostics pass.
_WARM_UP_DRAWS = 24
_QUENCH_SWEEPS = 32
_ANNEAL_SWEEPS = 256
_TUNING_SWEEPS = 24
_MAX_TUNING_ROUNDS = 8
# Trying out a kind of ladder costs some 4,000 plain sweeps, so a run must first have cost as much.
_PATIENCE = 4000
# A rung's sweep takes this many times as long as a plain one, since it finds U.
_RUNG_COST = 1.4


class _Ladder(NamedTuple):
    """A kind of ladder, to be tried once a draw is forecast to cost `spacing` plain sweeps."""

    spacing: int
    lowest_beta: float
    first_rungs: int
    matched: bool


# A little heat is enough for the barriers of most trained machines. Higher ones take a ladder all
# the way to independent units. That is shortest with units matched to the chains, but they can
# favour one of several modes until the barriers between them are high, where fair coins may not.
_LADDERS = (_Ladder(256, 0.7, 4, False), _Ladder(512, 0, 12, True), _Ladder(1024, 0, 12, False))


@dataclass(frozen=True)
class ChainDraws:
    """States from Markov chains, with the evidence on them. No faults means converged."""

    states: NDArray[np.uint8]
    n_chains: int
    n_rungs: int
    sweeps: int
    round_trips: int
    r_hat: float
    effective_size: float
    faults: list[str]


class _Run:
    """One set of chains, its recorded past, and a forecast of the sweeps that it needs."""

    def __init__(self, chains: Chains, n_draws: int, earlier_sweeps: int, limit: int) -> None:
        self.chains, self.n_draws, self.earlier_sweeps = chains, n_draws, earlier_sweeps
        self.limit = max(limit, n_draws)
        self.target = min(2 * (n_draws + _WARM_UP_DRAWS), self.limit)
        self.diagnostics: Diagnostics | None = None
        self.converged = False
        self._calibrated = False
        self._stride = 1
        self._trace = chains.advance(0)

    @property
    def remaining_work(self) -> int:
        """Forecast of sweeps x rungs, for one chain."""
        return max(min(self.target, self.limit) - self.chains.sweeps, 0) * self.chains.n_rungs

    @property
    def remaining_cost(self) -> float:
        """The same in the time of plain sweeps."""
        return self.remaining_work * (_RUNG_COST if self.chains.n_rungs > 1 else 1)

    def prospects(self) -> tuple[float, float]:
        """Lowest for the cheapest run that can finish, else for the one that comes nearest."""
        return max(self.target / self.limit, 1), self.remaining_cost

    def give_up(self) -> None:
        """Run just far enough to have all the draws, and judge them."""
        self.target = max(self.chains.sweeps, self.n_draws + _WARM_UP_DRAWS)
        self._calibrated = True
        self.step()

    def step(self) -> None:
        """Run on: towards the forecast if it can be trusted, else far enough to improve it."""
        probe = max(3 * self.chains.sweeps, 2 * (MIN_DRAWS + _WARM_UP_DRAWS))
        self.extend(self.target if self._calibrated else min(probe, self.target))
        complete = self.chains.sweeps >= min(self.target, self.limit)
        n_draws = self.n_draws if complete else min(MIN_DRAWS, self.n_draws)
        if n_draws < 4:
            return
        self.diagnostics = diagnose(self.chains.model.parameters, self.draws(n_draws))
        self.converged = complete and not self.faults()
        shortfall = self.diagnostics.shortfall()
        self._calibrated = shortfall < 3
        scale = (self.n_draws + _WARM_UP_DRAWS) / (n_draws + _WARM_UP_DRAWS)
        growth = max(1.2 * scale * shortfall, 1.25)
        self.target = max(math.ceil(self.chains.sweeps * growth), self.n_draws + _WARM_UP_DRAWS)

    def extend(self, sweeps: int) -> None:
        """Run to that many sweeps, within the limit, keeping 4 to 8 records for each draw."""
        sweeps = min(sweeps, self.limit)
        while sweeps // self._stride > 8 * (self.n_draws + _WARM_UP_DRAWS):
            self._trace = self._trace[1::2]
            self._stride *= 2
        records = self.chains.advance(sweeps - self.chains.sweeps, self._stride)
        self._trace = np.concatenate([self._trace, records])

    def draws(self, n_draws: int) -> NDArray[np.uint8]:
        """That many evenly spaced records after the warm-up, the last being the newest."""
        spacing = max(len(self._trace) / (n_draws + _WARM_UP_DRAWS), 1)
        back = np.round(spacing * np.arange(n_draws)).astype(np.intp)
        return self._trace[-1 - back[::-1]]

    def faults(self) -> list[str]:
        """Why the draws last judged cannot be trusted."""
        faults = self.diagnostics.faults() if self.diagnostics else []
        if self.n_draws < MIN_DRAWS:
            faults.append(f"the chains are too short to judge (under {MIN_DRAWS} draws each)")
        if self.chains.n_rungs > 1 and self.chains.round_trips < self.chains.n_chains:
            faults.append(
                f"{self.chains.n_chains} ladders made only {self.chains.round_trips} round trips"
            )
        return faults


def run_chains(
    parameters: RBMParameters,
    n_samples: int,
    max_sweeps: int | None,
    max_work: float,
    rng: np.random.Generator,
    threads: int,
    progress: Progress | None,
    sweeps_per_draw: int | None = None,
) -> ChainDraws | None:
    """Draw hidden states; None as soon as more than `max_work` sweeps in all seem to remain."""
    spacing = min(sweeps_per_draw or SWEEPS_PER_DRAW, SWEEPS_PER_DRAW)
    n_draws = min(max(-(-n_samples // _CHAINS), MIN_DRAWS), _MAX_DRAWS)
    if max_sweeps is not None:
        n_draws = min(n_draws, max(max_sweeps // 2, 1))
    n_chains = max(_CHAINS, -(-n_samples // n_draws))
    if n_chains * max(parameters.n_hidden, 100) > _MAX_CHAIN_UNITS:
        raise InputError(
            f"So few sweeps would take {n_chains:,} chains to give {n_samples:,} samples, which "
            "is too many to hold. Allow more sweeps, or ask for fewer samples."
        )
    meter = Meter(progress)
    meter.expect(n_chains * _PATIENCE)

    def start_run(chains: Chains, earlier_sweeps: int) -> _Run:
        if max_sweeps is None:
            limit = spacing * (n_draws + _WARM_UP_DRAWS) // chains.n_rungs
        else:
            limit = max_sweeps - earlier_sweeps
        return _Run(chains, n_draws, earlier_sweeps, limit)

    context = Context(rng, threads, meter)
    gibbs = start_run(*_dispersed_chains(parameters, n_chains, max_sweeps, context))
    runs, run = [gibbs], gibbs
    n_ladders = sum(ladder.spacing <= spacing for ladder in _LADDERS)
    # A forecast tends to be too low, so a run too brief for any ladder takes it at its word.
    slack = 4 if n_ladders else 1
    while True:
        if n_chains * run.remaining_cost > max_work:
            return None
        meter.expect(n_chains * run.remaining_work)
        run.step()
        if run.converged:
            break
        run = min(runs, key=_Run.prospects)
        if len(runs) <= n_ladders and _should_add_ladders(run, runs):
            run = start_run(*_tuned_ladders(gibbs, _LADDERS[len(runs) - 1]))
            runs.append(run)
        if run.chains.sweeps >= run.limit:
            break
        if max_sweeps is None and run.target > slack * run.limit:
            run.give_up()
            break

    meter.finish()
    draws = run.draws(n_draws).reshape(n_draws * n_chains, -1)
    return ChainDraws(
        states=unpack(draws[-n_samples:], parameters.n_hidden),
        n_chains=n_chains,
        n_rungs=run.chains.n_rungs,
        sweeps=run.earlier_sweeps + run.chains.sweeps,
        round_trips=run.chains.round_trips,
        r_hat=run.diagnostics.r_hat if run.diagnostics else math.nan,
        effective_size=n_samples / run.diagnostics.time if run.diagnostics else math.nan,
        faults=run.faults(),
    )


def faults_of_starts(
    parameters: RBMParameters, starts: NDArray[np.uint8], sweeps: int, context: Context
) -> list[str]:
    """Why chains from these packed states may not follow p(s) after that many sweeps.

    Some such chains are run beside as many from dispersed starts, which find the modes that the
    given starts are far from, and all are judged together.
    """
    stride = sweeps // (MIN_DRAWS + _WARM_UP_DRAWS)
    if not stride:
        return [f"the chains are too short to judge ({MIN_DRAWS + _WARM_UP_DRAWS} sweeps or fewer)"]
    dispersed = _dispersed_chains(parameters, _CHAINS // 2, None, context)[0]
    given = starts[np.arange(_CHAINS // 2) % len(starts), None]
    chains = Chains(dispersed.model, np.concatenate([dispersed.states, given]), np.ones(1), context)
    return diagnose(parameters, chains.advance(sweeps, stride)[-MIN_DRAWS:]).faults()


def _dispersed_chains(
    parameters: RBMParameters, n_chains: int, max_sweeps: int | None, context: Context
) -> tuple[Chains, int]:
    """Gibbs chains, and the sweeps spent on their starts.

    Half start at random, which finds the wide basins. Half start from an annealed population,
    which finds the heavy ones. Should the two differ, R-hat shows it.
    """
    quench, anneal = _QUENCH_SWEEPS, _ANNEAL_SWEEPS
    if max_sweeps is not None:
        quench, anneal = min(quench, max_sweeps // 16), min(anneal, max_sweeps // 4)
    model = TemperedModel.of(parameters)
    states = quenched_states(model, n_chains, quench, context)
    if anneal:
        # Fair coins as the reference, so that this half owes nothing to the other.
        population = reference_chains(model, n_chains, context)
        log_weights, _ = population.anneal(np.linspace(0, 1, anneal + 1) ** 2)
        states[::2] = resample(population.states[:, 0], log_weights, len(states[::2]), context.rng)
    return Chains(model, states[:, None], np.ones(1), context), max(quench, anneal)


def _should_add_ladders(best: _Run, runs: list[_Run]) -> bool:
    gibbs, *ladders = runs
    n_records = best.n_draws + _WARM_UP_DRAWS
    room = gibbs.limit - gibbs.chains.sweeps - _MAX_TUNING_ROUNDS * _TUNING_SWEEPS
    if room < n_records:
        return False
    slow = best.remaining_cost > _LADDERS[len(ladders)].spacing * n_records
    spent = best.chains.sweeps * best.chains.n_rungs
    return best.target > best.limit or (slow and spent >= _PATIENCE)


def _tuned_ladders(gibbs: _Run, kind: _Ladder) -> tuple[Chains, int]:
    """Ladders that start from the Gibbs chains, and the sweeps spent on those and on tuning."""
    model, states = gibbs.chains.model, gibbs.chains.states
    chains = Chains(
        model.matched_to(states[:, 0]) if kind.matched else model,
        np.repeat(states, kind.first_rungs, axis=1),
        np.linspace(kind.lowest_beta, 1, kind.first_rungs),
        gibbs.chains.context,
    )
    sweeps = gibbs.earlier_sweeps + gibbs.chains.sweeps
    for tuning_round in range(_MAX_TUNING_ROUNDS):
        chains.advance(_TUNING_SWEEPS)
        sweeps += _TUNING_SWEEPS
        n_rungs, chains = chains.n_rungs, chains.retuned()
        if tuning_round >= 2 and chains.n_rungs <= n_rungs:
            break
    return chains, sweeps
