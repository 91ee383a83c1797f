"""Matching the columns of a table to the visible units, by the names known from training."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError
from olmcore.rbm._parameters import Model, as_binary, as_parameters

Names = Sequence[str] | None


def column_names(data: object) -> tuple[str, ...] | None:
    """Return the column names of a data frame, if they are all text."""
    names = tuple(getattr(data, "columns", ()))
    return tuple(map(str, names)) if names and all(isinstance(n, str) for n in names) else None


def as_visible(model: Model, data: ArrayLike) -> NDArray[np.uint8]:
    """Return `data` as states of the visible layer, matching a frame's columns by name."""
    trained = getattr(getattr(model, "trajectory_", None), "columns", None)
    bits = in_training_order(data, column_names(data), trained)
    return as_binary(bits, as_parameters(model).n_visible)


def in_training_order(data: ArrayLike, names: Names, trained: Names) -> NDArray[np.uint8]:
    """Return the bits of `data`, whose columns are `names`, in the order of `trained`.

    Unless both are known, the order stays. Letter case and stray spaces count only where they
    alone tell two columns apart.
    """
    bits = as_binary(data)
    if names is None or trained is None or tuple(names) == tuple(trained):
        return bits
    given, wanted = ([" ".join(n.casefold().split()) for n in each] for each in (names, trained))
    if given == wanted and len(set(wanted)) == len(wanted):
        return bits
    if len(set(wanted)) < len(wanted):
        given, wanted = list(names), list(trained)
    places, known = {key: place for place, key in enumerate(given)}, set(wanted)
    absent = [name for name, key in zip(trained, wanted, strict=True) if key not in places]
    unknown = [name for name, key in zip(names, given, strict=True) if key not in known]
    if absent:
        instead = f", but have {_some(unknown)}" if unknown else ""
        raise InputError(
            f"The data lack the model's {_some(absent)}{instead}. Give the columns the names "
            "that they had in training."
        )
    if unknown:
        raise InputError(f"The model was not trained on the {_some(unknown)}. Drop what is extra.")
    if len(places) < len(given) or len(known) < len(wanted):
        raise InputError(
            "Several columns share a name, so they cannot be matched to the model's. Give them "
            "in the order of training."
        )
    return bits.take([places[key] for key in wanted], axis=1)


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return f"column{'s' * (len(names) > 1)} {', '.join(map(repr, names[:3]))}{more}"
