import csv

import pytest

pytestmark = pytest.mark.slow

OPTIONAL_RULES = """
rule extra_claims:
    input:
        **reads(),
    output:
        claims=claims_file("extra"),
    log:
        LOGS / "extra.log",
    params:
        **step("rbm.extra", computed=float(Path("computed.txt").read_text())),
    shell:
        RUN_STEP

rule extra:
    input:
        optional_claims("extra"),
"""
OPTIONAL_STEP = """
from olmcore._pipeline.claim import numeric, write_claims

def run(job):
    claim = numeric("extra.one", "One", **job.params, kind="exact", reference=1, tolerance=0)
    write_claims(job.output("claims"), [claim])
"""


def verdicts(project):
    with (project.results / "claims.csv").open(encoding="utf-8") as file:
        return {row["id"]: row["verdict"] for row in csv.DictReader(file)}


def test_an_optional_target_adds_rows_and_a_missed_reference_fails_after_the_page(project):
    with (project.code / "workflow/rules/rbm_figures.smk").open("a") as file:
        file.write(OPTIONAL_RULES)
    project.edit("_pipeline/rbm/extra.py", OPTIONAL_STEP)
    # The RBMs' part is enough to make a page, and the others take most of the time.
    common = project.code / "workflow/rules/common.smk"
    common.write_text(common.read_text().replace("if STUDY else None", 'and ("rbm", "report")'))
    (project.folder / "computed.txt").write_text("1")
    assert "extra_claims" not in project.run("--dry-run", targets=())

    assert "rbm_claims" not in project.run(targets=["extra"])
    assert (project.results / "claims/extra.csv").is_file()
    ending = project.run(targets=()).rpartition("\n\n")[2].splitlines()
    assert ending[0].startswith("The relevance paper: ")
    assert ending[-1] == f"Read the report: {project.results / 'index.html'}"
    assert project.run(targets=()).splitlines()[-len(ending) :] == ending
    assert verdicts(project)["extra.one"] == "reproduced"
    assert "relevance.rbm.cycles" in verdicts(project)

    (project.folder / "computed.txt").write_text("2")
    assert "extra.one: computed 2.0, reference 1" in project.run(targets=(), status=2)
    assert verdicts(project)["extra.one"] == "differs"
    assert "Reference values missed: 1" in (project.results / "index.html").read_text("utf-8")
    project.run(targets=(), status=2)
