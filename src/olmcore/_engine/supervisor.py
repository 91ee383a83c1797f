"""How a run of the workflow starts and ends: tidy after a kill, and with a plain last word."""

import atexit
import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import TracebackType

from snakemake.exceptions import ProtectedOutputException

from olmcore._engine.folder_lock import FolderLock
from olmcore._engine.hashing import file_sha256
from olmcore._engine.provenance import read_provenance
from olmcore._errors import InputError
from olmcore._storage.atomic import atomic_write
from olmcore._storage.failures import WRITE_REMEDIES, Terminated, describe, exit_status
from olmcore._storage.locks import remove_partials

# Where Snakemake copies an output flagged `update` while its job runs.
BACKUPS = Path(".snakemake/backups")

_RESUME = "Give the same command again to resume."


class Supervisor:
    """Serves the Snakefile's hooks, in Snakemake's own process."""

    def __init__(self, results: Path, logger: logging.Logger) -> None:
        self._results = results
        self._logger = logger
        self._lock = FolderLock()
        self._interrupt: KeyboardInterrupt | None = None
        self._explained = False
        logger.addFilter(self._explain_write_failure)
        # On a full disk, each line of the log would otherwise print a traceback.
        logging.raiseExceptions = False
        sys.excepthook = _without_traceback_on_interrupt

    def start(self) -> None:
        """Take the folder, and clear what a killed run left in it."""
        self._lock.take()
        atexit.register(self._leave)
        settle_backups()
        for folder, _, _ in os.walk(self._results):
            remove_partials(Path(folder))
        # Snakemake's handler of SIGTERM lets long jobs run on, and can deadlock its scheduler.
        signal.signal(signal.SIGTERM, self._stop)
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, self._stop)

    def fail(self, errors: Sequence[str]) -> None:
        """Exit with the cause, if known, as the last word after Snakemake's long account."""
        if self._interrupt is not None:
            self._logger.error(f"Interrupted. {_RESUME}")
            sys.exit(exit_status(self._interrupt))
        # On a full disk, the jobs could not leave their messages.
        if errors := errors or _probe_disk():
            self._logger.error("\n".join([*errors, "Any earlier results of these jobs are kept."]))
            sys.exit(2)

    def _leave(self) -> None:
        with suppress(OSError):
            if self._explained:
                settle_backups()
        with suppress(OSError):
            self._lock.release()

    def _stop(self, number: int, _frame: object) -> None:
        self._interrupt = Terminated() if number == signal.SIGTERM else KeyboardInterrupt()
        with suppress(OSError, ValueError):
            self._lock.stop_jobs()
        raise self._interrupt

    def _explain_write_failure(self, record: logging.LogRecord) -> bool:
        """End the run in a line, where Snakemake is about to log a failed write's traceback."""
        in_main_thread = threading.current_thread() is threading.main_thread()
        message = _write_failure_in(sys.exception())
        if message and record.levelno >= logging.ERROR and in_main_thread:
            if not self._explained:
                self._explained = True
                print(message, file=sys.stderr)
            sys.exit(2)
        return True


def settle_backups() -> None:
    """Put back each result that differs from its provenance where its backup does not.

    Snakemake writes and restores backups in place, so a kill or a full disk can leave either copy
    cut short. The other backups are deleted, or a later failure would restore them.
    """
    for backup in [path for path in BACKUPS.rglob("*") if path.is_file()]:
        result = backup.relative_to(BACKUPS)
        with suppress(InputError, FileNotFoundError):
            if file_sha256(result) != read_provenance(result).sha256 == file_sha256(backup):
                with backup.open("rb") as source, atomic_write(result) as target:
                    shutil.copyfileobj(source, target)
        backup.unlink()


def _write_failure_in(error: BaseException | None) -> str | None:
    """Return the message for the failed write, if any, that led to `error`."""
    if isinstance(error, ProtectedOutputException):
        file = str(error).splitlines()[-1].strip()
        return f"Error: {file}: is read-only. Change its permissions, or work in another folder."
    if isinstance(error, OSError) and error.errno in WRITE_REMEDIES:
        return _in_this_folder(error)
    return None if error is None else _write_failure_in(error.__cause__ or error.__context__)


def _probe_disk() -> list[str]:
    try:
        with tempfile.TemporaryFile(dir=BACKUPS.parent, buffering=0) as probe:
            probe.write(b"\0")
    except OSError as error:
        return [_in_this_folder(OSError(error.errno, error.strerror))]
    return []


def _in_this_folder(error: OSError) -> str:
    named = OSError(error.errno, error.strerror, error.filename2 or error.filename or Path.cwd())
    return f"Error: {describe(named)}"


def _without_traceback_on_interrupt(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    if isinstance(error, KeyboardInterrupt):
        print(f"Interrupted. {_RESUME}", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, trace)
