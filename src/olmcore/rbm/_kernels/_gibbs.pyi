import numpy as np
from numpy.typing import NDArray

from olmcore.rbm._sampling.rungs import Rungs

def sweep(
    path: int,
    rungs: Rungs,
    times: NDArray[np.float64],
    from_visible: bool,
    states: NDArray[np.uint32],
    streams: NDArray[np.uint64],
) -> NDArray[np.float64]: ...
