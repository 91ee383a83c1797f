# The replica theory of the paper on mutual information: its Figures 1 to 4, and its claims.

IMAX_THREE_CLASSES = {"n_classes": 3}
IMAX_AGREEING = {"n_classes": 3, "teacher": [-1.21, 1.21], "diagonal": True}

# Two jobs of about equal length.
IMAX_CURVES = {
    "paper": {
        "two_random": {"n_classes": 2, "branch": "paper"},
        "two_kappa_1": {"n_classes": 2, "teacher": [1], "branch": "paper"},
        "two_kappa_05": {"n_classes": 2, "teacher": [0.5], "branch": "paper"},
        "three_random": IMAX_THREE_CLASSES | {"branch": "paper"},
        "three_diagonal": IMAX_AGREEING | {"branch": "paper"},
    },
    "best": {
        "three_random_best": IMAX_THREE_CLASSES | {"branch": "best"},
        "three_diagonal_best": IMAX_AGREEING | {"branch": "best"},
    },
}
IMAX_FIGURES = ["imax_fig1", "imax_fig2", "imax_fig3", "imax_fig4"]
IMAX_SECONDS = 6 + 0.4 * len(config["imax"]["alphas"])


rule imax_theory:
    input:
        **reads(),
    output:
        rows=RESULTS / "runs/imax_theory/{family}.json",
    log:
        LOGS / "imax_theory_{family}.log",
    wildcard_constraints:
        family="|".join(IMAX_CURVES),
    priority: IMAX_SECONDS
    resources:
        **needs(seconds=IMAX_SECONDS),
    params:
        **step(
            "imax.theory_curves",
            curves=lambda wildcards: IMAX_CURVES[wildcards.family],
            **config["imax"],
        ),
    shell:
        RUN_STEP


rule imax_tables:
    input:
        **reads(rows=expand(rules.imax_theory.output.rows, family=IMAX_CURVES)),
    output:
        curves=table("imax_curves"),
        transitions=table("imax_transitions"),
    log:
        LOGS / "imax_tables.log",
    priority: FIRST
    localrule: True
    resources:
        **needs(),
    params:
        **step("imax.theory_tables"),
    shell:
        RUN_STEP


for name in IMAX_FIGURES:
    one_step = {"one_step": table("imax_one_step_curves")} if name in IMAX_FIGURES[:2] else {}
    figure_rule(
        f"imax.draw_{name}", "Mutual information", reads(curves=table("imax_curves"), **one_step)
    )

claims_rule(
    "imax.claims",
    "imax_theory",
    reads(curves=table("imax_curves"), transitions=table("imax_transitions")),
    teachers={name: curve.get("teacher") for name, curve in IMAX_CURVES["paper"].items()},
    at_paper_settings=at_paper_settings("imax"),
)
register(
    "imax",
    tables=["imax_curves", "imax_transitions"],
    figures=IMAX_FIGURES,
    claims=[claims_file("imax_theory")],
)
