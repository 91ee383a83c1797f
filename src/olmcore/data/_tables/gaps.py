"""The rows that `missing="drop"` leaves out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def find_gaps(cells: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell which rows of `read_table`'s values have a missing cell, which is NaN or None."""
    return (np.equal(cells, np.array(None)) if cells.dtype == object else cells != cells).any(
        axis=1
    )
