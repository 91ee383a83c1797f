# Beyond the papers: the most relevant pixels of the reduced MNIST, and what they say of the digit.

SELECTION = config["selection"]
SELECTION_TABLES = {name: table(f"selection_{name}") for name in ("subsets", "pixels")}
SELECTION_SECONDS = 3 + 7e-8 * SELECTION["n_images"] * SELECTION["starts"] * sum(SELECTION["sizes"])


# Always the bundled images, since mnist.images comes without labels.
rule selection_pixels:
    input:
        **reads(images=locate("mnist_train_images"), labels=locate("mnist_train_labels")),
    output:
        **SELECTION_TABLES,
    log:
        LOGS / "selection_pixels.log",
    priority: SELECTION_SECONDS
    resources:
        **needs(seconds=SELECTION_SECONDS),
    params:
        **step("selection.pixels", seed=SEED, threshold=config["mnist"]["threshold"], **SELECTION),
    shell:
        RUN_STEP


figure_rule("selection.draw_relevance_selection", "Selecting variables", reads(**SELECTION_TABLES))
claims_rule("selection.claims", "selection", reads(subsets=SELECTION_TABLES["subsets"]))
register(
    "selection",
    tables=[path.stem for path in SELECTION_TABLES.values()],
    figures=["relevance_selection"],
    claims=[claims_file("selection")],
)
