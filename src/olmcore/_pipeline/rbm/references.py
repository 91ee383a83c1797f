"""Reference values for what the RBM figures rest on: reduced MNIST, and the limiting curves."""

from collections.abc import Iterator

import pandas as pd
from scipy.interpolate import CubicSpline

from olmcore._engine.job import Job
from olmcore._numerics import entropy
from olmcore._pipeline.claim import Claim, numeric, write_claims
from olmcore._pipeline.data.prepared import Bits, load_prepared
from olmcore.measures._sample import sample_relevance

# (n, H[s]): the ideal h[E], and (N, H[s]): the bound on H[k].
_IDEAL = {(12, 5): 2.380480, (24, 5): 2.595913, (24, 10): 2.971996, (24, 14): 2.456033}
_BOUND = {
    (60000, 6): 5.7129,
    (60000, 7): 5.3740,
    (60000, 8): 4.6712,
    (60000, 9): 3.6884,
    (60000, 10): 2.3683,
}


def run(job: Job) -> None:
    """Check the prepared data, and the curves at whichever reference points the table holds."""
    claims = [
        *reduced_mnist(load_prepared(job.input("data")), job.params["at_paper_settings"]),
        *limiting_curves(job.read_table("limits")),
    ]
    write_claims(job.output("claims"), claims)


def reduced_mnist(bits: Bits, at_paper_settings: bool) -> Iterator[Claim]:
    """Check the 12 x 12 binary images."""
    sample = sample_relevance(bits)
    means = bits.mean(axis=0)
    independent = -entropy(means) - entropy(1 - means)
    for name, claim, computed, reference, tolerance in [
        ("ones", "Pixels that are on", int(bits.sum()), 1767611, 0),
        ("states", "Distinct images", sample.n_states, 57904, 0),
        ("resolution", "H[s] of the images, in nats", sample.resolution, 10.923691410, 1e-8),
        ("relevance", "H[k] of the images, in nats", sample.relevance, 0.308905862, 1e-8),
        ("independent", "Log-likelihood of independent pixels", independent, -53.778, 1e-3),
    ]:
        yield numeric(
            f"relevance.mnist.{name}",
            claim,
            computed,
            reference=reference,
            tolerance=tolerance,
            at_paper_settings=at_paper_settings,
        )


def limiting_curves(limits: pd.DataFrame) -> Iterator[Claim]:
    """Check the curves as they are drawn, so the tolerances allow for interpolating them."""
    for curve, size_column, claim, references, tolerance in [
        ("ideal", "n_hidden", "Ideal h[E] for n = {} at H[s] = {}", _IDEAL, 1e-5),
        ("bound", "n_samples", "Bound on H[k] for N = {:,} at H[s] = {}", _BOUND, 1e-3),
    ]:
        for (size, resolution), reference in references.items():
            rows = limits[(limits["curve"] == curve) & (limits[size_column] == size)]
            if len(rows):
                computed = CubicSpline(rows["resolution"], rows["relevance"])(resolution)
                yield numeric(
                    f"relevance.limits.{curve}_{size}_at_{resolution}",
                    claim.format(size, resolution),
                    float(computed),
                    reference=reference,
                    tolerance=tolerance,
                )
