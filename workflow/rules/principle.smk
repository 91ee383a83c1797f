# The principle put to the test: RBMs whose H[E] is set by a reward, and what they then know.

PRINCIPLE = config["principle"]
# Always the bundled images, since mnist.images comes without labels.
LABELLED_DIGITS = {"images": locate("mnist_train_images"), "labels": locate("mnist_train_labels")}
# The default run, and the target principle_large.
PRINCIPLE_SCALES = {"principle": PRINCIPLE, "principle_large": PRINCIPLE | PRINCIPLE["large"]}
PRINCIPLE_ROWS = RESULTS / "runs/{scale}/{features}_{amount}.csv"
PRINCIPLE_TABLES = {key: table(f"{{scale}}_{key}") for key in ("machines", "optimal", "levels")}


wildcard_constraints:
    scale="|".join(PRINCIPLE_SCALES),


def of_scale(key):
    return lambda wildcards: PRINCIPLE_SCALES[wildcards.scale][key]


def principle_seconds(wildcards):
    scale = PRINCIPLE_SCALES[wildcards.scale]
    each = (
        len(scale["resolutions"]) * (len(scale["rewards"]) + 1) if wildcards.amount == "many" else 4
    )
    return round(scale["seeds"] * each * (0.4 + 5e-4 * 2 ** scale["hidden"]))


def optimal_seconds(wildcards):
    return round(sum(5 + 2e-3 * 2**n for n in of_scale("optimal_hidden")(wildcards)))


rule principle_machines:
    input:
        **reads(**LABELLED_DIGITS),
    output:
        rows=PRINCIPLE_ROWS,
    log:
        LOGS / "principle_machines/{scale}/{features}_{amount}.log",
    priority: principle_seconds
    resources:
        **needs(megabytes=300, seconds=lambda wildcards, input: principle_seconds(wildcards)),
    params:
        **step(
            "principle.machines",
            seed=SEED,
            threshold=config["mnist"]["threshold"],
            delta=0.5,
            hidden=of_scale("hidden"),
            resolutions=of_scale("resolutions"),
            rewards=of_scale("rewards"),
            rows=of_scale("rows"),
            held_out=of_scale("held_out"),
            seeds=of_scale("seeds"),
        ),
    shell:
        RUN_STEP


rule principle_table:
    input:
        **reads(
            rows=expand(
                PRINCIPLE_ROWS,
                features=["digits", "flat", "tree"],
                amount=["many", "few"],
                allow_missing=True,
            )
        ),
    output:
        rows=PRINCIPLE_TABLES["machines"],
    log:
        LOGS / "principle_table/{scale}.log",
    priority: FIRST
    localrule: True
    resources:
        **needs(),
    params:
        **step("join:principle"),
    shell:
        RUN_STEP


rule principle_optimal:
    input:
        **reads(**LABELLED_DIGITS),
    output:
        optimal=PRINCIPLE_TABLES["optimal"],
        levels=PRINCIPLE_TABLES["levels"],
    log:
        LOGS / "principle_optimal/{scale}.log",
    priority: optimal_seconds
    resources:
        **needs(megabytes=300, seconds=lambda wildcards, input: optimal_seconds(wildcards)),
    params:
        **step(
            "principle.optimal",
            seed=SEED,
            threshold=config["mnist"]["threshold"],
            hidden=of_scale("optimal_hidden"),
            rows=of_scale("optimal_rows"),
            reward=lambda wildcards: max(of_scale("rewards")(wildcards)),
        ),
    shell:
        RUN_STEP


claims_rule("principle.claims", "{scale}", reads(**PRINCIPLE_TABLES))
figure_rule(
    "principle.draw_relevance_optimal",
    "The principle",
    reads(optimal=table("principle_optimal"), levels=table("principle_levels")),
)
figure_rule(
    "principle.draw_relevance_principle",
    "The principle",
    reads(machines=table("principle_machines")),
)


rule principle_large:
    input:
        optional_claims("principle_large"),


register(
    "principle",
    tables=["principle_machines", "principle_optimal", "principle_levels"],
    figures=["relevance_optimal", "relevance_principle"],
    claims=[claims_file("principle")],
)
