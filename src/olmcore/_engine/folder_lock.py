"""One run at a time in a working folder, whatever became of the last one.

Snakemake's own lock outlives a killed run and does not cover the jobs that it leaves behind, so
the profile turns it off. Instead, a run locks RUN and names itself in it. Its jobs share a lock on
JOBS, and stop once RUN no longer names their run. A new run thus stops any such orphans, waits
until JOBS is free, and is then provably the only writer.
"""

import os
import platform
import shlex
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from olmcore._errors import InputError
from olmcore._storage.failures import Terminated
from olmcore._storage.locks import lock, open_lock

RUN = Path(".snakemake/olmcore/run.lock")
JOBS = RUN.with_name("jobs.lock")

_TICKET_VARIABLE = "_OLMCORE_TICKET"
_POLL_SECONDS = 0.25
# A record of fixed size is replaced by one write, which needs no more room on a full disk.
_RECORD_BYTES = 400


class _Record(NamedTuple):
    ticket: str = ""
    state: str = "ended"  # or "running"
    pid: str = ""
    host: str = ""


class FolderLock:
    """The lock of the working folder. Make it before planning a run, and take it before a job."""

    def __init__(self) -> None:
        self._seen = _read()

    def take(self) -> None:
        """Become the folder's only writer until `release` or the end of this process."""
        self._file = open_lock(RUN)
        try:
            reliable = lock(self._file)
        except BlockingIOError:
            raise InputError(
                f"Another run is using {Path.cwd()}{_holder(_read())}. "
                "Wait for it to end, or work in another folder."
            ) from None
        last = _read()
        if last != self._seen:
            raise InputError(
                f"Another run changed {Path.cwd()} while this one was starting. "
                "Give the same command again."
            )
        # Some cluster file systems have no locks, and some have them only within a machine.
        if last.state == "running" and not (reliable and last.host == _host()):
            raise InputError(
                f"Another run may still be using {Path.cwd()}{_holder(last)}. "
                f"If it has ended, run: rm {shlex.quote(str(RUN.absolute()))}"
            )
        self._write(_Record(os.urandom(8).hex(), "running", str(os.getpid()), _host()))
        os.environ[_TICKET_VARIABLE] = self._record.ticket
        _wait_for_jobs()

    def stop_jobs(self) -> None:
        """Have this run's jobs save their progress and stop."""
        self._write(self._record._replace(ticket="none"))

    def release(self) -> None:
        """Give the folder up."""
        with self._file:
            self._write(self._record._replace(state="ended"))

    def _write(self, record: _Record) -> None:
        self._record = record
        os.pwrite(self._file.fileno(), " ".join(record).encode().ljust(_RECORD_BYTES), 0)
        os.fsync(self._file.fileno())


@contextmanager
def part_of_run() -> Iterator[None]:
    """Run a job, which gets SIGTERM once its run is stopped or another takes the folder."""
    ticket = os.environ.get(_TICKET_VARIABLE)
    if ticket is None:
        # No run will stop this job, so it has to heed Ctrl-C itself.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        yield
        return
    done = threading.Event()

    def dismissed() -> bool:
        return _read().ticket not in (ticket, "")

    def watch() -> None:
        while not done.wait(_POLL_SECONDS):
            if dismissed():
                os.kill(os.getpid(), signal.SIGTERM)
                return

    with open_lock(JOBS) as jobs:
        lock(jobs, shared=True, wait=True)
        if dismissed():
            raise Terminated
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            done.set()


def _wait_for_jobs() -> None:
    with open_lock(JOBS) as jobs:
        try:
            lock(jobs)
        except BlockingIOError:
            print("Waiting for the jobs of an earlier run to stop.", file=sys.stderr, flush=True)
            lock(jobs, wait=True)


def _read() -> _Record:
    with suppress(OSError, ValueError, TypeError):
        return _Record(*RUN.read_bytes().decode().split())
    return _Record()


def _host() -> str:
    return "_".join(platform.node().split()) or "unknown"


def _holder(record: _Record) -> str:
    return f" (process {record.pid} on {record.host})" if record.state == "running" else ""
