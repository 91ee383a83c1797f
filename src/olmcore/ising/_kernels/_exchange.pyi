import numpy as np
from numpy.typing import NDArray

from olmcore.ising._sampling.replicas import Jumps, Links

GROUP: int
TILE: int
MAX_REPLICAS: int
MAX_LAWS: int
MAX_SPINS: int

def sweep(
    path: int,
    links: Links,
    ladder: NDArray[np.float32],
    replica_at: NDArray[np.int32],
    spins: NDArray[np.float32],
    random: NDArray[np.uint64],
    n_sweeps: int,
    means: NDArray[np.float32] | None = None,
    jumps: Jumps | None = None,
    wait: int = 0,
) -> tuple[NDArray[np.float32], NDArray[np.float32], int]: ...
