import errno
import os
import platform
import subprocess
import sys
import warnings
from pathlib import Path

import click
import pytest

from olmcore import InputError, OlmcoreWarning, __version__
from olmcore._native.cpu import cpu_path
from olmcore.cli._root import COMMANDS, main


def test_help_lists_the_commands_without_importing_them():
    command = [sys.executable, "-X", "importtime", "-m", "olmcore", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert COMMANDS["rbm"] in result.stdout
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "rich", "olmcore.cli._commands.info"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_has_help(olmcore, name):
    result = olmcore.run(f"{name} --help")
    assert result.exit_code == 0
    assert result.stdout.startswith(f"Usage: olmcore {name} ")
    found = main
    for word in name.split():
        found = found.get_command(click.Context(found), word)
    assert [p.name for p in found.params if isinstance(p, click.Option) and not p.help] == []


def test_version_and_info(olmcore):
    assert olmcore.run("--version").stdout == f"olmcore {__version__}\n"
    info = olmcore.json("info")
    assert (info["version"], info["cpu_path"]) == (__version__, cpu_path())
    assert Path(info["resources"], "datasets.yaml").is_file()
    assert cpu_path() in olmcore.run("info").stdout


def test_mistakes_in_the_command_line(olmcore, monkeypatch):
    assert "No such command 'spectra'" in olmcore.error("rbm spectra")
    assert "olmcore rbm train --help" in olmcore.error("rbm train data.csv")
    monkeypatch.setenv("OLMCORE_CPU", "abacus")
    assert "OLMCORE_CPU" in olmcore.error("info")


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (InputError("[red]a\x1b[2J"), 2, "Error: [red]a\\x1b[2J\n"),
        (
            OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), "out.csv"),
            2,
            "Error: out.csv: No space left on device. Free some space, or write elsewhere.\n",
        ),
        (MemoryError(), 2, "Error: not enough memory"),
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
    ],
)
def test_failures_give_a_status_and_one_line(olmcore, monkeypatch, failure, status, message):
    def fail():
        raise failure

    monkeypatch.setattr(platform, "python_version", fail)
    result = olmcore.run("info --json")
    assert (result.exit_code, result.stdout) == (status, "")
    assert result.stderr.startswith(message)


def test_a_warning_is_one_line_on_standard_error(olmcore, monkeypatch):
    monkeypatch.setattr(
        platform, "python_version", lambda: warnings.warn("Care.", OlmcoreWarning, 1)
    )
    assert olmcore.run("info --json").stderr == "Warning: Care.\n"
