"""Each family of models as a law p(row): the weight of a row, and the sum Z of all weights.

A row with missing cells has the summed weight of all the rows that it could be. That is the Z of a
smaller model of the same family, so one piece of code finds both.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import is_numbering
from olmcore._native.seeds import derive_seed, stream
from olmcore._native.threads import Progress, ordered_map
from olmcore._numerics import Array
from olmcore.ising._measure import MachineMeasures, Method, measure_machine
from olmcore.ising._model import MAX_EXACT_SPINS, IsingModel, as_bits
from olmcore.ising._pairwise.exact import Enumeration
from olmcore.ising._pairwise.incomplete import complete
from olmcore.models._cells import Cells, without_gaps
from olmcore.rbm._log_z import find_log_z, is_quick_to_sum
from olmcore.rbm._model.columns import column_names, match_visible, training_order
from olmcore.rbm._model.letters import as_codes
from olmcore.rbm._model.observables import clamp, hidden_probabilities
from olmcore.rbm._model.parameters import Alphabet, RBMParameters
from olmcore.rbm._sampling.bracket import LogZEstimate

Names = tuple[str, ...] | None

# Enumerating this many spins takes a second or two.
_QUICK_SPINS = 28
# Up to this many ways of filling a row are listed, and this many cells at once.
_MAX_FILLINGS, _CELLS_AT_ONCE = 2**9, 2**23
# Draws of a deep network's hidden layers for each row.
_DEEP_DRAWS = 64


class Effort(NamedTuple):
    """What every estimate of one call shares. `sweeps` limits a chain, and None is the default."""

    seed: int
    threads: int
    sweeps: int | None = None
    progress: Progress | None = None

    def part(self, *identity: str | int) -> "Effort":
        """Return the effort of one part of the work, with random numbers of its own."""
        return self._replace(seed=derive_seed(self.seed, *identity))


class Weights(NamedTuple):
    """ln Z p(row) of each row, the error of any sum that was sampled, and any doubt of that."""

    values: Array
    errors: Array
    reason: str = ""


@dataclass(frozen=True)
class IsingLaw:
    """A pairwise model, with a spin for each column. `settings` are those of its fit, if known."""

    model: IsingModel
    columns: Names = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    kind = "pairwise model"

    @property
    def is_quick(self) -> bool:
        """Whether the exact ln Z takes a few seconds at most."""
        return int(self.model.couplings.any(axis=0).sum()) <= _QUICK_SPINS

    def in_spins(self) -> tuple[Array, Array]:
        """Return the couplings and fields that give spins of +-1 the same probabilities."""
        couplings, fields = self.model.couplings, self.model.fields
        if self.model.coding == "spin":
            return couplings, fields
        return couplings / 4, fields / 2 + couplings.sum(axis=1) / 4

    def encode(self, data: ArrayLike, names: Names = None) -> Cells:
        """Return the cells of `data` in the model's order of columns."""
        names, own = names or column_names(data), self.columns
        # Spins that a file only numbers go by their places, unless the data bear the same numbers.
        if own and all(map(str.isdecimal, own)) and set(own) != set(names or ()):
            own = None
        if not own and names and is_numbering(ordered := sorted(names, key=lambda x: (len(x), x))):
            own = tuple(ordered)
        return _bits(data, names, own, self.model.n_spins)

    def log_z(self, effort: Effort, rows: Cells) -> LogZEstimate:
        """Return ln Z of the model written for spins of +-1. Modes are also sought from `rows`."""
        return _ising_log_z(*self.in_spins(), effort, rows)

    def weigh(self, cells: Cells, effort: Effort) -> Weights:
        """Return the weight of each row."""
        couplings, fields = self.in_spins()
        is_dear = cells.missing.sum(axis=1) > 12
        values, step = np.empty(len(is_dear)), _CELLS_AT_ONCE // 8 // len(fields)
        for start in range(0, len(values), step):
            codes, missing = cells.take(part := slice(start, start + step))
            spins = np.where(missing & ~is_dear[part, None], 0.0, 2.0 * codes - 1)
            values[part] = complete(couplings, fields, spins).log_weights
        sums = {}
        for row in np.flatnonzero(is_dear).tolist():
            lacks = cells.missing[row]
            known = np.where(lacks, 0.0, 2.0 * cells.codes[row] - 1)
            felt = known @ couplings + fields
            values[row] = (felt + fields) @ known / 2
            sums[row] = _ising_log_z(couplings[lacks][:, lacks], felt[lacks], _quiet(effort, row))
        return _with_sums(values, sums)


@dataclass(frozen=True)
class RBMLaw:
    """An RBM, whose hidden units are summed over."""

    parameters: RBMParameters
    columns: Names = None

    kind = "RBM"

    @property
    def alphabet(self) -> Alphabet | None:
        """The letters of each Potts unit, which are numbers if the model names none."""
        model = self.parameters
        numbers = (tuple(map(str, range(model.n_letters))),) * model.n_visible
        return (model.alphabet or numbers) if model.is_potts else None

    @property
    def is_quick(self) -> bool:
        """Whether the exact ln Z takes a few seconds at most."""
        return is_quick_to_sum(self.parameters)

    @property
    def coins(self) -> NDArray[np.bool_]:
        """The hidden units without weights or bias, as training leaves those that it cannot use."""
        model = self.parameters
        return ~model.weights.reshape(model.n_hidden, -1).any(axis=1) & (model.hidden_bias == 0)

    def encode(self, data: ArrayLike, names: Names = None) -> Cells:
        """Return the cells of `data` in the model's order of columns."""
        model = self.parameters
        if not model.is_potts:
            return _bits(data, names, self.columns, model.n_visible)
        names = names or column_names(data)
        filled, missing = without_gaps(data)
        order = training_order(names, self.columns) or slice(None)
        if missing is not None and model.alphabet and missing.shape[1] == model.n_visible:
            # A column with no known cell has no value of its own to stand in.
            filled, places = np.array(filled, object), np.arange(model.n_visible)[order]
            for site in np.flatnonzero(missing[:, order].all(axis=0)):
                filled[:, places[site]] = model.alphabet[site][0]
        codes = np.asarray(match_visible(model, filled, names, self.columns))
        return Cells(codes, np.zeros(codes.shape, bool) if missing is None else missing[:, order])

    def log_z(self, effort: Effort, rows: Cells) -> LogZEstimate:
        """Return ln Z. The `rows` show annealing where to look."""
        return _rbm_log_z(self.parameters, self.states(rows), effort)

    def states(self, cells: Cells) -> NDArray[np.uint8]:
        """Return the codes, marked so that they are not looked up in the alphabet again."""
        return as_codes(cells.codes) if self.parameters.is_potts else cells.codes

    def weigh(self, cells: Cells, effort: Effort) -> Weights:
        """Return the weight of each row."""
        model, counts = self.parameters, cells.missing.sum(axis=1)
        values = clamp(model, np.ascontiguousarray(cells.codes), effort.threads).log_weights
        sums = {}
        for count in np.unique(counts[counts > 0]).tolist():
            rows = np.flatnonzero(counts == count)
            if model.n_letters**count <= _MAX_FILLINGS:
                values[rows] = self._over_fillings(cells.take(rows), count, effort.threads)
                continue
            for row in rows.tolist():
                values[row], rest = self._given(cells.codes[row], cells.missing[row])
                sums[row] = _rbm_log_z(rest, None, _quiet(effort, row))
        return _with_sums(values, sums)

    def _over_fillings(self, cells: Cells, count: int, threads: int) -> Array:
        """Sum over every way of filling rows that each lack `count` cells."""
        fillings = np.indices((self.parameters.n_letters,) * count, np.uint8).reshape(count, -1).T
        step, parts = max(_CELLS_AT_ONCE // len(fillings) // cells.codes.shape[1], 1), []
        for start in range(0, len(cells.codes), step):
            codes, missing = cells.take(slice(start, start + step))
            filled = np.repeat(codes[None], len(fillings), axis=0)
            filled[:, missing] = np.tile(fillings, len(codes))
            logs = clamp(self.parameters, filled.reshape(-1, codes.shape[1]), threads).log_weights
            parts.append(np.logaddexp.reduce(logs.reshape(len(fillings), -1)))
        return np.concatenate(parts)

    def _given(
        self, codes: NDArray[np.uint8], lacks: NDArray[np.bool_]
    ) -> tuple[float, RBMParameters]:
        """Return what the known cells of a row add to its weight, and the RBM of the others."""
        model = self.parameters
        on = (np.flatnonzero(~lacks), codes[~lacks]) if model.is_potts else (~lacks & (codes > 0),)
        bias = model.hidden_bias + model.weights[:, *on].sum(axis=1)
        rest = RBMParameters(model.weights[:, lacks], bias, model.visible_bias[lacks])
        return float(model.visible_bias[on].sum()), rest


@dataclass(frozen=True)
class DeepLaw:
    """A deep belief network: its top RBM draws a layer, which draws the one below, and so on.

    Its p(row) is a sum over the lower hidden layers, which is out of reach. States drawn upwards
    from the row estimate that sum without bias, so their logarithm is on average a lower bound.
    """

    machines: tuple[RBMParameters, ...]
    columns: Names = None

    kind = "deep belief network"

    @property
    def is_quick(self) -> bool:
        """Whether the exact ln Z takes a few seconds at most."""
        return is_quick_to_sum(self.machines[-1])

    def encode(self, data: ArrayLike, names: Names = None) -> Cells:
        """Return the cells of `data` in the model's order of columns."""
        return _bits(data, names, self.columns, self.machines[0].n_visible)

    def log_z(self, effort: Effort, rows: Cells) -> LogZEstimate:
        """Return ln Z of the top RBM, which is that of the network."""
        states = rows.codes
        for machine in self.machines[:-1]:
            states = (hidden_probabilities(machine, states) > 0.5).astype(np.uint8)
        return _rbm_log_z(self.machines[-1], states, effort)

    def weigh(self, cells: Cells, effort: Effort) -> Weights:
        """Return the bound on the weight of each row."""
        widest = max(max(machine.weights.shape) for machine in self.machines)
        step = max(_CELLS_AT_ONCE // 8 // _DEEP_DRAWS // widest, 1)
        parts = [cells.take(slice(k, k + step)) for k in range(0, len(cells.codes), step)]
        logs = np.hstack(
            list(ordered_map(partial(self._draws, effort.seed), parts, effort.threads))
        )
        values = np.logaddexp.reduce(logs) - math.log(_DEEP_DRAWS)
        return Weights(values, np.exp(logs - values).std(axis=0) / math.sqrt(_DEEP_DRAWS - 1))

    def _draws(self, seed: int, cells: Cells) -> Array:
        """Return draws x rows of ln Z p(row, states) / q(states), with q the law of the way up."""
        # A row has the same draws wherever it stands.
        keys = np.where(cells.missing, 2, cells.codes).astype(np.uint8)
        streams = [stream(seed, "upwards", key.tobytes().hex()) for key in keys]
        known: NDArray[np.bool_] | bool = ~cells.missing
        below = np.where(known, cells.codes, 0.5)
        logs = np.zeros((_DEEP_DRAWS, len(below)))
        for machine in self.machines[:-1]:
            up = below @ machine.weights.T + machine.hidden_bias
            noise = [rng.logistic(size=(_DEEP_DRAWS, machine.n_hidden)) for rng in streams]
            above = (up > np.stack(noise, axis=1)).astype(np.float64)
            down = above @ machine.weights + machine.visible_bias
            logs += (below * down - np.logaddexp(0, down)).sum(axis=-1, where=known)
            logs -= (above * up - np.logaddexp(0, up)).sum(axis=-1)
            below, known = above, True
        top = clamp(self.machines[-1], below.reshape(logs.size, -1).astype(np.uint8)).log_weights
        return logs + top.reshape(logs.shape)


Law = IsingLaw | RBMLaw | DeepLaw


def _bits(data: ArrayLike, names: Names, trained: Names, n_units: int) -> Cells:
    order = training_order(names or column_names(data), trained) or slice(None)
    filled, missing = without_gaps(data)
    bits = np.ascontiguousarray(as_bits(filled, n_units)[:, order])
    return Cells(bits, np.zeros(bits.shape, bool) if missing is None else missing[:, order])


def _quiet(effort: Effort, row: int) -> Effort:
    return effort.part("row", row)._replace(progress=None)


def _with_sums(values: Array, sums: dict[int, LogZEstimate]) -> Weights:
    errors, reason = np.zeros(len(values)), ""
    for row, found in sums.items():
        values[row] += found.log_z
        errors[row] = found.error
        if not (found.converged or reason):
            reason = f"The sum over the missing cells of row {row + 1} is in doubt. {found.reason}"
    return Weights(values, errors, reason)


def _rbm_log_z(
    model: RBMParameters, rows: NDArray[np.uint8] | None, effort: Effort
) -> LogZEstimate:
    seed, threads, sweeps, progress = effort
    return find_log_z(
        model, data=rows, max_sweeps=sweeps, seed=seed, threads=threads, progress=progress
    )


def _ising_log_z(
    couplings: Array, fields: Array, effort: Effort, rows: Cells | None = None
) -> LogZEstimate:
    linked = couplings.any(axis=0)
    alone = float(np.logaddexp(fields[~linked], -fields[~linked]).sum())
    couplings, fields = couplings[linked][:, linked], fields[linked]
    if len(fields) <= _QUICK_SPINS:
        rest = (
            Enumeration(len(fields), effort.threads)(couplings, fields).log_z if len(fields) else 0
        )
        return LogZEstimate.known(alone + rest)
    starts = None if rows is None else rows.codes[:, linked]
    found = measure_near_unit_coupling(IsingModel(couplings, fields), starts, effort)
    log_z, error = found.log_z(1)
    if found.max_coupling >= 1:
        return LogZEstimate.known(alone + log_z, error)
    return replace(LogZEstimate.known(math.nan), converged=False, reason=found.reason)


def measure_near_unit_coupling(
    model: IsingModel,
    rows: NDArray[np.uint8] | None,
    effort: Effort,
    reach: float = 1.0,
    estimate: bool = False,
    delta: float = 0.5,
) -> MachineMeasures:
    """Measure a model, with more sweeps only while its curve fails to hold up to J = `reach`."""
    n, (seed, threads, sweeps, progress) = model.n_spins, effort
    # Between these sizes a model would be enumerated, which can take many minutes.
    method: Method = "estimate" if estimate or _QUICK_SPINS < n <= MAX_EXACT_SPINS else "auto"
    first = min(max(2**29 // n**2, 2**9), 2**13)
    for limit in (sweeps,) if sweeps else (first, 8 * first):
        found = measure_machine(
            model,
            delta,
            at=1,
            method=method,
            data=rows,
            sweeps=limit,
            seed=seed,
            threads=threads,
            progress=progress,
        )
        if found.max_coupling >= reach:
            break
    return found
