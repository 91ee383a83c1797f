"""Writing a file so that it is either whole or as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from olmcore._storage.locks import open_partial, remove_partials

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the name `path` only once it is complete and on disk.

    Missing folders are made, and a file that is replaced passes on its permissions. An OSError of
    the write names `path`, not the temporary file. What killed writers left beside it is deleted.
    """
    if Path(path).is_char_device() or Path(path).is_fifo():
        # Renaming would replace the device or the pipe itself.
        with Path(path).open("wb") as device:
            yield device
        return
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        remove_partials(target.parent, target.name)
        old = target.stat() if target.exists() else None
        with open_partial(target, 0o600 if old else 0o666) as file:
            try:
                if old:
                    _inherit_access(file.fileno(), old)
                yield file
                file.flush()
                os.fsync(file.fileno())
                Path(file.name).replace(target)
            finally:
                with suppress(OSError):
                    Path(file.name).unlink()
    except OSError as error:
        if error.errno is not None and str(error.filename or ".partial").endswith(".partial"):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise


def _inherit_access(descriptor: int, old: os.stat_result) -> None:
    mode = old.st_mode & 0o777
    try:
        if os.fstat(descriptor).st_gid != old.st_gid:
            os.fchown(descriptor, -1, old.st_gid)
    except OSError:
        mode &= ~0o070  # What the old group might do is not for another.
    with suppress(OSError):  # Some file systems have no permissions.
        os.fchmod(descriptor, mode)


def write_text(path: StrPath, text: str) -> None:
    """Write `text` atomically, as UTF-8."""
    with atomic_write(path) as file:
        file.write(text.encode("utf-8", "backslashreplace"))
