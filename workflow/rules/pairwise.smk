# Pairwise maximum-entropy models of the two data sets of Figure 7, which likelihood.smk prepares.

PAIRWISE_KINDS = ("fits", "curves", "couplings", "predictions")
PAIRWISE_TABLES = {
    f"{kind}_{dataset}": table(f"pairwise_{kind}_{dataset}")
    for kind in PAIRWISE_KINDS
    for dataset in FIT_DATA
}
PAIRWISE_SECONDS = 2 + 0.3 * config["pairwise"]["n_null"]


rule pairwise_models:
    input:
        **reads(data=lambda wildcards: FIT_DATA[wildcards.dataset]),
    output:
        **{kind: table(f"pairwise_{kind}_{{dataset}}") for kind in PAIRWISE_KINDS},
    log:
        LOGS / "pairwise_models/{dataset}.log",
    wildcard_constraints:
        dataset="|".join(FIT_DATA),
    priority: PAIRWISE_SECONDS
    resources:
        **needs(seconds=PAIRWISE_SECONDS),
    params:
        **step("pairwise.models", seed=SEED, **config["pairwise"]),
    shell:
        RUN_STEP


figure_rule(
    "pairwise.draw_relevance_pairwise",
    "Ising machines",
    reads(**PAIRWISE_TABLES, state=VOTES_STATE),
)
claims_rule(
    "pairwise.claims",
    "pairwise",
    reads(
        fits_ussc=PAIRWISE_TABLES["fits_ussc"],
        fits_mnist9=PAIRWISE_TABLES["fits_mnist9"],
        state=VOTES_STATE,
    ),
)
register(
    "pairwise",
    tables=[path.stem for path in PAIRWISE_TABLES.values()],
    figures=["relevance_pairwise"],
    claims=[claims_file("pairwise")],
)
