"""The seven classes of five spins, under the names that Table 2 of the relevance paper gives."""

import numpy as np
from numpy.typing import NDArray

# One member of each class, with spins numbered from 1. For E the paper lists all six links among
# four spins, which is AF in another gauge; the path is the one class that is left.
NEGATIVE_LINKS = {
    "FM": "",
    "A": "12",
    "B": "12 13",
    "C": "12 13 23",
    "D": "14 23",
    "E": "12 23 34",
    "AF": "12 13 14 15 23 24 25 34 35 45",
}


def five_spin_signs(negative_links: str) -> NDArray[np.int8]:
    """Return the symmetric 5 x 5 matrix of signs, from a list as Table 2 prints it."""
    signs = 1 - np.eye(5, dtype=np.int8)
    for link in negative_links.split():
        i, j = (int(spin) - 1 for spin in link)
        signs[i, j] = signs[j, i] = -1
    return signs
