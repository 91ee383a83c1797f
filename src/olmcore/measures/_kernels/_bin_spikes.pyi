from typing import Any

import numpy as np
from numpy.typing import NDArray

def binned_entropies(
    path: int, ticks: NDArray[Any], n_ticks: int, n_bins: NDArray[np.int64]
) -> NDArray[np.float64]: ...
