import numpy as np
from numpy.typing import NDArray

BUNDLE: int

def sweep(
    path: int,
    couplings: NDArray[np.float32],
    fields: NDArray[np.float32],
    schedule: NDArray[np.float32],
    spins: NDArray[np.float32],
    rng: NDArray[np.uint64],
) -> None: ...
