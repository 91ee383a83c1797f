"""Refining a fit until Markov chains of the model match the data's moments, and checking it."""

import math
from functools import partial
from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.budget import Clock
from olmcore._montecarlo.weights import resample
from olmcore._native.cpu import path_index
from olmcore._native.seeds import lane_state, stream
from olmcore._native.threads import Progress, ordered_map
from olmcore.ising._kernels import _exchange
from olmcore.ising._model import Array
from olmcore.ising._pairwise.problem import Problem, Solution
from olmcore.ising._pairwise.pseudo import Metric, PseudoLikelihood, Singles, single
from olmcore.ising._pairwise.sample import Sample
from olmcore.ising._pairwise.terms import Predictions, Terms, added, summed
from olmcore.ising._sampling.replicas import Links, group_links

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
    """A group of Gibbs chains with a random stream of its own, started on rows of +-1.

    The kernel takes them as runs of replica exchange whose rungs are all alike.
    """

    def __init__(self, starts: NDArray[np.int8], rng: np.random.Generator) -> None:
        self._rng, self._lanes, self.spins = rng, lane_state(rng), starts.astype(np.float32)
        (count, n), tile = starts.shape, _exchange.TILE
        self._runs = np.ones((count // tile, n + -n % _exchange.GROUP, tile), np.float32)
        self._rungs = np.tile(np.arange(tile, dtype=np.int32), (count // tile, 1))
        self._lay_out()

    def _lay_out(self) -> None:
        n = self.spins.shape[1]
        self._runs[:, :n] = self.spins.reshape(len(self._runs), -1, n).swapaxes(1, 2)

    def advance(self, links: Links, coupling: float, n_sweeps: int = 1) -> Singles:
        """Sweep at the `coupling` J, and return each chain's energy after the first sweep."""
        runs, n = self._runs, self.spins.shape[1]
        # Only the fields tell a state from its mirror image, which single flips may never reach.
        stays = (1 + np.tanh(float(coupling) * (links.fields @ runs))) / 2
        runs *= np.copysign(1, stays - self._rng.random(stays.shape, np.float32))[:, None]
        state = np.full(_exchange.TILE, coupling, np.float32), self._rungs.copy(), runs, self._lanes
        energies, _, _ = _exchange.sweep(path_index(), links, *state, n_sweeps)
        self.spins = runs[:, :n].swapaxes(1, 2).reshape(-1, n)
        return energies[:, 0].ravel()

    def cool(self, links: Links, start: float, end: float) -> None:
        """Sweep at the coupling `start`, and copy or drop chains so that they suit `end`.

        Without that, chains would stay in traps whose weight is negligible.
        """
        logs = (start - end) * self.advance(links, start).astype(np.float64)
        self.spins = self.spins[resample(logs, len(logs), self._rng)]
        self._lay_out()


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
            links = group_links(*terms.model(parameters))
            # A mode far from the data could otherwise grow unseen, until it held all the weight.
            if n_sweeps > 1 and step % _SCOUT_STEPS == 0:
                for start, end in pairwise(np.linspace(0, 1, _SETTLING_SWEEPS + 1)):
                    groups[0].cool(links, start, end)
            draw = partial(_moments, terms, links, n_sweeps)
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


def _moments(terms: Terms, links: Links, n_sweeps: int, chains: Chains) -> Array:
    chains.advance(links, 1, n_sweeps)
    return terms.vector(np.einsum("ri->i", chains.spins), chains.spins.T @ chains.spins)


def _allowed_rate(
    problem: Problem, gradient: Array, direction: Array, groups: list[Chains], threads: int
) -> float:
    """Return Newton's step along `direction`, from the variance of the change in energy.

    Noise in the gradient raises that variance among the same chains, and so shortens the step.
    """
    couplings, fields = single(problem.terms.model(direction))
    states = (chains.spins for chains in groups)
    changes = ordered_map(lambda s: np.vecdot(s @ couplings / 2 + fields, s), states, threads)
    variance = np.concatenate(list(changes)).var(dtype=np.float64)
    curvature = variance + problem.penalty @ direction**2
    furthest = _MAX_MOVE / max(float(np.abs(couplings).max()), 1e-300)
    return min(float(gradient @ direction / max(curvature, 1e-300)), furthest, _MAX_RATE)


def _measured(
    problem: Problem, parameters: Array, n_draws: int, n_sweeps: int, seed: int, threads: int
) -> tuple[Predictions, float]:
    """Return what fresh chains measure, and the misfit that their two halves' difference implies.

    One half starts on the data. The other is cooled from J = 0, and so finds modes far from them.
    """
    terms, sample, triplets = problem.terms, problem.sample, problem.triplets
    links = group_links(*terms.model(parameters))
    groups = _on_data(sample, seed, "check", n_sweeps)
    weights = np.ones(_GROUP_CHAINS, np.float32)

    def settle(start: float, end: float, group: int) -> None:
        if group % 2 and end <= 1:
            groups[group].cool(links, start, end)
        else:
            groups[group].advance(links, 1)

    def draw(chains: Chains) -> Predictions:
        chains.advance(links, 1, n_sweeps)
        return summed(terms, chains.spins, weights, triplets)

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
