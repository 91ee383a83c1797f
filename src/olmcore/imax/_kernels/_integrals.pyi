import numpy as np
from numpy.typing import NDArray

CLASS_LIMIT: int
TEACHER_LIMIT: int

class Transport:
    def __init__(
        self, n_classes: int, teacher: NDArray[np.float64], shares: NDArray[np.float64]
    ) -> None: ...
    def evaluate(self, points: NDArray[np.float64], fine: bool) -> NDArray[np.float64]: ...

def information_terms(
    points: NDArray[np.float64], values: NDArray[np.float64], sigma: float, log_alpha: float
) -> NDArray[np.float64]: ...
def pair_sums(
    first: NDArray[np.float64],
    second: NDArray[np.float64],
    pairing: NDArray[np.intp],
    teacher: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
