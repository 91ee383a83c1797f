# Section 4.3 of the relevance paper: the Gaussian learning machine.

GAUSSIAN = config["gaussian"]
GAUSSIAN_TABLES = {name: table(f"gaussian_{name}") for name in ("learning", "components")}
GAUSSIAN_SECONDS = 3 + 2e-4 * GAUSSIAN["steps"] * sum(GAUSSIAN["hidden"])


rule gaussian_learn:
    input:
        **reads(images=MNIST_IMAGES),
    output:
        **GAUSSIAN_TABLES,
    log:
        LOGS / "gaussian_learn.log",
    priority: GAUSSIAN_SECONDS
    resources:
        **needs(seconds=GAUSSIAN_SECONDS),
    params:
        **step("gaussian.learn", seed=SEED, n_images=config["mnist"]["n_images"], **GAUSSIAN),
    shell:
        RUN_STEP


figure_rule("gaussian.draw_relevance_gaussian", "The Gaussian machine", reads(**GAUSSIAN_TABLES))
claims_rule("gaussian.claims", "gaussian", reads(**GAUSSIAN_TABLES))
register(
    "gaussian",
    tables=[path.stem for path in GAUSSIAN_TABLES.values()],
    figures=["relevance_gaussian"],
    claims=[claims_file("gaussian")],
)
