"""Every public name says what it takes and gives, in which unit, with an example that runs."""

import dataclasses
import doctest
import functools
import inspect
import re

import pytest
from public_names import PUBLIC

MEMBERS = {
    f"{path}.{name}": getattr(cls, name)
    for path, cls in PUBLIC.items()
    if inspect.isclass(cls) and not issubclass(cls, Exception)
    for name in dir(cls)
    if name[0] != "_"
    and (
        inspect.isroutine(getattr(cls, name))
        or isinstance(getattr(cls, name), property | functools.cached_property)
    )
}
IN_NATS = re.compile(r"\bH(_Delta)?\[|[Ee]ntrop(y|ies)|log-likelihood|information|ln Z")


def sections(value):
    summary, *rest = re.split(r"(?m)^(\w+)\n-{4,}\n", inspect.getdoc(value))
    return {"": summary, **dict(zip(rest[::2], rest[1::2], strict=True))}


def described(section):
    """Return the names that head an indented description."""
    heads = re.findall(r"(?m)^(\S.*?)(?: : .*)?\n {4}\S", section)
    return {name for head in heads for name in head.split(", ")}


def arguments(function):
    return inspect.signature(function).parameters.keys() - {"self"}


@pytest.mark.parametrize("path", PUBLIC)
def test_a_docstring_is_complete(path):
    value, parts = PUBLIC[path], sections(PUBLIC[path])
    parameters = described(parts.get("Parameters", ""))
    if inspect.isfunction(value):
        assert parameters == arguments(value)
        assert described(parts["Returns"])
    elif dataclasses.is_dataclass(value):
        fields = {field.name for field in dataclasses.fields(value) if field.name[0] != "_"}
        named = parameters | described(parts.get("Attributes", ""))
        # What `fit` sets is no field.
        assert {name for name in named if name[-1] != "_"} == fields
    elif not issubclass(value, Exception):
        assert parameters == arguments(value)
    assert ">>> " in parts.pop("Examples")
    text = " ".join(" ".join(parts.values()).split())
    assert not IN_NATS.search(text) or re.search(r"nats|(no|a) unit", text), "Name the unit."


@pytest.mark.parametrize("path", MEMBERS)
def test_a_method_or_property_names_its_arguments(path):
    member = MEMBERS[path]
    assert inspect.getdoc(member)
    if callable(member):
        parts = sections(member)
        quoted = re.findall(r"\w+", " ".join(re.findall(r"`(.+?)`", parts[""])))
        assert arguments(member) <= {*quoted, *described(parts.get("Parameters", ""))}


@pytest.mark.parametrize("path", PUBLIC)
@pytest.mark.filterwarnings("error")
def test_an_example_runs_as_it_stands(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[path]), {}, path, None, 0)
    report = []
    assert not doctest.DocTestRunner(verbose=False).run(example, out=report.append).failed, "".join(
        report
    )
