"""ln Z of a model of any size: summed exactly where that is quick, and annealed elsewhere."""

import math

from olmcore._native.threads import Progress
from olmcore.rbm._ais import MAX_STEPS, STEP_LIMIT, LogZEstimate, estimate_log_z
from olmcore.rbm._enumeration import enumeration_cost
from olmcore.rbm._parameters import RBMParameters
from olmcore.rbm._spectrum import log_partition

# States of the smaller layer x units of the larger: 25 x 1,024 units, a few seconds' work.
_QUICK_SUM = 2**35


def is_quick_to_sum(parameters: RBMParameters) -> bool:
    """Tell whether the exact ln Z takes a few seconds at most."""
    return enumeration_cost(parameters) <= _QUICK_SUM


def find_log_z(
    parameters: RBMParameters,
    *,
    exact: bool | None = None,
    max_sweeps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> LogZEstimate:
    """Return ln Z, by default exactly if that is quick. An exact one has no error and no steps."""
    if is_quick_to_sum(parameters) if exact is None else exact:
        log_z = log_partition(parameters, threads=threads, progress=progress)
        return LogZEstimate(log_z, 0.0, math.inf, steps=0, converged=True, reason="")
    steps = min(max_sweeps or MAX_STEPS, STEP_LIMIT)
    return estimate_log_z(
        parameters, max_steps=steps, seed=seed, threads=threads, progress=progress
    )
