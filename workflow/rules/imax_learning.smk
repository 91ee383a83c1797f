# Beyond the mutual information paper: a learner at finite N, on its teachers and on MNIST.

LEARNING = config["imax_learning"]


rule imax_learning_runs:
    output:
        runs=table("imax_learning"),
    log:
        LOGS / "imax_learning_runs.log",
    priority: 25
    params:
        **step(
            "imax.learning_runs",
            seed=SEED,
            n_features=LEARNING["n_features"],
            alphas=sorted(LEARNING["alphas"]),
            runs=LEARNING["runs"],
        ),
    shell:
        RUN_STEP


# Always the bundled images, since mnist.images comes without labels.
rule imax_learning_mnist:
    input:
        images=locate("mnist_train_images"),
        labels=locate("mnist_train_labels"),
    output:
        scores=table("imax_mnist"),
        weights=table("imax_mnist_weights"),
    log:
        LOGS / "imax_learning_mnist.log",
    priority: 15
    params:
        **step(
            "imax.learning_mnist",
            seed=SEED,
            n_images=LEARNING["mnist"]["n_images"],
            classes=sorted(LEARNING["mnist"]["classes"]),
            restarts=LEARNING["mnist"]["restarts"],
        ),
    shell:
        RUN_STEP


rule draw_imax_learning:
    input:
        runs=table("imax_learning"),
        curves=table("imax_curves"),
    output:
        **figure("imax_learning", "Mutual information"),
    log:
        LOGS / "imax_learning.log",
    localrule: True
    params:
        **step("figures.imax_learning", quick=QUICK),
    shell:
        RUN_STEP


rule draw_imax_mnist:
    input:
        scores=table("imax_mnist"),
        weights=table("imax_mnist_weights"),
    output:
        **figure("imax_mnist", "Mutual information"),
    log:
        LOGS / "imax_mnist.log",
    localrule: True
    params:
        **step("figures.imax_mnist", quick=QUICK),
    shell:
        RUN_STEP


rule imax_learning_claims:
    input:
        runs=table("imax_learning"),
    output:
        claims=claims_file("imax_learning"),
    log:
        LOGS / "imax_learning_claims.log",
    localrule: True
    params:
        **step("claims.imax_learning"),
    shell:
        RUN_STEP


register(
    "imax",
    tables=["imax_learning", "imax_mnist", "imax_mnist_weights"],
    figures=["imax_learning", "imax_mnist"],
    claims=[claims_file("imax_learning")],
)
