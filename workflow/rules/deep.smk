# A deep belief network on the 784-pixel digits: its layers on the plane, and what each generates.

DEEP = config["deep"]
DEEP_MODEL = RESULTS / "deep/network.npz"
DEEP_DIGITS = RESULTS / "deep/digits.npz"
DEEP_TABLES = {name: table(f"deep_{name}") for name in ("layers", "frequencies", "generation")}
DEEP_IMAGES = config["mnist"]["n_images"] or 60_000
DEEP_WEIGHTS = sum(a * b for a, b in zip([784, *DEEP["layers"]], DEEP["layers"]))
DEEP_MEGABYTES = 200 + 1e-6 * DEEP_IMAGES * (3000 + 8 * max(DEEP["layers"]))
DEEP_SECONDS = {
    "train": 2 + 5e-11 * DEEP_WEIGHTS * DEEP_IMAGES * DEEP["epochs"],
    "measure": 2 + 2e-10 * DEEP_WEIGHTS * DEEP_IMAGES,
    "generate": 5 + 1e-10 * DEEP_WEIGHTS * DEEP["samples"] * DEEP["sweeps"],
}


rule deep_train:
    input:
        **reads(images=MNIST_IMAGES),
    output:
        model=DEEP_MODEL,
    log:
        LOGS / "deep_train.log",
    priority: sum(DEEP_SECONDS.values())
    threads: threads_for(DEEP_SECONDS["train"])
    resources:
        **needs(megabytes=DEEP_MEGABYTES, seconds=DEEP_SECONDS["train"]),
    params:
        **step(
            "deep.train",
            seed=SEED,
            n_images=config["mnist"]["n_images"],
            training={key: DEEP[key] for key in ("layers", "epochs")},
        ),
    shell:
        RUN_STEP


rule deep_measure:
    input:
        **reads(
            model=DEEP_MODEL,
            images=MNIST_IMAGES,
        ),
    output:
        layers=DEEP_TABLES["layers"],
        frequencies=DEEP_TABLES["frequencies"],
    log:
        LOGS / "deep_measure.log",
    priority: DEEP_SECONDS["measure"]
    resources:
        **needs(megabytes=DEEP_MEGABYTES, seconds=DEEP_SECONDS["measure"]),
    params:
        **step("deep.measure", seed=SEED, n_images=config["mnist"]["n_images"]),
    shell:
        RUN_STEP


rule deep_generate:
    input:
        **reads(
            model=DEEP_MODEL,
            images=MNIST_IMAGES,
        ),
    output:
        generation=DEEP_TABLES["generation"],
        digits=DEEP_DIGITS,
    log:
        LOGS / "deep_generate.log",
    priority: DEEP_SECONDS["generate"]
    threads: threads_for(DEEP_SECONDS["generate"])
    resources:
        **needs(megabytes=DEEP_MEGABYTES, seconds=DEEP_SECONDS["generate"]),
    params:
        **step(
            "deep.generate",
            seed=SEED,
            n_images=config["mnist"]["n_images"],
            **{key: DEEP[key] for key in ("samples", "widest_settled", "sweeps")},
        ),
    shell:
        RUN_STEP


figure_rule(
    "deep.draw_deep_layers",
    "A deep belief network",
    reads(layers=DEEP_TABLES["layers"], frequencies=DEEP_TABLES["frequencies"]),
)
figure_rule(
    "deep.draw_deep_digits",
    "A deep belief network",
    reads(generation=DEEP_TABLES["generation"], digits=DEEP_DIGITS),
)
claims_rule(
    "deep.claims", "deep", reads(layers=DEEP_TABLES["layers"], generation=DEEP_TABLES["generation"])
)
register(
    "deep",
    tables=[path.stem for path in DEEP_TABLES.values()],
    figures=["deep_layers", "deep_digits"],
    claims=[claims_file("deep")],
)
