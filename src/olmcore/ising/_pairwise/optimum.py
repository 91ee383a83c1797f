"""Finding the parameters: by which method, and under which penalty."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from olmcore._errors import InputError, require_choice
from olmcore._montecarlo.rows import Rows
from olmcore._native.threads import Progress
from olmcore.ising._model import Bits
from olmcore.ising._pairwise.exact import fit_exactly
from olmcore.ising._pairwise.penalty import choose_penalty, overfitting_cause
from olmcore.ising._pairwise.problem import Problem, Solution
from olmcore.ising._pairwise.sample import UnboundedFitError, unbounded_cause
from olmcore.ising._pairwise.sampled import fit_by_sampling

FitMethod = Literal["auto", "exact", "sampled"]

# The exact fit is chosen up to the first size, and allowed up to the second.
AUTO_EXACT_SPINS, MAX_EXACT_FIT_SPINS = 26, 30
# It takes about this long for each state, and no sampled fit is quicker than the second.
_STATE_SECONDS, _LEAST_SECONDS = 1e-7, 0.5


def is_exact(method: FitMethod, n: int, seconds: float = math.inf) -> bool:
    """Tell whether `n` columns are fitted by summing over all states."""
    require_choice("method", method, get_args(FitMethod))
    if method == "exact" and n > MAX_EXACT_FIT_SPINS:
        raise InputError(
            f"The data have {n} columns, and at most {MAX_EXACT_FIT_SPINS} can be fitted exactly, "
            "since each doubles the time. Choose the method 'sampled', or fewer columns."
        )
    if method != "auto":
        return method == "exact"
    return n <= AUTO_EXACT_SPINS and 2**n * _STATE_SECONDS <= max(seconds, _LEAST_SECONDS)


@dataclass(frozen=True)
class Fitter:
    """A method and its budget."""

    exact: bool
    seed: int
    threads: int
    steps: int | None = None
    seconds: float = math.inf
    progress: Progress | None = None

    def solve(self, problem: Problem) -> Solution:
        """Return the optimum under the problem's own penalty."""
        if self.exact:
            return fit_exactly(problem, self.threads, self.progress)
        budget = self.steps, self.seconds
        return fit_by_sampling(problem, *budget, self.seed, self.threads, self.progress)

    def choose(self, plain: Problem, bits: Bits, rows: Rows) -> tuple[Problem, Solution, str]:
        """Return the problem with the penalty that it needs, its optimum, and why it needs one."""
        infinite = unbounded_cause(plain.sample, plain.terms, plain.labels)
        cause = None if infinite else overfitting_cause(plain, bits, rows)
        if not infinite and not cause:
            try:
                return plain, self.solve(plain), ""
            except UnboundedFitError as error:
                infinite = error.cause
        problem, how = choose_penalty(plain, bits, rows, self.seed, self.threads)
        cause = cause or f"{infinite}, and the plain fit would be infinite"
        return problem, self.solve(problem), f"{cause}, so a penalty of {problem.l2:g} was {how}."
