"""How large a file may be. Each limit is checked before the memory is taken."""

import math
from collections.abc import Sequence

from olmcore._errors import InputError

GIB = 2**30

MAX_BYTES = 2 * GIB
"""A text file, or whatever a compressed or sparse file unpacks to."""

MAX_MAPPED_BYTES = 64 * GIB
"""An uncompressed .npy or IDX file, which is mapped rather than read."""

MAX_SPARSE_CELLS = 500_000_000
"""The rows x columns of a sparse matrix in a file, which is made dense as it is read."""

MAX_LINE_LENGTH = 2**26
MAX_SHEET_CELLS = 50_000_000


def require_size(name: str, size: int, *, mapped: bool = False) -> None:
    """Refuse a file that holds, or claims to hold, more than the limit."""
    limit = MAX_MAPPED_BYTES if mapped else MAX_BYTES
    if size > limit:
        remedy = "Split it." if mapped else "Split it, or save it as an uncompressed .npy."
        raise InputError(
            f"{name}: its contents take more than the limit of {limit / GIB:g} GiB. {remedy}"
        )


def require_sparse_shape(name: str, shape: Sequence[int]) -> None:
    """Refuse a sparse matrix that is too large to be made dense."""
    if math.prod(shape) > MAX_SPARSE_CELLS:
        size = " x ".join(f"{n:,}" for n in shape)
        raise InputError(
            f"{name}: is a sparse matrix of {size}, more than the limit "
            f"of {MAX_SPARSE_CELLS:,} cells, zeros included. Keep fewer rows or columns, or save "
            "it as an uncompressed .npy. In Python, analyse_sample and select_variables take a "
            "SciPy matrix and keep it sparse."
        )
