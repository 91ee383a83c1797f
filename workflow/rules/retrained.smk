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
PAPERS_MACHINES = {"spectra": table("rbm_spectra"), "plane": table("rbm_plane")}


# The default run, and the target retrained_large.
wildcard_constraints:
    sizes="retrained|retrained_large",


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


def retrained_rows(wildcards):
    more = RETRAINED["large"] if wildcards.sizes == "retrained_large" else []
    return expand(RETRAINED_ROWS, n=sorted({*RETRAINED["hidden"], *more}))


def swings_of(wildcards):
    return [table("retrained_swings")] if wildcards.sizes == "retrained" else []


rule retrained_table:
    input:
        **reads(rows=retrained_rows),
    output:
        rows=table("{sizes}"),
    log:
        LOGS / "retrained_table/{sizes}.log",
    priority: FIRST
    localrule: True
    resources:
        **needs(),
    params:
        **step("join:retrained"),
    shell:
        RUN_STEP


claims_rule(
    "retrained.claims",
    "{sizes}",
    reads(own=table("{sizes}"), swings=swings_of, **PAPERS_MACHINES),
    delta=MAIN_DELTA,
)
figure_rule(
    "retrained.draw_relevance_retrained",
    "RBMs",
    reads(own=table("retrained"), swings=table("retrained_swings"), **PAPERS_MACHINES),
    delta=MAIN_DELTA,
)
figure_rule(
    "retrained.draw_relevance_retrained:large",
    "RBMs",
    reads(own=table("retrained_large"), **PAPERS_MACHINES),
    delta=MAIN_DELTA,
)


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
