"""Standard error: notes, warnings and progress bars."""

import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Control characters could restyle the terminal; surrogates stand for undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Return `text` with its control characters spelt out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def as_flag(name: str, value: object) -> str:
    """Spell an argument of the library, and any value for it, as the commands take it."""
    flag = "group" if name == "groups" else name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    return f"--{flag} {shlex.quote(str(value))}"


def note(text: str) -> None:
    """Tell the user something that is not part of the result."""
    if sys.stderr is not None:  # which print would take for standard output
        print(printable(text), file=sys.stderr, flush=True)


def show_warning(message: Warning | str, *_place: object, **_details: object) -> None:
    """Print a warning without its place in the source; a stand-in for `warnings.showwarning`."""
    note(f"Warning: {message}")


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
