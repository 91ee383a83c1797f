# The principle put to the test: RBMs whose H[E] is set by a reward, and what they then know.

PRINCIPLE = config["principle"]
# Always the bundled images, since mnist.images comes without labels.
LABELLED_DIGITS = {"images": locate("mnist_train_images"), "labels": locate("mnist_train_labels")}
# The default run, and the target principle_large.
PRINCIPLE_SCALES = {"principle": PRINCIPLE, "principle_large": PRINCIPLE | PRINCIPLE["large"]}


def principle_seconds(scale):
    machines = scale["seeds"] * len(scale["resolutions"]) * (len(scale["rewards"]) + 3)
    return machines * (0.2 + 2e-4 * 2 ** scale["hidden"])


for name, scale in PRINCIPLE_SCALES.items():
    rows = RESULTS / f"runs/{name}/{{features}}.csv"
    tables = {key: table(f"{name}_{key}") for key in ("machines", "optimal", "levels")}
    optimal_seconds = sum(5 + 2e-3 * 2**n for n in scale["optimal_hidden"])

    rule:
        name:
            f"{name}_machines"
        input:
            **reads(**LABELLED_DIGITS),
        output:
            rows=rows,
        log:
            LOGS / f"{name}_machines/{{features}}.log",
        priority: round(principle_seconds(scale))
        resources:
            **needs(megabytes=300, seconds=principle_seconds(scale)),
        params:
            **step(
                "principle.machines",
                seed=SEED,
                threshold=config["mnist"]["threshold"],
                delta=0.5,
                **{
                    key: scale[key]
                    for key in ("hidden", "resolutions", "rewards", "rows", "held_out", "seeds")
                },
            ),
        shell:
            RUN_STEP

    rule:
        name:
            f"{name}_table"
        input:
            **reads(rows=expand(rows, features=["digits", "flat", "tree"])),
        output:
            table=tables["machines"],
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
            f"{name}_optimal"
        input:
            **reads(**LABELLED_DIGITS),
        output:
            optimal=tables["optimal"],
            levels=tables["levels"],
        log:
            LOGS / f"{name}_optimal.log",
        priority: round(optimal_seconds)
        resources:
            **needs(megabytes=300, seconds=optimal_seconds),
        params:
            **step(
                "principle.optimal",
                seed=SEED,
                threshold=config["mnist"]["threshold"],
                hidden=scale["optimal_hidden"],
                rows=scale["optimal_rows"],
                reward=max(scale["rewards"]),
            ),
        shell:
            RUN_STEP

    rule:
        name:
            f"draw_relevance_{name}"
        input:
            **reads(machines=tables["machines"]),
        output:
            **figure(f"relevance_{name}", "The principle"),
        log:
            LOGS / f"relevance_{name}.log",
        localrule: True
        resources:
            **needs(),
        params:
            **step("principle.draw_relevance_principle", quick=QUICK),
        shell:
            RUN_STEP

    rule:
        name:
            f"{name}_claims"
        input:
            **reads(**tables),
        output:
            claims=claims_file(name),
        log:
            LOGS / f"{name}_claims.log",
        localrule: True
        resources:
            **needs(),
        params:
            **step("principle.claims", group=f"relevance.{name}"),
        shell:
            RUN_STEP


rule draw_relevance_optimal:
    input:
        **reads(optimal=table("principle_optimal"), levels=table("principle_levels")),
    output:
        **figure("relevance_optimal", "The principle"),
    log:
        LOGS / "relevance_optimal.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("principle.draw_relevance_optimal", quick=QUICK),
    shell:
        RUN_STEP


rule principle_large:
    input:
        optional_claims("principle_large"),
        figure_files("relevance_principle_large"),


register(
    "principle",
    tables=["principle_machines", "principle_optimal", "principle_levels"],
    figures=["relevance_optimal", "relevance_principle"],
    claims=[claims_file("principle")],
)
