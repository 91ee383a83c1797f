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


rule draw_relevance_features:
    input:
        **reads(bound=table("feature_bound")),
    output:
        **figure("relevance_features", "The feature bound"),
    log:
        LOGS / "relevance_features.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("features.draw_relevance_features", quick=QUICK),
    shell:
        RUN_STEP


rule feature_claims:
    input:
        **reads(bound=table("feature_bound")),
    output:
        claims=claims_file("features"),
    log:
        LOGS / "feature_claims.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("features.claims"),
    shell:
        RUN_STEP


register(
    "features",
    tables=["feature_bound"],
    figures=["relevance_features"],
    claims=[claims_file("features")],
)
