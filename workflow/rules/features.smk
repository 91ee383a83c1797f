# Section 2 of the relevance paper: the feature bound I(s; phi) >= H[E].


rule feature_bound:
    input:
        **reads(),
    output:
        bound=table("feature_bound"),
    log:
        LOGS / "feature_bound.log",
    priority: FIRST
    localrule: True
    resources:
        **needs(),
    params:
        **step("features.machines", seed=SEED, **config["features"]),
    shell:
        RUN_STEP


figure_rule(
    "features.draw_relevance_features", "The feature bound", reads(bound=table("feature_bound"))
)
claims_rule("features.claims", "features", reads(bound=table("feature_bound")))
register(
    "features",
    tables=["feature_bound"],
    figures=["relevance_features"],
    claims=[claims_file("features")],
)
