"""The seven classes of five spins, under the names that Table 2 of the relevance paper gives."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

# One member of each class, with spins numbered from 1. For E the paper lists all six links among
# four spins, which is AF in another gauge; the path is the one class that is left.
NEGATIVE_LINKS: dict[str, tuple[tuple[int, int], ...]] = {
    "FM": (),
    "A": ((1, 2),),
    "B": ((1, 2), (1, 3)),
    "C": ((1, 2), (1, 3), (2, 3)),
    "D": ((1, 4), (2, 3)),
    "E": ((1, 2), (2, 3), (3, 4)),
    "AF": tuple(combinations(range(1, 6), 2)),
}


def five_spin_classes() -> dict[str, NDArray[np.int8]]:
    """Return the symmetric 5 x 5 matrix of signs of each class, in the order of Table 2."""
    classes = {name: 1 - np.eye(5, dtype=np.int8) for name in NEGATIVE_LINKS}
    for name, links in NEGATIVE_LINKS.items():
        for i, j in links:
            classes[name][i - 1, j - 1] = classes[name][j - 1, i - 1] = -1
    return classes
