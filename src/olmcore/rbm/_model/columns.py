"""Matching the columns of a table to the visible units, by the names known from training."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, listing
from olmcore.rbm._model.letters import as_table, visible_states
from olmcore.rbm._model.parameters import Model, RBMParameters, as_binary, as_parameters

Names = Sequence[str] | None


def column_names(data: object) -> tuple[str, ...] | None:
    """Return the column names of a data frame, if they are all text."""
    names = tuple(getattr(data, "columns", ()))
    return tuple(map(str, names)) if names and all(isinstance(n, str) for n in names) else None


def as_visible(model: Model, data: ArrayLike) -> NDArray[np.uint8]:
    """Return `data` as states of the visible layer, matching a frame's columns by name."""
    return match_visible(as_parameters(model), data, column_names(data), trained_columns(model))


def trained_columns(model: Model) -> tuple[str, ...] | None:
    """Return the names that the columns had in training, if they are known."""
    return getattr(getattr(model, "trajectory_", None), "columns", None)


def match_visible(
    parameters: RBMParameters, data: ArrayLike, names: Names, trained: Names
) -> NDArray[np.uint8]:
    """Return `data`, whose columns are `names`, as bits or codes in the order of `trained`."""
    if parameters.is_potts:
        return visible_states(parameters, letters_in_order(data, names, trained))
    bits, order = as_binary(data), training_order(names, trained)
    return as_binary(bits if order is None else bits.take(order, axis=1), parameters.n_visible)


def letters_in_order(data: ArrayLike, names: Names, trained: Names) -> ArrayLike:
    """Return the cells of `data`, whose columns are `names`, in the order of `trained`."""
    order = training_order(names, trained)
    return data if order is None else as_table(data)[:, order]


def training_order(names: Names, trained: Names) -> list[int] | None:
    """Return the place among `names` of each of `trained`, or None if the order stays.

    It stays unless both are known. Letter case and stray spaces count only where they alone
    tell two columns apart.
    """
    if names is None or trained is None or tuple(names) == tuple(trained):
        return None
    given, wanted = ([" ".join(n.casefold().split()) for n in each] for each in (names, trained))
    if given == wanted and len(set(wanted)) == len(wanted):
        return None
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
    return [places[key] for key in wanted]


def _some(names: Sequence[str]) -> str:
    return f"column{'s' * (len(names) > 1)} {listing(map(repr, names), 3)}"
