"""The spectra that one round of sweeps gives, and the couplings up to which they hold."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.jackknife import balanced_halves, halves_error
from olmcore.ising._model import Array
from olmcore.ising._sampling.histograms import Reweighting
from olmcore.ising._sampling.replicas import ROUNDING, Profile
from olmcore.ising._spin_form import SpinForm
from olmcore.measures._boltzmann import averages
from olmcore.measures._spectrum import Spectrum

N_RUNS = 16
# The curve holds where its standard errors are below these, in nats.
RESOLUTION_LIMIT, RELEVANCE_LIMIT = 0.1, 0.03
# Where H[s] falls steeply, its error may also be what this relative change of J would make.
_COUPLING_LIMIT = 1e-3
_MAX_R_HAT = 1.1
_MAX_DISTANCE = 3.0
_GROUND_VISITS = 10


@dataclass(eq=False)
class Round:
    """The spectra that one round gives, and how far they can be trusted."""

    form: SpinForm
    delta: float | None
    ladder: Array
    profile: Profile
    deepest: Array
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
        for chosen in (list(range(N_RUNS)), *balanced_halves(N_RUNS)):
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
        return np.array(found[0]), halves_error(found[0], found[1:])

    def judge(self, before: "Round", strictness: float) -> tuple[float, str]:
        """Return the coupling up to which the curve holds, and why it holds no further."""
        rungs = self.ladder / self.form.unit
        coupling = np.append(rungs, rungs[-1] * np.array([1.5, 3]))
        (now, error), (then, error_then) = self.entropies(coupling), before.entropies(coupling)
        known = averages(self.spectrum.energy, self.spectrum.log_degeneracy, coupling, None)
        # The heat capacity, -dH[s] / d ln J.
        heat = coupling**2 * known.variance
        limits = np.array([[RESOLUTION_LIMIT], [RELEVANCE_LIMIT]]) + np.outer(
            [1, 0], _COUPLING_LIMIT * heat
        )
        is_mixed = np.pad(self.profile.r_hat, (0, 2)) <= _MAX_R_HAT
        apart = np.pad(self.profile.distances(self.ladder), (1, 2)) > _MAX_DISTANCE
        drifts = np.abs(now - then) > 4 * np.hypot(error, error_then) + limits / 4
        lowest = self._energy <= self._energy[0] + ROUNDING * abs(self._energy[0])
        n_reached = int((self.tallies[:, 0, lowest].sum(axis=1) >= _GROUND_VISITS).sum())
        faults = {
            "the energy jumps, as at a first-order transition": apart,
            "the runs disagree": (error > limits / strictness).any(axis=0) | ~is_mixed,
            "the estimate still drifts": drifts.any(axis=0),
            "the lowest states are too rare": (coupling > rungs[-1]) & (n_reached < N_RUNS),
        }
        faults["a deep mode has not been weighed"] = self._unweighed(faults)
        failing = np.flatnonzero(np.any(list(faults.values()), axis=0))
        if not len(failing):
            return self._judge_cells()
        cause = next(cause for cause, where in faults.items() if where[failing[0]])
        # A mode that is weighed wrongly already counts for a little before that shows.
        holds = 0.9 * float(coupling[max(failing[0] - 1, 0)])
        ground = f": {n_reached} of {N_RUNS} runs settled on the lowest energy found"
        return holds, (
            f"The curve holds for couplings J from 0 to {holds:.4g}. Beyond, {cause}, and it may "
            f"not have reached the ground states{ground * (n_reached < N_RUNS)}. "
            "Give it more sweeps."
        )

    def _unweighed(self, faults: dict[str, NDArray[np.bool_]]) -> NDArray[np.bool_]:
        """Mark the rungs at which a mode lasts that the runs have not entered before they fail.

        It may have many copies, and so take over long before any run finds that out.
        """
        is_sound = np.logical_and.accumulate(~np.any(list(faults.values()), axis=0))
        depth = self.profile.mean - self.deepest
        is_apart = (depth > _MAX_DISTANCE * np.sqrt(self.profile.variance)) & (
            depth * self.ladder > 1
        )
        entered = np.flatnonzero(is_sound[: len(depth)] & ~is_apart).max(initial=0)
        return is_sound & (np.arange(len(is_sound)) > entered) & np.pad(is_apart, (0, 2))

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
