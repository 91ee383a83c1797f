"""A message names an argument to Python's callers, and a flag to those of a command."""

import ast
import re
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import olmcore
from olmcore import InputError, OlmcoreWarning
from olmcore._analyses._console import as_flag
from olmcore.cli import main
from olmcore.data import read_spikes, read_states

ROOT = Path(olmcore.__file__).parent
LIBRARY = [
    path
    for path in sorted(ROOT.rglob("*.py"))
    if path.relative_to(ROOT).parts[0] not in ("cli", "_analyses", "_engine", "_pipeline")
]


def flags_of(command):
    for parameter in command.params:
        yield from parameter.opts + parameter.secondary_opts
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from flags_of(command.get_command(context, name))


def test_the_library_spells_no_flag():
    flag = re.compile(r"(?<![\w-])(?<!plink )--[a-z][\w-]*")  # Another program's are welcome.
    found = {path.name: flag.findall(path.read_text("utf-8")) for path in LIBRARY}
    assert "_errors.py" in found
    assert not {name: flags for name, flags in found.items() if flags}


def test_every_argument_that_a_message_names_has_its_flag():
    named = {
        as_flag(node.args[0].value, getattr(node.args[-1], "value", None) is not False)
        for path in LIBRARY
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "argument"
    }
    assert {"--no-header", "--groups", "--sample-rate"} <= named <= set(flags_of(main))


@pytest.mark.parametrize(
    ("text", "in_python", "in_a_command"),
    [
        ("0,1,2\n5,3,4\n", "`header=True` or `header=False`", "--header or --no-header"),
        ("a,b\n1,0\n1,\n", "`missing='drop'`", "--missing drop"),
        ("a,b\n1,0.5\n1,0.25\n", "`threshold` or `bins`", "--threshold or --bins"),
    ],
)
def test_one_fault_is_put_to_each_caller_in_its_own_words(tmp_path, text, in_python, in_a_command):
    (path := tmp_path / "table.csv").write_text(text)
    result = CliRunner().invoke(main, ["relevance", str(path)])
    assert result.exit_code == 2
    assert in_a_command in result.stderr
    with pytest.raises(InputError, match=re.escape(in_python)):
        read_states(path)


def test_so_is_a_warning(tmp_path):
    rows = "".join(f"1,{i / 10},{i % 2}\n" for i in range(50))
    (path := tmp_path / "--drop.csv").write_text("unit,time,place\n" + rows)
    result = CliRunner().invoke(main, ["msr", str(path), "--dt", "0.1"])
    assert "If not, --drop it" in result.stderr
    with pytest.warns(OlmcoreWarning, match=r"--drop\.csv.*If not, `drop` it"):
        read_spikes(path)
