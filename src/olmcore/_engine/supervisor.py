"""How a run of the workflow starts and ends: tidy after a kill, and with a plain last word."""

import atexit
import logging
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from types import TracebackType

from olmcore._engine import kept
from olmcore._engine.folder_lock import FolderLock
from olmcore._engine.snakemake_bridge import BACKUPS, WorkflowView, cancel_timers, read_only_output
from olmcore._storage.failures import WRITE_REMEDIES, Terminated, describe, exit_status
from olmcore._storage.locks import remove_partials

_INTERRUPTED = "Interrupted. Give the same command again to resume."
_OTHER_PROFILE = (
    "Warning: another profile has displaced olmcore's, so jobs may run again needlessly and a "
    "killed run may leave a lock. Add --nolock --rerun-incomplete --rerun-triggers mtime."
)
# With less room than this, a job may fail and be unable to leave its message.
_ROOM_BYTES = 2**18


class Supervisor:
    """Serves the Snakefile's hooks, in Snakemake's own process."""

    def __init__(self, workflow: WorkflowView, results: Path, logger: logging.Logger) -> None:
        self._workflow = workflow
        self._results = results
        self._logger = logger
        self._lock = FolderLock()
        self._holds_folder = False
        self._interrupt: KeyboardInterrupt | None = None
        self._write_failure: str | None = None
        logger.addFilter(self._note_write_failure)
        # The errors that follow an interrupt are only its effects.
        logger.addFilter(lambda record: not self._interrupt or record.levelno < logging.ERROR)
        # On a full disk, each line of the log would otherwise print a traceback.
        logging.raiseExceptions = False
        sys.excepthook = _without_traceback_on_interrupt
        atexit.register(self._leave)

    def start(self, outputs: Iterable[Path]) -> None:
        """Take the folder, clear what a killed run left in it, and keep the earlier `outputs`."""
        if not self._workflow.has_our_profile:
            self._logger.warning(_OTHER_PROFILE)
        self._lock.take()
        self._holds_folder = True
        _settle()
        for folder, _, _ in os.walk(self._results):
            remove_partials(Path(folder))
        kept.keep(outputs)
        # Snakemake's handler of SIGTERM lets long jobs run on, and can deadlock its scheduler.
        signal.signal(signal.SIGTERM, self._stop)
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, self._stop)

    def succeed(self) -> None:
        """End a run in which no job failed, or none twice."""
        cancel_timers()
        self._write_failure = None

    def fail(self, errors: Sequence[str]) -> None:
        """Exit with the cause, if known, as the last word after Snakemake's long account."""
        cancel_timers()
        own_failure, self._write_failure = self._write_failure, None
        interrupt, self._interrupt = self._interrupt, None
        if interrupt is not None:
            self._logger.error(_INTERRUPTED)
            sys.exit(exit_status(interrupt))
        if errors := errors or list(filter(None, [own_failure or _probe_disk()])):
            self._logger.error("\n".join([*errors, "Any earlier results of these jobs are kept."]))
            sys.exit(2)

    def _leave(self) -> None:
        if self._holds_folder:
            with suppress(OSError):
                _settle()
            with suppress(OSError):
                self._lock.release()
        # Snakemake calls no hook after a failure of its own, and would end with status 1. It takes
        # an interrupt for one too, if that falls within a rule's input function.
        if last_word := _INTERRUPTED if self._interrupt else self._write_failure:
            logging.shutdown()
            print(last_word, file=sys.stderr, flush=True)
            os._exit(exit_status(self._interrupt) if self._interrupt else 2)

    def _stop(self, number: int, _frame: object) -> None:
        self._interrupt = Terminated() if number == signal.SIGTERM else KeyboardInterrupt()
        with suppress(OSError, ValueError):
            self._lock.stop_jobs()
        raise self._interrupt

    def _note_write_failure(self, record: logging.LogRecord) -> bool:
        """Hold back the traceback of a write that Snakemake failed to make, and keep its cause."""
        message = _write_failure_in(sys.exception()) if record.levelno >= logging.ERROR else None
        self._write_failure = self._write_failure or message
        return message is None


def _settle() -> None:
    # After a later failure, Snakemake would restore these, however old or cut short they are.
    shutil.rmtree(BACKUPS, ignore_errors=True)
    kept.put_back()


def _write_failure_in(error: BaseException | None) -> str | None:
    """Return the message for the failed write, if any, that led to `error`."""
    if error is None:
        return None
    if file := read_only_output(error):
        return f"Error: {file}: is read-only. Change its permissions, or work in another folder."
    if isinstance(error, OSError) and error.errno in WRITE_REMEDIES:
        return _in_this_folder(error)
    causes = error.exceptions if isinstance(error, ExceptionGroup) else ()
    return _write_failure_in(next(iter(causes), error.__cause__ or error.__context__))


def _probe_disk() -> str | None:
    try:
        with tempfile.TemporaryFile(dir=BACKUPS.parent) as probe:
            probe.write(os.urandom(_ROOM_BYTES))
    except OSError as error:
        return _in_this_folder(OSError(error.errno, error.strerror))
    return None


def _in_this_folder(error: OSError) -> str:
    named = OSError(error.errno, error.strerror, error.filename2 or error.filename or Path.cwd())
    return f"Error: {describe(named)}"


def _without_traceback_on_interrupt(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    if isinstance(error, KeyboardInterrupt):
        print(_INTERRUPTED, file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, trace)
