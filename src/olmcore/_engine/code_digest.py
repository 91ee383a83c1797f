"""The content hash of all the code of ours that a step can run.

Snakemake does not notice edits to library code, so each output's provenance has this hash. Sources
are parsed, never imported, and each of them once a run.
"""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from olmcore._engine.hashing import file_sha256
from olmcore._native.digest import native_sources

PACKAGE = Path(__file__).resolve().parents[1]

_QUOTED_FILE = re.compile(rb"""["']((?:[\w-]{1,60}/){0,4}[\w-]{1,60}(?:\.\w{1,12}){1,3})(?=["'])""")
# The fields in which a statement holds other statements, at once or through a clause.
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


def code_hashes(module: str, package: Path = PACKAGE) -> dict[str, str]:
    """Return the sha256 of each of the `code_files` of `module`, by its path in the package."""
    return {_name(path, package): file_sha256(path) for path in code_files(module, package)}


def code_files(module: str, package: Path = PACKAGE) -> list[Path]:
    """Return the source of `module`, and of all that it imports from `package` at any depth.

    An extension brings its Cython and C. A module brings the files that it names in a string
    literal relative to its own folder, such as templates.
    """
    pending = set(_sources(module, package))
    if not pending:
        raise ModuleNotFoundError(f"There is no module {module} in {package}.")
    found: set[Path] = set()
    while pending:
        found.add(path := pending.pop())
        pending |= _dependencies(path, package) - found
    return sorted(found)


@cache
def _name(path: Path, package: Path) -> str:
    return path.relative_to(package).as_posix()


@cache
def _sources(module: str, package: Path) -> tuple[Path, ...]:
    """Return the file of `module` and the `__init__.py` of each package around it."""
    top, *parts = module.split(".")
    if top != package.name:
        return ()
    path = package.joinpath(*parts)
    candidates = (path / "__init__.py", path.with_suffix(".py"), path.with_suffix(".pyx"))
    if (source := next(filter(Path.is_file, candidates), None)) is None:
        return ()
    around = (package.joinpath(*parts[:depth], "__init__.py") for depth in range(len(parts)))
    return source, *filter(Path.is_file, around)


@cache
def _dependencies(path: Path, package: Path) -> frozenset[Path]:
    if path.suffix == ".pyx":
        return frozenset(native_sources(path))
    if path.suffix != ".py":
        return frozenset()
    source = path.read_bytes()
    named = (path.parent / name.decode() for name in _QUOTED_FILE.findall(source))
    found = list(filter(Path.is_file, named))
    for node in _running_statements(ast.parse(source, path)):
        if isinstance(node, ast.Import):
            found += [file for alias in node.names for file in _sources(alias.name, package)]
        elif isinstance(node, ast.ImportFrom):
            origin = _origin(node, path, package)
            for alias in node.names:
                found += _name_sources(origin, alias.name, package)
                # Of a lazy package that is imported whole, only the names that are used can run.
                if _sources(whole := f"{origin}.{alias.name}", package):
                    uses = rf"\b{alias.asname or alias.name}\.(\w+)"
                    for used in re.findall(uses, source.decode()):
                        found += _name_sources(whole, used, package)
    return frozenset(found)


def _name_sources(module: str, name: str, package: Path) -> Iterator[Path]:
    """Yield the files that `from module import name` loads, through lazy exports too."""
    files = _sources(module, package)
    yield from files
    if not files or files[0].name == "__init__.py":
        yield from _sources(f"{module}.{name}", package)
    if files and (origin := _lazy_exports(files[0], package).get(name)):
        yield from _sources(origin, package)


@cache
def _lazy_exports(source: Path, package: Path) -> dict[str, str]:
    """Return the module of each name that a package lists in its `__init__.pyi`."""
    stub = source.with_suffix(".pyi")
    if source.name != "__init__.py" or not stub.is_file():
        return {}
    nodes = [node for node in ast.parse(stub.read_bytes()).body if isinstance(node, ast.ImportFrom)]
    return {alias.name: _origin(node, stub, package) for node in nodes for alias in node.names}


def _origin(node: ast.ImportFrom, path: Path, package: Path) -> str:
    """Return the absolute name of the module that `node`, in the file `path`, imports from."""
    base = path.relative_to(package.parent).parts[: -node.level] if node.level else ()
    return ".".join([*base, *filter(None, [node.module])])


def _running_statements(tree: ast.AST) -> Iterator[ast.AST]:
    """Walk the statements of `tree`, leaving out what only a type checker sees."""
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.If) and getattr(node.test, "id", None) == "TYPE_CHECKING":
            pending += node.orelse
        else:
            for block in _BLOCKS:
                pending += getattr(node, block, ())
