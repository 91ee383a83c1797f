# Beyond the mutual information paper: one step of replica symmetry breaking. Figures 1 and 2 show it.

BREAKING_SECONDS = 4 + 2.5 * len(config["imax_breaking"]["alphas"])
BREAKING_TABLES = {
    name: f"imax_one_step_{name}" for name in ("curves", "transitions", "capacities")
}


rule imax_breaking:
    input:
        **reads(),
    output:
        **{name: table(file) for name, file in BREAKING_TABLES.items()},
    log:
        LOGS / "imax_breaking.log",
    priority: BREAKING_SECONDS
    resources:
        **needs(seconds=BREAKING_SECONDS),
    params:
        **step("imax_breaking.curves", **config["imax_breaking"]),
    shell:
        RUN_STEP


rule imax_breaking_claims:
    input:
        **reads(**{name: table(file) for name, file in BREAKING_TABLES.items()}),
    output:
        claims=claims_file("imax_breaking"),
    log:
        LOGS / "imax_breaking_claims.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("imax_breaking.claims", at_paper_settings=at_paper_settings("imax_breaking")),
    shell:
        RUN_STEP


register(
    "imax",
    tables=list(BREAKING_TABLES.values()),
    claims=[claims_file("imax_breaking")],
)
