"""Selection of variables: scoring every subset against NumPy, and a search on a wide table."""

import itertools
import json
import math
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from _harness import Row, in_turns, main, measure_process, reduced_mnist, seconds_by_path

# isort: split
import numpy as np

from olmcore.measures import sample_relevance, select_variables


def numpy_best(table, size):
    """The highest H[k]. Keys extend their parent's, and are counted directly if they are few."""
    n_rows, n_letters = len(table), int(table.max()) + 1
    is_dense = n_letters**size <= 4 * n_rows
    columns = np.ascontiguousarray(table.T, np.intp if is_dense else np.uint32)
    is_new, best = np.ones(n_rows + 1, bool), 0.0
    for parent in itertools.combinations(range(len(columns) - 1), size - 1):
        prefix = 0
        for column in parent:
            prefix = (prefix + columns[column]) * n_letters
        for column in columns[parent[-1] + 1 :]:
            keys = prefix + column
            if is_dense:
                counts = np.bincount(keys)
            else:
                keys.sort()
                np.not_equal(keys[1:], keys[:-1], out=is_new[1:-1])
                starts = is_new.nonzero()[0]
                counts = starts[1:] - starts[:-1]
            mass = np.bincount(counts, counts)
            shares = mass[mass > 0] / n_rows
            best = max(best, -shares @ np.log(shares))
    return best


def our_best(table, size):
    found = select_variables(table, size, method="exhaustive", n_random=0, threads=1)
    return found.subsets[0].relevance


def alignment(rng):
    """7,500 rows of 31 sites and 21 letters, from conserved sites to nearly even ones."""
    odds = [rng.dirichlet(np.full(21, spread)) for spread in rng.uniform(0.03, 1, 31)]
    return np.array([rng.choice(21, 7500, p=each) for each in odds], np.uint8).T


def planted(rng, n_rows, n_letters):
    """1,000 columns of noise, but for 12 whose joint states follow Zipf's law."""
    table = rng.integers(n_letters, size=(n_rows, 1000), dtype=np.uint8)
    columns, odds = rng.choice(1000, 12, replace=False), 1 / np.arange(1, 501)
    states = rng.integers(n_letters, size=(500, 12))
    table[:, columns] = states[rng.choice(500, n_rows, p=odds / odds.sum())]
    return table, sample_relevance(table[:, columns]).relevance


def rows(large: bool) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    letters, bits = alignment(rng), reduced_mnist()[:10_000, 48:96]
    for kind, table, size in (
        ("sites", letters, 4),
        ("bits", bits, 3),
        *[("sites", letters, 5)] * large,
    ):
        found = {}
        seconds, peer_seconds = in_turns(
            lambda: found.update(ours=our_best(table, size)),  # noqa: B023
            lambda: found.update(peer=numpy_best(table, size)),  # noqa: B023
            turns=3,
        )
        assert math.isclose(found["ours"], found["peer"]), found
        work = f"every subset of {size} of {table.shape[1]} {kind}, {len(table):,} rows"
        paths = seconds_by_path(partial(our_best, table, size), 3)
        yield Row(work, seconds, "NumPy", peer_seconds, paths)

    with tempfile.TemporaryDirectory() as folder:
        path, output = Path(folder) / "table.npy", Path(folder) / "found.json"
        for n_rows, n_letters in ((5000, 2), *[(5000, 21), (50_000, 2)] * large):
            table, relevance = planted(rng, n_rows, n_letters)
            np.save(path, table)
            command = ["select", str(path), "--size", "12", "--threads", "2", "-o", str(output)]
            seconds, peak = measure_process(sys.executable, "-m", "olmcore", *command)
            reached = json.loads(output.read_text())["subsets"][0]["relevance"]
            yield Row(
                f"`olmcore select`, 12 of 1,000 columns, {n_rows:,} rows, {n_letters} letters",
                seconds,
                note=f"2 threads, {peak:.0f} MB; H[k] = {reached:.3f}, planted {relevance:.3f}",
            )


if __name__ == "__main__":
    main(rows)
