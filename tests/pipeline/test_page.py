import base64
import io
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
import yaml
from docutils.core import publish_doctree
from PIL import Image

from olmcore import InputError
from olmcore._engine.job import Job
from olmcore._engine.provenance import Provenance, record_input, write_provenance
from olmcore._pipeline.claim import (
    not_run,
    numeric,
    qualitative,
    read_as,
    read_claims,
    write_claims,
)
from olmcore._pipeline.report import page as index
from olmcore._pipeline.report import publish
from olmcore._pipeline.report.shown import shown_table
from olmcore._storage.bundle import bundle_root

MARKUP = '<b>x</b> & "y" {{ 1 + 1 }}'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [found[attribute] for _, found in self.tags if attribute in found]


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    png, table = Path("results/figures/one.png"), Path("results/tables/a #1 é.csv")
    caption, claims = Path("one.rst"), Path("results/claims/a.csv")
    png.parent.mkdir(parents=True)
    table.parent.mkdir()
    Image.new("RGB", (3000, 300), "#0072b2").save(png)
    table.write_text("x\n1\n")
    caption.write_text(f"Title {MARKUP}\n\nFirst\nparagraph.\n", encoding="utf-8")
    write_claims(claims, [numeric("a.b", MARKUP, 1.0, kind="exact", reference=2.0, tolerance=0)])
    sources = (record_input("table", table),)
    write_provenance(
        Provenance(str(png), "", "", {}, {}, None, sources, "", {}, {}, {}, None, {}, "")
    )
    return {"figures": [png], "captions": [caption], "claims": [claims]}


def render(inputs, quick=False):
    path = Path("results/index.html")
    index.run(Job("page", inputs, {"page": [path]}, {"title": MARKUP, "quick": quick}))
    return Page(path)


def test_the_page_leads_with_verdicts_and_keeps_text_as_text(inputs):
    page = render(inputs, quick=True)
    assert page.values("id") == ["verdicts", "figures", "one", "a.b"]
    assert "b" not in [tag for tag, _ in page.tags]
    assert page.text.count(MARKUP) == 4
    assert page.values("alt") == [f"Title {MARKUP}"]
    for words in ("First paragraph.", "1 missed", "Reference values missed: 1", "Quick run"):
        assert words in page.text


def test_the_page_holds_its_pictures_and_links_each_to_its_table_and_provenance(inputs):
    page = render(inputs)
    (source,) = page.values("src")
    picture = base64.b64decode(source.removeprefix("data:image/png;base64,"))
    assert picture == inputs["figures"][0].read_bytes()
    links = {unquote(link) for link in page.values("href") if "#" not in link}
    files = {"figures/one.png", "figures/one.pdf", "tables/a #1 é.csv"}
    assert links == {"data:,", *files, *(f"{name}.provenance.json" for name in files)}


OUTLINE = """
findings:
  - {title: Shown, text: It fails., figure: one, if: {relevance.a.fails: differs}}
  - {title: Hidden, text: It holds., figure: one, if: {relevance.a.flips: reproduced}}
chapters:
  relevance: {title: Paper, sections: [{title: First, figures: [one], claims: [relevance.*]}]}
  beyond: {title: Ours, sections: [{title: Second, claims: [relevance.*]}]}
"""


def test_the_report_counts_sources_apart_and_explains_a_missing_file_once(inputs):
    def words(name, value, **more):
        test = {"kind": "trained", "paper": "so", "measure": "M", "at_least": 1} | more
        return qualitative(f"relevance.a.{name}", name, value, **test)

    absent = {"kind": "exact", "paper": "so", "remedy": "Fetch the votes."}
    claims = [words("holds", 1), words("fails", 0), words("flips", 1)]
    claims += [words("ours", 1, source="beyond")]
    claims += [not_run(f"relevance.a.{name}", name, **absent) for name in "xy"]
    write_claims(inputs["claims"][0], read_as(claims, {"*flips": {"undecided": "it flips."}}))
    (outline := Path("report.yaml")).write_text(OUTLINE)
    page = render(inputs | {"outline": [outline]})

    ids = [id.removeprefix("relevance.a.") for id in page.values("id")]
    assert ids[3:] == ["relevance", "one", "fails", "flips", "holds", "beyond", "ours"]
    for said in ("1 of 5 claims reproduced", "undecided: 1", "Our own questions: 1 hold", "Shown"):
        assert said in page.text
    assert "differs: conclusion" in page.text and "Hidden" not in page.text
    assert page.text.count("Fetch the votes.") == 1


def test_the_outline_places_every_published_claim_and_figure():
    root = bundle_root()
    outline = yaml.safe_load((root / "workflow/report.yaml").read_bytes())
    claims = read_claims([root / "docs/claims.csv"])
    figures = [path.stem for path in (root / "docs/figures").glob("*.png")]
    assert [c.key for c in index.chapters(outline, claims, figures)] == list(outline["chapters"])
    assert len(index.findings(outline, claims)) == len(outline["findings"])


def test_a_published_figure_keeps_its_colours(inputs):
    pixels = np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(inputs["figures"][0])
    outputs = {name: [Path(f"docs/{name}")] for name in ("figures", "claims", "numbers")}
    publish.run(Job("docs", inputs | {"tables": []}, outputs, {"at_paper_settings": True}))
    np.testing.assert_array_equal(Image.open("docs/figures"), pixels)


def test_a_study_needs_neither_claims_nor_captions(inputs):
    page = render({"figures": inputs["figures"]})
    assert page.values("id") == ["figures", "one"]
    assert "verdict" not in page.text.partition("}\n}\n")[2] and "Quick run" not in page.text


def test_docs_get_small_copies_but_only_at_the_papers_settings(inputs):
    outputs = {"figures": [Path("docs/figures/one.png")], "claims": [Path("docs/claims.csv")]}
    inputs, outputs = inputs | {"tables": []}, outputs | {"numbers": [Path("docs/numbers.csv")]}
    with pytest.raises(InputError, match="papers' settings"):
        publish.run(Job("docs", inputs, outputs, {"at_paper_settings": False}))
    assert not Path("docs").exists()
    publish.run(Job("docs", inputs, outputs, {"at_paper_settings": True}))
    copy = Image.open(io.BytesIO(outputs["figures"][0].read_bytes()))
    assert (copy.size, copy.convert("RGB").getpixel((0, 0))) == ((1300, 130), (0, 0x72, 0xB2))
    assert read_claims(outputs["claims"]) == read_claims(inputs["claims"])


@pytest.mark.parametrize(
    "path", sorted((bundle_root() / "workflow/captions").iterdir()), ids=lambda p: p.stem
)
def test_a_caption_reads_the_same_on_the_page_and_in_snakemakes_report(path):
    text = path.read_text(encoding="utf-8")
    tree = publish_doctree(text, settings_overrides={"halt_level": 2})
    assert tree.astext().split() == text.split()
    assert "{{" not in text and "{%" not in text


def test_swept_settings_are_not_rounded(tmp_path):
    (path := tmp_path / "t.csv").write_text("reward,score\n0.0001,0.12345\n")
    assert shown_table("", path)["rows"] == [["0.0001", "0.123"]]
