"""Real processes for tests to interrupt, and disks on which they cannot write."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress

import pytest

PATIENCE = 900


class Process:
    """A command in a process group of its own, as a shell would start it."""

    def __init__(self, command, **options):
        # Unlike a pipe, a file never fills, and outlives a reader or a writer.
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed on exit
        self._process = subprocess.Popen(
            command,
            stdout=self._file,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            # A job started in the background inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._process.poll() is None:
            self.kill(signal.SIGKILL)
        self._file.close()

    @property
    def output(self):
        descriptor = self._file.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self._process.poll() is None, f"It ended too soon:\n{self.output}"
            assert time.monotonic() < deadline, self.output
            time.sleep(0.03)

    def freeze_when(self, condition):
        """Slow the group to a crawl, so that no machine is too fast, and stop it on `condition`."""

        def after_a_step():
            self.signal(signal.SIGCONT)
            time.sleep(0.003)
            self.signal(signal.SIGSTOP)
            return condition()

        self.wait_until(after_a_step)

    def signal(self, number, group=True):
        (os.killpg if group else os.kill)(self.pid, number)

    def kill(self, number, group=True):
        """Send a signal, and return the exit status."""
        self.signal(number, group)
        with suppress(ProcessLookupError, PermissionError):
            self.signal(signal.SIGCONT)
        return self.wait()

    def wait(self):
        return self._process.wait(PATIENCE)


def in_private_mounts(script, *args):
    """Return a command that runs a shell script whose mounts nobody else sees."""
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    trial = [*private, 'mount -t tmpfs tmpfs "$0"', tempfile.gettempdir()]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("needs unshare, and the right to mount in a namespace of one's own")
    return [*private, script, "sh", *map(str, args)]


def read_only(folder):
    """Return the start of a command for which `folder` is read-only, even as root."""
    script = 'mount --bind "$1" "$1"; mount -o remount,bind,ro "$1"; shift; cd "$PWD"; exec "$@"'
    return in_private_mounts(script, folder)


def nearly_full(folder, free_bytes):
    """Return the start of a command for which `folder` is on a disk with little room left."""
    script = """
        folder=$1 free=$2; shift 2
        mv "$folder" "$folder.real"; mkdir "$folder"
        mount -t tmpfs -o size=16m tmpfs "$folder"; cp -a "$folder.real/." "$folder"
        cat /dev/zero >"$folder/filler" 2>/dev/null || truncate -s "-$free" "$folder/filler"
        status=0; (cd "$PWD"; exec "$@") || status=$?
        rm -r "$folder/filler" "$folder.real"; cp -a "$folder" "$folder.real"
        umount -l "$folder"; rmdir "$folder"; mv "$folder.real" "$folder"; exit $status
    """
    return in_private_mounts(script, folder, free_bytes)
