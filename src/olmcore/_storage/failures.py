"""What cuts a write short: a signal, or a disk that takes no more."""

import errno
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_NO_SPACE = "Free some space, or write elsewhere."
_NO_RIGHT = "Check its permissions, or use another place."

WRITE_REMEDIES = {
    errno.ENOSPC: _NO_SPACE,
    errno.EDQUOT: _NO_SPACE,
    errno.EFBIG: "Raise the limit on file size (ulimit -f), or write elsewhere.",
    errno.EROFS: "Write to another folder.",
    errno.EACCES: _NO_RIGHT,
    errno.EPERM: _NO_RIGHT,
}
_REMEDIES = {**WRITE_REMEDIES, errno.ENOENT: "Check the path."}


class Terminated(KeyboardInterrupt):
    """SIGTERM, raised so that it saves checkpoints and removes temporary files as Ctrl-C does."""


def describe(error: OSError) -> str:
    """Return the file, the cause and the remedy, in one line."""
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}. {_REMEDIES.get(error.errno or 0, '')}".rstrip()


def exit_status(interrupt: KeyboardInterrupt) -> int:
    """Return the status that a shell gives to a process ended by this signal."""
    return 128 + (signal.SIGTERM if isinstance(interrupt, Terminated) else signal.SIGINT)


@contextmanager
def sigterm_interrupts() -> Iterator[None]:
    """Raise Terminated on SIGTERM, unless an interruption is already being handled."""

    def interrupt(*_: object) -> None:
        if not isinstance(sys.exception(), KeyboardInterrupt):
            raise Terminated

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
