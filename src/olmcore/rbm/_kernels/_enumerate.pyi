import numpy as np
from numpy.typing import NDArray

from olmcore.rbm._exact.enumeration import Enumeration
from olmcore.rbm._model.parameters import RBMParameters

def weigh(
    path: int,
    tables: Enumeration,
    blocks: NDArray[np.int64],
    log_weights: NDArray[np.float64] | None,
    sums: bool,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def add_to_bins(
    path: int,
    log_weights: NDArray[np.float64],
    log_z: float,
    inverse_delta: NDArray[np.float64],
    first_bin: NDArray[np.int64],
    offsets: NDArray[np.int64],
    histogram: NDArray[np.float64],
) -> tuple[float, float, float, float]: ...
def clamp(
    path: int, parameters: RBMParameters, data: NDArray[np.uint8]
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]: ...
def weigh_potts_states(
    path: int, parameters: RBMParameters, states: NDArray[np.uint8]
) -> NDArray[np.float64]: ...
