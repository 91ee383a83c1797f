import numpy as np
from numpy.typing import NDArray

def augment(
    path: int,
    n_spins: int,
    parent_links: NDArray[np.uint64],
    parent_multiplicity: NDArray[np.uint32],
    min_frustrated: int,
    max_frustrated: int,
    spectra: bool,
) -> list[tuple[NDArray[np.uint64], NDArray[np.uint32], NDArray[np.uint16]]]: ...
def hash_rows(rows: NDArray[np.uint16]) -> NDArray[np.uint32]: ...
def number_rows(
    rows: NDArray[np.uint16],
    hashes: NDArray[np.uint32],
    known: NDArray[np.uint16],
    n_known: int,
    slots: NDArray[np.uint64],
) -> tuple[NDArray[np.uint32], int]: ...
def enlarged(slots: NDArray[np.uint64], length: int) -> NDArray[np.uint64]: ...
