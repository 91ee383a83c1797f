import numpy as np
from numpy.typing import NDArray

from olmcore.rbm._sampling.layers import Layer

def sweep(
    path: int,
    visible: Layer,
    hidden: Layer,
    betas: NDArray[np.float64],
    first_sweep: int,
    record_every: int,
    weighed: bool,
    states: NDArray[np.uint8],
    headings: NDArray[np.uint8],
    round_trips: NDArray[np.int64],
    rejections: NDArray[np.float64],
    rng: NDArray[np.uint64],
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]: ...
