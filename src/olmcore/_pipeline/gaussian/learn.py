"""Step: Gaussian machines learn synthetic data and grey MNIST, beside their closed form."""

from collections.abc import Iterator

import numpy as np

from olmcore._engine.job import Job
from olmcore._engine.tables import Row
from olmcore._native.seeds import derive_seed, stream
from olmcore._pipeline.data.images import read_images
from olmcore.data._datasets.mnist import as_grey
from olmcore.gaussian._fit import ascend, solve
from olmcore.gaussian._machine import GaussianMachine, log_likelihood
from olmcore.gaussian._moments import Moments
from olmcore.gaussian._relevance import exact_relevance, sampled_relevance

_WHITE = 255
# The synthetic data have variances 7.5/k along random axes. Seven are above 1, and none is at 1,
# where the ascent would be at its slowest.
_SYNTHETIC_VARIANCES = 7.5 / np.arange(1, 31)
_SYNTHETIC_SAMPLES = 10_000


def run(job: Job) -> None:
    learning: list[Row] = []
    components: list[Row] = []
    steps, rate, snapshots = (job.params[key] for key in ("steps", "learning_rate", "snapshots"))
    for dataset, moments in (("synthetic", _synthetic(job.seed)), ("mnist", _grey_mnist(job))):
        for n in job.params["hidden"]:
            key: Row = {"dataset": dataset, "n_hidden": n}
            trajectory = ascend(moments, n, steps, rate, snapshots, stream(job.seed, dataset, n))
            best = solve(moments, n)
            limits = {f"best_{name}": value for name, value in _measure(best, moments).items()}
            for step, machine in zip(trajectory.steps, trajectory.snapshots, strict=True):
                seed, n_samples = derive_seed(job.seed, dataset, n, step), job.params["samples"]
                relevance = {
                    "n_samples": n_samples,
                    "sampled_relevance": sampled_relevance(machine, n_samples, seed=seed),
                    "relevance": exact_relevance(n),
                }
                learning.append(
                    key | {"step": step} | _measure(machine, moments) | relevance | limits
                )
            components += [key | row for row in _components(trajectory.final, best, moments)]
    job.write_table("learning", learning)
    job.write_table("components", components)


def _synthetic(seed: int) -> Moments:
    rng, size = stream(seed, "synthetic data"), len(_SYNTHETIC_VARIANCES)
    axes = np.linalg.qr(rng.normal(size=(size, size)))[0]
    noise = rng.normal(size=(_SYNTHETIC_SAMPLES, size)) * np.sqrt(_SYNTHETIC_VARIANCES)
    return Moments.of(noise @ axes + rng.normal(size=size))


def _grey_mnist(job: Job) -> Moments:
    """Grey levels run from 0 to 1."""
    images = read_images(job, as_grey)
    levels = Moments.of(images.reshape(len(images), -1))
    return Moments(levels.mean / _WHITE, levels.covariance / _WHITE**2)


def _measure(machine: GaussianMachine, moments: Moments) -> dict[str, float]:
    return {
        "log_likelihood": log_likelihood(machine, moments),
        "resolution": machine.resolution,
        "information": machine.information,
    }


def _components(trained: GaussianMachine, best: GaussianMachine, moments: Moments) -> Iterator[Row]:
    triples = zip(
        moments.components[0], trained.singular_values, best.singular_values, strict=False
    )
    for rank, (eigenvalue, value, best_value) in enumerate(triples, 1):
        yield {
            "rank": rank,
            "eigenvalue": eigenvalue,
            "squared_singular_value": value**2,
            "best_squared_singular_value": best_value**2,
        }
