"""Whether a fit needs a penalty, and which: that under which held-out rows are predicted best.

Folds are fitted and scored by the pseudo-likelihood, which needs no ln Z. A penalty is a Gaussian
prior on the couplings, so the one that suits a fold is scaled by the ratio of the sizes.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from olmcore._montecarlo.rows import Rows
from olmcore._montecarlo.splits import Split
from olmcore.ising._model import Bits
from olmcore.ising._pairwise.errors import inflation
from olmcore.ising._pairwise.problem import Problem
from olmcore.ising._pairwise.pseudo import PseudoLikelihood
from olmcore.ising._pairwise.sample import gather

# A plain fit overfits if its own rows flatter it by more than this, in nats a row.
_MAX_OPTIMISM = 0.1
# Penalties fall by this factor, from one that leaves no coupling to a prior of width 2.
_STRONGEST, _FACTOR, _WIDEST_PRIOR, _WEAKEST = 30.0, math.sqrt(10), 2.0, 1e-8
_FOLDS, _STEPS = 5, 15
# Large tables need fewer folds: rows times columns squared are kept to about this.
_WORK, _FEWEST_ROWS, _MOST_ROWS = 2e9, 2**13, 2**16


def overfitting_cause(problem: Problem, bits: Bits, rows: Rows) -> str | None:
    """Say why the plain fit would overfit, if it would. Its optimism is Akaike's."""
    sample, terms = problem.sample, problem.terms
    if sample.is_law:
        return None
    means = problem.observed.moments[: terms.n_spins]
    size = sample.size / max(float(np.mean(inflation(bits, rows, lambda spins: spins - means))), 1)
    if terms.size <= _MAX_OPTIMISM * size:
        return None
    return f"The plain fit would overfit {terms.size:,} parameters to {size:,.0f} independent rows"


def choose_penalty(
    problem: Problem, bits: Bits, rows: Rows, seed: int, threads: int
) -> tuple[Problem, str]:
    """Return the problem with a penalty, and how it was found. Fields are only kept finite."""
    sample, n = problem.sample, problem.terms.n_spins
    if sample.is_law or rows.n_units < 2:
        # Nothing can be held out. The rarest row tells the least size of the data.
        weakest = _rounded(float(sample.shares.min()))
        return replace(problem, l2=weakest, l2_fields=weakest), "taken from the rarest row"
    most = np.clip(_WORK / n**2, _FEWEST_ROWS, _MOST_ROWS)
    if (share := most / len(sample.shares)) < 0.8 and rows.n_units * share >= _FOLDS:
        part = rows.split(share, seed)
        bits, rows = bits[part.held_out], rows.take(part.held_out, part.held_out_weights)
    splits = rows.folds(_FOLDS, seed)[: max(int(most / min(len(bits), len(sample.shares))), 1)]
    penalties: list[float] = []
    scores: list[float] = []
    for found in zip(*(_path(problem, bits, split, threads) for split in splits), strict=True):
        penalties.append(found[0][0])
        scores.append(sum(score for _, score in found))
        if (best := int(np.argmax(scores))) < len(scores) - 2:
            break
    l2 = penalties[best]
    if 0 < best < len(scores) - 1:
        # The top of the parabola through the best and its neighbours.
        before, top, after = scores[best - 1 : best + 2]
        l2 *= _FACTOR ** ((before - after) / (2 * (2 * top - before - after)))
    chosen = replace(problem, l2=_rounded(l2), l2_fields=_rounded(1 / sample.size))
    return chosen, "chosen by cross-validation"


def _path(whole: Problem, bits: Bits, split: Split, threads: int) -> Iterator[tuple[float, float]]:
    """Yield ever weaker penalties for the `whole`, each with the score that it gives this fold."""
    train, test = (
        gather(bits[index], weights, whole.sample.is_symmetric)
        for index, weights in zip(split[:2], split[2:], strict=True)
    )
    fold = replace(whole, sample=train, l2_fields=1 / train.size)
    fitted, held = (PseudoLikelihood(part, whole.terms, threads) for part in (train, test))
    l2, parameters = _STRONGEST, fold.independent()
    while l2 >= max(1 / (whole.sample.size * _WIDEST_PRIOR**2), _WEAKEST):
        parameters = fitted.climb(
            fold, parameters, l2 * whole.sample.size / train.size, fold.l2_fields, _STEPS
        )
        yield l2, held.mean(parameters) * test.size
        l2 /= _FACTOR


def _rounded(l2: float) -> float:
    """Keep two digits, so that the value as printed gives the same fit."""
    return float(f"{max(l2, _WEAKEST):.2g}")
