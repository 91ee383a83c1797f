# Where the verdicts go. report.smk builds these files, once every part has registered its own.

CLAIMS_TABLE = RESULTS / "claims.csv"
PAGE = RESULTS / "index.html"
PAGE_TITLE = "Resolution and relevance of learning machines"
PAGE_TABLES = {}  # by title, those that the page shows in full
PAGE_NOTES = []  # text files, whose paragraphs the page prints first
CLAIMS_CHECK = RESULTS / "claims/check.txt"
OPTIONAL_TARGETS = []
KEPT_TARGETS = set()  # the optional ones that `olmcore verify` has found built


def claims_file(name):
    return RESULTS / "claims" / f"{name}.csv"


def claims_rule(step_name, name, inputs, **params):
    """Add the rule that writes claims_file(name). `inputs` is what `reads` returns."""

    rule:
        name:
            step_name.replace(".", "_")
        input:
            **inputs,
        output:
            claims=claims_file(name),
        log:
            LOGS / f"claims/{name}.log",
        localrule: True
        resources:
            **needs(),
        params:
            **step(step_name, **params),
        shell:
            RUN_STEP


def optional_claims(target):
    """The inputs that let a target outside the default run add the rows of claims_file(target).

    Once built, the rows stay in the table, and are kept up to date, until that file is deleted.
    With no table yet, the target does not start the whole default run to make one.
    """
    OPTIONAL_TARGETS.append(target)
    return [claims_file(target), *([CLAIMS_CHECK] if CLAIMS_TABLE.exists() else [])]


def all_claims(wildcards):
    """An input function, since the targets are not known while the rules are being read."""
    asked = WORKFLOW.targets | KEPT_TARGETS
    wanted = [name for name in OPTIONAL_TARGETS if name in asked or claims_file(name).exists()]
    return [*registered("claims"), *map(claims_file, wanted)]
