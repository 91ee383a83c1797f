"""What users stored with any release still opens."""

import importlib
import json
import re
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

from olmcore import ising
from olmcore._pipeline.data.splits import load_training

CHECKOUT = Path(__file__).parents[1]
FIXTURES = CHECKOUT / "tests/fixtures"

# Each format's fixture, and the module and function that read it.
FORMATS = {
    "census-v{}.npz": ("ising._census.table", "Census.load"),
    "dbn-model-v{}.npz": ("rbm._deep", "DBN.load"),
    "imax-model-v{}.npz": ("imax._learner.students", "load_pair"),
    "ising-model-v{}.npz": ("ising._model_file", "read_model"),
    "output-v{}.provenance.json": ("_engine.provenance", "read_provenance"),
    "prepared-v{}.npz": ("_pipeline.data.prepared", "load_prepared"),
    "rbm-model-v{}.npz": ("rbm._io.files", "load_trajectory"),
    "votes-state-v{}.json": ("_pipeline.data.votes_state", "read_remedy"),
}


def stored_versions():
    for pattern, (name, reader) in FORMATS.items():
        module = importlib.import_module(f"olmcore.{name}")
        for version in range(1, module.FORMAT_VERSION + 1):
            yield pattern.format(version), version, attrgetter(reader)(module)


@pytest.mark.parametrize(("name", "version", "read"), list(stored_versions()))
def test_every_version_of_a_format_has_a_fixture_that_opens(name, version, read):
    path = FIXTURES / name
    stored = dict(np.load(path)) if path.suffix == ".npz" else json.loads(path.read_bytes())
    assert stored["format_version"] == version
    read(FIXTURES / name.removesuffix(".provenance.json"))


def test_prepared_probabilities_with_weights_open():
    rows, weights = load_training(FIXTURES / "prepared-weighted-v2.npz", 0, 0)
    assert (rows.tolist(), weights.tolist()) == ([[0.25, 1], [0, 0.5]], [0.5, 2])


def test_a_fitted_ising_model_opens_and_is_saved_alike(tmp_path):
    model = ising.IsingModel.load(FIXTURES / "ising-model-v1.npz")
    model.save(tmp_path / "again.npz")
    with np.load(FIXTURES / "ising-model-v1.npz") as old, np.load(tmp_path / "again.npz") as new:
        np.testing.assert_equal(dict(new), dict(old))


def test_every_versioned_format_is_listed():
    root = CHECKOUT / "src/olmcore"
    versioned = {
        ".".join(path.relative_to(root).with_suffix("").parts)
        for path in root.rglob("*.py")
        if re.search(r"^FORMAT_VERSION = ", path.read_text("utf-8"), re.MULTILINE)
    }
    # A checkpoint resumes only under the code that wrote it.
    assert versioned - {"rbm._training.checkpoint"} == {module for module, _ in FORMATS.values()}
