import numpy as np
from numpy.typing import NDArray

def as_columns(codes: NDArray[np.uint8]) -> NDArray[np.uint8]: ...
def compare(
    path: int,
    columns: NDArray[np.uint8],
    n_sequences: int,
    first: int,
    last: int,
    fewest_matches: int,
    link: bool,
) -> NDArray[np.int64]: ...
