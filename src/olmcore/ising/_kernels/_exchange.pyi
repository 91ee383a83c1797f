import numpy as np
from numpy.typing import NDArray

from olmcore.ising._sampling.replicas import Links

GROUP: int
TILE: int
MAX_REPLICAS: int

def sweep(
    path: int,
    links: Links,
    ladder: NDArray[np.float32],
    replica_at: NDArray[np.int32],
    spins: NDArray[np.float32],
    random: NDArray[np.uint64],
    n_sweeps: int,
) -> NDArray[np.float32]: ...
