"""W(E) of a model that is too large to solve, from independent runs of replica exchange.

Each round is as long as all before it, and only the last is measured. The others tune the ladder
of couplings, let the runs forget their start, and show whether the answer still drifts.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from olmcore._errors import InputError
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress, ordered_map
from olmcore.ising._kernels import _exchange
from olmcore.ising._model import Array
from olmcore.ising._sampling.histograms import Cells, Reweighting
from olmcore.ising._sampling.replicas import (
    ROUNDING,
    Profile,
    Run,
    first_ladder,
    group_links,
    tuned_ladder,
)
from olmcore.ising._spin_form import SpinForm
from olmcore.measures._spectrum import Spectrum

N_RUNS = 16
MIN_SWEEPS, MAX_SWEEPS = 2**8, 2**30
# The curve holds where its standard errors are below these, in nats. The runs stop at a quarter.
RESOLUTION_LIMIT, RELEVANCE_LIMIT = 0.1, 0.03

_FIRST_ROUND = 8
_LEAST_ROUND = 2**10
# By default a model gets sweeps worth this many multiply-adds, and no more than `_USUAL_SWEEPS`.
_WORK, _USUAL_SWEEPS = 6e12, 2**18
# Drawing a spin costs about as much as this many multiply-adds.
_DRAW_WORK = 100
_CALL_WORK, _CALL_SWEEPS = 2e9, 2**12
# Whole energies up to this size are exact in single precision, and a cell for each fits in memory.
_MAX_WHOLE_REACH = 2**19
_MAX_DISTANCE = 3.0
_GROUND_VISITS = 10


@dataclass(frozen=True, eq=False)
class Estimate:
    """A spectrum from all runs, and one from each of 15 halves of the runs.

    Any two runs share as many halves as any other two. So a quantity's root-mean-square
    difference between the halves and the whole is its standard error, even where it is not smooth,
    and takes in the bias that falls as 1 / sweeps.
    """

    spectrum: Spectrum
    halves: list[Spectrum]
    sweeps: int
    max_coupling: float
    reason: str


def standard_error(whole: ArrayLike, halves: ArrayLike) -> Array:
    """Return the error of a quantity, given its value in each half as well."""
    return np.asarray(np.sqrt(np.mean(np.subtract(halves, whole) ** 2, axis=0)))


def estimate_spectrum(
    form: SpinForm,
    delta: float | None,
    sweeps: int | None,
    seed: int,
    threads: int,
    progress: Progress | None,
) -> Estimate:
    """Run until the whole curve is precise, or until each run has made `sweeps` sweeps at most."""
    has_levels = form.is_whole and form.reach <= _MAX_WHOLE_REACH
    if not has_levels and delta is None:
        raise InputError(
            "These couplings give too many distinct energies to estimate each. Give a precision "
            "delta to measure them in bins, or round them more coarsely."
        )
    sampler = _Sampler(form, seed, threads)
    if sweeps is None:
        sweeps = min(int(_WORK / (N_RUNS * sampler.sweep_work)), _USUAL_SWEEPS)
    lengths = [sweeps >> k & ~1 for k in range(int(math.log2(sweeps / _FIRST_ROUND)), 0, -1)]
    done, total = count(1), N_RUNS * sum(len(sampler.calls(length)) for length in lengths)

    def tick() -> None:
        if progress is not None:
            progress(next(done), total)

    ladder = first_ladder(form, sampler.n_rungs)
    profile = sampler.sample(ladder, _FIRST_ROUND, None, lambda: None)[0]
    rounds: list[_Round] = []
    for length in lengths:
        ladder, cells = tuned_ladder(form, ladder, profile), None
        if length >= min(_LEAST_ROUND // 2, lengths[-2]):
            cells = Cells.of_levels(form) if has_levels else None
            cells = cells or Cells.of_ranges(form, ladder, profile, delta or 0.0)
        profile, tallies = sampler.sample(ladder, length, cells, tick)
        if cells is not None:
            rounds = [*rounds[-1:], _Round(form, delta, ladder, profile, cells.width, tallies)]
        if len(rounds) == 2 and rounds[1].judge(rounds[0], strictness=4)[0] == math.inf:
            break
    before, last = rounds
    return Estimate(last.spectrum, last.halves, 2 * length, *last.judge(before, strictness=1))


class _Sampler:
    """Advances every run. Results are joined in the order of the runs, whatever the threads."""

    def __init__(self, form: SpinForm, seed: int, threads: int) -> None:
        links = group_links(form)
        # The ladder's length in standard deviations grows as the root of the number of spins.
        self.n_rungs = _exchange.TILE if len(form.fields) <= 160 else _exchange.MAX_REPLICAS
        self.sweep_work = self.n_rungs * (links.couplings.size + _DRAW_WORK * len(links.fields))
        self._threads = threads
        self._runs = [Run(links, self.n_rungs, stream(seed, "exchange", r)) for r in range(N_RUNS)]

    def calls(self, length: int) -> list[int]:
        """Split a round into calls that are short enough for Ctrl-C, each of even length."""
        most = min(_CALL_SWEEPS, 2 ** int(math.log2(_CALL_WORK / self.sweep_work)))
        return [min(most, length - start) for start in range(0, length, most)]

    def sample(
        self, ladder: Array, length: int, cells: Cells | None, tick: Callable[[], None]
    ) -> tuple[Profile, Array]:
        """Return the profile of one round, and each run's tally."""
        tallies = np.zeros((N_RUNS, 2, cells.size if cells else 0))

        def advance(task: tuple[int, int]) -> Profile:
            energies = self._runs[task[0]].advance(ladder, task[1])
            if cells:
                tallies[task[0]] += cells.tally(energies)
            return Profile.of(energies)

        profiles = []
        for n_sweeps in self.calls(length):
            tasks = [(run, n_sweeps) for run in range(N_RUNS)]
            for profile in ordered_map(advance, tasks, self._threads):
                profiles.append(profile)
                tick()
        return Profile.pooled(profiles), tallies


@dataclass(eq=False)
class _Round:
    """The spectra that one round gives, and how far they can be trusted."""

    form: SpinForm
    delta: float | None
    ladder: Array
    profile: Profile
    cell_width: float
    tallies: Array
    spectrum: Spectrum = field(init=False)
    halves: list[Spectrum] = field(init=False)

    def __post_init__(self) -> None:
        self.tallies = self.tallies[:, :, self.tallies[:, 0].any(axis=0)]
        visits, sums = self.tallies.sum(axis=0)
        self._energy = sums / visits
        self.spectrum, *self.halves = self._spectra()

    def _spectra(self) -> Iterator[Spectrum]:
        form = self.form
        solver = Reweighting(len(form.fields), self.ladder, self.profile.mean, self._energy)
        energy = form.constant + form.unit * self._energy
        # The rows of a Hadamard matrix: first all runs, and then the balanced halves.
        for row in range(N_RUNS):
            chosen = [run for run in range(N_RUNS) if (row & run).bit_count() % 2 == 0]
            log_degeneracy = solver.log_degeneracy(self.tallies[chosen, 0].sum(axis=0))
            seen = np.isfinite(log_degeneracy)
            # Runs that are far from equilibrium can give a level far less than the state they saw.
            log_degeneracy[log_degeneracy < -1] = 0
            yield Spectrum(energy[seen], log_degeneracy[seen], None, self.delta)

    def entropies(self, coupling: Array) -> tuple[Array, Array]:
        """Return a row of H[s] and one of H[E], and their errors."""
        found = []
        for spectrum in (self.spectrum, *self.halves):
            levels = Spectrum(spectrum.energy, spectrum.log_degeneracy)
            # H_Delta[E] jumps as levels change bins, so H[s] alone speaks for a binned curve.
            relevance = np.zeros(len(coupling)) if self.delta else levels.relevance(coupling)
            found.append((levels.resolution(coupling), relevance))
        return np.array(found[0]), standard_error(found[0], found[1:])

    def judge(self, before: "_Round", strictness: float) -> tuple[float, str]:
        """Return the coupling up to which the curve holds, and why it holds no further."""
        rungs = self.ladder / self.form.unit
        coupling = np.append(rungs, rungs[-1] * np.array([1.5, 3]))
        (now, error), (then, error_then) = self.entropies(coupling), before.entropies(coupling)
        limits = np.array([[RESOLUTION_LIMIT], [RELEVANCE_LIMIT]])
        apart = np.pad(self.profile.distances(self.ladder), (1, 2)) > _MAX_DISTANCE
        drifts = np.abs(now - then) > 4 * np.hypot(error, error_then) + limits / 4
        lowest = self._energy <= self._energy[0] + ROUNDING * abs(self._energy[0])
        n_reached = int((self.tallies[:, 0, lowest].sum(axis=1) >= _GROUND_VISITS).sum())
        faults = {
            "the energy jumps, as at a first-order transition": apart,
            "the runs disagree": (error > limits / strictness).any(axis=0),
            "the estimate still drifts": drifts.any(axis=0),
            "the lowest states are too rare": (coupling > rungs[-1]) & (n_reached < N_RUNS),
        }
        failing = np.flatnonzero(np.any(list(faults.values()), axis=0))
        if not len(failing):
            return self._judge_cells()
        cause = next(cause for cause, where in faults.items() if where[failing[0]])
        holds = float(coupling[max(failing[0] - 1, 0)])
        ground = f": {n_reached} of {N_RUNS} runs settled on the lowest energy found"
        return holds, (
            f"The curve holds for couplings J from 0 to {holds:.4g}. Beyond, {cause}, and it may "
            f"not have reached the ground states{ground * (n_reached < N_RUNS)}. "
            "Give it more sweeps."
        )

    def _judge_cells(self) -> tuple[float, str]:
        """Judge whether cells of several energies hide anything that the curve depends on."""
        if self.delta is None or not self.cell_width:
            return math.inf, ""
        if self.cell_width > self.delta / 4:
            return 0.0, (
                f"The estimate resolves -ln p(s) to {self.cell_width:.2g} nats, which is too "
                f"coarse for its bins. Raise delta to {8 * self.cell_width:.2g}."
            )
        sharp = RESOLUTION_LIMIT / (ROUNDING * abs(self._energy[0]))
        # Real couplings leave one ground state, and without fields its mirror image.
        n_lowest = math.exp(self.spectrum.log_degeneracy[0]) / (1 if self.form.fields.any() else 2)
        if n_lowest < 1.5 and self.ladder[-1] < sharp:
            return math.inf, ""
        holds = float(min(sharp, self.ladder[-1])) / self.form.unit
        return holds, (
            f"The curve holds for couplings J from 0 to {holds:.4g}. Beyond, it may not have "
            "reached the ground states: the lowest energies are too close to be told apart."
        )
