"""The parameters of a binary RBM, and the checks on them and on its data."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import as_binary as as_binary
from olmcore._errors import InputError


@dataclass(frozen=True, eq=False, init=False)
class RBMParameters:
    """A machine with p(x, s) proportional to exp(s.W x + b.s + c.x), on 0/1 units.

    `weights` is W, hidden x visible; `hidden_bias` is b and `visible_bias` is c.
    The arrays are read-only copies in double precision.
    """

    weights: NDArray[np.float64]
    hidden_bias: NDArray[np.float64]
    visible_bias: NDArray[np.float64]

    def __init__(self, weights: ArrayLike, hidden_bias: ArrayLike, visible_bias: ArrayLike) -> None:
        object.__setattr__(self, "weights", _finite("weights", weights, 2))
        object.__setattr__(self, "hidden_bias", _finite("hidden_bias", hidden_bias, 1))
        object.__setattr__(self, "visible_bias", _finite("visible_bias", visible_bias, 1))
        expected = (self.hidden_bias.size, self.visible_bias.size)
        if self.weights.shape != expected:
            remedy = " Transpose it." if self.weights.shape == expected[::-1] else ""
            raise InputError(
                f"weights has shape {self.weights.shape}, but hidden_bias and visible_bias "
                f"call for {expected}, hidden x visible.{remedy}"
            )

    @property
    def n_hidden(self) -> int:
        """The number of hidden units."""
        return self.weights.shape[0]

    @property
    def n_visible(self) -> int:
        """The number of visible units."""
        return self.weights.shape[1]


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


def _finite(name: str, values: ArrayLike, ndim: int) -> NDArray[np.float64]:
    given = np.asarray(values)
    if given.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, but has type {given.dtype}.")
    if given.ndim != ndim or given.size == 0:
        shape = "matrix, hidden x visible" if ndim == 2 else "vector"
        raise InputError(f"{name} must be a non-empty {shape}, but has shape {given.shape}.")
    array = np.array(given, dtype=np.float64, order="C")
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0]
        raise InputError(
            f"{name}{place.tolist()} is {array[tuple(place)]}, but must be finite (no NaN or "
            "infinity). If training diverged, lower the learning rate."
        )
    array.flags.writeable = False
    return array
