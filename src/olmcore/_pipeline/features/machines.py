"""Step: both sides of the feature bound, on small exponential families of spins."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
from numpy.typing import ArrayLike

from olmcore._engine.job import Job
from olmcore._engine.tables import Row
from olmcore._native.seeds import stream
from olmcore.ising._model import spin_states
from olmcore.measures._features import Array, feature_bound


def run(job: Job) -> None:
    families = _families(job.params["spins"])
    rows = [
        *_random_machines(families, job.params["machines"], job.seed),
        *_turning(families["halves"]),
        *_cooling(families["pairs"], job.params["spins"]),
    ]
    job.write_table("bound", rows)


def _families(n_spins: int) -> dict[str, Array]:
    """Return the features of every state, for each family."""
    s = spin_states(n_spins)
    first, second = np.triu_indices(n_spins, 1)
    return {
        "magnetisation": s.sum(axis=1, keepdims=True),
        "halves": np.column_stack([half.sum(axis=1) for half in np.array_split(s, 2, axis=1)]),
        "ring": np.column_stack([s.sum(axis=1), (s * np.roll(s, 1, axis=1)).sum(axis=1)]),
        "pairs": s[:, first] * s[:, second],
    }


def _random_machines(families: dict[str, Array], count: int, seed: int) -> Iterator[Row]:
    for family, phi in families.items():
        rng, size = stream(seed, family), phi.shape[1]
        for _ in range(count):
            g = rng.normal(size=size)
            # Scaled so that g . phi has a spread from a tenth of a nat to several.
            spread = np.exp(rng.uniform(np.log(0.1), np.log(6)))
            for kind, parameters in (("generic", g), ("signs", np.sign(g)), ("mirrored", [g, -g])):
                scale = spread / (phi @ np.atleast_2d(parameters)[0]).std()
                yield _row("random", family, kind, None, phi, scale * np.array(parameters))


def _turning(phi: Array) -> Iterator[Row]:
    """Turn g at a fixed length. Levels merge only where g2/g1 is a ratio of small numbers."""
    largest = int(phi.max())
    ratios = {p / q for q in range(1, largest + 1) for p in range(q + 1)}
    # Steps of an irrational size pass between all such ratios.
    for ratio in sorted({*ratios, *np.arange(0, 1, 0.01 * np.sqrt(2)).tolist()}):
        kind = "rational" if ratio in ratios else "generic"
        yield _row(
            "turning", "halves", kind, ratio, phi, np.array([1, ratio]) / (2 * np.hypot(1, ratio))
        )


def _cooling(phi: Array, n_spins: int) -> Iterator[Row]:
    """The ferromagnet, at J n from 0.05 to 4."""
    for strength in np.linspace(0.05, 4, 40):
        g = np.full(phi.shape[1], strength / n_spins)
        yield _row("cooling", "pairs", "signs", strength, phi, g)


def _row(scan: str, family: str, kind: str, x: float | None, phi: Array, g: ArrayLike) -> Row:
    bound = feature_bound(phi, g)
    return {"scan": scan, "family": family, "kind": kind, "control": x, **asdict(bound)}
