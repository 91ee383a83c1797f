"""The content hash of all the code of ours that a step can run.

Snakemake does not notice edits to library code, so each output's provenance has this hash. Sources
are parsed, never imported, and each of them once a run.
"""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from olmcore._native.digest import native_sources
from olmcore._pipeline.hashing import file_sha256, value_sha256

PACKAGE = Path(__file__).resolve().parents[1]

_FILE_NAME = re.compile(r"(?:[\w-]{1,60}/){0,4}[\w-]{1,60}(?:\.\w{1,12}){1,3}")


def step_module(step: str) -> str:
    """Return the full name of the module that runs `step`."""
    return f"olmcore._pipeline.{step}"


def code_digest(module: str, package: Path = PACKAGE) -> str:
    """Return the sha256 of the `code_files` of `module`, wherever the package lies."""
    return value_sha256(code_hashes(module, package))


def code_hashes(module: str, package: Path = PACKAGE) -> dict[str, str]:
    """Return the sha256 of each of the `code_files` of `module`, by its path in the package."""
    files = code_files(module, package)
    return {path.relative_to(package).as_posix(): file_sha256(path) for path in files}


def code_files(module: str, package: Path = PACKAGE) -> list[Path]:
    """Return the source of `module`, and of all that it imports from `package` at any depth.

    An extension brings its Cython and C. A module brings the files that it names in a string
    literal relative to its own folder, such as templates.
    """
    pending = list(_sources(module, package))
    if not pending:
        raise ModuleNotFoundError(f"There is no module {module} in {package}.")
    found: set[Path] = set()
    while pending:
        path = pending.pop()
        if path not in found:
            found.add(path)
            pending += _dependencies(path, package)
    return sorted(found)


def _sources(module: str, package: Path) -> Iterator[Path]:
    """Yield the file of `module` and the `__init__.py` of each package around it."""
    top, *parts = module.split(".")
    path = package.joinpath(*parts)
    candidates = (path / "__init__.py", path.with_suffix(".py"), path.with_suffix(".pyx"))
    source = next((file for file in candidates if file.is_file()), None)
    if top == package.name and source is not None:
        yield source
        around = (package.joinpath(*parts[:depth], "__init__.py") for depth in range(len(parts)))
        yield from filter(Path.is_file, around)


@cache
def _dependencies(path: Path, package: Path) -> tuple[Path, ...]:
    if path.suffix == ".pyx":
        return tuple(native_sources(path))
    if path.suffix != ".py":
        return ()
    found: list[Path] = []
    for node in _running_nodes(ast.parse(path.read_bytes(), path)):
        if isinstance(node, ast.Import):
            found += [file for alias in node.names for file in _sources(alias.name, package)]
        elif isinstance(node, ast.ImportFrom):
            origin = _origin(node, path, package)
            for alias in node.names:
                found += _name_sources(origin, alias.name, package)
        elif isinstance(node, ast.Constant) and _FILE_NAME.fullmatch(name := str(node.value)):
            found += filter(Path.is_file, [path.parent / name])
    return tuple(found)


def _name_sources(module: str, name: str, package: Path) -> Iterator[Path]:
    """Yield the files that `from module import name` loads, through lazy exports too."""
    yield from _sources(module, package)
    yield from _sources(f"{module}.{name}", package)
    top, *parts = module.split(".")
    stub = package.joinpath(*parts, "__init__.pyi")
    if top == package.name and stub.is_file():
        for node in ast.parse(stub.read_bytes()).body:
            if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
                yield from _sources(_origin(node, stub, package), package)


def _origin(node: ast.ImportFrom, path: Path, package: Path) -> str:
    """Return the absolute name of the module that `node`, in the file `path`, imports from."""
    base = path.relative_to(package.parent).parts[: -node.level] if node.level else ()
    return ".".join([*base, *filter(None, [node.module])])


def _running_nodes(tree: ast.AST) -> Iterator[ast.AST]:
    """Walk `tree`, leaving out what only a type checker sees."""
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.If) and getattr(node.test, "id", None) == "TYPE_CHECKING":
            pending += node.orelse
        else:
            pending += ast.iter_child_nodes(node)
