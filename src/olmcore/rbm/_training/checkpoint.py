"""The finished steps of a training run, and the file from which it resumes."""

import hashlib
import json
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, OlmcoreWarning, argument
from olmcore._native import cpu
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import StrPath

FORMAT_VERSION = 2
INTERVAL_SECONDS = 3.0

Entry = Mapping[str, Any]
Restart = bool | Literal["if stale"]


class _UnusableError(Exception):
    """A checkpoint cannot be resumed."""


@dataclass
class _File:
    path: Path
    run: Mapping[str, Any]
    due: float

    def save(self, entries: Mapping[str, Entry]) -> None:
        start = time.monotonic()
        arrays = {f"{step}/{name}": x for step, each in entries.items() for name, x in each.items()}
        save_arrays(self.path, {"run": json.dumps(self.run), **arrays}, version=FORMAT_VERSION)
        # A large file is written less often, so that saving takes a small part of the time.
        self.due = start + max(INTERVAL_SECONDS, 20 * (time.monotonic() - start))


@dataclass(frozen=True)
class Checkpoint:
    """The arrays that each named step left.

    A step works on copies, and its entry is then replaced in one assignment. So wherever a run is
    interrupted, every step is whole or absent.
    """

    _entries: dict[str, Entry] = field(default_factory=dict)
    _file: _File | None = None
    _prefix: str = ""

    def within(self, name: str) -> Self:
        """Return the same checkpoint for a part of the run, whose steps have names of their own."""
        return replace(self, _prefix=f"{self._prefix}{name} ")

    def get(self, name: str) -> Entry | None:
        """Return what a step left, if it has been taken."""
        return self._entries.get(self._prefix + name)

    def keep(self, name: str, entry: Entry) -> Entry:
        """Store and return `entry`, whose arrays must not change later."""
        self._entries[self._prefix + name] = entry
        if self._file and time.monotonic() >= self._file.due:
            self._file.save(self._entries)
        return entry

    def once(self, name: str, step: Callable[[], Entry]) -> Entry:
        """Take a step, unless an earlier run has."""
        return self.get(name) or self.keep(name, step())


@contextmanager
def resuming(
    path: StrPath | None,
    data: Sequence[NDArray[Any] | None],
    settings: Mapping[str, object],
    restart: Restart,
) -> Iterator[Checkpoint]:
    """Yield the checkpoint in `path`, and save it on Ctrl-C. That of another run is refused."""
    if path is None:
        yield Checkpoint()
        return
    run = json.loads(json.dumps({"code": _code(), "data": _digest(data), **settings}))
    entries: dict[str, Entry] = {}
    if Path(path).exists() and restart in (False, "if stale"):
        try:
            entries = _read(Path(path), run)
        except _UnusableError as error:
            if not restart:
                raise InputError(
                    f"{error} It has been kept. Repeat its run as it was to resume, or give "
                    f"{argument('restart', True)} to discard it and start again."
                ) from None
            warnings.warn(f"Training starts afresh. {error}", OlmcoreWarning, stacklevel=4)
    file = _File(Path(path), run, time.monotonic() + INTERVAL_SECONDS)
    try:
        yield Checkpoint(entries, file)
    except KeyboardInterrupt:
        file.save(entries)
        raise


def _read(path: Path, run: Mapping[str, Any]) -> dict[str, Entry]:
    try:
        arrays = load_arrays(path, kind="a checkpoint", version=FORMAT_VERSION)
        saved = dict(json.loads(str(arrays.pop("run", "{}"))))
    except (TypeError, ValueError) as error:
        raise _UnusableError(f"The checkpoint is corrupt ({error}).") from error
    if changed := next((name for name in run if saved.get(name) != run[name]), None):
        cause = {
            "code": "by another version of olmcore or NumPy, or on another kind of processor",
            "data": "for other data",
        }.get(changed, f"with {changed} = {saved.get(changed)}, and not {run[changed]}")
        raise _UnusableError(f"The checkpoint {path} was made {cause}.")
    entries: dict[str, dict[str, Any]] = {}
    for key, array in arrays.items():
        step, _, name = key.rpartition("/")
        entries.setdefault(step, {})[name] = array if array.ndim else array.item()
    entries.pop("")
    return dict(entries)


def _code() -> str:
    """Return a digest of all that could change the next step."""
    package = Path(__file__).parents[2]
    digest = hashlib.sha256(f"{cpu.cpu_path()} {np.__version__}".encode())
    for folder in ("rbm", "_montecarlo", "_native"):
        for path in sorted((package / folder).rglob("*")):
            if path.suffix in (".py", ".pyx", ".c", ".h"):
                digest.update(path.read_bytes())
    return digest.hexdigest()


def _digest(data: Sequence[NDArray[Any] | None]) -> str:
    digest = hashlib.sha256(str([None if each is None else each.shape for each in data]).encode())
    for array in data:
        digest.update(b"" if array is None else np.ascontiguousarray(array).data)
    return digest.hexdigest()
