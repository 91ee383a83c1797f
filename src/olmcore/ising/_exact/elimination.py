"""Exact W(E) of a sparse model with whole couplings, by summing out one spin at a time.

A link is broken when its spins go against its sign, and E = 2 (sum of the broken |J|) - sum |J|,
with a field as a link to a fixed spin. Summing out spins leaves a table: for each state of the
spins that they were linked to, the number of their states at each broken sum. The cost is
exponential only in the width of the order, the most spins that any table depends on.
"""

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._native.seeds import stream
from olmcore._native.threads import Progress
from olmcore.ising._model import Array
from olmcore.ising._spin_form import SpinForm
from olmcore.measures._spectrum import Spectrum

MAX_WIDTH = 22
# A table of this many counts takes 256 MB, and a step holds up to three.
MAX_CELLS = 2**25
_N_ORDERS = 16
# Trying another order costs about as much as this many operations on counts.
_CHEAP = 1e7
# Python's integers are exact at any size, and some 50 times as slow as the processor's.
_MAX_BIG_INTEGER_WORK = 3e7
# The counts of more spins overflow a double. They get integers, unless that would take minutes.
_MAX_FLOAT_SPINS, _LONG_BIG_INTEGER_WORK = 1023, 5e8


class Plan(NamedTuple):
    """An order of the spins, and the operations on counts that it takes."""

    form: SpinForm
    copies: int
    order: list[int]
    work: float


class _Table(NamedTuple):
    """`counts` has an axis for each of the ascending `spins`, up then down, and the broken sum."""

    spins: list[int]
    counts: NDArray[Any]


def plan_elimination(form: SpinForm) -> Plan | None:
    """Return the cheapest of several greedy orders, or None if every one needs too much memory."""
    if not form.is_whole:
        return None
    copies = 1
    if not form.fields.any() and len(form.fields) > 1:
        # Flipping every spin keeps the energy, so the best connected one can stay up.
        hub = int(np.count_nonzero(form.couplings, axis=1).argmax())
        rest = np.delete(form.couplings, hub, axis=0)
        form, copies = form._replace(couplings=np.delete(rest, hub, axis=1), fields=rest[:, hub]), 2
    best = None
    for attempt in range(_N_ORDERS):
        order = _greedy_order(form.couplings, attempt)
        work = math.inf if order is None else _work(form, order)
        if order is not None and work < (best.work if best else math.inf):
            best = Plan(form, copies, order, work)
        if best and best.work < _CHEAP:
            break
    is_slow = best and best.work > _LONG_BIG_INTEGER_WORK
    return None if is_slow and len(form.fields) > _MAX_FLOAT_SPINS else best


def eliminate(plan: Plan, progress: Progress | None = None) -> Spectrum:
    """Return the spectrum. Its counts are integers, unless those would be too slow."""
    form, n_spins = plan.form, len(plan.order)
    # Only positive numbers are added, so doubles keep their relative precision in every level.
    is_big = plan.work < _MAX_BIG_INTEGER_WORK or len(form.fields) > _MAX_FLOAT_SPINS
    dtype: type = object if is_big else np.float64
    dtype = np.uint64 if n_spins < 64 else dtype
    couplings = form.couplings.astype(np.int64)
    tables: list[_Table] = []
    for done, spin in enumerate(plan.order, 1):
        linked = [table for table in tables if spin in table.spins]
        tables = [table for table in tables if spin not in table.spins]
        joint = reduce(_multiply, linked or [_Table([spin], np.ones((2, 1), dtype))])
        tables.append(_sum_out(joint, spin, couplings[spin], int(form.fields[spin])))
        couplings[:, spin] = 0
        if progress is not None:
            progress(done, n_spins)
    counts = reduce(_multiply, tables).counts
    broken = np.flatnonzero(counts)
    energy = form.constant + form.unit * (2 * broken - form.reach)
    totals = [plan.copies * count for count in counts[broken].tolist()]
    exact = None if dtype is np.float64 else tuple(totals)
    return Spectrum(energy, np.array(list(map(math.log, totals))), exact)


def _multiply(first: _Table, second: _Table) -> _Table:
    """Join the counts of two sets of spins: a product of polynomials, for each state."""
    spins = sorted({*first.spins, *second.spins})
    short, long = sorted((_spread(first, spins), _spread(second, spins)), key=lambda a: a.shape[-1])
    length = long.shape[-1]
    product = np.zeros((2,) * len(spins) + (length + short.shape[-1] - 1,), long.dtype)
    for power in np.flatnonzero(short.reshape(-1, short.shape[-1]).any(axis=0)):
        product[..., power : power + length] += long * short[..., power, None]
    return _Table(spins, product)


def _spread(table: _Table, spins: list[int]) -> NDArray[Any]:
    """Give the counts an axis of length 1 for each of `spins` that they do not depend on."""
    return table.counts.reshape([1 + (spin in table.spins) for spin in spins] + [-1])


def _sum_out(table: _Table, spin: int, links: NDArray[np.int64], field: int) -> _Table:
    """Add the links and the field of `spin` to the table, and sum over its two states."""
    others = [other for other in table.spins if other != spin]
    spins = sorted({*others, *np.flatnonzero(links).tolist()})
    states, length = (2,) * len(spins), table.counts.shape[-1]
    broken_if_up = np.full(states, max(-field, 0))
    for axis, link in enumerate(links[spins].tolist()):
        if link:
            pair = np.array([max(-link, 0), max(link, 0)])
            broken_if_up += pair.reshape([2] + [1] * (len(spins) - axis - 1))
    weight = int(np.abs(links).sum()) + abs(field)
    summed = np.zeros((*states, length + weight), table.counts.dtype)
    sides = np.moveaxis(table.counts, table.spins.index(spin), 0)
    for side, broken in zip(sides, (broken_if_up, weight - broken_if_up), strict=True):
        counts = np.broadcast_to(_spread(_Table(others, side), spins), (*states, length))
        for shift in np.unique(broken).tolist():
            chosen = broken == shift
            summed[..., shift : shift + length][chosen] += counts[chosen]
    return _Table(spins, summed)


def _work(form: SpinForm, order: list[int]) -> float:
    """Follow `eliminate` with only the shapes of its tables. Too large a table costs infinity."""
    sizes = np.abs(form.couplings)
    shapes: list[tuple[set[int], float]] = []
    work = 0.0
    for spin in order:
        spins: set[int] = set()
        length = 1.0
        for linked, other in (shape for shape in shapes if spin in shape[0]):
            spins |= linked
            work += 2 ** len(spins) * length * other
            length += other - 1
        largest = 2 ** len(spins) * length
        spins = (spins | set(np.flatnonzero(sizes[spin]).tolist())) - {spin}
        length += sizes[spin].sum() + abs(form.fields[spin])
        if max(largest, 2 ** len(spins) * length) > MAX_CELLS:
            return math.inf
        n_shifts = min(2.0 ** np.count_nonzero(sizes[spin]), sizes[spin].sum() + 1)
        work += 2 ** len(spins) * (length + n_shifts)
        shapes = [shape for shape in shapes if spin not in shape[0]] + [(spins, length)]
        sizes[:, spin] = 0
    lengths = np.array([length for _, length in shapes])
    if lengths.sum() > MAX_CELLS:
        return math.inf
    return work + float(np.cumsum(lengths)[:-1] @ lengths[1:])


def _greedy_order(couplings: Array, attempt: int) -> list[int] | None:
    """Take next the spin whose removal links the fewest new pairs, or give up on a wide graph.

    That suits trees and random graphs. Odd attempts instead grow one region by the spin that adds
    least to its border, which suits lattices. Sets of spins are the bits of an integer.
    """
    packed = np.packbits(couplings != 0, axis=1, bitorder="little")
    near = [int.from_bytes(row.tobytes(), "little") for row in packed]
    ties = stream(0, "elimination order", attempt).random(len(near)).tolist()
    border, order = 0, list[int]()

    def cost(spin: int) -> tuple[float, ...]:
        own = near[spin]
        if own.bit_count() > MAX_WIDTH:
            return (math.inf,)
        if attempt % 2:
            return not border >> spin & 1, (own & ~border).bit_count(), age[spin], ties[spin]
        return sum((own & ~near[other]).bit_count() - 1 for other in _members(own)), ties[spin]

    age = [math.inf] * len(near)
    costs = {spin: cost(spin) for spin in range(len(near))}
    while costs:
        spin = min(costs, key=costs.__getitem__)
        if costs.pop(spin) == (math.inf,):
            return None
        order.append(spin)
        border, changed = border | near[spin], 0
        for other in _members(near[spin]):
            near[other] = (near[other] | near[spin]) & ~(1 << other | 1 << spin)
            age[other] = min(age[other], len(order))
            changed |= near[other] | 1 << other
        costs.update({other: cost(other) for other in _members(changed)})
    return order


def _members(spins: int) -> Iterator[int]:
    while spins:
        lowest = spins & -spins
        yield lowest.bit_length() - 1
        spins ^= lowest
