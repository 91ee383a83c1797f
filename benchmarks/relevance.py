"""`olmcore relevance` on long tables of bits: the whole command's time and peak memory."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from _harness import Row, main, measure_process

# isort: split
import numpy as np

PEER = "import sys, numpy; numpy.unique(numpy.load(sys.argv[1]), axis=0, return_counts=True)"


def write_bits(path, n_rows, rng):
    """Write rows of 64 bits whose frequencies follow Zipf's law."""
    states = rng.zipf(1.1, n_rows).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    np.save(path, np.unpackbits(states.view(np.uint8)).reshape(n_rows, 64))


def rows(large: bool) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "bits.npy"
        for n_rows, options in (
            (10**6, ""),
            (10**7, ""),
            *([(10**7, "--null 2 --subsamples 20")] if large else []),
        ):
            write_bits(path, n_rows, rng)
            command = ["-m", "olmcore", "relevance", str(path), "--threads", "1", *options.split()]
            seconds, peak = measure_process(sys.executable, *command)
            has_peer = large and n_rows == 10**6
            yield Row(
                f"`{f'olmcore relevance {options}'.strip()}`, {n_rows:,} rows of 64 bits",
                seconds,
                "numpy.unique" if has_peer else "",
                measure_process(sys.executable, "-c", PEER, str(path))[0] if has_peer else None,
                note=f"{peak:.0f} MB, for a file of {path.stat().st_size / 1e6:.0f} MB",
            )


if __name__ == "__main__":
    main(rows)
