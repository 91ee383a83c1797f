"""The search for an RBM's modes, by means that owe nothing to annealing.

Chains start on the data, on random states of either layer, and on the pattern to which each unit
responds most. Some settle by Gibbs sweeps, which finds wide basins. Others climb greedily, which
finds narrow ones behind barriers that sweeps do not cross.
"""

from dataclasses import dataclass

import numpy as np

from olmcore._montecarlo.budget import Context
from olmcore._montecarlo.modes import representatives, scatter, smoothed_means
from olmcore._numerics import distinct_rows
from olmcore.rbm._model.letters import as_codes
from olmcore.rbm._model.observables import hidden_log_weight, swap_layers, visible_log_weight
from olmcore.rbm._model.parameters import ABSENT_BIAS, RBMParameters
from olmcore.rbm._sampling.chains import Chains
from olmcore.rbm._sampling.flips import Flips
from olmcore.rbm._sampling.indicators import Array, Bits, Layers
from olmcore.rbm._sampling.machine import Machine
from olmcore.rbm._sampling.switches import find_switches

_STARTS = 128  # of each kind
_DATA_ROWS = 512
_SETTLING_SWEEPS = 24
_MOST_CLIMBS = 8
# A cross must differ in more units from every mode, and be not many nats less likely than all.
_LEAST_APART, _DEPTH = 1, 10


@dataclass(frozen=True)
class Survey:
    """The indicators of the `states` that were found, and their `heights`, each a ln Z p.

    `guesses` are mean indicators from which to try paths, and `floor` a proven floor of ln Z.
    """

    states: Bits
    heights: Array
    guesses: list[Array]
    floor: float


def survey(machine: Machine, data: Bits | None, context: Context) -> Survey:
    """Search from the data, if any, and from both layers."""
    model, rungs, rng = machine.parameters, machine.rungs, context.rng
    visible, hidden = _starts(model, rng)
    families = [
        Chains.from_visible(rungs, visible, context),
        Chains.from_hidden(rungs, hidden, context),
    ]
    guesses = [_fair_means(machine.layers)]
    if data is not None:
        rows = data[np.resize(rng.permutation(len(data))[:_DATA_ROWS], _DATA_ROWS)]
        families.append(Chains.from_visible(rungs, rows, context))
        guesses.append(smoothed_means(families[-1].indicators))

    # Half of the climbs begin on the starts, before any sweep can lead away from a narrow peak.
    early = np.concatenate([chains.hidden for chains in families])
    settled = [chains.rest(_SETTLING_SWEEPS).indicators for chains in families]
    guesses.append(smoothed_means(np.concatenate(settled[:2])))
    machine.find_stuck_units(np.concatenate(settled[::-1])[: 2 * _STARTS], context)
    late = np.concatenate([chains.hidden for chains in families])
    tops = peaks_from(machine.flips, np.vstack([early[::2], late[1::2]]), context.threads)
    if model.origin is None and len(find_switches(model, tops)):
        # Where so many have shown, there may be more: one for each unit.
        more = Chains.from_visible(rungs, _starts(model, rng, model.n_hidden)[0], context).hidden
        more = np.vstack([tops, peaks_from(machine.flips, more, context.threads)])
        both = np.vstack([find_switches(model, each) for each in (tops, more)])
        machine.switches, machine.peak = (
            distinct_rows(both)[0],
            more[hidden_log_weight(model, more).argmax()],
        )
    peaks = [Chains.from_hidden(rungs, tops, context)]
    if not model.is_potts:
        rows = np.concatenate([chains.visible[::4] for chains in families])
        peaks.append(
            Chains.from_visible(
                rungs, peaks_from(Flips(swap_layers(model)), rows, context.threads), context
            )
        )
    states = np.concatenate([*settled, *(chains.rest(2).indicators for chains in peaks)])
    return _weighed(machine, distinct_rows(states)[0], guesses, context.threads)


def peaks_from(flips: Flips, hidden: Bits, threads: int) -> Bits:
    """Return the peaks of p(s) to which single flips lead from the distinct rows of `hidden`."""
    peaks = []
    for _ in range(_MOST_CLIMBS):
        hidden = distinct_rows(hidden)[0]
        after = flips.sweep(hidden, 1, lambda shape: np.full(shape, -0.01, np.float32), threads)
        has_moved = (after != hidden).any(axis=1)
        peaks.append(after[~has_moved])
        if not len(hidden := after[has_moved]):
            break
    return np.concatenate([*peaks, hidden])


def crosses(model: RBMParameters, centres: Bits, limit: int, threads: int) -> Bits:
    """Return new and likely hidden states that mix these, of which the first is the main mode's.

    Where parts of a machine switch independently, its modes are all their combinations. Random
    starts miss some of those, but the ways in which the others differ from the first lead to them.
    """
    changes = centres ^ centres[0]
    one, other = changes[:, None], changes[None]
    mixed = np.reshape([one | other, one & other, one & ~other], (-1, model.n_hidden)) ^ centres[0]
    mixed = distinct_rows(mixed)[0]
    known, heights = (hidden_log_weight(model, each, threads) for each in (centres, mixed))
    signs = [2 * each.astype(np.float32) - 1 for each in (mixed, centres)]
    is_new = (signs[0] @ signs[1].T).max(axis=1) < model.n_hidden - 2 * _LEAST_APART
    is_kept = is_new & (heights > known.min() - min(np.ptp(known), _DEPTH) - _DEPTH / 2)
    return mixed[is_kept][representatives(mixed[is_kept], heights[is_kept], limit)]


def _starts(
    model: RBMParameters, rng: np.random.Generator, n_units: int = _STARTS // 4
) -> tuple[Bits, Bits]:
    """Return states of each layer: random ones, and those that push a unit of the other hardest.

    They push the strongest `n_units`, and as many others.
    """

    def strongest(rows: Array) -> Array:
        order = np.argsort(-np.square(rows).reshape(len(rows), -1).sum(axis=1), kind="stable")
        # Equally strong units are often copies, so half are taken at random.
        chosen = rows[np.append(order[:n_units], rng.permutation(order[n_units:])[:n_units])]
        return np.concatenate([chosen, -chosen])

    pushes = strongest(model.weights)
    if model.is_potts:
        letters = np.where(model.visible_bias > ABSENT_BIAS, 0, -np.inf)
        noise = rng.random((_STARTS, *letters.shape))
        visible = as_codes(
            (np.concatenate([noise, pushes]) + letters).argmax(axis=2).astype(np.uint8)
        )
    else:
        visible = np.concatenate([scatter(rng, _STARTS, model.n_visible), pushes > 0])
    columns = strongest(model.weights.reshape(model.n_hidden, -1).T)
    return visible, np.concatenate([scatter(rng, _STARTS, model.n_hidden), columns > 0])


def _fair_means(layers: Layers) -> Array:
    return np.concatenate([np.full(each.width, 1 / max(each.n_letters, 2)) for each in layers.both])


def _weighed(machine: Machine, states: Bits, guesses: list[Array], threads: int) -> Survey:
    """Z is at least the weight of any distinct states of either layer."""
    model = machine.parameters
    (x, x_of), (s, s_of) = (
        distinct_rows(layer.decode(states[:, layer.place])) for layer in machine.layers.both
    )
    of_x = visible_log_weight(model, as_codes(x) if model.is_potts else x)
    of_s = hidden_log_weight(model, s, threads)
    floor = max(float(np.logaddexp.reduce(each)) for each in (of_x, of_s))
    return Survey(states, np.maximum(of_x[x_of], of_s[s_of]), guesses, floor)
