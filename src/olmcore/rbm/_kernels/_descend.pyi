import numpy as np
from numpy.typing import NDArray

from olmcore.rbm._checkpoint import TrainingState

def descend(
    path: int,
    state: TrainingState,
    data: NDArray[np.uint8],
    order: NDArray[np.int64],
    rates: NDArray[np.float64],
    batch_size: int,
    steps: int,
    persistent: bool,
) -> None: ...
