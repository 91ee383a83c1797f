"""Which machines the config asks for, and how each is measured. The Snakefile imports this."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from olmcore._engine.config import refusal
from olmcore._errors import InputError, suggest
from olmcore._pipeline.rbm.sweeps import combinations, folders, swept_keys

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
    "shuffle",
    "identity",
    "reward",
    "resolution",
)

# For a machine that is too large to enumerate, where its experiment names no number.
_FALLBACK_SAMPLES = 10_000
_MOST_COMBINATIONS = 256


@dataclass(frozen=True)
class Run:
    """One machine of an experiment. `samples` is 0 if it is not sampled.

    `folder` is the experiment's name, unless that sweeps a list. `held_out` is a share of the rows
    of `dataset`, and is 0 if there is a `test_set`.
    """

    experiment: str
    folder: str
    n_hidden: int
    seed: int
    dataset: str
    held_out: float
    test_set: str | None
    training: Mapping[str, Any]
    enumerated: bool
    samples: int
    max_sweeps: int | None
    digits: int

    @property
    def wildcards(self) -> dict[str, str]:
        """The wildcards of this run's files."""
        return {"experiment": self.folder, "n": str(self.n_hidden), "seed": str(self.seed)}

    @property
    def scored_on(self) -> str:
        """The rows that rank this machine, in words."""
        if self.test_set:
            return f"the test set {self.test_set}, after training on {self.dataset}"
        share = f"held-out {100 * self.held_out:g}%" if self.held_out else "training rows"
        return f"the {share} of {self.dataset}"

    @property
    def variant(self) -> dict[str, Any]:
        """What this machine shares with the other sizes and seeds in its folder."""
        names = ("experiment", "folder", "training", "scored_on")
        return {name: getattr(self, name) for name in names}


def plan_runs(config: Mapping[str, Any], models: Path | None = None) -> list[Run]:
    """Return a run for each experiment, combination of settings, hidden size and seed.

    Machines that were trained into the folder `models` keep their places.
    """
    if config["preset"] == "study" and not (config["rbm"]["experiments"] or config["analyses"]):
        raise refusal(("rbm", "experiments"), "a study needs an experiment, or `analyses`.")
    return [run for name in config["rbm"]["experiments"] for run in _runs(config, name, models)]


def _runs(config: Mapping[str, Any], name: str, models: Path | None) -> Iterator[Run]:
    experiment = config["rbm"]["experiments"][name]
    units = {"mnist": "binary"} | {key: each["units"] for key, each in config["datasets"].items()}
    training = {key: experiment[key] for key in _TRAINING_KEYS}
    for *key, reason in itertools.chain(
        _faults_of_data(experiment, units),
        _faults_of_settings(experiment, swept_keys(training), config["preset"] == "study"),
        _faults_of_reward(training, max(experiment["hidden"]), min(experiment["hidden"])),
    ):
        raise refusal(("rbm", "experiments", name, *key), reason)

    training["units"] = units[experiment["dataset"]]
    test_set = experiment["held_out"] if isinstance(experiment["held_out"], str) else None
    machines = sorted(itertools.product(experiment["hidden"], experiment["seeds"]))
    for folder, settings in folders(name, training, machines, models).items():
        for n_hidden, seed in machines:
            too_large = experiment["spectrum"] and n_hidden > config["rbm"]["max_exact_hidden"]
            yield Run(
                experiment=name,
                folder=folder,
                n_hidden=n_hidden,
                seed=seed,
                dataset=experiment["dataset"],
                held_out=0.0 if test_set else experiment["held_out"],
                test_set=test_set,
                training=settings,
                enumerated=experiment["spectrum"] and not too_large,
                samples=experiment["samples"] or (_FALLBACK_SAMPLES if too_large else 0),
                max_sweeps=experiment["max_sweeps"],
                digits=experiment["digits"],
            )


def _faults_of_data(
    experiment: Mapping[str, Any], units: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Yield the key and the reason for what does not fit the data sets, whose `units` are given."""
    dataset, test = experiment["dataset"], experiment["held_out"]
    if dataset not in units:
        yield "dataset", f"there is no data set {dataset}. {suggest(dataset, units)}"
    elif units[dataset] == "potts" and experiment["digits"]:
        yield "digits", "images need binary units. For Potts units, use `olmcore rbm generate`."
    elif units[dataset] != "potts" and _values(experiment["identity"]) != [None]:
        yield (
            "identity",
            f"this weights sequences, but {dataset} is binary. Make its units potts.",
        )
    elif isinstance(test, str):
        if test not in units:
            what = "neither a share of the rows, such as 0.2, nor a name under datasets"
            yield "held_out", f"{test!r} is {what}. {suggest(test, units)}"
        elif test == dataset:
            yield "held_out", f"{test} is the training set. Name another, or give a share, as 0.2."
        elif units[test] != units[dataset]:
            yield "held_out", f"{test} has {units[test]} units, but {dataset} has {units[dataset]}."


def _faults_of_settings(
    experiment: Mapping[str, Any], swept: list[str], study: bool
) -> Iterator[tuple[str, ...]]:
    if study and not (experiment["spectrum"] or experiment["samples"]):
        yield ("nothing would be measured. Set spectrum to true, or give a number of samples.",)
    if _values(experiment["chains"]) != [None] and _values(experiment["method"]) == ["cd"]:
        yield "chains", "cd starts a chain on each row. Set chains to null, or method to pcd."
    if swept and not study:
        yield swept[0], "only a study sweeps a list. Give one value, or see `olmcore init`."
    if (count := math.prod(len(experiment[key]) for key in swept)) > _MOST_COMBINATIONS:
        yield (f"its lists make {count:,} combinations, past the limit of {_MOST_COMBINATIONS}.",)


def _faults_of_reward(training: Mapping[str, Any], *sizes: int) -> Iterator[tuple[str, str]]:
    if keys := [key for key in ("reward", "resolution") if _values(training[key]) != [None]]:
        # Only here, since it loads NumPy.
        from olmcore.rbm._training.settings import TrainingSettings

        for settings, n_hidden in itertools.product(combinations(training), sizes):
            settings["identity"] = None
            try:
                TrainingSettings(n_hidden, **settings)
            except InputError as error:
                yield keys[0], str(error)


def _values(setting: object) -> list[Any]:
    return setting if isinstance(setting, list) else [setting]
