"""The reference of Python names, from their docstrings."""

import inspect

import olmcore

from .markup import prose


def _entry(module, name, value):
    if inspect.isclass(value):
        inherited = "" if issubclass(value, Exception) else "   :inherited-members:\n"
        return f".. autoclass:: {module}.{name}\n   :members:\n{inherited}"
    return f".. autofunction:: {module}.{name}\n"


def _section(module, names):
    values = {name: getattr(module, name) for name in sorted(names, key=str.lower)}
    links = ", ".join(f"{{py:obj}}`~{module.__name__}.{name}`" for name in values)
    entries = "\n".join(_entry(module.__name__, name, value) for name, value in values.items())
    summary = prose(module.__doc__.partition("\n\n")[0])
    return f"## {module.__name__}\n\n{summary}\n\n{links}\n\n```{{eval-rst}}\n{entries}```"


def markdown():
    values = {name: getattr(olmcore, name) for name in olmcore.__all__}
    packages = [value for value in values.values() if inspect.ismodule(value)]
    elsewhere = {name for package in packages for name in package.__all__}
    own = [name for name, value in values.items() if callable(value) and name not in elsewhere]
    sections = [_section(package, package.__all__) for package in packages]
    return "\n\n".join([*sections, _section(olmcore, own)])
