"""ln Z by annealed importance sampling (Neal 2001)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import require_integer, require_positive
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress, resolve_threads
from olmcore.rbm._diagnostics import distinct_rows, unpack
from olmcore.rbm._observables import hidden_log_weight
from olmcore.rbm._parameters import Model, as_parameters
from olmcore.rbm._tempering import (
    Context,
    Meter,
    TemperedModel,
    equal_steps,
    quenched_states,
    reference_chains,
    resample,
)

MAX_STEPS = 100_000
STEP_LIMIT = 100_000_000

_CHAINS = 1024
_FIRST_STEPS = 64
_QUENCH_SWEEPS = 64
# The weights' own spread is a fair error bar only while no few of them dominate.
_MIN_EFFECTIVE_SHARE = 0.5
# Single-precision fields limit the accuracy even when all the weights agree.
_ROUNDING = 2e-7


@dataclass(frozen=True)
class LogZEstimate:
    """ln Z and its standard error, in nats.

    `effective_size` is (sum w)^2 / sum w^2 over the weights of the 1,024 chains, each annealed
    in `steps` steps. Unless `converged`, `reason` says what is wrong, and ln Z may be too low
    by more than `error`.
    """

    log_z: float
    error: float
    effective_size: float
    steps: int
    converged: bool
    reason: str


def estimate_log_z(
    model: Model,
    *,
    tolerance: float = 0.02,
    max_steps: int = MAX_STEPS,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> LogZEstimate:
    """Estimate ln Z = ln Z_0 + ln <w>, for a model of any size.

    Chains are annealed from independent units, whose Z_0 is known, and w is their importance
    weight. Each round takes more steps than the last, placed where that one found the energy
    to fluctuate most, until the standard error is within `tolerance` nats or a round has taken
    `max_steps`. Only the last round enters the estimate.
    """
    parameters = as_parameters(model)
    tolerance = require_positive("tolerance", tolerance)
    max_steps = require_integer("max_steps", max_steps, 1, STEP_LIMIT)
    meter = Meter(progress)
    context = Context(stream(seed, "anneal"), resolve_threads(threads), meter)
    meter.expect(_CHAINS * 32 * _FIRST_STEPS)

    tempered = TemperedModel.of(parameters)
    quenched = quenched_states(tempered, _CHAINS // 2, _QUENCH_SWEEPS, context)
    # Z is at least the weight of any distinct states: a check on modes that annealing misses.
    found = unpack(distinct_rows(quenched)[0], parameters.n_hidden)
    floor = float(np.logaddexp.reduce(hidden_log_weight(parameters, found)))

    # The variance of ln w at which both the error and the effective size are just good enough.
    variance = math.log1p(min(_CHAINS * min(tolerance, 1) ** 2, 1 / _MIN_EFFECTIVE_SHARE - 1))
    routes = [_Route(tempered, max(variance, 1e-12), max_steps)]
    while True:
        route = min(routes, key=lambda one: one.forecast)
        if route.estimate is not None and route.estimate.steps == max_steps:
            estimate = route.estimate
            break
        log_weights, states = route.anneal(context)
        estimate = _judge(route.model, log_weights, route.steps, tolerance, floor, route.estimate)
        route.estimate = estimate
        if estimate.converged or max_steps <= _FIRST_STEPS:
            break
        if len(routes) == 1:
            # Usually the shorter way, but it can favour one of several modes for too long.
            annealed = resample(states, log_weights, len(quenched), context.rng)
            matched = tempered.matched_to(np.concatenate([quenched, annealed]))
            routes.append(_Route(matched, route.variance, max_steps))
    meter.finish()
    return estimate


class _Route:
    """Ever longer rounds of annealing from one reference, towards a given variance of ln w."""

    def __init__(self, model: TemperedModel, variance: float, max_steps: int) -> None:
        self.model, self.variance, self._max_steps = model, variance, max_steps
        self.estimate: LogZEstimate | None = None
        self.steps = 0
        self.forecast = 0.0
        self._schedule = np.linspace(0, 1, min(_FIRST_STEPS, max_steps) + 1) ** 2

    def anneal(self, context: Context) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
        """Run a round and plan the next. Returns the chains' log weights and packed states."""
        widths = np.diff(self._schedule)
        self.steps = len(widths)
        context.meter.expect(_CHAINS * (self.steps + min(int(self.forecast), self._max_steps)))
        chains = reference_chains(self.model, _CHAINS, context)
        log_weights, spread = chains.anneal(self._schedule)

        # The variance of ln w falls as 1 / steps.
        self.forecast = self.steps * max(1.3 * float(log_weights.var()) / self.variance, 2)
        steps = min(math.ceil(self.forecast), 4 * self.steps, self._max_steps)
        # A third of the steps stay evenly spread, for slow modes that add little variance.
        density = spread + 0.5 * np.average(spread, weights=widths) + 1e-9
        self._schedule = equal_steps(self._schedule, widths * density, steps)
        return log_weights, chains.states[:, 0]


def _judge(
    tempered: TemperedModel,
    log_weights: NDArray[np.float64],
    steps: int,
    tolerance: float,
    floor: float,
    previous: LogZEstimate | None,
) -> LogZEstimate:
    weights = np.exp(log_weights - log_weights.max())
    log_ratio = float(log_weights.max() + np.log(weights.mean()))
    log_z = tempered.reference_log_z + log_ratio
    effective_size = float(weights.sum() ** 2 / (weights**2).sum())
    sampling_error = float(weights.std(ddof=1) / weights.mean()) / math.sqrt(len(weights))
    error = math.hypot(sampling_error, _ROUNDING * (1 + abs(log_ratio)))

    faults = []
    if floor > log_z + 4 * error:
        faults.append(f"annealing missed a mode (ln Z is at least {floor:.3f})")
        error = floor - log_z
    if sampling_error > tolerance:
        faults.append(f"the error {sampling_error:.2g} exceeds the tolerance {tolerance:g}")
    if effective_size < _MIN_EFFECTIVE_SHARE * len(weights):
        faults.append(f"only {effective_size:.0f} of {len(weights)} chains carry weight")
        error = max(error, float(log_weights.std()))
    if previous is None:
        faults.append("there is no shorter round to compare with")
    elif abs(log_z - previous.log_z) > 3 * math.hypot(error, previous.error):
        faults.append(f"the last two rounds differ by {abs(log_z - previous.log_z):.2g} nats")
        error = max(error, abs(log_z - previous.log_z))
    reason = f"After {steps:,} steps, {'; '.join(faults)}." if faults else ""
    return LogZEstimate(log_z, error, effective_size, steps, not faults, reason)
