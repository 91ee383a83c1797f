import numpy as np
from numpy.typing import NDArray

PADDING: int
MOST_LOW_BITS: int

def sum_rows(
    path: int,
    table: NDArray[np.float32],
    n_indicators: int,
    n_hidden: int,
    n_letters: int,
    rows: NDArray[np.uint8],
    shares: NDArray[np.float64] | None,
    moments: NDArray[np.float32] | None,
) -> NDArray[np.float64]: ...
def sum_states(
    path: int,
    weights: NDArray[np.float32],
    first_block: int,
    shares: NDArray[np.float64],
    negligible: float,
) -> NDArray[np.float64]: ...
