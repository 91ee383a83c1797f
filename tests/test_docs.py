"""Runs the examples of each page of the manual, in order, in a scratch folder.

docs/development/contributing.md, under "Examples in the docs", gives the rules.
"""

import doctest
import os
import pkgutil
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"

_BLOCK = re.compile(r"^((?:<!--.*-->\n+)*)```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
_MARK = re.compile(r"<!-- *(not run|needs|tolerance)\b:? *(.*?) *-->")
_COMMAND = re.compile(r"^\$ (.*<<'(\w+)'.*\n(?:.*\n)*?\2\n|(?:.*\\\n)*.*\n)", re.MULTILINE)
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]?\d+)?")
_PICTURE = re.compile(r"\]\((?:\.\./)?pictures/([^)]+)\)")


class Example(NamedTuple):
    line: int
    language: str
    text: str
    needs: list[str]
    tolerance: float


def examples(page):
    """Return the blocks of a page's text that are to be run."""
    found = []
    for block in _BLOCK.finditer(page):
        marks = dict(_MARK.findall(block[1]))
        if block[2] in ("console", "python") and "not run" not in marks:
            line = page.count("\n", 0, block.start(3))
            needs, tolerance = marks.get("needs", "").split(), float(marks.get("tolerance", 0))
            found.append(Example(line, block[2], block[3], needs, tolerance))
    return found


def commands(text):
    """Return each command of a console block, with the output shown under it."""
    above, *parts = _COMMAND.split(text)
    assert not above, "a console block begins with '$ '"
    return list(zip(parts[::3], parts[2::3], strict=True))


def shows(shown, printed, tolerance=0.0):
    """Tell whether `printed` is what a page shows. A line `...` stands for any lines."""
    printed = _lines(printed)
    reachable = {0}
    for line in _lines(shown):
        if line == "...":
            reachable = set(range(min(reachable), len(printed) + 1))
        else:
            rest = reachable - {len(printed)}
            reachable = {i + 1 for i in rest if _same_line(line, printed[i], tolerance)}
        if not reachable:
            return False
    return len(printed) in reachable


def _lines(text):
    # Padding and rules follow the widths of the numbers.
    return [" ".join(line.split()) for line in text.splitlines() if line.strip(" ─-")]


def _same_line(shown, printed, tolerance):
    if _NUMBER.split(shown) != _NUMBER.split(printed):
        return False
    for pair in zip(_NUMBER.findall(shown), _NUMBER.findall(printed), strict=True):
        expected, found = (Decimal(number.replace(",", "")) for number in pair)
        exponent = expected.as_tuple().exponent
        last_digit = 10.0**exponent if exponent else 0.0
        if abs(expected - found) > max(last_digit, tolerance * max(1, abs(float(expected)))):
            return False
    return True


def run_console(example, place):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command, shown in commands(example.text):
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            env=os.environ | {"PATH": path, "PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        account = f"{place}\n$ {command}{result.stdout}"
        assert result.returncode == (2 if "Error: " in shown else 0), account
        assert not shown.strip() or shows(shown, result.stdout, example.tolerance), account


def run_python(example, place, names):
    if not example.text.startswith(">>>"):
        exec(compile(example.text, place, "exec"), names)
        return
    session = doctest.DocTestParser().get_doctest(example.text, names, place, place, 0)
    assert doctest.DocTestRunner(verbose=False).run(session, clear_globs=False).failed == 0
    names.update(session.globs)


def keep_picture(name):
    """Copy a plot into the docs, with a palette, so that it is small enough to commit."""
    (DOCS / "pictures").mkdir(exist_ok=True)
    with Image.open(name) as image:
        small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    small.save(DOCS / "pictures" / name, optimize=True)


def pages():
    """Yield each page that has examples. Those of the guide take seconds each."""
    for page in (ROOT / "README.md", *sorted(DOCS.rglob("*.md"))):
        if examples(page.read_text(encoding="utf-8")):
            is_slow = page.parent.name == "guide" and page.stem != "tutorial"
            yield pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * is_slow)


@pytest.mark.parametrize("page", list(pages()))
def test_the_examples_do_what_the_page_says(page, tmp_path, monkeypatch, shared_file):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    Path("resources").symlink_to(ROOT / "resources")
    text = page.read_text(encoding="utf-8")
    names, skipped = {"__name__": "__main__"}, None
    for example in examples(text):
        try:
            for name in example.needs:
                if not Path(name).exists():
                    Path(name).symlink_to(shared_file(name))
        except pytest.skip.Exception as absent:
            skipped = absent
            continue
        place = f"{page.name}, line {example.line}"
        if example.language == "console":
            run_console(example, place)
        else:
            run_python(example, place, names)
    if skipped:
        raise skipped
    for name in _PICTURE.findall(text):
        assert Path(name).is_file(), f"no example of {page.name} draws {name}"
        if os.environ.get("OLMCORE_REFRESH_PICTURES") == "1":
            keep_picture(name)
        assert (DOCS / "pictures" / name).is_file()


@pytest.mark.parametrize(
    ("shown", "tolerance", "same"),
    [
        ("rows 1,200\nH 2.500001 nats\nend", 0, True),
        ("...\nH    2.500 nats\n...", 0, True),
        ("...\nH 2.500003 nats\n...", 0, False),
        ("...\nH 2.6 bits\n...", 0.1, False),
        ("...\nH 2.700 nats\n...", 0.1, True),
        ("rows 1,201\n...", 0, False),
        ("rows 1,200\nend", 0, False),
        ("rows 1,200", 0, False),
    ],
)
def test_a_wrong_page_is_noticed(shown, tolerance, same):
    assert shows(shown, "rows 1,200\n───\nH 2.500001 nats\nend\n", tolerance) is same


def test_commands_may_span_lines():
    text = "$ a \\\n  b\nout\n$ cat <<'END'\n$ x\nEND\n"
    assert commands(text) == [("a \\\n  b\n", "out\n"), ("cat <<'END'\n$ x\nEND\n", "")]


def test_the_index_of_equations_names_real_code():
    text = (DOCS / "reference/equations.md").read_text(encoding="utf-8")
    names = re.findall(r"`(\w+(?:\.\w+)+)`", text)
    assert names
    for name in names:
        pkgutil.resolve_name(f"olmcore.{name}")
