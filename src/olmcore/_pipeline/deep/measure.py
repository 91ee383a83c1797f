"""Step: H[s], H[k] and m_k of each layer, for cut and for sampled states."""

import warnings

from olmcore._engine.job import Job
from olmcore._engine.tables import as_rows
from olmcore._errors import OlmcoreWarning
from olmcore._pipeline.deep.digits import read_digits
from olmcore.rbm._deep import DBN

_NULLS, _HALVES = 2, 20
# Below this H[k], so few states repeat that an exponent only counts them.
_LEAST_RELEVANCE = 0.1


def run(job: Job) -> None:
    network, digits = DBN.load(job.input("model")), read_digits(job)
    layers, frequencies = [], []
    for states in ("cut", "sampled"):
        # A wide layer gives each digit its own state, which the table shows.
        with warnings.catch_warnings(action="ignore", category=OlmcoreWarning):
            curve = network.relevance(
                digits,
                sampled=states == "sampled",
                independent=True,
                n_null=_NULLS,
                n_subsamples=_HALVES,
                seed=job.seed,
                threads=job.threads,
            )
        for number, layer in enumerate(curve.results, 1):
            assert layer.subsample is not None
            keys = {"states": states, "layer": number, "n_hidden": layer.n_variables}
            fit = layer.power_law._computed if layer.relevance >= _LEAST_RELEVANCE else None
            layers.append(
                keys
                | {
                    "n_samples": layer.n_samples,
                    "resolution": layer.resolution,
                    "resolution_error": layer.subsample.resolution_sd,
                    "relevance": layer.relevance,
                    "relevance_error": layer.subsample.relevance_sd,
                    "max_relevance": layer.max_relevance,
                    "null_resolution": layer.null and layer.null.resolution,
                    "null_relevance": layer.null and layer.null.relevance,
                    "exponent": fit and fit.exponent,
                    "exponent_error": fit and fit.exponent_error,
                    "exponent_caveat": fit and fit.reason,
                }
            )
            frequencies += as_rows(
                keys, frequency=layer.frequencies, multiplicity=layer.multiplicities
            )
    job.write_table("layers", layers)
    job.write_table("frequencies", frequencies)
