"""Counting verdicts, with the papers' claims, our own questions and our checks apart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from olmcore._pipeline.claim import DIFFERENCES, Claim

# By the first word of a claim's id.
PAPERS = {"relevance": "The relevance paper", "imax": "The mutual information paper"}
OUTCOMES = ("reproduced", "differs", "undecided", "not run")


@dataclass(frozen=True)
class Score:
    """How many of some claims have each outcome, and how those that differ do."""

    key: str
    title: str
    outcomes: dict[str, int]
    differences: dict[str, int]

    @property
    def total(self) -> int:
        """The number of claims."""
        return sum(self.outcomes.values())

    def __str__(self) -> str:
        words = {"reproduced": "reproduced", "differs": "differ"}
        if self.key == "beyond":
            words = {"reproduced": "hold", "differs": "do not"}
        if self.key == "check":
            words = {"reproduced": "met", "differs": "missed"}
        parts = {name: f"{n} {words.get(name, name)}" for name, n in self.outcomes.items() if n}
        if n_failed := self.differences.get("conclusion"):
            parts["differs"] += f" ({n_failed} in a conclusion)"
        return f"{self.title}: {', '.join(parts.values())}."


def scores(claims: Sequence[Claim]) -> list[Score]:
    """Return a score for each paper, for our own questions and for our checks, if they have any."""
    groups: dict[str, list[Claim]] = {key: [] for key in (*PAPERS, "beyond", "check")}
    for claim in claims:
        key = claim.id.partition(".")[0] if claim.source == "paper" else claim.source
        groups.setdefault(key, []).append(claim)
    titles = PAPERS | {"beyond": "Our own questions", "check": "Checks of olmcore itself"}
    return [_score(key, titles.get(key, key), rows) for key, rows in groups.items() if rows]


def _score(key: str, title: str, claims: Sequence[Claim]) -> Score:
    outcomes = Counter(claim.outcome for claim in claims)
    kinds = Counter(c.difference for c in claims if c.outcome == "differs" and c.source == "paper")
    differences: dict[str, int] = {kind: kinds[kind] for kind in DIFFERENCES if kinds[kind]}
    return Score(key, title, {name: outcomes[name] for name in OUTCOMES}, differences)


def remedies(claims: Iterable[Claim]) -> dict[str, int]:
    """Return each way to run what was not run, with the number of claims that wait for it."""
    return Counter(claim.note for claim in claims if claim.verdict == "not run")
