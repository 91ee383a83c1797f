"""Hidden states that were drawn from an RBM, and what their repeats show."""

import math
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._native.seeds import stream
from olmcore._result import Nats, Result, numbered
from olmcore.measures._bound import max_relevance
from olmcore.measures._null import shuffle_columns
from olmcore.measures._sample import SampleRelevance, sample_relevance

Method = Literal["exact", "gibbs", "tempering"]


class CountedSample(NamedTuple):
    """The repeats among drawn states, and among the same once their units are made independent."""

    counted: SampleRelevance
    null: SampleRelevance

    @classmethod
    def of(cls, states: NDArray[np.uint8], seed: int) -> "CountedSample":
        """Count rows of hidden bits."""
        shuffled = shuffle_columns(states, stream(seed, "null"))
        return cls(sample_relevance(states), sample_relevance(shuffled))

    def entropies(self) -> dict[str, float]:
        """Return H[s], H[k] and the bound on H[k] in nats, and the same for the null."""
        return {
            f"{prefix}{name}": float(value)
            for prefix, each in (("", self.counted), ("null_", self.null))
            for name, value in (
                ("resolution", each.resolution),
                ("relevance", each.relevance),
                ("max_relevance", max_relevance(each.resolution, each.n_samples)),
            )
        }


class RBMSample(Result):
    """Hidden states drawn from an RBM's p(s). A frame has a row for each.

    Attributes
    ----------
    raw_states : ndarray
        Where the chains stood, converged or not. `states` gives them only if they have.
    method : {"exact", "gibbs", "tempering"}
        How they were drawn: directly, by a few long Markov chains, or by many that were annealed.
    resolution, relevance : float
        H[s] and H[k] of these draws, in nats; NaN unless they have converged. For the machine's
        own, see `measure_spectrum`.
    converged : bool
        Whether every check passed.
    r_hat : float
        Near 1 if the long chains agree with each other: the worst among -ln p(s) and the hidden
        units. It is 1 for the other methods, whose chains need not mix.
    effective_size : float
        How many independent draws these are worth, likewise at worst.
    round_trips : int
        The chains that were annealed from independent units to the model, in tempering.
    sweeps : int
        How often one chain redrew all its units; 0 for exact draws.
    reason : str
        Which check failed, or else empty.
    n_chains : int
        Rows this far apart may be related, and others are independent; 0 for exact draws.

    Examples
    --------
    >>> from olmcore.rbm import RBMParameters, sample
    >>> drawn = sample(RBMParameters([[2, -2], [1, 1]], [0, 0], [0, 0]), 100)
    >>> drawn.states.shape, drawn.method, drawn.converged
    ((100, 2), 'exact', True)
    """

    raw_states: NDArray[np.uint8]
    method: Method
    resolution: Nats
    relevance: Nats
    converged: bool
    r_hat: float = 1.0
    effective_size: float = math.nan
    round_trips: int = 0
    sweeps: int = 0
    reason: str = ""
    n_chains: int = 0

    _shown = ("states", "method", "resolution", "relevance")

    @classmethod
    def _of(
        cls, states: NDArray[np.uint8], method: Method, size: float, reason: str = "", **chains: Any
    ) -> Self:
        """Measure draws worth `size` independent ones, unless there is a `reason` not to."""
        found = None if reason else sample_relevance(states)
        entropies = (found.resolution, found.relevance) if found else (math.nan, math.nan)
        chains |= {"effective_size": float(size), "reason": reason}
        return cls(states, method, *entropies, not reason, **chains)

    @property
    def states(self) -> NDArray[np.uint8]:
        """0s and 1s, with a row for each draw. It is an `InputError` unless they have converged."""
        return equilibrium_states(self.raw_states, self.reason)

    def repeats(self, seed: int = 0) -> CountedSample:
        """Return the `SampleRelevance` of the states, and of the same with independent units.

        `seed` shuffles each unit on its own for that null.
        """
        return CountedSample.of(self.states, seed)

    def _holds(self, name: str) -> bool:
        return self.converged if name == "states" else super()._holds(name)

    def _table(self) -> Any:
        return numbered("hidden", self.states)


def equilibrium_states(states: NDArray[np.uint8], doubt: str) -> NDArray[np.uint8]:
    """Return draws that claim to follow the model, and refuse them if that is in `doubt`."""
    if doubt:
        raise InputError(f"There are no samples, since the chains have not converged. {doubt}")
    return states
