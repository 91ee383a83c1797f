import numpy as np
from numpy.typing import NDArray

from olmcore.measures._packed import PackedTable

BIT: int
LETTERS: int
NUMBER: int

class Scorer:
    def __init__(self, path: int, table: PackedTable, size: int) -> None: ...
    def score(
        self,
        parents: NDArray[np.int32],
        ranges: NDArray[np.int32],
        with_excess: bool,
        sums: NDArray[np.int64],
    ) -> None: ...
