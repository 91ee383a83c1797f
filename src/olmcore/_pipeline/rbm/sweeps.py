"""An experiment's lists of settings, and a folder for each combination. The Snakefile imports this.

A combination gets a folder such as `pcd@steps=10@l2=0.001`, unless its machines lie in another
already. They do when a single value has become a list, or a second setting has. The folder decides
no result, since a job's seed ignores what follows the `@`.
"""

import itertools
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from olmcore._engine.provenance import Provenance, ProvenanceError, read_provenance

Settings = dict[str, Any]


def swept_keys(training: Mapping[str, Any]) -> list[str]:
    """Return the names of the settings that are lists."""
    return [key for key, value in training.items() if isinstance(value, list)]


def combinations(training: Mapping[str, Any]) -> list[Settings]:
    """Return the settings for each choice of one value from every list."""
    swept, found = swept_keys(training), []
    for values in itertools.product(*(training[key] for key in swept)):
        settings = {**training, **dict(zip(swept, values, strict=True))}
        if settings["method"] == "cd":
            # It has no persistent chains, so their number makes no other machine.
            settings["chains"] = None
        if settings not in found:
            found.append(settings)
    return found


def folders(
    name: str, training: Mapping[str, Any], machines: Sequence[tuple[int, int]], models: Path | None
) -> dict[str, Settings]:
    """Return each combination by the name of its folder in `models`.

    `machines` are the sizes and seeds that are wanted. A folder goes to the combination that has
    most of them there, so the jobs of a run cannot change the answer while it lasts.
    """
    swept, wanted = swept_keys(training), combinations(training)
    reusable: Counter[tuple[str, int]] = Counter()
    for folder, record in _trained(name, models) if swept and models else ():
        if (settings := record.params.get("training")) in wanted:
            machine = int(record.wildcards["n"]), int(record.wildcards["seed"])
            reusable[folder, wanted.index(settings)] += machine in machines
    kept: dict[int, str] = {}
    for (folder, index), _ in reusable.most_common():
        if folder not in kept.values():
            kept.setdefault(index, folder)
    return {
        kept.get(index, name + "".join(f"@{key}={_text(settings[key])}" for key in swept)): settings
        for index, settings in enumerate(wanted)
    }


def _trained(name: str, models: Path) -> Iterator[tuple[str, Provenance]]:
    for path in sorted([*models.glob(f"{name}/*.npz"), *models.glob(f"{name}@*/*.npz")]):
        with suppress(ProvenanceError):
            yield path.parent.name, read_provenance(path)


def _text(value: object) -> str:
    return json.dumps(value).strip('"')
