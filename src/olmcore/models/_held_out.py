"""The rows on which a comparison fits its models, and those on which it scores them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, argument, require_choice, require_integer
from olmcore._numerics import Array
from olmcore.ising._model import as_bits
from olmcore.models._cells import Cells, without_gaps
from olmcore.models._fits import Data
from olmcore.models._laws import Names
from olmcore.rbm._model.columns import column_names, training_order
from olmcore.rbm._model.letters import as_table, learn_letters
from olmcore.rbm._model.parameters import Alphabet

# With fewer rows than this, a fifth of them is too little to score on.
FEW_ROWS, _FOLDS, _SHARE = 2000, 5, 0.2
_FEWEST_ROWS, _MOST_FOLDS = 10, 100


class Part(NamedTuple):
    """Rows to fit, and the `places` and `weights` of those among `Plan.scored` that test it."""

    train: Data
    places: NDArray[np.intp]
    weights: Array


@dataclass(frozen=True)
class Plan:
    """All the rows that are scored, and the parts. `held` is the weight that each holds out."""

    scored: Data
    parts: list[Part]
    held: Array
    description: str

    @property
    def is_folded(self) -> bool:
        """Whether every row is held out in turn."""
        return len(self.parts) > 1

    @property
    def fold(self) -> NDArray[np.intp]:
        """The part, from 1, that holds out most of each row, or 0."""
        return np.where(self.held.any(axis=0), self.held.argmax(axis=0) + 1, 0)

    def table(self, names: Names) -> dict[str, Any]:
        """Return columns that say of each row where it was held out."""
        columns: dict[str, Any] = {"row": np.arange(1, self.held.shape[1] + 1)}
        columns |= ({"name": names} if names else {}) | {"fold": self.fold}
        if np.isin(self.held, (0, 1)).all() and self.held.sum(axis=0).max() <= 1:
            return columns
        return columns | {f"held_out_weight_{k}": each for k, each in enumerate(self.held, 1)}


def split_plan(whole: Data, share: float | None, folds: int | None, size: float, seed: int) -> Plan:
    """Hold out a share of the rows, or each fold in turn. `size` is their effective number."""
    if size < _FEWEST_ROWS:
        raise InputError(f"Comparing models takes at least {_FEWEST_ROWS} rows, not {size:.0f}.")
    if share is None and (folds is not None or size < FEW_ROWS):
        count = _FOLDS if folds is None else require_integer("folds", folds, 2, _MOST_FOLDS)
        splits = whole.rows.folds(count, seed)
    else:
        splits = [whole.rows.split(_SHARE if share is None else share, seed)]
    held = np.zeros((len(splits), len(whole.weights)))
    for row, split in zip(held, splits, strict=True):
        row[split.held_out] = 1 if split.held_out_weights is None else split.held_out_weights
    tested = np.flatnonzero(held.any(axis=0))
    weights = None if whole.rows.weights is None else held.sum(axis=0)[tested]
    parts = [
        Part(
            whole.part(split.train, split.train_weights),
            np.searchsorted(tested, split.held_out),
            row[split.held_out],
        )
        for row, split in zip(held, splits, strict=True)
    ]
    said = f"{held.sum() / whole.weights.sum():.0%} of the rows were held out."
    if len(splits) > 1:
        said = f"Each of {len(splits)} folds was held out in turn."
    return Plan(whole.part(tested, weights), parts, held, said)


def given_plan(whole: Data, other: Data) -> Plan:
    """Fit all the rows, and score on others."""
    part = Part(whole, np.arange(len(other.weights)), other.weights)
    said = f"The models were scored on {len(other.weights):,} other rows."
    return Plan(other, [part], np.zeros((1, len(whole.weights))), said)


def encode_tables(
    data: ArrayLike, other: ArrayLike | None, columns: Names, units: str
) -> tuple[list[Cells], Alphabet | None]:
    """Return the cells of `data` and of any `other` rows, with an alphabet that covers both."""
    require_choice("units", units, ("auto", "binary", "potts"))
    tables: list[NDArray[Any]] = []
    gaps = []
    for given in (data,) if other is None else (data, other):
        filled, missing = without_gaps(given)
        table = as_table(filled.toarray() if hasattr(filled, "toarray") else filled)
        order = (training_order(column_names(given), columns) if tables else None) or slice(None)
        tables.append(table[:, order])
        gaps.append(np.zeros(table.shape, bool) if missing is None else missing[:, order])
    if tables[0].shape[1] != tables[-1].shape[1]:
        raise InputError(
            f"The held-out rows have {tables[-1].shape[1]:,} columns, but the data have "
            f"{tables[0].shape[1]:,}."
        )
    if (empty := gaps[0].all(axis=0)).any():
        place = int(empty.argmax())
        raise InputError(
            f"Column {repr(columns[place]) if columns else place + 1} is empty. Leave it out."
        )
    alike = len({table.dtype.kind in "biuf" for table in tables}) == 1
    codes, alphabet = _coded(np.concatenate(tables, dtype=None if alike else object), units)
    pieces = np.split(codes, [len(tables[0])])
    return [Cells(*both) for both in zip(pieces, gaps, strict=False)], alphabet


def _coded(table: NDArray[Any], units: str) -> tuple[NDArray[np.uint8], Alphabet | None]:
    if units != "potts":
        try:
            return as_bits(table), None
        except InputError:
            if units == "binary":
                raise
    codes, alphabet = learn_letters(table)
    if units == "auto" and max(len(np.unique(each)) for each in codes.T) > max(len(codes) / 2, 30):
        raise InputError(
            "A column has a different value in most rows, as names and measurements do. Leave it "
            f"out or put it into bins, or give {argument('units', 'potts')} to keep it as it is."
        )
    return np.asarray(codes), alphabet
