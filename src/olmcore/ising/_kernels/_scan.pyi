import numpy as np
from numpy.typing import NDArray

from olmcore.ising._exact.form import QuadraticForm

BLOCK_BITS: int
COPIES: int
FINE_BITS: int
COUNT: int
HASH: int
RANGE: int
WEIGH: int
BINS: int

def count(
    path: int, form: QuadraticForm, blocks: range, mode: int, table: NDArray[np.int64], room: int
) -> int: ...
def add_up(
    path: int,
    form: QuadraticForm,
    blocks: range,
    mode: int,
    sums: NDArray[np.float64],
    scale: float,
    offset: float,
) -> NDArray[np.float64]: ...
def group(
    path: int,
    form: QuadraticForm,
    blocks: range,
    size: int,
    offset: float,
    top: float,
    scale: float,
    shift: float,
) -> tuple[NDArray[np.intp], NDArray[np.int64], NDArray[np.float64]]: ...
