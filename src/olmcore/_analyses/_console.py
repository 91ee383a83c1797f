"""Standard error: notes, warnings and progress bars."""

import json
import re
import shlex
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from olmcore._errors import OlmcoreWarning

# Control characters could restyle the terminal; surrogates stand for undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

_listeners: list[list[str]] = []


def printable(text: str) -> str:
    """Return `text` with its control characters spelt out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def as_flag(name: str, value: object) -> str:
    """Spell an argument of the library, and any value for it, as the commands take it."""
    flag = name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    return f"--{flag} {shlex.quote(str(value))}"


def as_key(name: str, value: object) -> str:
    """Spell an argument of the library as a config takes it."""
    return f"`{name}`" if value is None else f"`{name}: {json.dumps(value, default=str)}`"


def note(text: str) -> None:
    """Tell the user something that is not part of the result."""
    for heard in _listeners:
        heard.append(text)
    if sys.stderr is not None:  # which print would take for standard output
        print(printable(text), file=sys.stderr, flush=True)


def show_warning(message: Warning | str, *_place: object, **_details: object) -> None:
    """Print a warning without its place in the source; a stand-in for `warnings.showwarning`."""
    note(f"Warning: {message}")


@contextmanager
def notes_given() -> Iterator[list[str]]:
    """Yield a list that grows by each note and each of our warnings. A warning is shown once."""
    heard: list[str] = []
    show = warnings.showwarning

    def keep(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if issubclass(category, OlmcoreWarning):
            if f"Warning: {message}" in heard:
                return
            heard.append(f"Warning: {message}")
        show(message, category, *place)

    with warnings.catch_warnings():
        warnings.showwarning = keep  # type: ignore[assignment]
        _listeners.append(heard)
        try:
            yield heard
        finally:
            _listeners.pop()


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Yield a `progress` callback that draws a bar, or None when no terminal would show it."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(file=sys.stderr),
        transient=True,
        redirect_stdout=False,
    )
    with bar:
        task = bar.add_task(printable(label).replace("\n", " "), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
