"""The hidden units in order of strength, and the columns that each responds to."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.rbm._model.parameters import Alphabet, RBMParameters

# Columns are taken for pixels if they fill a square of this side or more, in which the weights of
# neighbours are correlated this much both across and down.
_LEAST_SIDE, _LEAST_SMOOTHNESS = 8, 0.2


@dataclass(frozen=True)
class Ranking:
    """The hidden units that have any weight, strongest first. Their `numbers` start from 1.

    A unit's strength is the root of the sum of its squared `weights`. Those of Potts units have a
    mean of zero over each site's letters, since adding a number to them all changes nothing.
    """

    numbers: NDArray[np.intp]
    strengths: NDArray[np.float64]
    weights: NDArray[np.float64]
    n_idle: int
    names: Sequence[str] | None
    alphabet: Alphabet | None

    @classmethod
    def of(cls, model: RBMParameters, names: Sequence[str] | None = None) -> Self:
        """Rank the units of a machine whose columns may have `names`."""
        if names is not None and len(names) != model.n_visible:
            raise InputError(
                f"There are {len(names):,} names, but the model has {model.n_visible:,} visible "
                "units."
            )
        weights = model.weights
        if model.is_potts:
            sizes = [len(site) for site in model.alphabet] if model.alphabet else [model.n_letters]
            present = np.arange(model.n_letters) < np.array(sizes)[:, None]
            # Measured from the first letter, equal weights become exact zeros.
            weights = weights - weights[..., :1]
            weights = (weights - weights.mean(axis=2, keepdims=True, where=present)) * present
        strengths = np.linalg.norm(weights.reshape(model.n_hidden, -1), axis=1)
        order = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)]
        n_idle, names = model.n_hidden - len(order), None if names is None else [*map(str, names)]
        return cls(order + 1, strengths[order], weights[order], n_idle, names, model.alphabet)

    def leading(self, rank: int, count: int) -> list[tuple[str, float]]:
        """Return the largest weights in size of one unit, each with its column and any letter."""
        weights, found = self.weights[rank], []
        order = np.argsort(-np.abs(weights), axis=None, kind="stable")
        for index in order[: min(count, np.count_nonzero(weights))]:
            column, *letter = map(int, np.unravel_index(index, weights.shape))
            name = f"column {column + 1}" if self.names is None else self.names[column]
            if letter:
                name += f" = {self.alphabet[column][letter[0]] if self.alphabet else letter[0]}"
            found.append((name, float(weights.flat[index])))
        return found

    @property
    def is_alignment(self) -> bool:
        """Whether the columns are unnamed sites, whose letters are single characters."""
        letters = {letter for site in self.alphabet or () for letter in site}
        return self.names is None and set(map(len, letters)) == {1}

    @property
    def image_shape(self) -> tuple[int, int] | None:
        """The height and width of the square images that the columns seem to be, if any."""
        side = math.isqrt(self.weights.shape[1])
        stems = {re.sub(r"\d+", "", name) for name in self.names or ()}
        if self.weights.shape[1:] != (side**2,) or side < _LEAST_SIDE or len(stems) > 1:
            return None
        images = (self.weights - self.weights.mean(axis=1, keepdims=True)).reshape(-1, side, side)
        alike = (images[:, 1:] * images[:, :-1]).sum(), (images[..., 1:] * images[..., :-1]).sum()
        return (side, side) if min(alike) > _LEAST_SMOOTHNESS * np.square(images).sum() else None
