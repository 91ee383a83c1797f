"""The parameters of a binary RBM, and the checks on them and on its data."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import as_binary as as_binary
from olmcore._arrays import as_real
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
        object.__setattr__(self, "weights", as_real("weights", weights, 2))
        object.__setattr__(self, "hidden_bias", as_real("hidden_bias", hidden_bias, 1))
        object.__setattr__(self, "visible_bias", as_real("visible_bias", visible_bias, 1))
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
