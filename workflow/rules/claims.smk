# Where the verdicts go. report.smk builds these files, once every part has registered its own.

CLAIMS_TABLE = RESULTS / "claims.csv"
PAGE = RESULTS / "index.html"
CLAIMS_CHECK = RESULTS / "claims/check.txt"


def claims_file(name):
    return RESULTS / "claims" / f"{name}.csv"


def optional_claims(target):
    """The inputs that let a target outside the default run add the rows of claims_file(target).

    Once built, the rows stay in the table, and are kept up to date, until that file is deleted.
    """
    path = claims_file(target)
    if path.exists() or target in getattr(workflow.dag_settings, "targets", ()):
        register("report", claims=[path])
    return [path, CLAIMS_CHECK]
