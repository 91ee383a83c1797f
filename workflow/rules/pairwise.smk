# Pairwise maximum-entropy models of the two data sets of Figure 7, which likelihood.smk prepares.

PAIRWISE_TABLES = {
    name: table(f"pairwise_{name}") for name in ("fits", "curves", "couplings", "predictions")
}
PAIRWISE_SECONDS = 2 + 0.4 * config["pairwise"]["n_null"]


rule pairwise_models:
    input:
        **FIT_DATA,
    output:
        **PAIRWISE_TABLES,
    log:
        LOGS / "pairwise_models.log",
    priority: PAIRWISE_SECONDS
    resources:
        **needs(seconds=PAIRWISE_SECONDS),
    params:
        **step("pairwise.models", seed=SEED, **config["pairwise"]),
    shell:
        RUN_STEP


rule draw_relevance_pairwise:
    input:
        **PAIRWISE_TABLES,
        state=VOTES_STATE,
    output:
        **figure("relevance_pairwise", "Ising machines"),
    log:
        LOGS / "relevance_pairwise.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("pairwise.draw_relevance_pairwise", quick=QUICK),
    shell:
        RUN_STEP


rule pairwise_claims:
    input:
        fits=PAIRWISE_TABLES["fits"],
        state=VOTES_STATE,
    output:
        claims=claims_file("pairwise"),
    log:
        LOGS / "pairwise_claims.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("pairwise.claims"),
    shell:
        RUN_STEP


register(
    "pairwise",
    tables=[path.stem for path in PAIRWISE_TABLES.values()],
    figures=["relevance_pairwise"],
    claims=[claims_file("pairwise")],
)
