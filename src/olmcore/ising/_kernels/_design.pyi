from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

MAX_SPINS: int

class Workspace:
    def __init__(self, path: int, n: int, resolution: float = 0) -> None: ...
    def cost(self, couplings: NDArray[np.int8]) -> float: ...
    def count(self, couplings: NDArray[np.int8]) -> NDArray[np.float64]: ...
    def score(self, spectra: NDArray[np.uint16]) -> NDArray[np.float64]: ...
    def anneal(
        self,
        start: NDArray[np.int8],
        rng: NDArray[np.uint64],
        budget: float,
        max_cost: float,
        hot: float,
        cold: float,
    ) -> Iterator[tuple[NDArray[np.int8], float]]: ...
