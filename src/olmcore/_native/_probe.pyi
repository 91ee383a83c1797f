import numpy as np
from numpy.typing import NDArray

FUNCTIONS: tuple[str, ...]

def path_available(path: int) -> bool: ...
def evaluate(
    path: int, function: str, values: NDArray[np.float64], rng: NDArray[np.uint64]
) -> None: ...
def multiply_adds(path: int, rounds: int) -> float: ...
