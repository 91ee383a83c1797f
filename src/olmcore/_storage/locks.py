"""Locks that the system drops when their holder dies, so that none is ever stale."""

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from olmcore._errors import InputError

_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_PARTIAL = f".{'[0-9a-f]' * 8}.partial"
# A longer name could leave no room for that ending.
_NAME_KEPT = 50
# Some clusters keep a lock within its node, so a lock alone does not clear another file's writer.
_IDLE_SECONDS = 600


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
                remove_partials(file.parent, file.name)
            yield
        finally:
            with suppress(OSError):
                marker.unlink()


def open_partial(target: Path, mode: int) -> BinaryIO:
    """Create a hidden file beside `target`, locked to show that its writer is alive."""
    while True:
        path = target.with_name(f".{target.name[:_NAME_KEPT]}.{os.urandom(4).hex()}.partial")
        file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
        lock(file, wait=True)
        # Another writer may have cleared it away between our creating and locking it.
        if path.exists():
            return file
        file.close()


def remove_partials(folder: Path, name: str | None = None) -> None:
    """Delete the hidden files of killed writers. With a `name`, recent ones of others stay."""
    for partial in folder.glob(f".*{_PARTIAL}"):
        is_wanted = name is None or partial.name[1:].rsplit(".", 2)[0] == name[:_NAME_KEPT]
        with suppress(OSError):
            is_idle = time.time() - partial.stat().st_mtime > _IDLE_SECONDS
            if partial.is_file() and (is_wanted or is_idle):
                with partial.open("rb") as file:
                    lock(file, shared=True)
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
