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


claims_rule(
    "imax_breaking.claims",
    "imax_breaking",
    reads(**{name: table(file) for name, file in BREAKING_TABLES.items()}),
    at_paper_settings=at_paper_settings("imax_breaking"),
)
register(
    "imax",
    tables=list(BREAKING_TABLES.values()),
    claims=[claims_file("imax_breaking")],
)
