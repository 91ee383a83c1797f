"""The table reader on text, against numpy.loadtxt."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from _harness import Row, in_turns, main

# isort: split
import numpy as np

from olmcore.data import read_binary, read_numbers


def rows(large: bool) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    n_rows = 100_000
    bits = rng.integers(0, 2, (n_rows, 64), np.int8)
    cases = [
        ("0/1", bits, "%d", read_binary),
        ("+-1", 2 * bits - 1, "%d", read_binary),
        ("reals", rng.normal(size=(n_rows // 4, 64)), "%.6f", read_numbers),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, values, style, read in cases:
            np.savetxt(path, values, style, ",")
            peer = partial(np.loadtxt, path, values.dtype, delimiter=",")
            seconds, peer_seconds = in_turns(partial(read, path), peer, 7)
            work = f"read a CSV of {len(values):,} x 64 {name}"
            yield Row(work, seconds, "numpy.loadtxt, told the layout", peer_seconds)


if __name__ == "__main__":
    main(rows)
