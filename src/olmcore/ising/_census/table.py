"""The result of a census, the questions that it answers, and its file."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_integer
from olmcore._result import Result
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import StrPath
from olmcore.ising._census.shards import shard_ranges
from olmcore.ising._census.switching import all_states, from_links
from olmcore.measures._spectrum import Spectrum

MIN_CENSUS_SPINS = 3
MAX_CENSUS_SPINS = 12
FORMAT_VERSION = 1

_COLUMNS = {
    "degeneracy": np.uint16,
    "links": np.uint64,
    "multiplicity": np.uint32,
    "spectrum_index": np.uint32,
}


class Census(Result):
    """Every class of +-1 couplings, with its spectrum W(E): the number of states at each energy.

    `take_census` says what a class is. A frame has a row for each.

    Attributes
    ----------
    n_spins : int
        The number of spins.
    frustrated : (int, int)
        The range of frustrated triangles that was kept.
    degeneracy : ndarray
        A row for each distinct W(E), over the levels of `energy`.
    links : ndarray
        For each class, the negative couplings of one member as bits, which `couplings` unpacks.
    multiplicity : ndarray
        For each class, the number of its matrices with the first spin's couplings at +1.
    spectrum_index : ndarray
        For each class, its row of `degeneracy`.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.ising import Census, take_census
    >>> take_census(8).save("example.npz")
    >>> census = Census.load("example.npz")
    >>> couplings = np.ones((8, 8))
    >>> couplings[0, 1] = couplings[1, 0] = -1
    >>> row = census.find_spectrum(couplings)
    >>> census.spectrum(row).ground_energy, census.multiplicity[census.classes_of(row)].tolist()
    (-26.0, [28])
    """

    n_spins: int
    frustrated: tuple[int, int]
    degeneracy: NDArray[np.uint16]
    links: NDArray[np.uint64]
    multiplicity: NDArray[np.uint32]
    spectrum_index: NDArray[np.uint32]

    def __repr__(self) -> str:
        counts = f"{self.n_classes:,} classes, {self.n_spectra:,} spectra"
        return f"Census({self.n_spins} spins, {counts})"

    @staticmethod
    def parts(n_spins: int, frustrated: tuple[int, int] | None = None) -> list[tuple[int, int]]:
        """Split the range `frustrated` into ones whose censuses of `n_spins` fit in memory."""
        n = require_integer("the number of spins", n_spins, MIN_CENSUS_SPINS, MAX_CENSUS_SPINS)
        fewest, most = frustration_range(n, frustrated)
        parts = ((max(low, fewest), min(high, most)) for low, high in shard_ranges(n))
        return [(low, high) for low, high in parts if low <= high]

    @property
    def n_classes(self) -> int:
        """The number of matrices that differ by more than gauge and the order of the spins."""
        return len(self.links)

    @property
    def n_spectra(self) -> int:
        """The number of distinct W(E), the paper's M."""
        return len(self.degeneracy)

    @property
    def n_matrices(self) -> int:
        """The sum of the multiplicities: 2^((n-1)(n-2)/2) for a whole census."""
        return int(self.multiplicity.sum(dtype=np.uint64))

    @property
    def energy(self) -> NDArray[np.int64]:
        """Every energy that n spins can have at unit coupling, from the lowest up."""
        n_links = math.comb(self.n_spins, 2)
        return np.arange(-n_links, n_links + 1, 2)

    def spectrum(self, index: int) -> Spectrum:
        """Return the spectrum in row `index` of `degeneracy`."""
        index = require_integer("the spectrum's index", index, 0, self.n_spectra - 1)
        return Spectrum.from_counts(self.energy, self.degeneracy[index])

    def classes_of(self, index: int) -> NDArray[np.intp]:
        """Return the classes whose spectrum is in row `index`."""
        index = require_integer("the spectrum's index", index, 0, self.n_spectra - 1)
        return np.flatnonzero(self.spectrum_index == index)

    def couplings(self, index: int) -> NDArray[np.int8]:
        """Return a symmetric matrix of class `index`, whose first spin has only couplings of +1."""
        index = require_integer("the class's index", index, 0, self.n_classes - 1)
        return from_links(self.n_spins, int(self.links[index]))

    def find_spectrum(self, couplings: ArrayLike) -> int:
        """Return the row of `degeneracy` for `couplings`, a symmetric or triangular +-1 matrix."""
        states = all_states(self.n_spins)
        energies = -((states @ _upper_signs(couplings, self.n_spins)) * states).sum(axis=1)
        levels = (energies - self.energy[0]) // 2
        counts = 2 * np.bincount(levels, minlength=len(self.energy))
        rows = np.flatnonzero(self.degeneracy[:, counts.argmax()] == counts.max())
        rows = rows[(self.degeneracy[rows] == counts).all(axis=1)]
        if not len(rows):
            low, high = self.frustrated
            raise InputError(
                f"This census holds only the models with {low} to {high} frustrated triangles, "
                "and these couplings are not among them. Use a wider range."
            )
        return int(rows[0])

    def save(self, path: StrPath) -> None:
        """Write the census to `path` as an .npz file, which `load` and `numpy.load` open."""
        arrays = self._attributes("n_spins", "frustrated", "energy", *_COLUMNS)
        save_arrays(path, arrays, version=FORMAT_VERSION)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Open the file `path` that `save`, `olmcore ising census` or the workflow wrote."""
        required = ("n_spins", "frustrated", *_COLUMNS)
        arrays = load_arrays(path, kind="a census", version=FORMAT_VERSION, required=required)
        if fault := _fault(arrays):
            raise InputError(f"{path}: not a valid census, since {fault}. Take the census again.")
        low, high = arrays["frustrated"].tolist()
        return cls(int(arrays["n_spins"]), (low, high), *(arrays[name] for name in _COLUMNS))

    def _table(self) -> Any:
        return self._attributes("links", "multiplicity", "spectrum_index")


def _fault(arrays: dict[str, NDArray[Any]]) -> str | None:
    for name, shape in {"n_spins": (), "frustrated": (2,)}.items():
        if arrays[name].shape != shape or arrays[name].dtype.kind not in "iu":
            return f"{name} is not whole numbers of shape {shape}"
    n_spins = int(arrays["n_spins"])
    if not MIN_CENSUS_SPINS <= n_spins <= MAX_CENSUS_SPINS:
        return f"n_spins is not from {MIN_CENSUS_SPINS} to {MAX_CENSUS_SPINS}"
    for name, dtype in _COLUMNS.items():
        if arrays[name].dtype != dtype:
            return f"{name} is not of type {dtype.__name__}"
    degeneracy, links, multiplicity, index = (arrays[name] for name in _COLUMNS)
    if degeneracy.shape[1:] != (math.comb(n_spins, 2) + 1,):
        return "degeneracy does not have a column for each energy"
    if (degeneracy.sum(axis=1, dtype=np.uint32) != 2**n_spins).any():
        return f"a row of degeneracy does not count 2^{n_spins} states"
    if links.ndim != 1 or not links.shape == multiplicity.shape == index.shape:
        return "links, multiplicity and spectrum_index are not lists of one length"
    if len(links) and (index.max() >= len(degeneracy) or links.max() >> math.comb(n_spins - 1, 2)):
        return "a class names a spectrum or a link that does not exist"
    return None


def _upper_signs(couplings: ArrayLike, n_spins: int) -> NDArray[np.int64]:
    try:
        matrix = np.asarray(couplings, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("couplings must be a matrix of numbers.") from error
    if matrix.shape != (n_spins, n_spins):
        raise InputError(f"couplings must be {n_spins} x {n_spins}, not of shape {matrix.shape}.")
    upper, lower = np.triu(matrix, 1), np.tril(matrix, -1).T
    signs = upper if upper.any() else lower
    if not np.isin(signs[np.triu_indices(n_spins, 1)], (-1, 1)).all():
        raise InputError("couplings must be +1 or -1 between every two spins.")
    if lower.any() and (lower != signs).any():
        raise InputError("couplings must be symmetric, or else zero on one side of the diagonal.")
    return signs.astype(np.int64)


def frustration_range(n_spins: int, frustrated: tuple[int, int] | None) -> tuple[int, int]:
    """Return the checked range of frustrated triangles; for None, all that there can be."""
    most = math.comb(n_spins, 3)
    if frustrated is None:
        return 0, most
    if np.shape(frustrated) != (2,):
        raise InputError(f"frustrated must be a pair (fewest, most), not {frustrated!r}.")
    low = require_integer("the fewest frustrated triangles", frustrated[0], 0, most)
    return low, require_integer("the most frustrated triangles", frustrated[1], low, most)
