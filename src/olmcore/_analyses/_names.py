"""Names for the samples or cells of several files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path


def distinct_names(found: Sequence[tuple[Path, str]]) -> list[str]:
    """Return the names. One that is repeated gets its file's path, or failing that its place."""
    counts = Counter(name for _, name in found)
    names = [name if counts[name] == 1 else _full_name(path, name) for path, name in found]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} #{i}" for i, name in enumerate(names, 1)]


def _full_name(path: Path, name: str) -> str:
    """Return the path, with `name` if that is not just the file's own."""
    return str(path) if f"{path.name}.".startswith(f"{name}.") else f"{path}:{name}"
