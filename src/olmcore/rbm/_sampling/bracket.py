"""What forward and reverse annealing together say of ln Z.

Each chain gives its own guess v of ln Z. Forward, e^v has the mean Z, so the estimate is too low
on average. In reverse from true draws, e^-v has the mean 1/Z, so the estimate is too high.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from olmcore._result import Result
from olmcore.measures._units import nats_per
from olmcore.rbm._model.units import Array

MIN_EFFECTIVE_SHARE = 0.5
"""The weights' own spread is a fair error bar only while no few of them dominate."""

_MIN_CHAINS = 16
# Single-precision fields limit the accuracy even when all the weights agree.
_ROUNDING = 2e-7
# Reverse chains are stranded if this share of them guess well above every forward chain.
_STRANDED_SHARE = 0.1


@dataclass(frozen=True, repr=False)
class LogZEstimate(Result):
    """ln Z with its error and its bracket, in nats.

    A frame has one row.

    Attributes
    ----------
    log_z : float
        The estimate of forward annealing, which on average is too low.
    error : float
        Its standard error. If that cannot be trusted, the distance to `upper` instead.
    effective_size : float
        (sum w)^2 / sum w^2 over the importance weights w of the forward chains.
    steps, chains : int
        The steps and the forward chains of the round that gave the estimate; 0 if it is exact.
    converged, reason
        Whether every check passed, and if not, which failed.
    lower, upper : float
        The bracket: two standard errors below the forward estimate, and two above it or, unless
        the checks passed, above the reverse estimate.

    Examples
    --------
    >>> from olmcore.rbm import LogZEstimate
    >>> LogZEstimate.known(12.5, error=0.25)
    LogZEstimate(12.5 +- 0.25, from 12 to 13)
    """

    log_z: float
    error: float
    effective_size: float
    steps: int
    converged: bool
    reason: str
    lower: float
    upper: float
    chains: int

    @classmethod
    def known(cls, log_z: float, error: float = 0.0) -> "LogZEstimate":
        """Return a `log_z` that was found in some other way, with its standard `error`, in nats."""
        return cls(log_z, error, math.inf, 0, True, "", log_z - 2 * error, log_z + 2 * error, 0)

    def __repr__(self) -> str:
        doubt = "" if self.converged else ", not converged"
        bracket = f"from {self.lower:.6g} to {self.upper:.6g}"
        return f"LogZEstimate({self.log_z:.6g} +- {self.error:.2g}, {bracket}{doubt})"

    def warning(self, log_likelihood: float | None = None, unit: str = "nats") -> str:
        """Say what is in doubt and which way, in the `unit` "nats" or "bits".

        It speaks of ln Z, and of any `log_likelihood`, given in nats, that rests on it.
        """
        log_z, error, low, high = np.array(
            [self.log_z, self.error, self.lower, self.upper]
        ) / nats_per(unit)
        text = (
            f"ln Z has not converged: it is {log_z:.6f} {unit} with an error of {error:.6f}, "
            f"in the bracket {low:.3f} to {high:.3f}. {self.reason} "
            "Annealing tends to put ln Z too low"
        )
        if log_likelihood is None:
            return f"{text}."
        weight = log_likelihood / nats_per(unit) + log_z
        return (
            f"{text}, and so the log-likelihood too high: read that as the range "
            f"{weight - high:.3f} to {weight - low:.3f}."
        )


def judge(
    forward: Array, reverses: Sequence[Array], floor: float, steps: int, tolerance: float
) -> tuple[LogZEstimate, float]:
    """Return the estimate from the chains' guesses, and its shortfall from other evidence.

    `reverses` has the guesses of each kind of start. They are kept apart, since the chains that
    start where forward annealing ended would hide those that start in a mode that it missed.
    """
    log_z, error, effective_size = _mean_weight(forward)
    error = math.hypot(error, _ROUNDING * (1 + abs(log_z)))
    lower, upper = log_z - 2 * error, log_z + 2 * error

    highest, gap = upper, 0.0
    for guesses in reverses:
        inverse, reverse_error, _ = _mean_weight(-guesses)
        highest = max(highest, 2 * reverse_error - inverse)
        # Starts that are not true draws also feel by how much the weights differ between modes.
        if -inverse - log_z > 3.5 * math.hypot(error, reverse_error) + forward.std():
            gap = max(gap, -inverse - log_z)
        stranded = guesses[guesses > forward.max() + forward.std() + 1]
        if len(stranded) >= _STRANDED_SHARE * len(guesses):
            gap = max(gap, float(np.median(stranded)) - log_z)

    faults = []
    shortfall = floor - log_z if floor > log_z + 4 * error else 0.0
    if shortfall:
        faults.append(f"annealing missed a mode (ln Z is at least {floor:.3f})")
    if gap:
        faults.append(f"reverse annealing comes out {gap:.2g} nats higher")
    if effective_size < MIN_EFFECTIVE_SHARE * len(forward):
        faults.append(f"only {effective_size:.0f} of {len(forward)} chains carry weight")
    if len(forward) < _MIN_CHAINS:
        faults.append(f"under {_MIN_CHAINS} chains cannot show their own error")
    if faults:
        upper = max(highest, log_z + gap, floor + 2 * error)
        log_z = max(log_z, floor)
        error = max(error, upper - log_z)
    if error > tolerance:
        faults.append(f"the error exceeds the tolerance of {tolerance:g} nats")
    reason = f"After {steps:,} step{'s' * (steps > 1)}, {'; '.join(faults)}." if faults else ""
    if faults and not (gap or shortfall):
        reason += " Nothing points to a missed mode, so a larger budget should narrow the bracket."
    lower = min(max(lower, floor), log_z)
    found = log_z, error, effective_size, steps, not faults, reason, lower, upper, len(forward)
    return LogZEstimate(*found), max(gap, shortfall)


def log_mean_exp(values: Array) -> float:
    """Return the logarithm of the mean of exp(values)."""
    return float(values.max() + np.log(np.exp(values - values.max()).mean()))


def _mean_weight(log_weights: Array) -> tuple[float, float, float]:
    """Return ln <w>, its standard error, and the effective number of weights."""
    weights = np.exp(log_weights - log_weights.max())
    error = float(weights.std(ddof=1) / weights.mean()) / math.sqrt(len(weights))
    return log_mean_exp(log_weights), error, float(weights.sum() ** 2 / (weights**2).sum())
