"""The Gibbs engine: many independent chains, which stay on one RBM or walk along a list of them."""

from typing import Self

import numpy as np

from olmcore._montecarlo.budget import Clock, Context
from olmcore._native.cpu import path_index
from olmcore._native.threads import ordered_map
from olmcore.rbm._kernels._gibbs import sweep
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.flips import Flips, chance
from olmcore.rbm._sampling.indicators import Array, Bits, pack, unpack
from olmcore.rbm._sampling.rungs import Rungs

# As in _gibbs.h. A call takes whole streams, so how chains are shared out changes no draw.
_CHAINS_PER_STREAM = 8
_MOST_CHAINS_PER_CALL = 1024
_SWEEPS_PER_FLIP = 4
# In weights: a few tenths of a second, the pause before Ctrl-C or progress is seen; and the
# tenth of a millisecond under which waking threads does not pay.
_WEIGHTS_PER_SLICE, _WEIGHTS_FOR_THREADS = 1 << 35, 1 << 24


class Chains:
    """A chain for each row of indicators. `rungs` may be replaced by others of the same shape.

    `flips`, of the last rung's model, moves the units that sweeps alone would leave stuck there.
    """

    def __init__(
        self, rungs: Rungs, indicators: Bits, context: Context, flips: Flips | None = None
    ) -> None:
        self.rungs, self.context, self.flips = rungs, context, flips
        self._since_flips = 0
        self._words = np.ascontiguousarray(pack(indicators)).view(np.uint32)
        n_streams = -(-len(indicators) // _CHAINS_PER_STREAM)
        self._streams = context.rng.integers(1, 2**64, (n_streams, 4, 8), np.uint64)

    @classmethod
    def from_hidden(
        cls, rungs: Rungs, hidden: Bits, context: Context, flips: Flips | None = None
    ) -> Self:
        """Start on rows of hidden bits. The visible layer is empty until the first sweep."""
        indicators = np.zeros((len(hidden), rungs.layers.width), np.uint8)
        indicators[:, rungs.layers.hidden.place] = rungs.layers.hidden.encode(hidden)
        return cls(rungs, indicators, context, flips)

    @classmethod
    def from_visible(cls, rungs: Rungs, visible: Bits, context: Context) -> Self:
        """Start on rows of bits or codes, with hidden states that the last rung draws for them."""
        indicators = np.zeros((len(visible), rungs.layers.width), np.uint8)
        indicators[:, rungs.layers.visible.place] = rungs.layers.visible.encode(visible)
        chains = cls(rungs, indicators, context)
        chains._slice(np.ones(1), from_visible=True)
        return chains

    @classmethod
    def at_start(cls, rungs: Rungs, n_chains: int, context: Context) -> Self:
        """Chains for a first rung without weights, where any sweep gives an exact draw."""
        return cls(rungs, np.zeros((n_chains, rungs.layers.width), np.uint8), context)

    def __len__(self) -> int:
        return len(self._words)

    @property
    def indicators(self) -> Bits:
        """A row for each chain."""
        return unpack(self._words.view(np.uint8), self.rungs.layers.width)

    @property
    def visible(self) -> Bits:
        """The bits or codes from which the hidden states were drawn."""
        layer = self.rungs.layers.visible
        return layer.decode(unpack(self._words.view(np.uint8), layer.width))

    @property
    def packed(self) -> Bits:
        """The hidden states, packed."""
        layer = self.rungs.layers.hidden
        return self._words.view(np.uint8)[:, layer.first // 8 :][:, : -(-layer.n_units // 8)].copy()

    @property
    def hidden(self) -> Bits:
        """The hidden states."""
        return unpack(self.packed, self.rungs.layers.hidden.n_units)

    def walk(self, times: Array) -> Array:
        """Sweep at each of `times` but the last, and return the chains' gains in log weight."""
        gains = np.zeros(len(self))
        size = max(_WEIGHTS_PER_SLICE // (len(self) * self.rungs.cost), 1)
        for first in range(0, len(times) - 1, size):
            gains += self._slice(np.ascontiguousarray(times[first : first + size + 1]))
        return gains

    def rest(self, n_sweeps: int) -> Self:
        """Sweep on the last rung."""
        while n_sweeps:
            count = n_sweeps
            if self.flips is not None:
                if not self._since_flips:
                    self.flip(self.flips)
                count = min(n_sweeps, _SWEEPS_PER_FLIP - self._since_flips)
                self._since_flips = (self._since_flips + count) % _SWEEPS_PER_FLIP
            self.walk(np.broadcast_to(1.0, count + 1))
            n_sweeps -= count
        return self

    def flip(self, flips: Flips) -> None:
        """Try each of these flips once. The visible layer is stale until the next sweep."""
        rng, layer = self.context.rng, self.rungs.layers.hidden
        hidden = flips.sweep(self.hidden, 1, chance(rng, 1.0), self.context.threads)
        self._words.view(np.uint8)[:, layer.first // 8 :] = pack(layer.encode(hidden))

    def _slice(self, times: Array, from_visible: bool = False) -> Array:
        path, work = path_index(), len(self) * (len(times) - 1)
        threads = self.context.threads if work * self.rungs.cost > _WEIGHTS_FOR_THREADS else 1
        n_calls = threads * -(-len(self) // (threads * _MOST_CHAINS_PER_CALL))
        step = -(-len(self._streams) // n_calls)

        def task(first: int) -> Array:
            words = self._words[first * _CHAINS_PER_STREAM : (first + step) * _CHAINS_PER_STREAM]
            return sweep(path, self.rungs, times, from_visible, words, self._streams[first:])

        gains = np.concatenate(list(ordered_map(task, range(0, len(self._streams), step), threads)))
        self.context.clock.add(work)
        return gains


def gibbs(
    model: RBMParameters,
    sweeps: int,
    rng: np.random.Generator,
    *,
    visible: Bits | None = None,
    hidden: Bits | None = None,
    threads: int = 1,
) -> tuple[Bits, Bits]:
    """Sweep a chain from each row of one layer, and return the visible and the hidden states.

    A sweep draws x given s and then s given x. From `visible` rows, s is drawn first.
    """
    rungs, context = Rungs.of([model]), Context(rng, threads, Clock())
    if visible is not None:
        chains = Chains.from_visible(rungs, visible, context)
    else:
        assert hidden is not None and sweeps > 0
        chains = Chains.from_hidden(rungs, hidden, context)
    chains.rest(sweeps)
    return chains.visible, chains.hidden
