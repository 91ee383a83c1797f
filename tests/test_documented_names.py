"""A name that the manual documents disappears only with a word in the changelog.

docs/documented.json has the names of the last release. A new name needs no entry there.
"""

import dataclasses
import inspect
import json
import os
import re
from pathlib import Path

import click
import numpy as np
from click.testing import CliRunner
from public_names import PUBLIC

from olmcore._engine.config import load_schema
from olmcore.cli import main

CHECKOUT = Path(__file__).parents[1]
DOCUMENTED = CHECKOUT / "docs/documented.json"

# Between them, these print every key.
CALLS = {
    "relevance": ["bits.npy", "bits.npy other.npy", "bits.npy --labels 1"],
    "select": ["bits.npy --size 1-2 --null 2 --subsamples 2"],
    "msr": ["spikes.npy --dt 0.01 --window 0 10 --null 2"],
    "raster": ["spikes.npy --dt 0.1 -o raster.csv"],
    "ising census": ["4 --save census.npz"],
    "ising search": ["5 --resolution 2 --save machine.npz"],
    "ising fit": ["bits.npy --l2 0.01 --held-out 0.2 --save pairwise.npz"],
    "ising curve": [
        "--family star --spins 5 --at 1",
        "--couplings couplings.npy --delta 0.5",
        "--family star --spins 5 --at 1 --method estimate --sweeps 256",
    ],
    "rbm train": [
        "bits.npy --hidden 3 --epochs 2 --snapshots 2 --held-out other.npy -o rbm-model.npz",
        "letters.csv --units potts --identity 0.8 --hidden 3 --epochs 2 -o potts-model.npz",
        "bits.npy --hidden 3 --reward 1 --resolution 1.5 --epochs 30 -o rewarded.npz",
    ],
    "rbm spectrum": [f"rbm-model.npz --data bits.npy{way}" for way in ("", " --method estimate")],
    "compare": ["bits.npy --hidden none --held-out 0.2"],
    "score": ["pairwise.npz bits.npy --reference 1"],
    "heat": ["pairwise.npz --data bits.npy --refits 3"],
    "energies": ["log-p.npy"],
    "rbm sample": [f"rbm-model.npz --samples 200 --method {way}" for way in ("exact", "mcmc")],
    "rbm generate": [
        "rbm-model.npz --samples 20 --start bits.npy --sweeps 2",
        "potts-model.npz --samples 20",
    ],
    "rbm units": ["rbm-model.npz"],
    "dbn train": ["bits.npy --layers 3,2 --epochs 2 -o dbn-model.npz"],
    "dbn generate": ["dbn-model.npz --samples 10"],
    "dbn relevance": ["dbn-model.npz bits.npy"],
    "imax theory": [
        "--classes 2 --alpha 12",
        "--classes 2 --alpha 2 --to 12 --points 2",
        "--classes 2 --alpha 12 --branch paper --replicas one-step",
    ],
    "imax fit": [
        "bits.npy other.npy --classes 2 --restarts 1 --null 1 --model imax-model.npz",
        "bits.npy other.npy --classes 2-3 --restarts 1 --null 0 --student softmax",
        "bits.npy other.npy --classes 2 --null 0 --student softmax --model softmax-model.npz",
    ],
}


def python_names():
    yield "olmcore", PUBLIC
    for path, value in PUBLIC.items():
        if not inspect.isclass(value):
            yield path, inspect.signature(value).parameters
        elif not issubclass(value, Exception):
            fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
            fitted = re.findall(r"self\.(\w+_)\b", inspect.getsource(value))
            names = {*dir(value), *inspect.signature(value).parameters, *fitted}
            names = {n for n in names | {field.name for field in fields} if n[0] != "_"}
            yield path, names
            for name in names:
                if inspect.isfunction(method := getattr(value, name, None)):
                    yield f"{path}.{name}", inspect.signature(method).parameters.keys() - {"self"}


def flags(path="olmcore", command=main):
    options = (each for each in command.params if isinstance(each, click.Option))
    yield f"{path} --help", [flag for each in options for flag in each.opts + each.secondary_opts]
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from flags(f"{path} {name}", command.get_command(context, name))


def config_keys(schema, path=""):
    children = dict(schema.get("properties", {}))
    if isinstance(schema.get("additionalProperties"), dict):
        children["NAME"] = schema["additionalProperties"]
    for key, child in children.items():
        yield f"{path}{key}"
        yield from config_keys(child, f"{path}{key}.")


def key_paths(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from key_paths(item, f"{path}.{key}")


def json_keys():
    """Run the commands in the working folder, and list what they print."""
    rng = np.random.default_rng(0)
    np.save("bits.npy", rng.integers(2, size=(60, 5)))
    np.save("other.npy", rng.integers(2, size=(60, 5)))
    np.save("spikes.npy", np.sort(rng.uniform(0, 10, 50)))
    np.save("log-p.npy", np.random.default_rng(0).normal(-20, 1, 500))
    letters = np.array(list("ACG"))[np.random.default_rng(0).integers(3, size=(60, 3))]
    np.savetxt("letters.csv", letters, "%s", ",", header="first,second,third", comments="")
    np.save("couplings.npy", np.triu(rng.normal(size=(3, 3)), 1))
    for command, calls in CALLS.items():
        results = [CliRunner().invoke(main, f"{command} {call} --json".split()) for call in calls]
        assert not [result.output for result in results if result.exit_code]
        printed = (json.loads(result.stdout) for result in results)
        yield f"olmcore {command} --json", {key[1:] for one in printed for key in key_paths(one)}


def test_what_disappears_is_in_the_changelog(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = [
        *python_names(),
        *flags(),
        *json_keys(),
        ("config", config_keys(load_schema(CHECKOUT))),
    ]
    now = {owner: sorted(names) for owner, names in found}
    unreleased = (CHECKOUT / "CHANGELOG.md").read_text("utf-8").split("\n## ")[1]
    announced = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`(.+?)`", unreleased))))
    gone = []
    for owner, names in json.loads(DOCUMENTED.read_text("utf-8")).items():
        # The members of a class and the parts of a key go with it, and need no word of their own.
        lost = set(names) - set(now.get(owner, () if " " in owner else names))
        for name in sorted(lost):
            parent, _, word = name.rpartition(".")
            if word not in announced and parent.removesuffix("[]") not in lost:
                gone.append(f"{owner}: {name}")
    assert not gone, "Keep these, or give the upgrade step in CHANGELOG.md:\n" + "\n".join(gone)
    if os.environ.get("OLMCORE_REFRESH_NAMES"):
        lines = (
            f"{json.dumps(owner)}: {json.dumps(now[owner])}" for owner in sorted(now) if now[owner]
        )
        DOCUMENTED.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
