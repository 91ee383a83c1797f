"""Replica exchange: copies of a model at a ladder of couplings, which trade places.

Couplings and energies are those of a `SpinForm`, without its constant and unit.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.mixing import r_hat_and_time
from olmcore._native import cpu, seeds
from olmcore.ising._kernels import _exchange
from olmcore.ising._model import Array
from olmcore.ising._spin_form import SpinForm

# The top rung is placed where a run spends this share of its time at its lowest energy.
_GROUND_SHARE = 0.3
# Single precision tells energies apart only to about this share of their size.
ROUNDING = 2e-6
# What it costs, in multiply-adds, to draw a spin and to sum a word of 32 links.
_DRAW_WORK, _WORD_WORK = 50, 10


class Links(NamedTuple):
    """A model as _exchange.h lays it out."""

    starts: NDArray[np.int32]
    neighbours: NDArray[np.int32]
    couplings: NDArray[np.float32]
    inner: NDArray[np.float32]
    fields: NDArray[np.float32]
    masks: NDArray[np.uint32] | None = None

    @property
    def work(self) -> int:
        """The cost of one replica's sweep, in multiply-adds."""
        each = _exchange.GROUP * (1 if self.masks is None else _WORD_WORK)
        return len(self.neighbours) * each + _DRAW_WORK * len(self.fields)


def group_links(couplings: Array, fields: Array) -> Links:
    """List the neighbours of each group of spins. Free spins fill up the last group."""
    size = _exchange.GROUP
    n = len(fields) + -len(fields) % size
    padded = np.zeros((n + 1, n), np.float32)
    padded[: len(fields), : len(fields)], padded[n, : len(fields)] = couplings, fields
    # Groups, then their spins, then all spins. Each group has an earlier and a later side.
    rows, own = padded[:n].reshape(-1, size, n), np.arange(n // size)
    apart = np.arange(n) // size - own[:, None]
    sides = np.stack([apart < 0, apart > 0], axis=1)
    starts, lists, spins = _listed((sides & rows.any(axis=1, keepdims=True)).reshape(-1, n))
    inner = rows.reshape(len(own), size, -1, size)[own, :, own].reshape(n, size)
    links = Links(starts, spins, rows[lists // 2, :, spins], inner, padded[n].copy())
    if n > _exchange.MAX_SPINS or (rows != np.sign(rows)).any():
        return links
    # Couplings of 0 and +-1 can also be masks over words of 32 spins.
    signs = (rows.astype(np.int8)[:, None] * sides[:, :, None]).reshape(-1, size, n)
    signs = np.pad(signs, [(0, 0), (0, 0), (0, -n % 32)])
    packed = np.packbits([signs != 0, signs < 0], axis=3, bitorder="little").view("<u4")
    starts, lists, words = _listed(packed[0].any(axis=1))
    counts = np.count_nonzero(signs, axis=2).astype(np.float32, order="C")
    masks = np.ascontiguousarray(packed.T[words, :, lists], np.uint32)
    return min(
        links, Links(starts, words, counts, inner, links.fields, masks), key=lambda x: x.work
    )


def _listed(present: NDArray[Any]) -> tuple[NDArray[np.int32], ...]:
    """Return where each row's entries start, and the row and the column of every entry."""
    rows, columns = np.nonzero(present)
    starts = np.searchsorted(rows, np.arange(len(present) + 1))
    # A last entry that no list reaches keeps the arrays from being empty.
    return tuple(x.astype(np.int32) for x in (starts, np.append(rows, 0), np.append(columns, 0)))


class Jumps(NamedTuple):
    """A product law for each mode and rung, and how to jump between them. See _exchange.h."""

    counts: NDArray[np.int32]
    biases: NDArray[np.float32]
    log_scales: NDArray[np.float32]
    n_steps: int
    period: int


class Run:
    """One replica for each rung, at random or from bits: one row for all, or one for each."""

    def __init__(
        self,
        links: Links,
        n_rungs: int,
        rng: np.random.Generator,
        start: NDArray[np.uint8] | None = None,
    ) -> None:
        self._links = links
        # A vector that straddles two cache lines takes twice as long to load.
        memory = np.empty(len(links.fields) * n_rungs + 16, np.float32)
        self.spins = memory[-memory.ctypes.data % 64 // 4 :][: len(memory) - 16].reshape(
            -1, n_rungs
        )
        self.spins[:] = rng.choice([-1, 1], self.spins.shape)
        if start is not None:
            self.spins[: start.shape[-1]] = 2.0 * np.atleast_2d(start).T - 1
        self.jumps = np.zeros((2, n_rungs))
        """How many each rung was offered, and how many it took."""
        self._wait = 0
        self._replica_at = np.arange(n_rungs, dtype=np.int32)[None]
        self._random = seeds.lane_state(rng)

    def advance(
        self,
        ladder: Array,
        n_sweeps: int,
        jumps: Jumps | None = None,
        means: NDArray[np.float32] | None = None,
    ) -> NDArray[np.float32]:
        """Return the energy at each rung after each sweep.

        With `means`, no replica leaves its rung, and each sweep adds the spins' means to them.
        """
        state = ladder.astype(np.float32), self._replica_at, self.spins[None], self._random
        (energies,), counts, self._wait = _exchange.sweep(
            cpu.path_index(), self._links, *state, n_sweeps, means, jumps, self._wait
        )
        self.jumps += counts
        return np.asarray(energies)


@dataclass(frozen=True, eq=False)
class Profile:
    """The energy at each rung: its mean, its variance, its share at the run's lowest, and R-hat."""

    mean: Array
    variance: Array
    ground_share: Array
    lowest: float
    r_hat: Array

    @classmethod
    def of(cls, energies: NDArray[np.float32]) -> "Profile":
        """Describe what `Run.advance` returned."""
        lowest = float(energies.min())
        share = (energies <= lowest + ROUNDING * abs(lowest)).mean(axis=0)
        mean = energies.mean(axis=0, dtype=float)
        return cls(mean, energies.var(0, dtype=float), share, lowest, np.ones(len(mean)))

    @classmethod
    def pooled(cls, calls: list[list["Profile"]], sweeps: list[int], ladder: Array) -> "Profile":
        """Join the profiles that each run gave in some calls, of so many `sweeps`."""
        table = np.array([[(p.mean, p.variance, p.ground_share) for p in call] for call in calls])
        means, variances, shares = np.average(table, 0, sweeps).swapaxes(0, 1)
        variances += np.average((table[:, :, 0] - means) ** 2, 0, sweeps)
        lowest = min(part.lowest for call in calls for part in call)
        # R-hat takes -ln p(s), in nats. A frozen rung varies only by rounding.
        nats, spreads = means * ladder, (variances + (ROUNDING * lowest) ** 2) * ladder**2
        r_hat = np.array(
            [r_hat_and_time(m, v, sum(sweeps))[0] for m, v in zip(nats.T, spreads.T, strict=True)]
        )
        variance = variances.mean(axis=0) + means.var(axis=0)
        return cls(means.mean(axis=0), variance, shares.mean(axis=0), lowest, r_hat)

    def distances(self, ladder: Array) -> Array:
        """Return how far p(E) moves from each rung to the next, in standard deviations."""
        return np.asarray(np.sqrt(np.diff(ladder) * np.abs(np.diff(self.mean))))


def first_ladder(form: SpinForm, n_rungs: int) -> Array:
    """Return couplings from 0 to where even weak links freeze, densest near 0."""
    sizes, spread = np.abs(np.append(form.couplings, form.fields)), form.spread or 1.0
    weak = np.quantile(sizes[sizes > 0], 0.1) if sizes.any() else 1.0
    reach = np.arcsinh(min(2 * spread / weak, 1 / ROUNDING))
    return np.sinh(np.linspace(0, reach, n_rungs)) / spread


def tuned_ladder(form: SpinForm, ladder: Array, profile: Profile) -> Array:
    """Return rungs at equal distances, from 0 to where the lowest states are common."""
    distances = profile.distances(ladder)
    frozen = np.flatnonzero(profile.ground_share >= _GROUND_SHARE)
    # A top that is only a little short stays, or it would swing from round to round.
    growth = 1.5 if profile.ground_share[-1] < _GROUND_SHARE / 2 else 1
    top = max(ladder[frozen[0]], 1 / (form.spread or 1.0)) if len(frozen) else growth * ladder[-1]
    # Replicas that are stuck in different valleys seem to lose more entropy than there is, by
    # dH[s] = J d<E>. Rungs past that point are wasted. The margin allows for the sum's own error.
    losses = -np.diff(profile.mean) * (ladder[1:] + ladder[:-1]) / 2 - distances**2 / 4
    stuck = np.flatnonzero(np.cumsum(losses) > len(form.fields) * np.log(2) + 1)
    if len(stuck):
        top = min(top, ladder[max(stuck[0], 1)])
    if top > ladder[-1]:
        onwards = (top - ladder[-1]) * np.sqrt(profile.variance[-1]) / 1.5
        ladder, distances = np.append(ladder, top), np.append(distances, onwards)
    length = np.append(0.0, np.cumsum(distances + 1e-3))
    steps = np.linspace(0, np.interp(top, ladder, length), len(profile.mean))
    # Rounded as the kernel rounds them, so that the weights are those that were sampled.
    return np.interp(steps, length, ladder).astype(np.float32).astype(np.float64)
