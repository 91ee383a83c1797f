# The verdicts and the page. Included last, since it gathers what the other files register.

CLAIMS = registered("claims")
FIGURES = registered("figures")
TABLES = [table(name) for name in registered("tables")]
PUBLISHED = [ROOT / f"docs/{name}.csv" for name in ("claims", "numbers", "spread")]
CAPTIONS = [ROOT / "workflow/captions" / f"{name}.rst" for name in FIGURES]


report: "../captions/workflow.rst"


rule merge_claims:
    input:
        **reads(claims=all_claims),
    output:
        table=report(str(CLAIMS_TABLE), category="Verdicts"),
    log:
        LOGS / "merge_claims.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("report.merge_claims"),
    shell:
        RUN_STEP


rule page:
    input:
        **reads(
            claims=all_claims,
            table=[CLAIMS_TABLE] if CLAIMS else [],
            figures=[figure_files(name)[0] for name in FIGURES],
            captions=[path for path in CAPTIONS if path.is_file()],
            outline=[ROOT / "workflow/report.yaml"] if CLAIMS else [],
            tables=TABLES,
            shown=list(PAGE_TABLES.values()),
            notes=PAGE_NOTES,
            analysed=[path for files in ANALYSED for path in files.values()],
        ),
    output:
        page=PAGE,
    log:
        LOGS / "page.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step(
            "report.page",
            title=PAGE_TITLE,
            shown=list(PAGE_TABLES),
            cases=ANALYSED_CASES,
            quick=QUICK,
        ),
    shell:
        RUN_STEP


# Waits for the table and the page, so that both survive a missed reference value.
rule check_claims:
    input:
        **reads(
            claims=all_claims,
            table=CLAIMS_TABLE,
            page=PAGE,
        ),
    output:
        summary=CLAIMS_CHECK,
    log:
        LOGS / "check_claims.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("report.check_claims"),
    shell:
        RUN_STEP


# Refreshes the committed copies, so it is no part of the default run.
rule docs:
    input:
        **reads(
            claims=CLAIMS,
            figures=[figure_files(name)[0] for name in FIGURES],
            tables=TABLES,
            checked=CLAIMS_CHECK,
        ),
    output:
        claims="docs/claims.csv",
        numbers="docs/numbers.csv",
        figures=[f"docs/figures/{name}.png" for name in FIGURES],
    log:
        LOGS / "docs.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("report.publish", at_paper_settings=at_paper_settings(*config)),
    shell:
        RUN_STEP


# Reads the docs by their absolute paths, so that the rule above does not refresh them first.
rule check_docs:
    input:
        **reads(
            claims=CLAIMS,
            tables=TABLES,
            votes=VOTES_STATE,
            published=[path for path in PUBLISHED if path.is_file()],
        ),
    output:
        summary=RESULTS / "claims/check_docs.txt",
    log:
        LOGS / "check_docs.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step(
            "report.check_docs",
            at_paper_settings=at_paper_settings(*config),
            optional=OPTIONAL_TARGETS,
        ),
    shell:
        RUN_STEP


def closing_lines():
    """The last lines of a run: the score and the page, if it was asked for them."""
    if WORKFLOW.targets - {"all", "report"} or WORKFLOW.leaves_out_jobs:
        return [f"The results are in {RESULTS.absolute()}"]
    score = CLAIMS_CHECK.read_text(encoding="utf-8").splitlines() if CLAIMS else []
    return ["", *score, f"Read the report: {PAGE.absolute()}"]


register("report", files=[CLAIMS_TABLE, PAGE, CLAIMS_CHECK] if CLAIMS else [PAGE])
