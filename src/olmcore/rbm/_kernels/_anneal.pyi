import numpy as np
from numpy.typing import NDArray

from olmcore.rbm._sampling.path import PathLayer

def sweep(
    path: int,
    visible: PathLayer,
    hidden: PathLayer,
    unit: float,
    times: NDArray[np.float64],
    x: NDArray[np.uint64],
    s: NDArray[np.uint64],
    rng: NDArray[np.uint64],
) -> NDArray[np.float64]: ...
