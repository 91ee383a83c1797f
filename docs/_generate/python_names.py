"""The reference of Python names, from their docstrings."""

import inspect
import re

import olmcore

from .markup import prose

_ALIAS_ARGUMENT = re.compile(r"^(\w+) : .*\n +Alias of .*\n", re.MULTILINE)


def _is_alias(name, value):
    """Tell an old spelling, which still works but is not taught."""
    is_renamed = inspect.isroutine(value) or inspect.isclass(value)
    if is_renamed and getattr(value, "__name__", name) != name:
        return True
    return (inspect.getdoc(value) or "").startswith("Alias of")


def skip_alias(app, what, name, value, skip, options):
    return skip or _is_alias(name, value)


def hide_alias_in_signature(app, what, name, value, options, signature, returned):
    for alias in _ALIAS_ARGUMENT.findall(inspect.getdoc(value) or ""):
        signature = re.sub(rf", {alias}=[^,)]*", "", signature)
    return signature, returned


def hide_alias_in_docstring(app, what, name, value, options, lines):
    lines[:] = _ALIAS_ARGUMENT.sub("", "\n".join(lines)).split("\n")


def _entry(module, name, value):
    if inspect.isclass(value):
        inherited = "" if issubclass(value, Exception) else "   :inherited-members:\n"
        return f".. autoclass:: {module}.{name}\n   :members:\n{inherited}"
    return f".. autofunction:: {module}.{name}\n"


def _section(module, names):
    values = {name: getattr(module, name) for name in sorted(names, key=str.lower)}
    shown = {name: value for name, value in values.items() if not _is_alias(name, value)}
    links = ", ".join(f"{{py:obj}}`~{module.__name__}.{name}`" for name in shown)
    entries = "\n".join(_entry(module.__name__, name, value) for name, value in shown.items())
    summary = prose(module.__doc__.partition("\n\n")[0])
    return f"## {module.__name__}\n\n{summary}\n\n{links}\n\n```{{eval-rst}}\n{entries}```"


def markdown():
    values = {name: getattr(olmcore, name) for name in olmcore.__all__}
    packages = [value for value in values.values() if inspect.ismodule(value)]
    elsewhere = {name for package in packages for name in package.__all__}
    own = [name for name, value in values.items() if callable(value) and name not in elsewhere]
    sections = [_section(package, package.__all__) for package in packages]
    return "\n\n".join([*sections, _section(olmcore, own)])
