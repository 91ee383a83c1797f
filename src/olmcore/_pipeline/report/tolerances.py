"""How far a trained number may lie from its published value.

Another CPU path rounds differently, which training amplifies until it acts as another seed. So each
kind of quantity is allowed what seeds do to it, and far less than a fault of method would.
"""

import re
from typing import NamedTuple

from olmcore._pipeline.report.numbers import Number

# A number that is noisier than its kind may move by this many of its own standard deviations.
STANDARD_DEVIATIONS = 5


class Tolerance(NamedTuple):
    """A kind of quantity may move by a `share` of its value or by `least`, whichever is more."""

    kind: str
    names: str
    share: float
    least: float


# The first whose pattern is in a statistic's name applies.
_OF_TABLES = (
    Tolerance("a number of rows", r"\.rows$", 0.10, 1),
    Tolerance("a spread or an error bar", r"\.sd$|_error\.", 0.35, 0.05),
    Tolerance("a log-likelihood", r"\.\w*(log_likelihood|log_z)", 0.02, 0.02),
    Tolerance("an entropy", r"\.\w*(resolution|relevance|entropy|information)", 0.05, 0.1),
    Tolerance("any other mean", "", 0.10, 0.05),
)
_COUNT = Tolerance("a claim that counts", "", 0.15, 1)
_CLAIM = Tolerance("any other claim", "", 0.15, 0.02)


def tolerance_of(number: Number) -> Tolerance:
    """Return the tolerance of a trained number's kind."""
    if number.verdict is None:
        return next(kind for kind in _OF_TABLES if re.search(kind.names, number.name))
    return _COUNT if float(number.value or 0).is_integer() else _CLAIM


def margin(number: Number, sd: float, *, flips: bool) -> float:
    """Return how far `number` may move, given its `sd` over seeds, which is 0 if not measured."""
    tolerance = tolerance_of(number)
    # Otherwise a residual could grow from rounding to past its limit.
    least = 0 if flips and tolerance is not _COUNT else tolerance.least
    return max(tolerance.share * abs(number.value or 0), least, STANDARD_DEVIATIONS * sd)
