import numpy as np
from numpy.typing import NDArray

def weigh(
    path: int,
    excess: NDArray[np.float64],
    log_degeneracy: NDArray[np.float64],
    couplings: NDArray[np.float64],
    delta: float = 0.0,
) -> NDArray[np.float64]: ...
