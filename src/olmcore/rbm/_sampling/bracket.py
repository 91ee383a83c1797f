"""ln Z with its error and its bracket."""

import math

import numpy as np

from olmcore._result import Nats, Result, nats_per


class LogZEstimate(Result, eq=True):
    """ln Z with its error and its bracket, in nats.

    A frame has one row.

    Attributes
    ----------
    log_z : float
        The estimate of forward annealing, which on average is too low; NaN if not converged.
    error : float
        Its standard error, or likewise NaN.
    effective_size : float
        (sum w)^2 / sum w^2 over the importance weights w of the forward chains.
    steps, chains : int
        The steps of the longest run behind the estimate, and all the forward chains; 0 if exact.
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

    log_z: Nats
    error: Nats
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
        bracket = f"from {self.lower:.6g} to {self.upper:.6g}"
        if not self.converged:
            return f"LogZEstimate({bracket}, not converged)"
        return f"LogZEstimate({self.log_z:.6g} +- {self.error:.2g}, {bracket})"

    def warning(self, log_likelihood: float | None = None, unit: str = "nats") -> str:
        """Say what is in doubt and which way, in the `unit` "nats" or "bits".

        It speaks of ln Z, and of any `log_likelihood`, given in nats, that rests on it.
        """
        log_z, low, high = np.array([self._computed.log_z, self.lower, self.upper]) / nats_per(unit)
        text = (
            f"ln Z has not converged: it is in the bracket {low:.3f} to {high:.3f} {unit}. "
            f"{self.reason} Annealing tends to put ln Z too low"
        )
        if log_likelihood is None:
            return f"{text}."
        weight = log_likelihood / nats_per(unit) + log_z
        return (
            f"{text}, and so the log-likelihood too high: read that as the range "
            f"{weight - high:.3f} to {weight - low:.3f}."
        )
