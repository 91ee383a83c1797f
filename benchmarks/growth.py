"""The time and memory of whole commands, at a usual size and at ten times that size."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from _harness import Row, main, measure_process, reduced_mnist

# isort: split
import numpy as np

from olmcore.rbm import DBN, RBM


def bits(size: int) -> dict[str, np.ndarray]:
    """Return this many rows of the reduced MNIST, going round it if need be."""
    return {"a": np.resize(reduced_mnist(), (size, 144))}


def central_bits(size: int) -> dict[str, np.ndarray]:
    """Return 16 of those columns, which an exact pairwise fit can take."""
    return {"a": bits(size)["a"].reshape(-1, 12, 12)[:, 4:8, 4:8].reshape(-1, 16)}


def columns(size: int) -> dict[str, np.ndarray]:
    """Return 5,000 rows of this many bits, which share one cause."""
    rng = np.random.default_rng(0)
    return {"a": rng.normal(size=(5000, size)) + 0.3 * rng.normal(size=(5000, 1)) > 0}


def letters(size: int) -> dict[str, np.ndarray]:
    """Return this many sequences of 31 sites and 21 letters."""
    return {"a": np.random.default_rng(0).integers(21, size=(size, 31), dtype=np.uint8)}


def log_probabilities(size: int) -> dict[str, np.ndarray]:
    """Return ln p(s) of this many draws."""
    return {"a": -np.random.default_rng(0).gamma(50, size=size)}


def signs(size: int) -> dict[str, np.ndarray]:
    """Return random couplings of this many spins."""
    return {"a": np.triu(np.random.default_rng(0).choice([-1, 1], (size, size)), 1)}


def views(size: int) -> dict[str, np.ndarray]:
    """Return this many pairs of noisy views of ten clusters."""
    rng = np.random.default_rng(0)
    means = 5 * np.eye(10, 50)[rng.integers(10, size=size)]
    return {name: means + rng.normal(size=means.shape) for name in "ab"}


def machine(size: int) -> dict[str, RBM]:
    """Return a machine of this many hidden units, briefly trained."""
    settings = {"centred": True, "batch_size": 100, "learning_rate": 0.05, "epochs": 2}
    return {"model": RBM(size, **settings).fit(reduced_mnist())}


def network(size: int) -> dict[str, DBN | np.ndarray]:
    """Return a deep network, and this many rows for it."""
    return {"model": DBN((60, 30, 15), epochs=2).fit(reduced_mnist()), **bits(size)}


def nothing(size: int) -> dict[str, np.ndarray]:
    """Return no files, for a command that takes its size as an argument."""
    return {}


# The command, what grows, its usual size, and the files for a size.
CASES = (
    ("rbm train a.npy --hidden 100 --method pcd --epochs 5 -o m.npz", "rows", 60_000, bits),
    (
        "rbm train a.npy --hidden 50 --units potts --method pcd --epochs 5 -o m.npz",
        "rows",
        20_000,
        letters,
    ),
    ("rbm spectrum model.npz", "hidden units", 50, machine),
    (
        "rbm generate model.npz --samples {} --states s.npy",
        "samples",
        10_000,
        lambda _: machine(50),
    ),
    ("dbn train a.npy --method pcd --layers 60,30,15 --epochs 3 -o m.npz", "rows", 60_000, bits),
    ("dbn relevance model.npz a.npy", "rows", 60_000, network),
    ("energies a.npy", "rows", 10**6, log_probabilities),
    ("ising curve --couplings a.npy --method estimate", "spins", 50, signs),
    ("ising search {}", "spins", 25, nothing),
    ("ising fit a.npy", "rows", 60_000, central_bits),
    ("ising fit a.npy", "columns", 50, columns),
    ("select a.npy --size 8", "rows", 5000, bits),
    ("select a.npy --size 8", "columns", 100, columns),
    ("imax fit a.npy b.npy --classes 10 --student softmax", "rows", 10_000, views),
)


def run(command: str, files: Callable[[int], dict], size: int) -> tuple[float, float]:
    """Return the seconds and the peak memory in MB of a command on two threads."""
    with tempfile.TemporaryDirectory() as folder:
        for name, item in files(size).items():
            if isinstance(item, np.ndarray):
                np.save(Path(folder, name), item)
            else:
                item.save(Path(folder, f"{name}.npz"))
        threads = [] if command.startswith("energies") else ["--threads", "2"]
        arguments = [*command.format(size).split(), *threads]
        return measure_process(sys.executable, "-m", "olmcore", *arguments, cwd=folder)


def rows(large: bool) -> Iterator[Row]:
    """Yield a row for each command, if `large`."""
    for command, what, size, files in CASES if large else ():
        usual, tenfold = map(partial(run, command, files), (size, 10 * size))
        note = f"{usual[0]:.1f} s at {size:,}; memory {usual[1]:.0f} to {tenfold[1]:.0f} MB"
        yield Row(f"`{command.format('N')}`, {10 * size:,} {what}", tenfold[0], note=note)


if __name__ == "__main__":
    main(rows)
