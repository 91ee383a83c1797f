"""./run chooses a Python that the pins support, or says so before it installs anything."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def run(tmp_path):
    """Run a copy where `python3` claims to be 3.15, and uv only says what it was asked."""
    shutil.copy(Path(__file__).parents[1] / "run", tmp_path)
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("bash", "dirname", "cat", "rm"):
        (tools / name).symlink_to(shutil.which(name))
    too_new = f'''"{sys.executable}" -c "import sys; sys.version_info = (3, 15); $2" "${{@:3}}"'''
    for name, line in (("python3", too_new), ("uv", 'echo "uv $*"; exit 9')):
        (tools / name).write_text(f"#!/usr/bin/env bash\n{line}\n")
        (tools / name).chmod(0o755)

    def start(**more):
        env = {"PATH": os.fspath(tools), **more}
        return subprocess.run([tmp_path / "run", "true"], env=env, capture_output=True, text=True)

    return start


def test_a_python_that_is_too_new_is_refused_or_passed_over(run, tmp_path):
    assert "need one of Python 3.11" in run().stderr
    (tmp_path / "bin/python3.12").symlink_to(sys.executable)
    assert f"uv venv --quiet --python {tmp_path}/bin/python3.12" in run().stderr
    assert "Tried: python3." in run(PYTHON="python3").stderr
