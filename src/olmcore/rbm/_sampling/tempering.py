"""Many Gibbs chains at once, each on a ladder of temperatures (one rung for plain Gibbs).

At inverse temperature beta the parameters are beta times the model's plus (1 - beta) times
those of a reference with independent units. The joint log weight is then linear in beta, with
slope U(s, x) = s.W.x + (b - b0).s + (c - c0).x, which drives both swaps and annealing.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._native.cpu import path_index
from olmcore._native.seeds import lane_state
from olmcore._native.threads import Progress, ordered_map
from olmcore._numerics import sigmoid
from olmcore.rbm._kernels._chains import sweep
from olmcore.rbm._model.observables import softmax
from olmcore.rbm._model.parameters import ABSENT_BIAS, RBMParameters
from olmcore.rbm._sampling.diagnostics import unpack
from olmcore.rbm._sampling.layers import Layer, by_letter

BLOCK = 16
"""Chains that share a random stream and a kernel call, whatever the number of threads."""

MAX_PARAMETER = 1e6
"""Past this, a field in single precision is too coarse to give a probability."""

MAX_RUNGS = 96
_WIDEST_VECTOR = 16
# About 0.1 s of work, counted in weights: the pause before Ctrl-C or progress is seen.
_WEIGHTS_PER_SLICE = 1 << 32
_WEIGHTS_PER_UNIT = 24
_MAX_SLICE = 1024
# Half the swaps rejected gives the most round trips per sweep and rung.
_REJECTION_RATE = 0.5


@dataclass(frozen=True)
class TemperedModel:
    """An RBM and the independent units that it becomes at beta = 0."""

    parameters: RBMParameters
    visible: Layer
    hidden: Layer

    @classmethod
    def of(cls, parameters: RBMParameters) -> TemperedModel:
        """The model, with fair coins for a reference."""
        weights, visible_bias = parameters.weights, parameters.visible_bias
        require_moderate(parameters)
        if parameters.is_potts:
            sites, zeros = Layer.of_sites(weights, visible_bias), np.zeros(len(weights))
            visible = _with_reference(sites, visible_bias, np.zeros_like(visible_bias))
            hidden = Layer.of(by_letter(weights).T, parameters.hidden_bias, slope=zeros)
            return cls(parameters, visible, hidden)
        visible = Layer.of(weights, visible_bias, slope=visible_bias)
        hidden = Layer.of(weights.T, parameters.hidden_bias, slope=np.zeros(len(weights)))
        return cls(parameters, visible, hidden)

    def matched_to(self, states: NDArray[np.uint8]) -> TemperedModel:
        """The model, with a reference whose units are on as often as with these packed states.

        The nearer the reference is to the model, the fewer temperatures lie between them.
        """
        parameters = self.parameters
        hidden = unpack(states[:1024], parameters.n_hidden).astype(np.float64)
        # einsum, since the last bits of a BLAS product may depend on its threads.
        field = np.einsum("ci,i...->c...", hidden, parameters.weights) + parameters.visible_bias
        if parameters.is_potts:
            visible_bias = np.log(softmax(field).sum(axis=0) + 0.5)
        else:
            visible_bias = _smoothed_logit(sigmoid(field))
        hidden_bias = _smoothed_logit(hidden)
        return replace(
            self,
            visible=_with_reference(self.visible, parameters.visible_bias, visible_bias),
            hidden=self.hidden.referred_to(hidden_bias, -hidden_bias),
        )


def require_moderate(parameters: RBMParameters) -> None:
    """Refuse a model whose fields single precision cannot hold."""
    arrays = parameters.weights, parameters.visible_bias, parameters.hidden_bias
    if (largest := max(np.abs(array).max() for array in arrays)) > MAX_PARAMETER:
        raise InputError(
            f"The model has a parameter of size {largest:.3g}, but Markov chains take at most "
            f"{MAX_PARAMETER:.0e}. If training diverged, lower the learning rate."
        )


def sweep_cost(parameters: RBMParameters) -> int:
    """The time of one sweep of one chain, in that of one weight (some 0.02 ns with AVX2)."""
    n_units = parameters.n_hidden + parameters.visible_bias.size + 2 * _WIDEST_VECTOR
    return parameters.weights.size + _WEIGHTS_PER_UNIT * n_units


class Meter:
    """Counts sweeps x chains x rungs, and reports them against a forecast of their total."""

    def __init__(self, progress: Progress | None) -> None:
        self._progress = progress or (lambda done, total: None)
        self.done = self._total = 0

    def expect(self, work: int) -> None:
        """Forecast that this much remains."""
        self._total = self.done + work

    def add(self, work: int) -> None:
        """Report work that is not the last."""
        self.done += work
        self._progress(self.done, max(self._total, self.done + 1))

    def finish(self) -> None:
        """Report that all is done."""
        self._progress(self.done, self.done)


@dataclass(frozen=True)
class Context:
    """What all the chains of one call share."""

    rng: np.random.Generator
    threads: int
    meter: Meter


class Chains:
    """Independent ladders of replicas, whose neighbours swap on even and odd rungs in turn."""

    def __init__(
        self,
        model: TemperedModel,
        states: NDArray[np.uint8],
        betas: NDArray[np.float64],
        context: Context,
    ) -> None:
        """`states` is packed, of shape (chains, rungs, bytes); `betas` rises along the rungs."""
        self.model, self.betas, self.context = model, betas, context
        self.n_chains, self.n_rungs, self._n_bytes = states.shape
        self.sweeps = 0
        self._states = np.zeros((*states.shape[:2], len(model.hidden.slope) // 8), np.uint8)
        self._states[..., : self._n_bytes] = states
        self._headings = np.zeros(states.shape[:2], np.uint8)
        self._round_trips = np.zeros(self.n_chains, np.int64)
        self._rejections = np.zeros(states.shape[:2], np.float64)
        self._streams = [lane_state(context.rng) for _ in range(0, self.n_chains, BLOCK)]

    @property
    def states(self) -> NDArray[np.uint8]:
        """The packed hidden states, of shape (chains, rungs, bytes)."""
        return self._states[..., : self._n_bytes].copy()

    @property
    def round_trips(self) -> int:
        """Journeys of a replica from the lowest beta to the highest and back, on all ladders."""
        return int(self._round_trips.sum())

    def advance(self, n_sweeps: int, stride: int | None = None) -> NDArray[np.uint8]:
        """Sweep, and return the top rung after every `stride` sweeps since the chains began."""
        stride = stride or self.sweeps + n_sweeps + 1
        records = [np.empty((0, self.n_chains, self._n_bytes), np.uint8)]
        for part in self._slices(n_sweeps):
            betas = np.tile(self.betas, (part.stop - part.start, 1))
            records.append(self._sweep(betas, stride)[0])
        return np.concatenate(records)

    def anneal(
        self, schedule: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Take chains of one rung through `schedule`, with a sweep at every beta but the last.

        Returns each chain's log importance weight, the sum of U times the next step in beta,
        and the standard deviation of U among the chains at each of those betas.
        """
        steps = np.diff(schedule)
        log_weights, spread = np.zeros(self.n_chains), np.empty(len(steps))
        for part in self._slices(len(steps)):
            slopes = self._sweep(schedule[part, None], 1, weighed=True)[1]
            log_weights += np.einsum("t,tc->c", steps[part], slopes)
            spread[part] = slopes.std(axis=1)
        return log_weights, spread

    def retuned(self) -> Chains:
        """New ladders from these states, with rungs that reject swaps equally often."""
        attempts = (self.sweeps + 1 - np.arange(self.n_rungs - 1) % 2) // 2
        rates = self._rejections[:, :-1].mean(axis=0) / np.maximum(attempts, 1)
        n_rungs = int(np.clip(np.ceil(rates.sum() / _REJECTION_RATE) + 1, 2, MAX_RUNGS))
        betas = equal_steps(self.betas, rates + 1e-6, n_rungs - 1)
        rungs = np.searchsorted(self.betas, betas)
        return Chains(self.model, self.states[:, rungs], betas, self.context)

    def _slices(self, n_sweeps: int) -> list[slice]:
        cost = self.n_chains * self.n_rungs * sweep_cost(self.model.parameters)
        size = int(np.clip(_WEIGHTS_PER_SLICE // cost, 1, _MAX_SLICE))
        return [slice(start, min(start + size, n_sweeps)) for start in range(0, n_sweeps, size)]

    def _sweep(
        self, betas: NDArray[np.float64], stride: int, weighed: bool = False
    ) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
        betas, path = np.ascontiguousarray(betas), path_index()

        def sweep_block(index: int) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
            block = slice(index * BLOCK, (index + 1) * BLOCK)
            return sweep(
                path,
                self.model.visible,
                self.model.hidden,
                betas,
                self.sweeps,
                stride,
                weighed,
                self._states[block],
                self._headings[block],
                self._round_trips[block],
                self._rejections[block],
                self._streams[index],
            )

        blocks = ordered_map(sweep_block, range(len(self._streams)), self.context.threads)
        records, slopes = (np.concatenate(parts, axis=1) for parts in zip(*blocks, strict=True))
        self.sweeps += len(betas)
        self.context.meter.add(self.n_chains * betas.size)
        return records[..., : self._n_bytes], slopes


def quenched_states(
    model: TemperedModel, n_chains: int, n_sweeps: int, context: Context
) -> NDArray[np.uint8]:
    """Packed states after Gibbs sweeps from random starts, from nearly all off to all on."""
    density = context.rng.random((n_chains, 1))
    starts = pack(context.rng.random((n_chains, model.parameters.n_hidden)) < density)
    chains = Chains(model, starts[:, None], np.ones(1), context)
    chains.advance(n_sweeps)
    return chains.states[:, 0]


def reference_chains(model: TemperedModel, n_chains: int, context: Context) -> Chains:
    """Chains to be annealed. Their start is immaterial: a sweep at beta = 0 is an exact draw."""
    states = pack(np.zeros((n_chains, 1, model.parameters.n_hidden), np.bool_))
    return Chains(model, states, np.ones(1), context)


def resample(
    states: NDArray[np.uint8], log_weights: NDArray[np.float64], size: int, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """`size` of the states, drawn in proportion to their weights."""
    weights = np.exp(log_weights - log_weights.max())
    return states[rng.choice(len(states), size, p=weights / weights.sum())]


def _with_reference(
    visible: Layer, bias: NDArray[np.float64], reference: NDArray[np.float64]
) -> Layer:
    if not visible.n_letters:
        return visible.referred_to(reference, bias - reference)
    # A letter that a site lacks is absent at every temperature.
    reference = np.where(bias == ABSENT_BIAS, bias, reference)
    return visible.referred_to(by_letter(reference), by_letter(bias - reference))


def equal_steps(
    betas: NDArray[np.float64], lengths: NDArray[np.float64], n_steps: int
) -> NDArray[np.float64]:
    """Betas that cut a path into equal steps, given the positive lengths between `betas`."""
    distance = np.concatenate([[0.0], np.cumsum(lengths)])
    return np.interp(np.linspace(0, distance[-1], n_steps + 1), distance, betas)


def pack(states: NDArray[np.bool_] | NDArray[np.uint8]) -> NDArray[np.uint8]:
    """0/1 states in the kernel's layout."""
    return np.packbits(states, axis=-1, bitorder="little")


def _smoothed_logit(activity: NDArray[np.float64]) -> NDArray[np.float64]:
    count = activity.sum(axis=0)
    logit: NDArray[np.float64] = np.log((count + 0.5) / (len(activity) - count + 0.5))
    return logit
