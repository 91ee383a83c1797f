"""What olmcore has promised its users, as lines of fixtures/interface.txt.

The lines are worded so that a compatible change only adds some, and a breaking one loses some.
"""

import dataclasses
import functools
import importlib
import inspect
import json
import os
import pkgutil
import re
from contextlib import chdir
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner

import olmcore
from olmcore import gaussian, imax, ising, rbm
from olmcore._engine.config import load_schema
from olmcore._pipeline.claim import COLUMNS
from olmcore._pipeline.data.splits import load_training
from olmcore.cli import main
from olmcore.rbm._training.checkpoint import read_checkpoint

CHECKOUT = Path(__file__).parents[1]
FIXTURES = CHECKOUT / "tests/fixtures"
SNAPSHOT = FIXTURES / "interface.txt"
REFRESH = "OLMCORE_REFRESH_INTERFACE"

# Each format's fixture, and the module and function that read it.
FORMATS = {
    "census-v{}.npz": ("ising._census.table", "load_census"),
    "dbn-model-v{}.npz": ("rbm._training.stack", "load_stack"),
    "imax-model-v{}.npz": ("imax._learner.students", "load_pair"),
    "ising-model-v{}.npz": ("ising._model_file", "read_model"),
    "output-v{}.provenance.json": ("_engine.provenance", "read_provenance"),
    "prepared-v{}.npz": ("_pipeline.data.prepared", "load_prepared"),
    "rbm-checkpoint-v{}.npz": ("rbm._training.checkpoint", "read_checkpoint"),
    "rbm-model-v{}.npz": ("rbm._io.files", "load_trajectory"),
    "votes-state-v{}.json": ("_pipeline.data.votes_state", "read_remedy"),
}

# Between them, these print every key. Some write the files that other programs may read.
CALLS = {
    "relevance": ["bits.npy", "bits.npy other.npy", "bits.npy --labels 1"],
    "select": ["bits.npy --size 1-2 --null 2 --subsamples 2"],
    "msr": ["spikes.npy --dt 0.01 --window 0 10 --null 2"],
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
    ],
    "rbm spectrum": [f"rbm-model.npz --data bits.npy{way}" for way in ("", " --method estimate")],
    "energies": ["log-p.npy"],
    "rbm sample": [f"rbm-model.npz --samples 200 --method {way}" for way in ("exact", "mcmc")],
    "rbm generate": [
        "rbm-model.npz --samples 20 --start bits.npy --sweeps 2",
        "potts-model.npz --samples 20",
    ],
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


def python_lines():
    packages = [module.name for module in pkgutil.iter_modules(olmcore.__path__) if module.ispkg]
    for public in (name for name in packages if name[0] != "_" and name != "cli"):
        package = importlib.import_module(f"olmcore.{public}")
        for name in package.__all__:
            yield from object_lines(f"python olmcore.{public}.{name}", getattr(package, name))
    for name in olmcore.__all__:
        value = getattr(olmcore, name)
        home = getattr(value, "__module__", "").partition("._")[0]
        if home in ("", "olmcore"):
            yield from object_lines(f"python olmcore.{name}", value)
        else:
            yield f"python olmcore.{name} is {home}.{value.__name__}"


def object_lines(path, value):
    yield path
    if inspect.isclass(value):
        yield from class_lines(path, value)
    elif inspect.isroutine(value):
        yield from signature_lines(path, value)


def class_lines(path, cls):
    if issubclass(cls, Exception):
        yield from (f"{path} is a {base.__name__}" for base in cls.__mro__[1:-3])
        return
    is_record = dataclasses.is_dataclass(cls)
    # Users build only the classes that check their arguments. A result may gain fields.
    if not is_record or hasattr(cls, "__post_init__") or not cls.__dataclass_params__.init:
        yield from signature_lines(path, cls)
    fields = [field.name for field in dataclasses.fields(cls)] if is_record else []
    fitted = [] if is_record else re.findall(r"self\.(\w+_) =", inspect.getsource(cls))
    for name in {*fields, *fitted, *dir(cls)}:
        member = getattr(cls, name, None)
        if name[0] != "_":
            is_cached = isinstance(member, functools.cached_property)
            yield from object_lines(f"{path}.{name}", None if is_cached else member)


def signature_lines(path, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    words = [str(p.replace(annotation=p.empty)) for p in parameters]
    required = [word for word in words if word.isidentifier()]
    yield f"{path} requires ({', '.join(required)})"
    for place, (parameter, word) in enumerate(zip(parameters, words, strict=True), 1):
        by_place = parameter.kind < parameter.VAR_POSITIONAL
        if by_place or word not in required:
            yield f"{path} takes {word}" + (f" as argument {place}" if by_place else "")


def command_lines(path="command olmcore", command=main):
    context = click.Context(command)
    parameters = [parameter.to_info_dict() for parameter in command.params]
    yield f"{path} requires ({', '.join(p['opts'][-1] for p in parameters if p['required'])})"
    for parameter in parameters:
        values = "no value" if parameter.get("is_flag") else f"nargs={parameter['nargs']}"
        for flag in parameter["opts"] + parameter["secondary_opts"]:
            yield f"{path} {flag} takes {values}"
        name = parameter["opts"][-1]
        yield from (f"{path} {name} may be {x}" for x in parameter["type"].get("choices", ()))
        if parameter["multiple"]:
            yield f"{path} {name} may be repeated"
        if type(parameter["default"]) in (int, float, str):
            yield f"{path} {name} defaults to {parameter['default']}"
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from command_lines(f"{path} {name}", command.get_command(context, name))


def config_lines(schema, path=""):
    children = dict(schema.get("properties", {}))
    if isinstance(schema.get("additionalProperties"), dict):
        children["NAME"] = schema["additionalProperties"]
        yield f"config {path}NAME requires ({', '.join(children['NAME'].get('required', ()))})"
    for key, child in children.items():
        yield f"config {path}{key}"
        yield from (f"config {path}{key} may be {json.dumps(x)}" for x in child.get("enum", ()))
        yield from config_lines(child, f"{path}{key}.")


def key_paths(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from key_paths(item, f"{path}.{key}")


def output_lines():
    """Run the commands in the working folder, and list what they print and write."""
    rng = np.random.default_rng(0)
    np.save("bits.npy", rng.integers(2, size=(60, 5)))
    np.save("other.npy", rng.integers(2, size=(60, 5)))
    np.save("spikes.npy", np.sort(rng.uniform(0, 10, 50)))
    np.save("log-p.npy", np.random.default_rng(0).normal(-20, 1, 500))
    letters = np.array(list("ACG"))[np.random.default_rng(0).integers(3, size=(60, 3))]
    np.savetxt("letters.csv", letters, "%s", ",", header="first,second,third", comments="")
    np.save("couplings.npy", np.triu(rng.normal(size=(3, 3)), 1))
    for command, calls in CALLS.items():
        for call in calls:
            result = CliRunner().invoke(main, f"{command} {call} --json".split())
            assert result.exit_code == 0, result.output
            for key in key_paths(json.loads(result.stdout)):
                yield f"json olmcore {command} {key[1:]}"
    for path in Path().glob("*.npz"):
        with np.load(path) as arrays:
            for name, array in arrays.items():
                kind = f"{array.ndim} axes of kind {array.dtype.kind}"
                yield f"format {path.name} holds {name}, {kind}"
    yield from (f"format claims.csv has {name} as column {i}" for i, name in enumerate(COLUMNS, 1))


def stored_versions():
    for pattern, (name, reader) in FORMATS.items():
        module = importlib.import_module(f"olmcore.{name}")
        for version in range(1, module.FORMAT_VERSION + 1):
            yield pattern.format(version), version, getattr(module, reader)


@pytest.fixture(scope="module")
def offered(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("interface")):
        lines = {*python_lines(), *command_lines(), *output_lines()}
    lines |= set(config_lines(load_schema(CHECKOUT)))
    lines |= {f"format {name} opens" for name, _, _ in stored_versions()}
    if os.environ.get(REFRESH):
        SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(lines | promised())), "utf-8")
    return lines


def promised():
    return set(SNAPSHOT.read_text("utf-8").splitlines())


def is_relaxed(line, offered):
    """Whether less is required now than `line` says, which breaks no call."""
    path, found, then = line.partition(" requires (")
    now = [other.removeprefix(path + found) for other in offered if other.startswith(path + found)]
    return bool(found and now) and set(now[0][:-1].split(", ")) <= {"", *then[:-1].split(", ")}


def test_every_promise_is_kept(offered):
    broken = sorted(line for line in promised() - offered if not is_relaxed(line, offered))
    assert not broken, "Users rely on these:\n" + "\n".join(broken)


def test_all_that_is_public_is_promised(offered):
    new = sorted(offered - promised())
    assert not new, f"Make these private, or promise them with {REFRESH}=1:\n" + "\n".join(new)


@pytest.mark.parametrize(("name", "version", "read"), list(stored_versions()))
def test_every_version_of_a_format_has_a_fixture_that_opens(name, version, read):
    path = FIXTURES / name
    stored = dict(np.load(path)) if path.suffix == ".npz" else json.loads(path.read_bytes())
    assert stored["format_version"] == version
    read(FIXTURES / name.removesuffix(".provenance.json"))


def test_a_potts_checkpoint_with_held_out_scores_opens():
    state, _ = read_checkpoint(FIXTURES / "rbm-checkpoint-potts-v1.npz")
    assert (state.weights.shape, state.updates[0], len(state.scores)) == ((2, 2, 3), 2, 1)


def test_prepared_probabilities_with_weights_open():
    rows, weights = load_training(FIXTURES / "prepared-weighted-v2.npz", 0, 0)
    assert (rows.tolist(), weights.tolist()) == ([[0.25, 1], [0, 0.5]], [0.5, 2])


def test_a_fitted_ising_model_opens_and_is_saved_alike(tmp_path):
    model = ising.IsingModel.load(FIXTURES / "ising-model-v1.npz")
    model.save(tmp_path / "again.npz")
    with np.load(FIXTURES / "ising-model-v1.npz") as old, np.load(tmp_path / "again.npz") as new:
        np.testing.assert_equal(dict(new), {name: old[name] for name in old if name != "names"})


def test_every_versioned_format_is_listed():
    root = CHECKOUT / "src/olmcore"
    versioned = {
        ".".join(path.relative_to(root).with_suffix("").parts)
        for path in root.rglob("*.py")
        if re.search(r"^FORMAT_VERSION = ", path.read_text("utf-8"), re.MULTILINE)
    }
    assert versioned == {module for module, _ in FORMATS.values()}


def test_old_spellings_do_what_the_new_do(tmp_path):
    assert gaussian.train is gaussian.fit_trajectory
    census = ising.take_census(5)
    census.save(tmp_path / "new.npz")
    ising.save_census(tmp_path / "old.npz", census)
    assert (tmp_path / "old.npz").read_bytes() == (tmp_path / "new.npz").read_bytes()
    assert ising.load_census(tmp_path / "new.npz").links.tolist() == census.links.tolist()

    views = imax.make_views(100, 2, [0])
    evaluate = functools.partial(imax.IMAX(restarts=1).fit_evaluate, views.X1, views.X2)
    old, new = evaluate(null=2).null_information, evaluate(n_null=2).null_information
    assert len(old) == 2
    assert old.tolist() == new.tolist()
    with pytest.raises(olmcore.InputError, match="only n_null"):
        evaluate(null=1, n_null=2)


def test_a_spectrum_is_built_from_its_first_fields_alone():
    bins = rbm.BinnedSpectrum(0.5, 0.0, np.zeros(1), np.ones(1), np.ones(1, int), None)
    spectrum = rbm.RBMSpectrum(3.0, 0.0, 0.0, 0.0, (bins,), None, None)
    assert dataclasses.replace(spectrum, log_z=4.0).log_z_upper == 4.0
