import numpy as np
from numpy.typing import NDArray

SITE_PADDING: int

def flip_units(
    path: int,
    weights: NDArray[np.float32],
    factors: NDArray[np.float32],
    tried: NDArray[np.int64],
    hidden_bias: NDArray[np.float64],
    largest: NDArray[np.float64],
    patience: NDArray[np.float32],
    states: NDArray[np.uint8],
) -> NDArray[np.float64]: ...
