"""File arguments, and the command class that checks them before any work begins."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from olmcore._errors import InputError


class InputPath(click.Path):
    """A file that the command reads. Its reader reports what is wrong with it."""

    def __init__(self) -> None:
        super().__init__(path_type=Path, readable=False)


class OutputPath(click.Path):
    """A file that the command writes, in the format that its suffix names."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(path_type=Path, dir_okay=False, readable=False)
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if Path(value).suffix.lower() not in self.suffixes:
            self.fail(f"'{value}' must end in {' or '.join(self.suffixes)}.", param, ctx)
        return super().convert(value, param, ctx)


class FileCommand(click.Command):
    """A command whose outputs are known to be writable, and to be none of its other files."""

    def invoke(self, ctx: click.Context) -> Any:
        inputs, outputs = self._paths(ctx, InputPath), self._paths(ctx, OutputPath)
        for index, path in enumerate(outputs):
            if any(_same_file(path, other) for other in outputs[:index]):
                raise InputError(f"{path}: named for two outputs. Give each its own name.")
            check_output(path, inputs)
        return super().invoke(ctx)

    def _paths(self, ctx: click.Context, kind: type[click.Path]) -> list[Path]:
        paths: list[Path] = []
        for param in self.params:
            if isinstance(param.type, kind) and (value := ctx.params.get(param.name or "")):
                paths += value if isinstance(value, tuple) else [value]
        return paths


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
