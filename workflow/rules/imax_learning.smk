# Beyond the mutual information paper: a learner at finite N, on its teachers and on MNIST.

LEARNING = config["imax_learning"]
LEARNING_CELLS = [alpha * LEARNING["n_features"] ** 2 for alpha in LEARNING["alphas"]]
LEARNING_SECONDS = 2e-6 * sum(LEARNING_CELLS) * LEARNING["runs"]
HALVES = LEARNING["mnist"]
HALVES_SECONDS = 1.5e-5 * HALVES["n_images"] * sum(HALVES["classes"]) * HALVES["restarts"]


rule imax_learning_runs:
    input:
        **reads(),
    output:
        runs=table("imax_learning"),
    log:
        LOGS / "imax_learning_runs.log",
    priority: LEARNING_SECONDS
    resources:
        **needs(megabytes=150 + 3e-5 * max(LEARNING_CELLS), seconds=LEARNING_SECONDS),
    params:
        **step(
            "imax_learning.runs",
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
        **reads(
            images=locate("mnist_train_images"),
            labels=locate("mnist_train_labels"),
        ),
    output:
        scores=table("imax_mnist"),
        weights=table("imax_mnist_weights"),
        methods=table("imax_mnist_methods"),
        means=table("imax_mnist_means"),
    log:
        LOGS / "imax_learning_mnist.log",
    priority: HALVES_SECONDS
    resources:
        **needs(megabytes=120 + 0.006 * HALVES["n_images"], seconds=HALVES_SECONDS),
    params:
        **step(
            "imax_learning.mnist",
            seed=SEED,
            n_images=HALVES["n_images"],
            classes=sorted(HALVES["classes"]),
            restarts=HALVES["restarts"],
        ),
    shell:
        RUN_STEP


figure_rule(
    "imax_learning.draw_imax_learning",
    "Mutual information",
    reads(runs=table("imax_learning"), curves=table("imax_curves")),
)
figure_rule(
    "imax_learning.draw_imax_mnist",
    "Mutual information",
    reads(
        scores=table("imax_mnist"),
        weights=table("imax_mnist_weights"),
        methods=table("imax_mnist_methods"),
        means=table("imax_mnist_means"),
    ),
)
claims_rule(
    "imax_learning.claims",
    "imax_learning",
    reads(
        runs=table("imax_learning"), scores=table("imax_mnist"), methods=table("imax_mnist_methods")
    ),
)
register(
    "imax",
    tables=[
        "imax_learning",
        "imax_mnist",
        "imax_mnist_weights",
        "imax_mnist_methods",
        "imax_mnist_means",
    ],
    figures=["imax_learning", "imax_mnist"],
    claims=[claims_file("imax_learning")],
)
