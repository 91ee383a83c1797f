"""Keeping earlier results while their jobs run again.

Snakemake deletes the outputs of a job that fails, and only its local executor puts the earlier ones
back. A second name for each, a hard link, takes no room and works with any executor.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from olmcore._engine.hashing import file_sha256
from olmcore._engine.provenance import read_provenance
from olmcore._errors import InputError
from olmcore._storage.atomic import atomic_write

KEPT = Path(".snakemake/olmcore/kept")


def keep(results: Iterable[Path]) -> None:
    """Keep those of `results` that exist, until `put_back`."""
    for result in filter(Path.is_file, results):
        (KEPT / result).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(result.resolve(), KEPT / result)
        except OSError:
            # The results lie on another file system, or on one without links.
            _copy(result, KEPT / result)


def put_back() -> None:
    """Put back each kept result that a job has deleted or has replaced without finishing."""
    for kept in [path for path in KEPT.rglob("*") if path.is_file()]:
        result = kept.relative_to(KEPT)
        if not result.exists() or (_is_proven(kept, result) and not _is_proven(result, result)):
            try:
                kept.replace(result)
            except OSError:
                _copy(kept, result)
        kept.unlink(missing_ok=True)


def _is_proven(file: Path, result: Path) -> bool:
    """Tell whether `file` holds what the provenance of `result` describes."""
    with suppress(InputError):
        return file_sha256(file) == read_provenance(result).sha256
    return False


def _copy(source: Path, target: Path) -> None:
    with source.open("rb") as old, atomic_write(target) as new:
        shutil.copyfileobj(old, new)
