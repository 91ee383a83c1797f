"""Content hashes of files and of JSON values."""

import hashlib
import json
from functools import cache
from pathlib import Path


def value_sha256(value: object) -> str:
    """Return the sha256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_sha256(path: Path) -> str:
    """Return the sha256 of a file, reading it again only once it has changed."""
    status = path.stat()
    return _read_sha256(path, status.st_ino, status.st_size, status.st_ctime_ns)


@cache
def _read_sha256(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
