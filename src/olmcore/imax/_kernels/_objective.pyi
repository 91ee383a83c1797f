import numpy as np
from numpy.typing import NDArray

TILE: int
MAX_CLASSES: int

class Loss:
    def __init__(
        self,
        path: int,
        first: NDArray[np.float32],
        second: NDArray[np.float32],
        n_rows: int,
        n_classes: int,
        temperature: float,
        penalty: float,
    ) -> None: ...
    def __call__(self, point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]: ...
