import numpy as np
from numpy.typing import NDArray

SITES: int

def sweep(
    path: int,
    bias: NDArray[np.float64],
    factors: NDArray[np.float64],
    run: int,
    beta: float,
    noise: NDArray[np.float64],
    states: NDArray[np.uint8],
    letters: NDArray[np.float64],
    log_weights: NDArray[np.float64],
) -> None: ...
