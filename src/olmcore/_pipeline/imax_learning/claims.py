"""Step: whether the finite-N learner finds the teachers, and what it finds where there are none.

The paper has no such learner. The limits on R were set beforehand, from an independent
implementation at N = 100.
"""

import math
from collections.abc import Iterator
from functools import partial

import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.claim import Claim, not_run, qualitative, read_as, write_claims

MNIST_CLASSES = 16
NO_SUCH_LEARNER = "The paper has no learner at finite N, so this is a test of ours."


# By scenario: its teachers, the alpha at which it is tested, and the least overlap that passes.
ACCEPTANCE = {
    "two_kappa_05": ("two classes cut at 0.5", 10, 0.93),
    "two_kappa_1": ("two classes cut at 1", 15, 0.93),
    "three_diagonal": ("three classes cut at -1.21 and 1.21", 15, 0.95),
}
_READINGS = {"imax.learner.independent_views": {"undecided": "the verdict flips between seeds."}}

# The paper has no learner at finite N.
_beyond = partial(qualitative, kind="trained", source="beyond")
_not_run = partial(not_run, kind="trained", source="beyond")


def run(job: Job) -> None:
    runs = job.read_table("runs")
    threshold = job.read_table("scores").assign(method="threshold")
    halves = pd.concat([threshold, job.read_table("methods")])
    claims = [*_acceptance(runs), _overfitting(runs), *_halves(halves)]
    write_claims(job.output("claims"), read_as(claims, _READINGS))


def _halves(scores: pd.DataFrame) -> Iterator[Claim]:
    rows = scores[scores["n_classes"] == MNIST_CLASSES].set_index("method")
    shared = (rows["held_out_information"] / math.log(2)).to_dict()
    sides = rows[["left_digit_information", "right_digit_information"]]
    digit = (sides.min(axis=1) / math.log(2)).to_dict()
    softmax, rival = shared.get("softmax", math.nan), shared.get("cca_kmeans", math.nan)
    for name, words, value, least, measure in [
        ("shared", "share 2.3 bits", softmax, 2.3, "Held-out bits"),
        ("digit", "each hold 1.7 bits about the digit", digit.get("softmax", 0), 1.7, "The lesser"),
        (
            "beats_cca",
            "share more than CCA with k-means finds",
            softmax - rival,
            0,
            "The lead in bits",
        ),
    ]:
        id = f"imax.softmax.{name}"
        claim = f"On MNIST's halves, {MNIST_CLASSES} softmax classes {words}."
        if rows.empty:
            remedy = f"Add {MNIST_CLASSES} to imax_learning.mnist.classes."
            yield _not_run(id, claim, remedy=remedy)
        else:
            yield _beyond(id, claim, value, paper="", measure=measure, at_least=least)


def _acceptance(runs: pd.DataFrame) -> Iterator[Claim]:
    paper = "the structure in the data is recognized by mutual information maximization"
    for scenario, (teachers, alpha, overlap) in ACCEPTANCE.items():
        id = f"imax.learner.{scenario}"
        claim = f"The learner finds teachers with {teachers} from {alpha} N pairs."
        rows = runs[(runs["scenario"] == scenario) & (runs["alpha"] == alpha)]
        if rows.empty:
            remedy = f"Add {alpha} to imax_learning.alphas."
            yield _not_run(id, claim, paper=paper, remedy=remedy)
            continue
        yield _beyond(
            id,
            claim,
            rows["overlap"].median(),
            paper=paper,
            measure=f"Median overlap R of {len(rows)} runs at N = {rows['n_features'].iloc[0]}",
            at_least=overlap,
            note=NO_SUCH_LEARNER,
        )


def _overfitting(runs: pd.DataFrame) -> Claim:
    id, alpha = "imax.learner.independent_views", 2
    claim = f"From {alpha} N pairs of independent views, training gains nearly a full bit."
    paper = "1 bit is attainable up to alpha = 11.0"
    rows = runs[(runs["scenario"] == "two_random") & (runs["alpha"] == alpha)]
    if rows.empty:
        remedy = f"Add {alpha} to imax_learning.alphas."
        return _not_run(id, claim, paper=paper, remedy=remedy)
    held_out = rows["held_out_information"].median() / math.log(2)
    return _beyond(
        id,
        claim,
        rows["information"].median() / math.log(2),
        paper=paper,
        measure="Median training information in bits",
        at_least=0.95,
        reason="The learner stops at a local maximum, where the theory takes the global one.",
        note=f"On held-out pairs it is {held_out:.3f}. {NO_SUCH_LEARNER}",
    )
