"""The spectrum of an RBM's hidden layer, whether it was enumerated or estimated."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from olmcore._numerics import Array
from olmcore._result import KnownNats, Nats, Result, Results, Unit, Width
from olmcore.measures._ideal import ideal_relevance
from olmcore.rbm._sampling.bracket import LogZEstimate
from olmcore.rbm._sampling.null import IndependentNull

if TYPE_CHECKING:
    from olmcore.rbm._sampling.draws import Draws

LEVEL_COLUMNS = (
    "energy",
    "probability",
    "degeneracy",
    "clamped",
    "probability_error",
    "log_degeneracy",
    "log_degeneracy_error",
)


class BinnedSpectrum(Result):
    """The spectrum at one precision, by rising energy. Each `_error` is 0 if it is exact.

    A frame has a row for each bin.

    Attributes
    ----------
    delta, energy
        The width of a bin, and the centres of the bins, which are its multiples. An exact spectrum
        has every bin that holds a state, and an estimate those that hold a draw or a sample.
    relevance, relevance_error : float
        H_Delta[E] of the relevance paper's Eq. 29, in nats.
    probability, probability_error : ndarray
        p(E) of Eq. 28. It is 0 where every state of the bin has E above about 708.
    degeneracy, log_degeneracy, log_degeneracy_error : ndarray
        The number of states W(E), and its logarithm. They are NaN in a bin that no draw reached.
    clamped : ndarray or None
        N(E), the number of samples whose most probable state is in the bin; None without data.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.rbm import RBMParameters, exact_spectrum
    >>> coins = RBMParameters(np.zeros((3, 2)), np.zeros(3), np.zeros(2))
    >>> bins = exact_spectrum(coins).binned[0]
    >>> bins.energy.tolist(), bins.degeneracy.tolist()
    ([2.0], [8])
    """

    delta: Width
    relevance: Nats
    energy: Array
    probability: Array
    degeneracy: NDArray[Any]
    clamped: NDArray[np.int64] | None
    relevance_error: float
    probability_error: Array
    log_degeneracy: Array
    log_degeneracy_error: Array

    def __repr__(self) -> str:
        return f"BinnedSpectrum({len(self.energy):,} bins, delta={self.delta:g})"

    def _table(self) -> Any:
        return self._attributes("delta", *LEVEL_COLUMNS)


class RBMSpectrum(Result):
    """The resolution and relevance of an RBM's hidden states, and the energies behind them.

    Values are in nats. Each `_error` is a standard error, and 0 if it is exact.
    A frame has a row for each bin of each delta.

    Attributes
    ----------
    method, n_hidden
        "exact" or "estimate", and the number of hidden units.
    resolution, resolution_error : float
        H[s].
    binned : tuple of BinnedSpectrum
        A `BinnedSpectrum` for each delta.
    log_z : float
        ln Z. Its error and bracket are `log_z_error`, `log_z_lower` and `log_z_upper`.
    annealing : LogZEstimate or None
        The estimate that gave ln Z; None if the spectrum is exact.
    min_energy, max_energy : float
        The lowest and the highest E of any state; NaN in an estimate.
    log_likelihood, conditional_entropy : float or None
        The mean of ln p(x), whose error is that of ln Z, and H[s|x]; None without data.
    null : IndependentNull or None
        The same measures of independent units; None from `exact_spectrum`.
    n_samples : int or None
        The hidden states behind an estimate.
    converged, reason
        Whether the errors can be trusted, and if not, why. H[s], H[E], p(E) and W(E) are then NaN,
        and unless `log_z_converged`, so are ln Z and the likelihood, beside their ranges.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.rbm import RBMParameters, exact_spectrum
    >>> exact_spectrum(RBMParameters(np.zeros((3, 2)), np.zeros(3), np.zeros(2)))
    RBMSpectrum(exact, H[s] = 2.079, H[E] = 0.000, ln Z = 3.466)
    """

    log_z: Nats
    resolution: Nats
    min_energy: Annotated[float, Unit("nats")]
    max_energy: Annotated[float, Unit("nats")]
    binned: tuple[BinnedSpectrum, ...]
    log_likelihood: Nats | None
    conditional_entropy: KnownNats | None
    n_hidden: int
    method: Literal["exact", "estimate"] = "exact"
    resolution_error: float = 0.0
    null: IndependentNull | None = None
    n_samples: int | None = None
    converged: bool = True
    reason: str = ""
    annealing: LogZEstimate | None = None
    # The hidden states behind the null, which `check_fit` can use again.
    _draws: "Draws | None" = None

    @property
    def relevance(self) -> Nats:
        """H_Delta[E] at the first delta."""
        return self.binned[0].relevance

    @property
    def relevance_error(self) -> float:
        """The standard error of `relevance`."""
        return self.binned[0].relevance_error

    @property
    def ideal_relevance(self) -> Nats:
        """H_Delta[E] of the ideal machine with 2^n states and this H[s]; NaN if there is none."""
        if math.isnan(self.resolution):
            return math.nan
        limit = ideal_relevance(self.resolution, self.n_hidden * math.log(2))
        limit -= math.log(self.binned[0].delta)
        # The formula needs energies that span several bins. Far from that, it falls below zero.
        return limit if limit > 0 else math.nan

    @property
    def normalisation(self) -> LogZEstimate:
        """ln Z with its error and bracket, whether it was summed or annealed."""
        return self.annealing or LogZEstimate.known(self.log_z)

    @property
    def log_z_error(self) -> float:
        """The error of ln Z, and so of `log_likelihood`."""
        return self.normalisation.error

    @property
    def log_z_lower(self) -> float:
        """The lower end of the bracket of ln Z."""
        return self.normalisation.lower

    @property
    def log_z_upper(self) -> float:
        """The upper end of the bracket of ln Z."""
        return self.normalisation.upper

    @property
    def log_z_converged(self) -> bool:
        """Whether ln Z and the likelihood hold, as they may where the entropies do not."""
        return self.normalisation.converged

    @property
    def log_likelihood_lower(self) -> float | None:
        """The least `log_likelihood` that the bracket of ln Z allows; None without data."""
        return self._likelihood_at(self.log_z_upper)

    @property
    def log_likelihood_upper(self) -> float | None:
        """The most that it allows."""
        return self._likelihood_at(self.log_z_lower)

    def _likelihood_at(self, log_z: float) -> float | None:
        whole = self._computed
        return None if whole.log_likelihood is None else whole.log_likelihood + whole.log_z - log_z

    def _holds(self, name: str) -> bool:
        return super()._holds("log_z" if name == "log_likelihood" else name)

    def _withheld(self, **parts: Any) -> Self:
        null = self.null
        if not self.converged:
            heights = {*LEVEL_COLUMNS} - {"energy", "clamped"}
            parts["binned"] = tuple(
                bins._withheld(
                    relevance=math.nan,
                    relevance_error=math.nan,
                    **dict.fromkeys(heights, bins.energy * np.nan),
                )
                for bins in self.binned
            )
            null = null and replace(null, converged=False)
        annealing = self.annealing and self.annealing._withheld()
        return super()._withheld(null=null and null._withheld(), annealing=annealing, **parts)

    def __repr__(self) -> str:
        if not self.converged:
            bracket = f"ln Z from {self.log_z_lower:.3f} to {self.log_z_upper:.3f}"
            return f"RBMSpectrum({self.method}, {bracket}, not converged)"
        names = {"H[s]": "resolution", "H[E]": "relevance", "ln Z": "log_z"}
        parts = [
            f"{symbol} = {getattr(self, name):.3f}"
            + f" +- {getattr(self, f'{name}_error'):.3f}" * (self.method != "exact")
            for symbol, name in names.items()
        ]
        return f"RBMSpectrum({self.method}, {', '.join(parts)})"

    def _table(self) -> Any:
        return Results(self.binned).to_frame()
