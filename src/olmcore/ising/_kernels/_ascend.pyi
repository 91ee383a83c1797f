import numpy as np
from numpy.typing import NDArray

def ascend(
    path: int,
    prior: NDArray[np.float64],
    design: NDArray[np.float64],
    patterns: NDArray[np.uint32],
    frequencies: NDArray[np.float64],
    starts: NDArray[np.float64],
    max_iterations: int,
    tolerance: float,
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64], NDArray[np.int64]]: ...
