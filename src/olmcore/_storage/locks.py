"""Locks that the system drops when their holder dies, so that none is ever stale."""

import errno
import fcntl
import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from olmcore._errors import InputError
from olmcore._storage.atomic import PARTIAL_SUFFIX

_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


def open_lock(path: Path) -> BinaryIO:
    """Open the file `path` without a buffer, making it and its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b", buffering=0)


def lock(file: BinaryIO, *, shared: bool = False, wait: bool = False) -> bool:
    """Lock `file` until it is closed, and return False if its file system has no locks.

    Raises BlockingIOError if another process holds it, unless told to `wait`.
    """
    try:
        fcntl.flock(
            file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
        )
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        return False
    return True


@contextmanager
def sole_writer(path: Path, *side_files: Path) -> Iterator[None]:
    """Keep other writers off `path` and its `side_files`, and clear what a killed one left."""
    marker = path.with_name(f".{path.name}.lock")
    with _hold(marker, path):
        try:
            for file in (path, *side_files):
                remove_partials(file.parent, glob.escape(file.name))
            yield
        finally:
            with suppress(OSError):
                marker.unlink()


def remove_partials(folder: Path, names: str = "*") -> None:
    """Delete the temporary files of killed writes to `names`, a pattern. None may be under way."""
    for partial in folder.glob(f".{names}.{'[0-9a-f]' * 8}{PARTIAL_SUFFIX}"):
        with suppress(OSError):
            partial.unlink()


def _hold(marker: Path, path: Path) -> BinaryIO:
    while True:
        file = open_lock(marker)
        try:
            lock(file)
        except BlockingIOError:
            file.close()
            raise InputError(
                f"{path}: another run is writing it. Wait for that run, or choose another name."
            ) from None
        # The last holder may have deleted the marker between our opening and locking it.
        with suppress(FileNotFoundError):
            if os.path.samestat(marker.stat(), os.fstat(file.fileno())):
                return file
        file.close()
