"""Modes that replicas would seldom enter or leave: finding them, and a law for each at each rung.

Behind a first-order transition, no ladder of couplings leads to a mode. So modes are sought by
greedy descent, runs start in them, and replicas jump between them (_exchange_kernel.c).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.modes import Bits, representatives, scatter
from olmcore._native.seeds import stream
from olmcore._native.threads import ordered_map
from olmcore.ising._kernels import _exchange
from olmcore.ising._model import Array
from olmcore.ising._sampling.replicas import ROUNDING, Jumps, Links, Run, group_links
from olmcore.ising._spin_form import SpinForm

# Descents start from so many random states, strongly linked spins, and rows of the data.
_SCATTERED, _PIVOTS, _ROWS = 190, 64, 256
_DESCENT_SWEEPS, _DESCENT_CALLS, _SPARE = 4, 16, 4
# Jumps take about this share of the time of the sweeps between them.
_JUMP_SHARE = 0.25


class Modes(NamedTuple):
    """States that stand for the modes. The `spare` ones come next, and get no law."""

    states: Bits
    spare: Bits


def find_modes(form: SpinForm, data: Bits | None, seed: int, threads: int) -> Modes:
    """Descend from random states, from the `data`, and from states that suit one spin's links."""
    rng, n = stream(seed, "modes"), len(form.fields)
    hubs = np.argsort(-np.abs(form.couplings).sum(axis=1), kind="stable")[:_PIVOTS]
    pulls = np.vstack([form.couplings[hubs] + (hubs[:, None] == np.arange(n)), form.fields])
    pivots = np.where(pulls == 0, scatter(rng, len(pulls), n), pulls > 0)
    starts = [scatter(rng, _SCATTERED, n), pivots, 1 - pivots]
    if data is not None:
        starts.append(data[rng.permutation(len(data))[:_ROWS]])
    states, energies = _descended(form, np.vstack(starts), rng, threads)
    # One law is kept for the disordered phase, which no descent ends in.
    limit = _exchange.MAX_LAWS - 1
    if not form.fields.any():
        # Every mode then has an equal mirror image, which must be weighed with it.
        states, limit = states ^ states[:, :1], limit // 2
        chosen = states[representatives(states, -energies, limit + _SPARE)]
        return Modes(np.vstack([chosen[:limit], 1 - chosen[:limit]]), chosen[limit:])
    mirrored = _descended(form, 1 - states[representatives(states, -energies, limit)], rng, 1)
    states, energies = np.vstack([states, mirrored[0]]), np.append(energies, mirrored[1])
    chosen = states[representatives(states, -energies, limit + _SPARE)]
    return Modes(chosen[:limit], chosen[limit:])


def _descended(
    form: SpinForm, starts: Bits, rng: np.random.Generator, threads: int
) -> tuple[Bits, Array]:
    """Return the states where flips stop lowering the energy, and their energies."""
    n, size = len(form.fields), _exchange.TILE
    frozen = np.full(size, 1 / ROUNDING)

    def descend(task: tuple[NDArray[np.intp], np.random.Generator]) -> tuple[Bits, Array]:
        # Where a descent ends depends on which spins go first, so each batch has its own order.
        order = task[1].permutation(n)
        links = group_links(form.couplings[np.ix_(order, order)], form.fields[order])
        run = Run(links, size, task[1], starts[task[0]][:, order])
        for _ in range(_DESCENT_CALLS):
            energies = run.advance(frozen, _DESCENT_SWEEPS, means=np.zeros_like(run.spins))
            if (energies[-1] >= energies[-2]).all():
                break
        return (run.spins[np.argsort(order)].T > 0).view(np.uint8), energies[-1].astype(float)

    count = math.ceil(len(starts) / size)
    batches = np.resize(rng.permutation(len(starts)), (count, size))
    ends = list(ordered_map(descend, zip(batches, rng.spawn(count), strict=True), threads))
    return np.vstack([states for states, _ in ends]), np.concatenate([each for _, each in ends])


def plan_jumps(
    links: Links,
    modes: Modes,
    ladder: Array,
    length: int,
    n_steps: int,
    rng: np.random.Generator,
    threads: int,
) -> tuple[Jumps, Array]:
    """Return the jumps for a round of `length` sweeps. A law has a chain's means in its mode.

    Also return, for each rung, the lowest mean energy that such a chain kept.
    """
    starts, n = [None, *modes.states], len(links.fields)
    n_sweeps = int(np.clip(length // len(starts), 4, max(n, 256)))

    def settle(task: tuple[Bits | None, np.random.Generator]) -> tuple[NDArray[np.float32], Array]:
        run = Run(links, len(ladder), task[1], task[0])
        for stretch in (n_sweeps // 2, n_sweeps):
            means = np.zeros_like(run.spins)
            energies = run.advance(ladder, stretch, means=means)
        return (means / n_sweeps).clip(ROUNDING - 1, 1 - ROUNDING), energies.mean(0, dtype=float)

    tasks = zip(starts, rng.spawn(len(starts)), strict=True)
    means, energies = map(np.array, zip(*ordered_map(settle, tasks, threads), strict=True))
    # At weak couplings many modes melt into one, whose copies would crowd out the others.
    angles = np.arcsin(means.transpose(2, 0, 1), order="C") / 2
    products = np.einsum("rki,rli->rkl", angles, angles)
    squares = np.einsum("rkk->rk", products)
    is_near = squares[:, None] + squares[:, :, None] - 2 * products < (1 + n / n_sweeps) / 2
    is_copy = np.tril(is_near, -1).any(axis=2).T
    counts = (~is_copy).sum(axis=0, dtype=np.int32)
    order = np.argsort(is_copy, axis=0, kind="stable")[: counts.max()]
    means = np.take_along_axis(means, order[:, None], axis=0)
    biases = np.ascontiguousarray(np.arctanh(means))
    log_scales = -np.logaddexp(biases, -biases).sum(axis=1, dtype=float).astype(np.float32)
    # In sweeps: the steps down and up, moving the states, and two sums for each law.
    cost = 2 * n_steps + (200 + 6 * len(biases)) * n / links.work
    period = math.ceil(cost / _JUMP_SHARE)
    return Jumps(counts, biases, log_scales, n_steps, period), energies.min(axis=0)
