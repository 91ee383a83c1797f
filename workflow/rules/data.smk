# Raw files to prepared data sets: results/data/<name>.npz, rows of bits.

from olmcore._pipeline.data.inputs import input_file
from olmcore.data._datasets.registry import locate


def prepared(name):
    return RESULTS / "data" / f"{name}.npz"


def users_file(path, *key):
    """The file that the config names under `key`."""
    return input_file(path, key, RESULTS / "data")


# Analyses read their own files, which may be several, or a folder.
TRAINED_ON = [
    each[key] for each in config["rbm"]["experiments"].values() for key in ("dataset", "held_out")
]

with plain_errors():
    if config["mnist"]["images"]:
        MNIST_IMAGES = users_file(config["mnist"]["images"], "mnist", "images")
    else:
        MNIST_IMAGES = locate("mnist_train_images")
    DATASET_FILES = {
        name: users_file(dataset["path"], "datasets", name, "path")
        for name, dataset in config["datasets"].items()
        if name in TRAINED_ON or not config["analyses"]
    }


rule reduce_mnist:
    input:
        **reads(images=MNIST_IMAGES),
    output:
        data=prepared("mnist"),
    log:
        LOGS / "reduce_mnist.log",
    priority: FIRST
    localrule: True
    resources:
        **needs(),
    params:
        **step(
            "data.reduce_mnist",
            n_images=config["mnist"]["n_images"],
            threshold=config["mnist"]["threshold"],
        ),
    shell:
        RUN_STEP


def reader_options(wildcards):
    dataset = config["datasets"][wildcards.dataset]
    return {key: value for key, value in dataset.items() if key != "path"}


def groups_file(wildcards):
    name = config["datasets"][wildcards.dataset]["groups"]
    return [users_file(name, "groups")] if name and Path(name).is_file() else []


if DATASET_FILES:

    rule read_dataset:
        input:
            **reads(table=lambda wildcards: DATASET_FILES[wildcards.dataset], groups=groups_file),
        output:
            data=prepared("{dataset}"),
        log:
            LOGS / "read_dataset/{dataset}.log",
        wildcard_constraints:
            dataset="|".join(DATASET_FILES),
        priority: FIRST
        resources:
            **needs(
                megabytes=lambda wildcards, input: 150 + 14 * megabytes_of(input),
                seconds=lambda wildcards, input: 1 + megabytes_of(input),
            ),
        params:
            **step("data.read_dataset", options=reader_options),
        shell:
            RUN_STEP
