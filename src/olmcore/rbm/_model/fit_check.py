"""Whether a machine is a model of its data."""

from collections.abc import Callable
from typing import Any

from olmcore._result import Known, KnownNats, Nats, Result


class FitCheck(Result, eq=True):
    """A machine's likelihood, and whether its equilibrium samples fall where the data do.

    Attributes
    ----------
    log_likelihood, log_likelihood_error : float
        The mean of ln p(row), in nats, and the standard error that ln Z gives it.
    log_likelihood_lower, log_likelihood_upper : float
        The range that the bracket on ln Z allows.
    log_likelihood_converged : bool
        Whether ln Z is exact or has converged. If not, it and `log_likelihood` are NaN.
    independent_log_likelihood : float
        The same mean for independent units, which any machine should match.
    log_z : float
        ln Z, in nats.
    mismatch : float
        How far the samples' mean is from the data's along their main axes, in standard deviations.
        Two equal clusters with shares that are off by 0.05 give 0.1.
    converged : bool
        Whether the machine passed every check.
    reason : str
        If not, why.

    Examples
    --------
    >>> from olmcore.rbm import RBMParameters, check_fit
    >>> coins = RBMParameters([[0, 0]], [0], [0, 0])
    >>> check_fit(coins, 100 * [[1, 1]]).converged
    False
    """

    log_likelihood: Nats
    log_likelihood_error: float
    log_likelihood_lower: float
    log_likelihood_upper: float
    log_likelihood_converged: bool
    independent_log_likelihood: KnownNats
    log_z: Nats
    mismatch: Known
    converged: bool
    reason: str

    _shown = ("log_likelihood", "independent_log_likelihood")

    def _holds(self, name: str) -> bool:
        return super()._holds("log_likelihood" if name == "log_z" else name)


Source = FitCheck | Callable[[], FitCheck] | None


class Verdict:
    """A machine's check, if it has one, or a function that makes it when it is first wanted."""

    def __init__(self, source: Source = None) -> None:
        self._source = source

    @property
    def made(self) -> FitCheck | None:
        """The check, if that takes no more work."""
        return None if callable(self._source) else self()

    def __call__(self) -> FitCheck | None:
        if callable(source := self._source):
            source = self._source = source()
        return source and source._withheld()

    def __reduce__(self) -> tuple[Any, ...]:
        # The function holds the training rows, which a copy of the machine must not carry away.
        return Verdict, (self(),)
