import numpy as np
from numpy.typing import NDArray

from olmcore.rbm._training.contrastive import ChainState
from olmcore.rbm._training.settings import Schedule

def descend(
    path: int,
    state: ChainState,
    data: NDArray[np.uint8] | NDArray[np.float32],
    order: NDArray[np.int64],
    rates: NDArray[np.float64],
    batch_size: int,
    settings: Schedule,
    by_panels: bool,
    threads: int,
) -> None: ...
