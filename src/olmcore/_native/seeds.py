"""Random streams that depend only on a seed and on what they are for."""

import hashlib
import json

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import require_integer

_RNG_STREAMS = 8  # as in random.h


def derive_seed(seed: int, *identity: str | int | float) -> int:
    """Return a 63-bit seed for the job named by `identity`, unrelated to that of any other."""
    parts = [part.item() if isinstance(part, np.generic) else part for part in identity]
    key = json.dumps([require_integer("seed", seed), *parts])
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:8]) >> 1


def stream(seed: int, *identity: str | int | float) -> np.random.Generator:
    """Return the generator of the job named by `identity`."""
    return np.random.default_rng(derive_seed(seed, *identity))


def lane_state(rng: np.random.Generator) -> NDArray[np.uint64]:
    """Return a fresh state for the vector generator of random.h."""
    return rng.integers(1, 2**64, size=(4, _RNG_STREAMS), dtype=np.uint64)
