"""results/index.html: the verdicts and every figure, on one page that needs no other file."""

import base64
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args
from urllib.parse import quote

import jinja2

from olmcore._engine.job import Job
from olmcore._engine.provenance import provenance_path, read_provenance
from olmcore._pipeline.claim import Claim, Verdict, read_claims
from olmcore._pipeline.report.shown import shown_table
from olmcore._storage.atomic import write_text

_TEMPLATE = Path(__file__).with_name("index.html.j2")
_STYLE = Path(__file__).with_name("index.css")


@dataclass(frozen=True)
class _Figure:
    name: str
    title: str
    paragraphs: list[str]
    image: str
    files: list[Path]
    tables: list[Path]


def run(job: Job) -> None:
    """Write the page. With no claims, as in a user's study, it holds tables and figures."""
    page = job.output("page")
    claims = read_claims(job.inputs.get("claims", []))
    captions = {path.stem: path for path in job.inputs.get("captions", [])}
    figures = [_describe(png, captions.get(png.stem)) for png in job.inputs.get("figures", [])]

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "link": lambda path: quote(Path(os.path.relpath(path, page.parent)).as_posix()),
        "provenance": provenance_path,
        "cell": _cell,
    }
    counts = Counter(claim.verdict for claim in claims)
    text = environment.from_string(_TEMPLATE.read_text(encoding="utf-8")).render(
        title=job.params["title"],
        quick=job.params["quick"],
        style=_STYLE.read_text(encoding="utf-8"),
        counts={verdict: counts[verdict] for verdict in get_args(Verdict)},
        missed=sum(claim.misses_reference for claim in claims),
        references=sum(claim.reference is not None for claim in claims),
        groups=_grouped(claims),
        claims_tables=job.inputs.get("table", []),
        shown=list(map(shown_table, job.params.get("shown", []), job.inputs.get("shown", []))),
        figures=figures,
        tables=job.inputs.get("tables", []),
    )
    write_text(page, text + "\n")


def _describe(png: Path, caption: Path | None) -> _Figure:
    """Gather a figure. A caption is paragraphs of plain text, of which the first is its title."""
    text = caption.read_text(encoding="utf-8") if caption else png.stem
    title, *paragraphs = (" ".join(part.split()) for part in text.strip().split("\n\n"))
    sources = (Path(source.path) for source in read_provenance(png).inputs if not source.bundled)
    return _Figure(
        name=png.stem,
        title=title,
        paragraphs=paragraphs,
        image=base64.b64encode(png.read_bytes()).decode(),
        files=[png, png.with_suffix(".pdf")],
        tables=[path for path in sources if path.suffix == ".csv"],
    )


def _grouped(claims: Sequence[Claim]) -> dict[str, list[Claim]]:
    """Group claims by their ids, with what was not reproduced first in each group."""
    groups: dict[str, list[Claim]] = {}
    for claim in claims:
        groups.setdefault(claim.id.rpartition(".")[0], []).append(claim)
    return {
        name: sorted(rows, key=lambda claim: claim.verdict == "reproduced")
        for name, rows in groups.items()
    }


def _cell(value: float | str | None, digits: int = 10) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return f"{value:,}" if isinstance(value, int) else value or ""
