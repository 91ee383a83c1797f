"""A copy of the project, and a tiny finished run of it, that tests may edit."""

import gzip
import json
import os
import shutil
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import yaml
from processes import Process

from olmcore._storage.locks import lock, open_lock
from olmcore.data._datasets.registry import locate
from olmcore.data._tables.idx import read_idx

CHECKOUT = Path(__file__).parents[2]
SHORT = {"epochs": 3, "snapshots": 3, "batch_size": 20}
TINY = {
    "mnist": {"images": 'l\'été "$HOME" images.gz'},
    "likelihood": {"resolutions": [2.4, 3.1], "searches": 2, "sweeps": 1},
    "gaussian": {"hidden": [2], "steps": 20, "snapshots": 3, "samples": 500},
    "features": {"spins": 4, "machines": 2},
    "census": {"max_spins": 9},
    "imax": {"alphas": [2, 12], "precision": 1},
    "imax_learning": {
        "n_features": 6,
        "alphas": [2],
        "runs": 1,
        "mnist": {"n_images": 256, "classes": [2], "restarts": 1},
    },
    "ising": {
        **{key: [4, 6] for key in ("ferromagnet", "star", "star_scan", "recursive", "glass")},
        "structure": [4],
        "glass_samples": 2,
    },
    "rbm": {
        "experiments": {
            "cd": {"hidden": [4], **SHORT},
            "pcd": {"hidden": [5], "samples": 200, **SHORT},
            **dict.fromkeys(["cd_rate_03", "cd_rate_1", "cd_digits"]),
        }
    },
}
TARGETS = ("results/tables/rbm_spectra.csv", "relevance_fig9")


@dataclass
class Project:
    """`code` is the copy of the checkout, and `folder` is where the workflow runs."""

    code: Path
    folder: Path

    @property
    def images(self):
        return self.folder / TINY["mnist"]["images"]

    @property
    def results(self):
        return self.folder / "results"

    def start(self, *args, targets=TARGETS, prefix=()):
        """Start `olmcore run`, under the command `prefix` if there is one."""
        command = [sys.executable, "-c", "from olmcore.cli import main; main()", "run", *targets]
        environment = os.environ | {"PYTHONPATH": str(self.code / "src")}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        options = ["--cores", "2", "--configfile", "tiny.yaml", *args]
        return Process([*prefix, *command, *options], cwd=self.folder, env=environment)

    def run(self, *args, status=0, **options):
        """Call `olmcore run`, and note in `ran` the jobs that it finished."""
        before = self._stamps()
        with self.start(*args, **options) as process:
            assert process.wait() == status, process.output
            output = process.output
        records = [json.loads(path.read_text()) for path, _ in self._stamps() - before]
        self.ran = {" ".join([r["step"], *r["wildcards"].values()]) for r in records}
        return output

    def contents(self):
        """Return the bytes of every result and provenance file."""
        files = (path for path in self.results.rglob("*.*") if path.suffix != ".log")
        return {path: path.read_bytes() for path in files}

    def edit(self, source, addition):
        with (self.code / "src/olmcore" / source).open("a") as file:
            file.write(addition)

    def _stamps(self):
        return {(path, path.stat().st_mtime_ns) for path in self.results.rglob("*.provenance.json")}


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    home = tmp_path_factory.mktemp("workflow") / "Zoë's $work"
    project = Project(home / "the code", home / 'a "study"')
    for name in ("src", "workflow", "config", "profiles"):
        shutil.copytree(CHECKOUT / name, project.code / name)
    shutil.copy(CHECKOUT / "Snakefile", project.code)
    (project.code / "resources").symlink_to(CHECKOUT / "resources")

    project.folder.mkdir()
    images = read_idx(locate("mnist_train_images"))[:400]
    header = b"\0\0\x08\x03" + struct.pack(">3I", *np.shape(images))
    project.images.write_bytes(gzip.compress(header + images.tobytes()))
    (project.folder / "tiny.yaml").write_text(yaml.safe_dump(TINY))
    project.run()
    return project, shutil.copytree(home, home.with_name("pristine"), symlinks=True)


@pytest.fixture
def project(finished):
    """The project just after its first run. Snakemake records paths, so it is put back in place."""
    project, pristine = finished
    shutil.rmtree(project.code.parent)
    shutil.copytree(pristine, project.code.parent, symlinks=True)
    return project


@pytest.fixture(scope="session")
def quick_run(tmp_path_factory):
    """The folder of an unbroken run of the whole quick preset, on one core. Do not edit it."""
    # The workers of a parallel run share it.
    base = tmp_path_factory.getbasetemp()
    home = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder = home / "quick"
    command = [sys.executable, "-m", "olmcore", "run", "--cores", "1", "--config", "preset=quick"]
    with open_lock(home / "quick.lock") as file:
        lock(file, wait=True)
        folder.mkdir(exist_ok=True)
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=3600)
    assert done.returncode == 0, done.stderr
    return folder
