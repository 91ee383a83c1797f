"""How a census that is too large to hold at once is split. The rules import this, so no NumPy."""

import math
from itertools import pairwise
from statistics import NormalDist

# Up to here a whole census takes a few hundred megabytes at most.
MAX_WHOLE_SPINS = 11
_SHARDS = 16


def shard_ranges(n_spins: int) -> list[tuple[int, int]]:
    """Split the numbers of frustrated triangles into ranges with like numbers of classes."""
    n_triangles = math.comb(n_spins, 3)
    if n_spins <= MAX_WHOLE_SPINS:
        return [(0, n_triangles)]
    # Any two triangles of a random matrix are independent fair coins.
    spread = NormalDist(n_triangles / 2, math.sqrt(n_triangles) / 2)
    # A link lies in n - 2 triangles, so an even n has only even numbers.
    step = 2 - n_spins % 2
    starts = {step * math.ceil(spread.inv_cdf(k / _SHARDS) / step) for k in range(1, _SHARDS)}
    return [(low, end - 1) for low, end in pairwise([0, *sorted(starts), n_triangles + 1])]
