"""Refining a fit until Markov chains of the model match the data's moments, and checking it."""

import math
from functools import partial
from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.budget import Clock
from olmcore._native.cpu import path_index
from olmcore._native.seeds import lane_state, stream
from olmcore._native.threads import Progress, ordered_map
from olmcore.ising._kernels._gibbs import BUNDLE, sweep
from olmcore.ising._model import Array
from olmcore.ising._pairwise.problem import Problem, Solution
from olmcore.ising._pairwise.pseudo import Metric, PseudoLikelihood, Singles, single
from olmcore.ising._pairwise.sample import Sample
from olmcore.ising._pairwise.terms import Predictions, Terms, added, summed

Model = tuple[Singles, Singles]

_GROUPS, _GROUP_CHAINS = 8, 512
_CHAINS = _GROUPS * _GROUP_CHAINS
# A round that leaves a misfit above this is followed by a longer one.
_MAX_MISFIT = 1.0
# Each has so many sweeps in a step, and so many times the steps of the first.
_ROUNDS = ((1, 1), (2, 2), (4, 3))
_SETTLING_SWEEPS = 40
# The pseudo-likelihood is only a start, so these many rows and steps suffice.
_FIRST_ROWS, _FIRST_STEPS = 16_384, 40
# After the first round, one group is cooled afresh from J = 0 once in so many steps.
_SCOUT_STEPS = 10
_MAX_MOVE, _MAX_RATE, _LAST_STEP = 0.3, 0.5, 0.05


class Chains:
    """A group of Gibbs chains with a random stream of its own, started on rows of +-1."""

    def __init__(self, starts: NDArray[np.int8], rng: np.random.Generator) -> None:
        self._rng, self._lanes, self.spins = rng, lane_state(rng), starts.astype(np.float32)

    def advance(self, model: Model, schedule: Array) -> Singles:
        """Sweep once at each coupling J of `schedule`, and return the states, a row each."""
        bundles = self.spins.reshape(-1, BUNDLE, self.spins.shape[1]).swapaxes(1, 2).copy()
        sweep(path_index(), *model, schedule.astype(np.float32), bundles, self._lanes)
        self.spins = bundles.swapaxes(1, 2).reshape(self.spins.shape)
        return self.spins

    def log_weights(self, model: Model) -> Singles:
        """Return -E(s) of each chain."""
        return np.asarray(((self.spins @ model[0] / 2 + model[1]) * self.spins).sum(axis=1))

    def cool(self, model: Model, start: float, end: float) -> None:
        """Sweep at the coupling `start`, and copy or drop chains so that they suit `end`.

        Without that, chains would stay in traps whose weight is negligible.
        """
        self.advance(model, np.array([start]))
        logs = (end - start) * self.log_weights(model).astype(np.float64)
        edges = np.cumsum(np.exp(logs - logs.max()))
        points = (np.arange(len(edges)) + self._rng.random()) / len(edges) * edges[-1]
        self.spins = self.spins[np.searchsorted(edges[:-1], points)]


def fit_by_sampling(
    problem: Problem,
    steps: int | None,
    seconds: float,
    seed: int,
    threads: int,
    progress: Progress | None,
) -> Solution:
    """Fit the pseudo-likelihood, and refine it in rounds until the misfit is within the noise."""
    terms, metric = problem.terms, Metric(problem, problem.l2, problem.l2_fields)
    # Enough to make the chains' noise small beside the data's, within reason.
    first = steps or min(max(math.ceil(24 * problem.sample.size / _CHAINS), 150), 2000)
    parameters = _first_fit(problem, seed, threads)
    groups, rounds = _on_data(problem.sample, seed, "refine"), list[tuple[float, Solution]]()
    clock = Clock(time_limit=seconds)
    for n_sweeps, stretch in _ROUNDS:
        steps = stretch * first
        if rounds and clock.affordable(steps, n_sweeps, 0.7) < steps:
            break
        mean, usual = np.zeros_like(parameters), 0.0
        for step in count():
            if step == 1:
                steps = max(clock.affordable(steps, 1, 0.5), 2)
            if step == steps:
                break
            model = single(terms.model(parameters))
            # A mode far from the data could otherwise grow unseen, until it held all the weight.
            if n_sweeps > 1 and step % _SCOUT_STEPS == 0:
                for start, end in pairwise(np.linspace(0, 1, _SETTLING_SWEEPS + 1)):
                    groups[0].cool(model, start, end)
            draw = partial(_moments, terms, model, np.ones(n_sweeps))
            moments = sum(ordered_map(draw, groups, threads), np.zeros(1)) / _CHAINS
            gradient = problem.gradient(parameters, moments)
            direction = metric(gradient)
            allowed = _allowed_rate(problem, gradient, direction, groups, threads)
            # Steps shrink, since their jitter would bias the mean through the skew of the model.
            rate = (usual or allowed) * _LAST_STEP ** max(1.5 * step / steps - 0.5, 0)
            # A rate that followed each step's own noise would discount the chains' rare states.
            parameters = parameters + min(rate, 2 * allowed) * direction
            usual = 0.8 * (usual or allowed) + 0.2 * allowed
            # The mean of the later steps is far quieter than any one of them.
            mean += parameters * (step >= steps // 2) / (steps - steps // 2)
            clock.add(1)
            if progress:
                progress(step + 1, steps)
        predictions, noise = _measured(
            problem, mean, min(first, steps) // 2, n_sweeps, seed, threads
        )
        misfit = problem.misfit(problem.gradient(mean, predictions.moments))
        if misfit <= _MAX_MISFIT:
            return Solution(mean, predictions, "", noise=noise)
        reason = (
            f"The moments miss the optimum by {misfit:.2g} sampling errors, and the chains differ "
            f"among themselves by {noise:.2g}. Give more steps, or a larger penalty."
        )
        rounds.append((misfit, Solution(mean, predictions, reason, noise=noise)))
    return min(rounds, key=lambda each: each[0])[1]


def _first_fit(problem: Problem, seed: int, threads: int) -> Array:
    sample = problem.sample.thinned(_FIRST_ROWS, stream(seed, "pseudo"))
    # One spin may be a linear function of the others in so few rows, which needs a penalty.
    l2, l2_fields = (max(each, 1 / sample.size) for each in (problem.l2, problem.l2_fields))
    pseudo = PseudoLikelihood(sample, problem.terms, threads)
    return pseudo.climb(problem, problem.independent(), l2, l2_fields, _FIRST_STEPS)


def _on_data(sample: Sample, seed: int, *identity: str | int) -> list[Chains]:
    streams = (stream(seed, *identity, group) for group in range(_GROUPS))
    return [
        Chains(rng.choice(sample.spins, _GROUP_CHAINS, p=sample.shares), rng) for rng in streams
    ]


def _moments(terms: Terms, model: Model, schedule: Array, chains: Chains) -> Array:
    spins = chains.advance(model, schedule)
    return terms.vector(spins.sum(axis=0), spins.T @ spins)


def _allowed_rate(
    problem: Problem, gradient: Array, direction: Array, groups: list[Chains], threads: int
) -> float:
    """Return Newton's step along `direction`, from the variance of the change in energy.

    Noise in the gradient raises that variance among the same chains, and so shortens the step.
    """
    model = single(problem.terms.model(direction))
    changes = ordered_map(lambda chains: chains.log_weights(model), groups, threads)
    variance = np.concatenate(list(changes)).var(dtype=np.float64)
    curvature = variance + problem.penalty @ direction**2
    furthest = _MAX_MOVE / max(float(np.abs(model[0]).max()), 1e-300)
    return min(float(gradient @ direction / max(curvature, 1e-300)), furthest, _MAX_RATE)


def _measured(
    problem: Problem, parameters: Array, n_draws: int, n_sweeps: int, seed: int, threads: int
) -> tuple[Predictions, float]:
    """Return what fresh chains measure, and the misfit that their two halves' difference implies.

    One half starts on the data. The other is cooled from J = 0, and so finds modes far from them.
    """
    terms, sample, triplets = problem.terms, problem.sample, problem.triplets
    model, groups = single(terms.model(parameters)), _on_data(sample, seed, "check", n_sweeps)
    weights = np.ones(_GROUP_CHAINS, np.float32)

    def settle(start: float, end: float, group: int) -> None:
        if group % 2 and end <= 1:
            groups[group].cool(model, start, end)
        else:
            groups[group].advance(model, np.ones(1))

    def draw(chains: Chains) -> Predictions:
        return summed(terms, chains.advance(model, np.ones(n_sweeps)), weights, triplets)

    for stretch in pairwise(np.linspace(0, 2, 2 * _SETTLING_SWEEPS * n_sweeps + 1)):
        list(ordered_map(partial(settle, *stretch), range(_GROUPS), threads))
    halves = [
        added(
            (part for _ in range(n_draws) for part in ordered_map(draw, half, threads)),
            2 / (n_draws * _CHAINS),
        )
        for half in (groups[::2], groups[1::2])
    ]
    noise = terms.free(halves[0].moments - halves[1].moments) / 2
    return added(halves, 0.5), problem.misfit(noise)
