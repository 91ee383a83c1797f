"""A user's own Ising model, checked once."""

from collections.abc import Sequence
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import Labels, as_binary, is_masked, labels_of, match_labels
from olmcore._errors import InputError, argument, require_choice, warn_if_unconverged
from olmcore._result import Result
from olmcore._storage.atomic import StrPath
from olmcore.ising._model_file import read_model, save_model

Array = NDArray[np.float64]
Bits = NDArray[np.uint8]
Coding = Literal["spin", "binary"]

MAX_EXACT_SPINS = 40
MAX_MODEL_SPINS = 2048
# Below this sum of absolute values, every partial sum of whole couplings is exact in a double.
MAX_TOTAL = 2.0**49
_MIN_TOTAL = 1e-100
# The asymmetry that rounding explains, relative to the largest coupling.
_SINGLE_ROUNDING, _DOUBLE_ROUNDING = 1e-6, 1e-12


class IsingModel(Result, init=False):
    """Spins with the energy E(s) = -sum_{i<j} J_ij s_i s_j - sum_i h_i s_i.

    That is Eq. 11 of the relevance paper at unit coupling, with fields. A frame has a row for each
    field and then each coupling, with the spins numbered from 1.

    Parameters
    ----------
    couplings : array_like
        J, symmetric or triangular, with a zero diagonal. It is kept as symmetric, and each pair
        counts once either way. A positive J_ij favours equal spins.
    fields : array_like, optional
        h, by default 0. If they come from pandas, the fields and the rows of `couplings` are
        matched to its columns by label.
    coding : {"spin", "binary"}
        Whether s is +-1, or 0 and 1.
    reason : str
        Why the fit that gave this model has not converged, if so. Its file keeps the verdict.
    names : sequence of str, optional
        Those of the spins, by which data are matched to them; a data frame's by default.

    Examples
    --------
    >>> from olmcore.ising import IsingModel
    >>> IsingModel([[0, 0.7], [0, 0]], fields=[0.1, -0.4]).save("example.npz")
    >>> IsingModel.load("example.npz").couplings.tolist()
    [[0.0, 0.7], [0.7, 0.0]]
    """

    couplings: Array
    fields: Array
    coding: Coding
    reason: str
    names: Labels
    _levels: Any = None  # what a command recorded in the file, to be written back

    _shown = ("n_spins", "coding")

    def __init__(
        self,
        couplings: ArrayLike,
        fields: ArrayLike | None = None,
        coding: Coding = "spin",
        *,
        reason: str = "",
        names: Sequence[str] | None = None,
    ) -> None:
        require_choice("coding", coding, get_args(Coding))
        matrix = _symmetric(couplings)
        n_spins, labels = len(matrix), labels_of(couplings, "columns")
        vector = np.zeros(n_spins) if fields is None else _fields(fields, n_spins, labels)
        total = np.abs(matrix).sum() / 2 + np.abs(vector).sum()
        if total > MAX_TOTAL or 0 < total < _MIN_TOTAL:
            raise InputError(
                f"The couplings and fields add up to {total:.3g} in size, outside the range "
                f"{_MIN_TOTAL:g} to {MAX_TOTAL:.3g}. Scale them all by one factor."
            )
        labels = labels if names is None else tuple(map(str, names))
        if labels is not None and len(labels) != n_spins:
            raise InputError(f"Give a name for each of the {n_spins:,} spins, not {len(labels):,}.")
        matrix.flags.writeable = vector.flags.writeable = False
        vars(self).update(
            couplings=matrix, fields=vector, coding=coding, reason=reason, names=labels
        )

    @property
    def converged(self) -> bool:
        """False only for the model of a fit that has not converged."""
        return not self.reason

    @property
    def n_spins(self) -> int:
        """The number of spins."""
        return len(self.fields)

    @property
    def is_integer(self) -> bool:
        """Whether every coupling and field is a whole number."""
        return all((np.rint(part) == part).all() for part in (self.couplings, self.fields))

    def save(self, path: StrPath) -> None:
        """Write the model to `path` as an .npz file, which `load` and `numpy.load` open."""
        levels = {} if self._levels is None else {"levels": self._levels}
        save_model(path, self._arrays() | levels)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Open the .npz file `path` of a saved model, search or fit.

        For the files of other programs, use `olmcore.data.read_ising_model`.
        """
        arrays = read_model(path)
        coding = arrays.get("coding", np.array("spin")).tolist()
        names = arrays["names"].tolist() if "names" in arrays else None
        warn_if_unconverged(path, reason := str(arrays.get("reason", "")))
        model = cls(arrays["couplings"], arrays.get("fields"), coding, reason=reason, names=names)
        vars(model)["_levels"] = arrays.get("levels")
        return model

    def _arrays(self) -> dict[str, Any]:
        verdict = ("converged", "reason") if self.reason else ()
        return self._attributes(
            "couplings", "fields", "coding", *verdict, *["names"] * bool(self.names)
        )

    def _table(self) -> Any:
        return parameter_table(self, None)


def require_model_size(n_spins: int, name: str = "The model") -> None:
    """Refuse a model, or a file of this `name`, with too many spins to measure."""
    if n_spins > MAX_MODEL_SPINS:
        raise InputError(
            f"{name} has {n_spins:,} spins, and at most {MAX_MODEL_SPINS:,} can be measured. "
            "Measure a part of it."
        )


def spin_states(n_spins: int) -> Array:
    """Return every state, a row each: spin i is -1 where bit i of the row's number is set."""
    return 1.0 - 2 * (np.arange(2**n_spins)[:, None] >> np.arange(n_spins) & 1)


def as_bits(data: ArrayLike, n_spins: int | None = None) -> Bits:
    """Return a table of 0 and 1, or of -1 and +1, as 0 and 1."""
    try:
        return as_binary(data, n_spins)
    except InputError:
        try:
            spins = np.asanyarray(data)
            is_spins = spins.size and ((spins == 1) | (spins == -1)).all()
        except (TypeError, ValueError):
            is_spins = False
        if not is_spins:
            raise
    return as_binary(spins == 1, n_spins)


def _numbers(name: str, values: ArrayLike) -> NDArray[np.generic]:
    if is_masked(values):
        raise InputError(f"The {name} have masked cells. Fill them, as with `.filled(0)`.")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The {name} must be real numbers, in rows of one length.") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"The {name} must be real numbers, not of type {array.dtype}.")
    return array


def parameter_table(model: IsingModel, names: Sequence[str] | None) -> dict[str, Any]:
    """Return a row for each field and then each coupling, with the spins named or from 1."""
    n = model.n_spins
    labels = np.array(names or range(1, n + 1), object)
    i, j = np.triu_indices(n, 1)
    return {
        "parameter": ["h"] * n + ["J"] * len(i),
        "first": [*labels, *labels[i]],
        "second": np.array([*[None] * n, *labels[j]], object),
        "value": np.concatenate([model.fields, model.couplings[i, j]]),
    }


def _symmetric(couplings: ArrayLike) -> Array:
    given = _numbers("couplings", couplings)
    if given.ndim != 2 or given.shape[0] != given.shape[1] or not given.size:
        raise InputError(
            f"The couplings have shape {given.shape}. Give a square matrix, with a row and a "
            "column for each spin."
        )
    require_model_size(len(given))
    rows, columns = labels_of(couplings, "index"), labels_of(couplings, "columns")
    order = match_labels(rows, columns, "the couplings' rows")
    matrix = given[order or slice(None)].astype(np.float64, order="C")
    if not np.isfinite(matrix).all():
        i, j = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(f"{_coupling(matrix, i, j)}. Give a finite number, or 0 for no link.")
    if matrix.diagonal().any():
        i = np.flatnonzero(matrix.diagonal())[0]
        raise InputError(
            f"{_coupling(matrix, i, i)}, but a spin has no coupling to itself. Set the diagonal "
            f"to 0, and if it holds fields, give those apart ({argument('fields')})."
        )
    if (matrix == matrix.T).all():
        return matrix
    if not np.tril(matrix).any() or not np.triu(matrix).any():
        return np.ascontiguousarray(matrix + matrix.T)
    gaps = np.abs(matrix - matrix.T)
    rounding = _SINGLE_ROUNDING if given.dtype == np.float32 else _DOUBLE_ROUNDING
    if gaps.max() > rounding * np.abs(matrix).max() or (np.rint(matrix) == matrix).all():
        i, j = np.argwhere(gaps == gaps.max())[0]
        raise InputError(
            f"{_coupling(matrix, i, j)}, but {matrix[j, i]:.15g} in row {j + 1}, column {i + 1}: "
            "the matrix is not symmetric. Make it so, or fill only its upper triangle."
        )
    return np.ascontiguousarray((matrix + matrix.T) / 2)


def _coupling(matrix: Array, i: int, j: int) -> str:
    value = "NaN" if np.isnan(matrix[i, j]) else f"{matrix[i, j]:.15g}"
    return f"The coupling in row {i + 1}, column {j + 1} is {value}"


def _fields(fields: ArrayLike, n_spins: int, spins: Labels) -> Array:
    given = _numbers("fields", fields)
    if given.shape not in ((n_spins,), (n_spins, 1), (1, n_spins)):
        raise InputError(
            f"The fields have shape {given.shape}. Give one for each of the {n_spins} spins."
        )
    labels = labels_of(fields, "index" if len(given) == n_spins else "columns")
    # Beside a plain matrix, only labels that number the spins say anything of their order.
    counts = ([str(start + i) for i in range(n_spins)] for start in (0, 1))
    wanted = spins or next((each for each in counts if set(each) == set(labels or ())), None)
    order = match_labels(labels, wanted, "the fields")
    vector = given.astype(np.float64).ravel()[order or slice(None)]
    if not np.isfinite(vector).all():
        i = np.flatnonzero(~np.isfinite(vector))[0]
        raise InputError(f"The field of spin {i + 1} is {vector[i]}. Give a finite number.")
    return vector
