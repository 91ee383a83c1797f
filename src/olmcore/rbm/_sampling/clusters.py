"""Weighing the mode of each of the data's clusters, however little of Z it holds.

An estimate of ln Z drops light modes. To give them back their shares, training needs them all.
"""

import numpy as np

from olmcore._montecarlo.budget import Context
from olmcore._montecarlo.modes import representatives, same_law, smoothed_means
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.budget import MAX_STEPS
from olmcore.rbm._sampling.chains import Chains
from olmcore.rbm._sampling.indicators import Bits
from olmcore.rbm._sampling.machine import Machine
from olmcore.rbm._sampling.pilots import path_from
from olmcore.rbm._sampling.strata import GROUPS, Law, Stratum, Tally, log_membership

_FEW_CLUSTERS, _MOST_CLUSTERS = 7, 64
_COPIES, _SWEEPS, _STEPS = 128, 16, 512


def weigh_clusters(model: RBMParameters, rows: Bits, context: Context) -> Tally | None:
    """Return a stratum for each mode of these visible rows; None if plain samples tell more.

    They do if the modes are past counting, or are few and have each kept half of their share.
    """
    machine = Machine(model)
    states = Chains.from_visible(machine.rungs, rows, context).rest(_SWEEPS).indicators
    machine.find_stuck_units(states, context)
    far = states[representatives(states, np.zeros(len(states)), _MOST_CLUSTERS)]
    copies = machine.chains(np.repeat(far, _COPIES, axis=0), context).rest(_SWEEPS).indicators
    laws: list[Law] = []
    for means in map(smoothed_means, np.split(copies, len(far))):
        if not any(same_law(means, law.means, GROUPS) for law in laws):
            laws.append(Law(means))
    if not 1 < len(laws) < _MOST_CLUSTERS:
        return None
    strata = []
    for law in laws:
        path, others = path_from(machine, law.means, MAX_STEPS), [x for x in laws if x is not law]
        strata.append(Stratum.run(law, others, path, path.first_times(_STEPS), 2 * GROUPS, context))
    tally, due = Tally(strata), np.exp(log_membership(laws, states)).mean(axis=0)
    return tally if len(laws) > _FEW_CLUSTERS or (tally.shares < due / 2).any() else None
