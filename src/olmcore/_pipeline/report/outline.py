"""The order of the page, from workflow/report.yaml: which claims stand beside which figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from olmcore._pipeline.claim import DIFFERENCES, Claim

_OUTCOMES = ("differs", "undecided", "reproduced", "not run")


@dataclass
class Section:
    """Figures, by name, and the claims that they bear on."""

    title: str
    figures: list[str]
    claims: list[Claim] = field(default_factory=list)


@dataclass(frozen=True)
class Chapter:
    """A paper, or our own work."""

    key: str
    title: str
    byline: str
    sections: list[Section]


def chapters(
    outline: Mapping[str, Any], claims: Sequence[Claim], figures: Sequence[str]
) -> list[Chapter]:
    """Share out claims and figures. What the outline does not place goes into a last section."""
    found, left, undrawn = [], sorted(claims, key=_weight), list(figures)
    for key, chapter in outline.get("chapters", {}).items():
        sections = []
        for entry in chapter["sections"]:
            # Our own questions wait for our own chapter, even where a paper's pattern fits.
            own = [
                claim
                for claim in left
                if any(fnmatchcase(claim.id, pattern) for pattern in entry.get("claims", []))
                and (claim.source != "beyond" or key == "beyond")
            ]
            drawn = [name for name in entry.get("figures", []) if name in undrawn]
            left = [claim for claim in left if claim not in own]
            undrawn = [name for name in undrawn if name not in drawn]
            if own or drawn:
                sections.append(Section(entry["title"], drawn, own))
        if sections:
            found.append(Chapter(key, chapter["title"], chapter.get("byline", ""), sections))
    if left or undrawn:
        title = "Other results" if found else "Figures"
        found.append(Chapter("figures", title, "", [Section("", undrawn, left)]))
    return found


def findings(outline: Mapping[str, Any], claims: Sequence[Claim]) -> list[dict[str, Any]]:
    """Return those of the outline's findings whose claims came out as they say in this run."""
    outcomes = {claim.id: claim.outcome for claim in claims}
    return [
        entry for entry in outline.get("findings", []) if entry["if"].items() <= outcomes.items()
    ]


def _weight(claim: Claim) -> tuple[int, int]:
    """Put first what matters most: a conclusion that fails."""
    kinds = list(DIFFERENCES)
    return _OUTCOMES.index(claim.outcome), kinds.index(claim.difference) if claim.difference else 0
