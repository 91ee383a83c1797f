# Our findings on RBMs judged again, with machines of the default training beside CD's and PCD's.

RETRAINED = config["retrained"]
RETRAINED_ROWS = RESULTS / "runs/retrained/n{n}.csv"
# The first seed of each of the paper's experiments, at the one size that is watched.
WATCHED_MODELS = {
    run.experiment: str(RBM_MODEL).format(**run.wildcards)
    for run in reversed(RBM_RUNS.values())
    if run.experiment in ("cd", "pcd", *RATE_EXPERIMENTS)
    and (run.n_hidden, run.dataset) == (RETRAINED["watched"], "mnist")
    and run.training["method"] in ("cd", "pcd")
}


def retrained_seconds(wildcards, input=None):
    n = int(wildcards.n)
    return 5 + 6e-5 * 2**n if n <= 20 else 60 + 2 * n


rule retrained_machine:
    input:
        **reads(data=prepared("mnist")),
    output:
        rows=RETRAINED_ROWS,
    log:
        LOGS / "retrained_machine/n{n}.log",
    priority: lambda wildcards: round(retrained_seconds(wildcards))
    resources:
        **needs(megabytes=500, seconds=retrained_seconds),
    params:
        **step("retrained.machine", seed=SEED, delta=MAIN_DELTA, snapshots=RETRAINED["snapshots"]),
    shell:
        RUN_STEP


rule retrained_swings:
    input:
        **reads(models=sorted(WATCHED_MODELS.values()), **LABELLED_DIGITS),
    output:
        swings=table("retrained_swings"),
    log:
        LOGS / "retrained_swings.log",
    priority: 15
    resources:
        **needs(megabytes=400, seconds=15),
    params:
        **step("retrained.swings", seed=SEED, threshold=config["mnist"]["threshold"]),
    shell:
        RUN_STEP


for name, sizes in {
    "retrained": RETRAINED["hidden"],
    "retrained_large": sorted({*RETRAINED["hidden"], *RETRAINED["large"]}),
}.items():
    tables = {"own": table(name), "spectra": table("rbm_spectra"), "plane": table("rbm_plane")}
    swings = {"swings": table("retrained_swings")} if name == "retrained" else {}

    rule:
        name:
            f"{name}_table"
        input:
            **reads(rows=expand(RETRAINED_ROWS, n=sorted(sizes))),
        output:
            table=table(name),
        log:
            LOGS / f"{name}_table.log",
        priority: FIRST
        localrule: True
        resources:
            **needs(),
        params:
            **step("principle.table"),
        shell:
            RUN_STEP

    rule:
        name:
            f"draw_relevance_{name}"
        input:
            **reads(**tables, **swings),
        output:
            **figure(f"relevance_{name}", "RBMs"),
        log:
            LOGS / f"relevance_{name}.log",
        localrule: True
        resources:
            **needs(),
        params:
            **step("retrained.draw_relevance_retrained", quick=QUICK, delta=MAIN_DELTA),
        shell:
            RUN_STEP

    rule:
        name:
            f"{name}_claims"
        input:
            **reads(**tables, **swings),
        output:
            claims=claims_file(name),
        log:
            LOGS / f"{name}_claims.log",
        localrule: True
        resources:
            **needs(),
        params:
            **step("retrained.claims", group=f"relevance.{name}", delta=MAIN_DELTA),
        shell:
            RUN_STEP


rule retrained_large:
    input:
        optional_claims("retrained_large"),
        figure_files("relevance_retrained_large"),


# Other images would come without labels.
if "cd" in WATCHED_MODELS and "cd" in EXACT_EXPERIMENTS and not config["mnist"]["images"]:
    register(
        "retrained",
        tables=["retrained", "retrained_swings"],
        figures=["relevance_retrained"],
        claims=[claims_file("retrained")],
    )
