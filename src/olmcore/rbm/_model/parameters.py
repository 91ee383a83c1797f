"""The parameters of an RBM, whose visible units are bits or letters."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import as_binary as as_binary
from olmcore._arrays import as_real
from olmcore._errors import InputError
from olmcore._result import Result, numbered

Alphabet = tuple[tuple[str, ...], ...]

MAX_LETTERS = 256
MAX_ORIGIN_UNITS = 20
ABSENT_BIAS = -1000.0
"""The bias of a place that a site's alphabet leaves empty. Its exponential is exactly zero."""


class RBMParameters(Result, init=False):
    """A machine with p(x, s) proportional to exp(s.W x + b.s + c.x), where each s_i is 0 or 1.

    A binary visible unit x_j is 0 or 1. A Potts unit, or site, takes one of q letters, and enters
    the formula as q bits of which one is on. The arrays are read-only copies in double precision.

    A frame has a row for each visible unit, from 1, and each letter, from 0. It leaves out b.

    Parameters
    ----------
    weights : array_like
        W: hidden x visible for binary units, and hidden x sites x letters for Potts units.
    hidden_bias : array_like
        b, a vector.
    visible_bias : array_like
        c: a vector for binary units, and sites x letters for Potts units.
    alphabet : str or sequence, optional
        What the letters of Potts units are called: one sequence for all sites, such as "ACGT", or
        one for each site. A site that names fewer than q letters never takes the others. The
        attribute always has a tuple for each site.
    origin : RBMParameters, optional
        The small machine that training grew into this one, and whose hidden units are its first.
        It changes no probability. Annealing starts there, which is much quicker.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.rbm import RBMParameters
    >>> model = RBMParameters(np.zeros((2, 5, 4)), np.zeros(2), np.zeros((5, 4)), "ACGT")
    >>> model.is_potts, model.n_hidden, model.n_visible, model.n_letters
    (True, 2, 5, 4)
    """

    weights: NDArray[np.float64]
    hidden_bias: NDArray[np.float64]
    visible_bias: NDArray[np.float64]
    alphabet: Alphabet | None
    origin: "RBMParameters | None"

    _shown = ("n_hidden", "n_visible", "n_letters")

    def __init__(
        self,
        weights: ArrayLike,
        hidden_bias: ArrayLike,
        visible_bias: ArrayLike,
        alphabet: Sequence[str] | Sequence[Sequence[str]] | None = None,
        *,
        origin: "RBMParameters | None" = None,
    ) -> None:
        ndim = 3 if _has_three_axes(weights) else 2
        w, b = as_real("weights", weights, ndim), as_real("hidden_bias", hidden_bias, 1)
        c = as_real("visible_bias", visible_bias, ndim - 1)
        _require_shapes(w.shape, (*b.shape, *c.shape))
        letters = None if alphabet is None else _as_alphabet(alphabet, c.shape)
        if letters is not None:
            absent = np.arange(c.shape[1]) >= np.array([[len(site)] for site in letters])
            w = as_real("weights", np.where(absent, 0, w), 3)
            c = as_real("visible_bias", np.where(absent, ABSENT_BIAS, c), 2)
        most = min(len(b), MAX_ORIGIN_UNITS)
        if origin is not None and (origin.visible_bias.shape != c.shape or origin.n_hidden > most):
            raise InputError(f"origin must have the same visible units, and at most {most} hidden.")
        vars(self).update(weights=w, hidden_bias=b, visible_bias=c, alphabet=letters, origin=origin)

    @property
    def n_hidden(self) -> int:
        """The number of hidden units."""
        return self.weights.shape[0]

    @property
    def n_visible(self) -> int:
        """The number of visible units, which for Potts units is that of sites."""
        return self.weights.shape[1]

    @property
    def is_potts(self) -> bool:
        """Whether the visible units take letters, and not bits."""
        return self.weights.ndim == 3

    @property
    def n_letters(self) -> int:
        """The number of values that a visible unit takes: q, or 2 for a bit."""
        return self.weights.shape[2] if self.is_potts else 2

    def _table(self) -> Any:
        places = np.indices(self.visible_bias.shape).reshape(self.visible_bias.ndim, -1)
        units: dict[str, Any] = {"visible": places[0] + 1}
        if self.is_potts:
            units["letter"] = places[1]
        weights = numbered("weight", self.weights.reshape(self.n_hidden, -1).T)
        return units | {"visible_bias": self.visible_bias.ravel()} | weights


def _has_three_axes(weights: ArrayLike) -> bool:
    try:
        return np.ndim(weights) == 3
    except ValueError:
        return False


def _require_shapes(shape: tuple[int, ...], expected: tuple[int, ...]) -> None:
    if shape != expected:
        axes = "hidden x visible" if len(shape) == 2 else "hidden x sites x letters"
        remedy = " Transpose it." if sorted(shape) == sorted(expected) else ""
        raise InputError(
            f"weights has shape {shape}, but hidden_bias and visible_bias call for {expected}, "
            f"{axes}.{remedy}"
        )
    if len(shape) == 3 and not 2 <= shape[2] <= MAX_LETTERS:
        raise InputError(f"Potts units take 2 to {MAX_LETTERS} letters, not {shape[2]:,}.")


def _as_alphabet(
    given: Sequence[str] | Sequence[Sequence[str]], shape: tuple[int, ...]
) -> Alphabet:
    if len(shape) == 1:
        raise InputError("An alphabet needs Potts units: weights of hidden x sites x letters.")
    n_sites, n_letters = shape
    is_shared = all(np.isscalar(entry) for entry in given)
    sites = tuple(tuple(map(str, site)) for site in ([given] if is_shared else given))
    if not is_shared and len(sites) != n_sites:
        raise InputError(f"alphabet has entries for {len(sites):,} sites, not for {n_sites:,}.")
    if (most := max(map(len, sites))) != n_letters:
        raise InputError(f"alphabet has {most:,} letters, but the weights have {n_letters}.")
    if any(not site or len(set(site)) < len(site) for site in sites):
        raise InputError("alphabet must give each site at least one letter, and no letter twice.")
    return sites * n_sites if is_shared else sites


class _Fitted(Protocol):
    @property
    def parameters_(self) -> RBMParameters: ...


Model = RBMParameters | _Fitted


def as_parameters(model: Model) -> RBMParameters:
    """Return the parameters of a fitted `RBM`, or `model` itself if that is what it is."""
    parameters = getattr(model, "parameters_", model)
    if not isinstance(parameters, RBMParameters):
        raise InputError(
            f"The model must be a fitted RBM or RBMParameters, but this {type(model).__name__} "
            "is neither. Call fit first, or open a file with RBM.load."
        )
    return parameters


def checked_parameters(model: Model) -> RBMParameters:
    """Do as `as_parameters`, after any check that a fit has put off, which warns if it fails."""
    parameters = as_parameters(model)
    getattr(model, "converged_", None)
    return parameters
