"""results/index.html: a replication report, or a study's results, on a page that stands alone."""

import base64
import io
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import yaml
from PIL import Image

from olmcore._engine.job import Job
from olmcore._engine.provenance import provenance_path, read_provenance
from olmcore._pipeline.claim import DIFFERENCES, read_claims
from olmcore._pipeline.report.analyses import shown_analyses
from olmcore._pipeline.report.outline import chapters, findings
from olmcore._pipeline.report.score import remedies, scores
from olmcore._pipeline.report.shown import shown_table
from olmcore._storage.atomic import write_text

_THUMBNAIL = (760, 400)
_TEMPLATE = Path(__file__).with_name("index.html.j2")
_STYLE = Path(__file__).with_name("index.css")


def run(job: Job) -> None:
    """Write the page. With no claims, as in a user's study, it holds tables and figures."""
    page = job.output("page")
    claims = read_claims(job.inputs.get("claims", []))
    captions = {path.stem: path for path in job.inputs.get("captions", [])}
    pngs = job.inputs.get("figures", [])
    figures = {png.stem: _describe(png, captions.get(png.stem)) for png in pngs}
    outline = yaml.safe_load(job.input("outline").read_bytes()) if job.inputs.get("outline") else {}

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "link": lambda path: quote(Path(os.path.relpath(path, page.parent)).as_posix()),
        "provenance": provenance_path,
        "cell": _cell,
        "typeset": lambda text: text.replace(" +- ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}"),
        "thumbnail": _thumbnail,
    }
    text = environment.from_string(_TEMPLATE.read_text(encoding="utf-8")).render(
        title=job.params["title"],
        quick=job.params["quick"],
        style=_STYLE.read_text(encoding="utf-8"),
        scores=scores(claims),
        remedies=remedies(claims),
        differences=DIFFERENCES,
        missed=sum(claim.misses_reference for claim in claims),
        findings=[found for found in findings(outline, claims) if found["figure"] in figures],
        chapters=chapters(outline, claims, list(figures)),
        claims_tables=job.inputs.get("table", []),
        shown=list(map(shown_table, job.params.get("shown", []), job.inputs.get("shown", []))),
        notes=[part for path in job.inputs.get("notes", []) for part in _paragraphs(path)],
        analyses=shown_analyses(job.params.get("cases", []), job.inputs.get("analysed", [])),
        figures=figures,
        tables=job.inputs.get("tables", []),
    )
    write_text(page, text + "\n")


def _paragraphs(path: Path) -> list[str]:
    text = path.read_text(encoding="utf-8")
    return [" ".join(part.split()) for part in text.strip().split("\n\n")]


def _describe(png: Path, caption: Path | None) -> dict[str, Any]:
    """Gather a figure. A caption is paragraphs of plain text, of which the first is its title."""
    title, *paragraphs = _paragraphs(caption) if caption else [png.stem]
    sources = (Path(source.path) for source in read_provenance(png).inputs if not source.bundled)
    return {
        "title": title,
        "paragraphs": paragraphs,
        "image": base64.b64encode(png.read_bytes()).decode(),
        "files": [png, png.with_suffix(".pdf")],
        "tables": [path for path in sources if path.suffix == ".csv"],
    }


def _thumbnail(png: Path) -> str:
    with Image.open(png) as original:
        image = original.convert("RGB")
    image.thumbnail(_THUMBNAIL, Image.Resampling.LANCZOS)
    image.save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _cell(value: float | str | None, digits: int = 10) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return f"{value:,}" if isinstance(value, int) else value or ""
