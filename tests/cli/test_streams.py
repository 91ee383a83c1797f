"""Standard output that fails, a terminal, and files that others must not read."""

import io
import subprocess
import sys
from pathlib import Path

import pytest

from olmcore._analyses._console import progress_bar


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@pytest.mark.parametrize("line", ["--help", "relevance bits.npy --json -o kept.json"])
def test_a_full_or_closed_output_is_an_error_of_one_line(tmp_path, bits, line, redirection):
    command = ["sh", "-c", f'"$0" -m olmcore {line} {redirection}', sys.executable]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr.count("Error")) == (2, 1)
    assert "standard output" in result.stderr.splitlines()[-1]
    assert (tmp_path / "kept.json").exists() == ("-o" in line)


def test_a_label_cannot_restyle_the_terminal(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar("\x1b]0;title") as progress:
        progress(1, 2)
    assert "\\x1b]0;title" in terminal.getvalue() and "\x1b]" not in terminal.getvalue()


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_an_output_keeps_its_permissions(olmcore, bits, mode):
    path = Path("private.json")
    path.touch()
    path.chmod(mode)
    olmcore.json("relevance bits.npy -o private.json")
    assert path.stat().st_size and path.stat().st_mode & 0o777 == mode
