"""The pairwise models' reference values, and whether they sit near their peak of relevance."""

import math
from collections.abc import Iterator
from functools import partial

import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.claim import Claim, Kind, Source, not_run, numeric, qualitative, write_claims
from olmcore._pipeline.data.votes_state import read_remedy

_MODELS = {
    "ussc": "the Supreme Court's votes",
    "ussc_symmetric": "the symmetrised votes",
    "mnist9": "the 3 x 3 MNIST patch",
}
_CHECKED = ("independent_entropy", "resolution", "data_entropy", "captured")
# Entropies are in bits.
_REFERENCES = {
    "ussc": (8.423211, 4.729812, 4.411846, 0.9207),
    "ussc_symmetric": (9, 5.066362, 4.852014, 0.9483),
}
_STATEMENTS: dict[str, tuple[str, Kind, Source]] = {
    "independent_entropy": ("Entropy of independent units fitted to {}, in bits", "exact", "check"),
    "resolution": ("Entropy of the pairwise model of {}, in bits", "exact", "check"),
    "data_entropy": ("Entropy of {}, in bits", "exact", "check"),
    "captured": ("Share of the multi-information that pairs capture in {}", "exact", "check"),
    "near_peak": ("The pairwise model of {} sits near its peak of relevance", "exact", "beyond"),
    "beats_null": ("The model of {} is nearer its peak than shuffled data's", "trained", "beyond"),
}


def run(job: Job) -> None:
    remedy = read_remedy(job.input("state"))
    claims: list[Claim] = []
    for model in _MODELS:
        if remedy and model.startswith("ussc"):
            for name, (_, kind, source) in _STATEMENTS.items():
                claims.append(
                    not_run(*_named(model, name), kind=kind, remedy=remedy, source=source)
                )
        else:
            fits = job.read_table(f"fits_{model.removesuffix('_symmetric')}")
            claims += judge(model, fits[fits["model"] == model].set_index("shuffle"))
    write_claims(job.output("claims"), claims)


def judge(model: str, fits: pd.DataFrame) -> Iterator[Claim]:
    """Yield the claims about one model, from its fits to the data (0) and to their shuffles."""
    real = fits.iloc[0]
    for name, reference in zip(_CHECKED, _REFERENCES.get(model, ()), strict=False):
        scale, tolerance = (1, 1e-4) if name == "captured" else (math.log(2), 1e-6)
        yield numeric(
            *_named(model, name),
            real[name] / scale,
            reference=reference,
            tolerance=tolerance,
        )
    height = fits["relevance"] / fits["peak_relevance"]
    own, null = height.iloc[0], height.iloc[1:]
    ask = partial(qualitative, source="beyond", paper="not stated: the paper fits no such model")
    yield ask(
        *_named(model, "near_peak"),
        own,
        measure="Its relevance at J = 1, as a share of its peak's",
        at_least=0.9,
        note=f"The peak is at J = {real['peak_coupling']:.2f}. "
        f"Pairs capture {real['captured']:.3f} of the multi-information.",
    )
    yield ask(
        *_named(model, "beats_null"),
        (1 + (null >= own).sum()) / len(height),
        kind="trained",
        measure="The share of the models, its own included, that come as near",
        at_most=0.05,
        note=f"The {len(null)} shuffles reach {null.min():.2f} to {null.max():.2f} of their "
        f"peaks, which lie at J = {fits['peak_coupling'].iloc[1:].median():.2g} in the median.",
    )


def _named(model: str, name: str) -> tuple[str, str]:
    return f"relevance.pairwise.{model}_{name}", _STATEMENTS[name][0].format(_MODELS[model])
