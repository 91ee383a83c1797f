"""Every public class and function, by its path, for the tests that must miss none."""

import inspect

import olmcore

_TOP = {name: getattr(olmcore, name) for name in olmcore.__all__}
PUBLIC = {
    f"{package_name}.{name}": getattr(package, name)
    for package_name, package in _TOP.items()
    if inspect.ismodule(package)
    for name in package.__all__
}
PUBLIC |= {
    name: value for name, value in _TOP.items() if callable(value) and value not in PUBLIC.values()
}
