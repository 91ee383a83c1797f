"""ln Z of a model of any size: summed exactly where that is quick, and annealed elsewhere."""

import math
import warnings
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import OlmcoreWarning, require_finite, require_integer
from olmcore._montecarlo.budget import Clock
from olmcore._native.threads import Progress
from olmcore.rbm._exact.enumeration import enumeration_cost
from olmcore.rbm._exact.spectrum import log_partition
from olmcore.rbm._model.observables import visible_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.ais import anneal
from olmcore.rbm._sampling.bracket import LogZEstimate
from olmcore.rbm._sampling.budget import STEP_LIMIT, Budget

# States of the smaller layer x units of the larger: 25 x 1,024 units, a few seconds' work.
_QUICK_SUM = 2**35
# The same in a second, for a spectrum on one slow core. A count keeps the choice repeatable.
_SUM_PER_SECOND = 2**31

# The last ln Z of each model that was scored, behind the settings that gave it. Parameters are
# read-only, so an entry cannot go stale.
_SCORED: WeakKeyDictionary[RBMParameters, tuple[object, LogZEstimate]] = WeakKeyDictionary()


def is_quick_to_sum(parameters: RBMParameters, time_limit: float = math.inf) -> bool:
    """Tell whether the exact ln Z takes a few seconds at most, and fits the time limit."""
    work = enumeration_cost(parameters)
    return work <= _QUICK_SUM and fits_in_time(work, time_limit)


def fits_in_time(work: float, time_limit: float) -> bool:
    """Tell whether so many states x units can be listed in time, or as soon as be estimated."""
    return work <= _SUM_PER_SECOND * max(time_limit, 0.1)


def find_log_z(
    parameters: RBMParameters,
    *,
    exact: bool | None = None,
    data: NDArray[np.uint8] | None = None,
    tolerance: float | None = None,
    max_sweeps: int | None = None,
    chains: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> LogZEstimate:
    """Return ln Z, by default exactly if that is quick. An exact one has no error and no steps."""
    steps = None
    if max_sweeps is not None:
        steps = min(require_integer("max_sweeps", max_sweeps, 1), STEP_LIMIT)
    budget = Budget.of(parameters, tolerance, steps, chains, time_limit)
    if is_quick_to_sum(parameters, budget.time_limit) if exact is None else exact:
        return LogZEstimate.known(log_partition(parameters, threads=threads, progress=progress))
    clock = Clock(progress, budget.time_limit)
    estimate = anneal(parameters, data, budget, seed, threads, clock).estimate
    clock.finish()
    return estimate


def log_probabilities(
    parameters: RBMParameters,
    data: NDArray[np.uint8],
    log_z: float | LogZEstimate | None,
    seed: int,
    **budget: Any,
) -> NDArray[np.float64]:
    """Return ln p(x) of each row, finding ln Z only if neither it nor this budget is known."""
    given = {name: value for name, value in budget.items() if value is not None}
    if log_z is None:
        settings, log_z = _SCORED.get(parameters, (None, None))
        if log_z is None or (given and settings != (seed, given)):
            log_z = find_log_z(parameters, data=data, seed=seed, **given)
            _SCORED[parameters] = (seed, given), log_z
    elif not isinstance(log_z, LogZEstimate):
        log_z = LogZEstimate.known(require_finite("log_z", log_z))
    values = visible_log_weight(parameters, data) - log_z._computed.log_z
    if log_z.converged:
        return values
    advice = "The scores are NaN. With log_z=0 they give the exact differences between rows."
    warnings.warn(f"{log_z.warning(float(values.mean()))} {advice}", OlmcoreWarning, stacklevel=3)
    return np.full_like(values, math.nan)
