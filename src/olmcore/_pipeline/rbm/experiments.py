"""Which machines the config asks for, and how each is measured. The Snakefile imports this."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from olmcore._engine.config import refusal, suggest

_TRAINING_KEYS = (
    "method",
    "steps",
    "batch_size",
    "epochs",
    "learning_rate",
    "schedule",
    "snapshots",
    "centred",
    "chains",
    "l2",
    "identity",
)

# For a machine that is too large to enumerate, where its experiment names no number.
_FALLBACK_SAMPLES = 10_000


@dataclass(frozen=True)
class Run:
    """One machine of an experiment. `samples` is 0 if it is not sampled."""

    experiment: str
    n_hidden: int
    seed: int
    dataset: str
    held_out: float
    training: Mapping[str, Any]
    enumerated: bool
    samples: int
    max_sweeps: int | None
    digits: int

    @property
    def wildcards(self) -> dict[str, str]:
        """The wildcards of this run's files."""
        return {"experiment": self.experiment, "n": str(self.n_hidden), "seed": str(self.seed)}


def plan_runs(config: Mapping[str, Any]) -> list[Run]:
    """Return a run for each experiment, hidden size and seed."""
    runs = []
    datasets = ["mnist", *config["datasets"]]
    study = config["preset"] == "study"
    if study and not config["rbm"]["experiments"]:
        raise refusal(("rbm", "experiments"), "a study needs an experiment. Add one.")
    for name, experiment in config["rbm"]["experiments"].items():
        if study and not (experiment["spectrum"] or experiment["samples"]):
            raise refusal(
                ("rbm", "experiments", name),
                "nothing would be measured. Set spectrum to true, or give a number of samples.",
            )
        if (dataset := experiment["dataset"]) not in datasets:
            raise refusal(
                ("rbm", "experiments", name, "dataset"),
                f"there is no data set {dataset}. {suggest(dataset, datasets)}",
            )
        if experiment["chains"] is not None and experiment["method"] == "cd":
            raise refusal(
                ("rbm", "experiments", name, "chains"),
                "cd starts a chain on each row. Set chains to null, or method to pcd.",
            )
        units = config["datasets"].get(dataset, {"units": "binary"})["units"]
        if experiment["identity"] is not None and units != "potts":
            raise refusal(
                ("rbm", "experiments", name, "identity"),
                f"this weights sequences, but {dataset} is binary. Set its units to potts.",
            )
        if experiment["digits"] and units == "potts":
            raise refusal(
                ("rbm", "experiments", name, "digits"),
                "images need binary units. For Potts units, use `olmcore rbm generate`.",
            )
        for n_hidden in sorted(experiment["hidden"]):
            too_large = experiment["spectrum"] and n_hidden > config["rbm"]["max_exact_hidden"]
            runs += [
                Run(
                    experiment=name,
                    n_hidden=n_hidden,
                    seed=seed,
                    dataset=dataset,
                    held_out=experiment["held_out"],
                    training={key: experiment[key] for key in _TRAINING_KEYS} | {"units": units},
                    enumerated=experiment["spectrum"] and not too_large,
                    samples=experiment["samples"] or (_FALLBACK_SAMPLES if too_large else 0),
                    max_sweeps=experiment["max_sweeps"],
                    digits=experiment["digits"],
                )
                for seed in sorted(experiment["seeds"])
            ]
    return runs
