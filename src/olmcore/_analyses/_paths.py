"""The checks on files to write, which come before any work."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from olmcore._errors import InputError


def check_outputs(
    outputs: Sequence[tuple[str, Path, Sequence[str]]], inputs: Sequence[Path]
) -> None:
    """Check each flag's file, which must have one of its suffixes and a name of its own."""
    for index, (flag, path, suffixes) in enumerate(outputs):
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{flag}: '{path}' must end in {' or '.join(suffixes)}.")
        if any(_same_file(path, other) for _, other, _ in outputs[:index]):
            raise InputError(f"{path}: named for two outputs. Give each its own name.")
        check_output(path, inputs)


def check_output(path: Path, inputs: Sequence[Path]) -> None:
    """Refuse a `path` that is one of `inputs` or cannot be written. Nothing is left behind."""
    if any(_same_file(path, other) for other in inputs):
        raise InputError(f"{path}: is an input, and would be overwritten. Choose another name.")
    target = Path(os.path.realpath(path))
    if target.is_char_device() or target.is_fifo():
        return
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"{path}: is read-only. Choose another name, or change its permissions.")
    folder = next(parent for parent in target.parents if parent.exists())
    try:
        # Only a real write shows a full disk or a read-only mount.
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"\0")
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written in {folder} ({error.strerror}). Choose another folder."
        ) from error


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)
