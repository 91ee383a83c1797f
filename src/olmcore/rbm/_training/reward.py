"""Exact training that rewards the relevance, and can hold the resolution.

The objective is the penalised log-likelihood plus reward x h[E], where h[E] is the differential
entropy of p(E) after smoothing by a Gaussian, averaged over three widths. So there are no edges of
bins, and no single precision, that a machine could exploit. H[s] is held by a multiplier.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import argument
from olmcore.rbm._exact.enumeration import hidden_log_weights
from olmcore.rbm._model.fit_check import FitCheck
from olmcore.rbm._training.exact import Ascent
from olmcore.rbm._training.matrix import Matrix
from olmcore.rbm._training.moments import Array, normalise, state_moments
from olmcore.rbm._training.task import Stage, Task, prior

# The Gaussians' standard deviations, which blur as bins of 1/4, 1/2 and 1 nat do, and the spacing
# of the grid that carries p(E).
_WIDTHS, _SPACING = np.array([0.075, 0.15, 0.3]), 1 / 32
_KERNELS = np.exp(-0.5 * (np.arange(-48, 49) * _SPACING / _WIDTHS[:, None]) ** 2)
_KERNELS /= _KERNELS.sum(axis=1, keepdims=True)
# The states that lie this far above n ln 2 have less than e^-this in all, and are left out.
_REACH = 20
# A miss of H[s] costs half of this times its square, beside the multiplier's term.
_STIFFNESS, _MOST_STIFFNESS = 20.0, 1e5
# Training aims at the first miss, in nats, and has failed past the second.
_AIMED_MISS, _MOST_MISS = 0.005, 0.05
_ITERATIONS, _MOST_ROUNDS, _LEAST_GAIN = 30, 40, 1e-2


def smoothed_relevance(energy: Array, probability: Array) -> tuple[float, Array]:
    """Return h[E], and its derivative by each state's ln p, which moves both its mass and its E."""
    # A quadratic spline shares each state among three nodes, so that the derivative is continuous.
    place = np.maximum(energy, 0) / _SPACING
    node = place.astype(np.intp)
    place -= node
    mass, first, second = (np.bincount(node, probability * place**power) for power in range(3))
    density = np.convolve(mass, [0.5, 0.5, 0]) + np.convolve(first, [-1, 1, 0])
    density += np.convolve(second, [0.5, -1, 0.5])
    relevance, worth = 0.0, np.zeros(len(density))
    for kernel in _KERNELS:
        smooth = np.convolve(density, kernel)
        surprise = -np.log(np.maximum(smooth, 1e-300) / _SPACING) / len(_KERNELS)
        relevance += float(smooth @ surprise)
        worth += np.convolve(surprise - 1 / len(_KERNELS), kernel, "valid")
    slope, bend = np.diff(worth)[node], np.diff(worth, 2)[node]
    value = worth[node] + slope * (0.5 + place) + bend * place**2 / 2
    return relevance, probability * (value - (slope + bend * place) / _SPACING)


@dataclass(frozen=True)
class RewardedAscent(Ascent):
    """The climb to the task's reward and resolution. `multiplier` is the price of H[s] so far."""

    reward: float = 0.0
    multiplier: float = 0.0
    stiffness: float = _STIFFNESS

    def objective(self, matrix: Matrix, l2: float) -> tuple[float, Matrix]:
        """Add the reward, and take away the cost of missing the resolution."""
        task, model = self.task, self.task.layer.model(matrix)
        log_z, likely, energy, probability = _likely_states(task, matrix)
        relevance, by_state = smoothed_relevance(energy, probability)
        gain = self.reward * relevance
        by_state *= self.reward
        if task.settings.resolution is not None:
            miss = float(probability @ energy) - task.settings.resolution
            gain -= miss * (self.multiplier + self.stiffness * miss / 2)
            by_state -= (self.multiplier + self.stiffness * miss) * probability * (energy - 1)
        # Every ln p holds -ln Z, and so does the likelihood.
        by_state -= probability * (by_state.sum() + 1)

        log_weight, gradient = self.train.moments(matrix, task.threads)
        shares = np.zeros(len(likely))
        for sign in (1, -1):
            shares[likely] = np.maximum(sign * by_state, 0)
            if shares.any():
                gradient += sign * state_moments(model, shares, task.threads)
        log_prior, pull = prior(self.train, matrix, l2)
        return log_weight - log_z + log_prior + gain, gradient + pull

    def climb(self, stage: Stage, l2: float, iterations: int | None = None) -> Stage:
        """Reach the resolution and then add the reward, or do both at once in given `iterations`.

        A negative reward pins the states to their levels, which would keep H[s] from its best way.
        """
        settings = self.task.settings
        if not settings.reward and settings.resolution is None:
            return Ascent(self.task, self.name, self.train).climb(stage, l2, iterations)
        ascent = self
        if settings.resolution is not None and not iterations:
            stage, ascent = ascent._settle(stage, l2)
        if settings.reward or iterations:
            stage, _ = replace(ascent, reward=settings.reward or 0)._settle(stage, l2, iterations)
        return stage

    def _settle(self, stage: Stage, l2: float, iterations: int | None = None) -> tuple[Stage, Self]:
        """Climb until the objective stops rising and H[s] is held, renewing the multiplier."""
        left = iterations or _MOST_ROUNDS * _ITERATIONS
        ascent = replace(self, name=f"{self.name} {self.reward} {self.task.settings.resolution}")
        for done in range(0, left, _ITERATIONS):
            before = ascent.objective(stage.now.matrix, l2)[0]
            stage = Ascent.climb(ascent, stage, l2, min(left - done, _ITERATIONS))
            gain = ascent.objective(stage.now.matrix, l2)[0] - before
            miss = _miss(self.task, stage.now.matrix)
            ascent = replace(ascent, multiplier=ascent.multiplier + ascent.stiffness * miss)
            if gain < _LEAST_GAIN and abs(miss) > _MOST_MISS / 2:
                # Stuck, as where equally likely states make H[s] flat: only a stiffer hold helps.
                ascent = replace(ascent, stiffness=min(4 * ascent.stiffness, _MOST_STIFFNESS))
            if not iterations and gain < _LEAST_GAIN and abs(miss) < _AIMED_MISS:
                break
        return stage, ascent


def as_rewarded(check: FitCheck, task: Task, matrix: Matrix) -> tuple[FitCheck, str]:
    """Judge a machine by what was asked of it, and return any sentence on the price of that.

    A reward moves weight between states on purpose, so the samples need not fall where the data do.
    """
    target, miss = task.settings.resolution, _miss(task, matrix)
    if target is not None and abs(miss) > _MOST_MISS:
        remedy = f"more {argument('epochs')}" if task.settings.epochs else "a less extreme value"
        reason = f"H[s] is {target + miss:.3f} nats, and was not held at {target:g}. Try {remedy}."
        return replace(check, converged=False, reason=reason), ""
    is_asked = (task.settings.reward or target) and not task.settings.epochs
    if check.converged or not is_asked or check.log_likelihood < check.independent_log_likelihood:
        return check, ""
    return replace(check, converged=True, reason=""), (
        " The reward or the held H[s] has moved the machine's samples away from the data, by "
        f"{check.mismatch:.2g} standard deviations."
    )


def _miss(task: Task, matrix: Matrix) -> float:
    if task.settings.resolution is None:
        return 0.0
    *_, energy, probability = _likely_states(task, matrix)
    return float(probability @ energy) - task.settings.resolution


def _likely_states(task: Task, matrix: Matrix) -> tuple[float, NDArray[np.bool_], Array, Array]:
    """Return ln Z, which of the hidden states matter, and their energies and probabilities."""
    log_weights = hidden_log_weights(task.layer.model(matrix), task.threads)
    log_z, probability = normalise(log_weights)
    likely = log_weights > log_z - math.log(len(log_weights)) - _REACH
    return log_z, likely, log_z - log_weights[likely], probability[likely]
