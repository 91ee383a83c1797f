import numpy as np
from numpy.typing import NDArray

from olmcore.rbm._training.contrastive import ChainState
from olmcore.rbm._training.settings import Schedule

def descend(
    path: int,
    state: ChainState,
    codes: NDArray[np.uint8],
    order: NDArray[np.int64],
    rates: NDArray[np.float64],
    batch_size: int,
    settings: Schedule,
) -> None: ...
