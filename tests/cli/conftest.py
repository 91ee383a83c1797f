import json

import numpy as np
import pytest
from click.testing import CliRunner

from olmcore.cli import main


def _refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


class Shell:
    """Runs `olmcore` in this process, in an empty folder."""

    def run(self, line, *more):
        arguments = [*line.split(), *map(str, more)]
        return CliRunner().invoke(main, arguments, prog_name="olmcore", catch_exceptions=False)

    def json(self, line, *more):
        result = self.run(line, *more, "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout, parse_constant=_refuse_constant)

    def error(self, line, *more):
        """Return the message of a refusal, which is short and leaves no output."""
        result = self.run(line, *more)
        assert (result.exit_code, result.stdout) == (2, "")
        message = result.stderr[result.stderr.index("Error: ") :]
        assert len(message.splitlines()) <= 2
        return message


@pytest.fixture
def olmcore(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell()


@pytest.fixture
def bits(tmp_path):
    """bits.npy: noisy copies of three patterns."""
    rng = np.random.default_rng(0)
    patterns = rng.random((3, 10)) < 0.5
    values = (patterns[rng.integers(3, size=300)] ^ (rng.random((300, 10)) < 0.05)).astype(np.uint8)
    np.save(tmp_path / "bits.npy", values)
    return values


@pytest.fixture
def model(tmp_path):
    """model.npz: a plain file of six hidden and ten visible units."""
    rng = np.random.default_rng(1)
    arrays = {
        "weights": rng.normal(size=(6, 10)),
        "hidden_bias": rng.normal(size=6),
        "visible_bias": rng.normal(size=10),
    }
    np.savez(tmp_path / "model.npz", **arrays)
    return arrays
