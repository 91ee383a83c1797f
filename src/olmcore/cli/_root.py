"""The table of commands, and how their failures reach the user.

Nothing here may import NumPy or Rich: `olmcore --help` has to be instant.
"""

import importlib
import os
import sys
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from olmcore import __version__
from olmcore._analyses._catalogue import ANALYSES, summaries
from olmcore._analyses._console import as_flag, note, show_warning
from olmcore._errors import InputError, OlmcoreWarning, arguments_spelt
from olmcore._native.process import spare_the_collector
from olmcore._storage.failures import describe, exit_status, sigterm_interrupts

_OWN = summaries(Path(__file__).with_name("_commands"))
COMMANDS = dict(sorted((_OWN | ANALYSES).items()))

BAD_INPUT = 2


class _LazyGroup(click.Group):
    """A group that imports a command only to run it."""

    def __init__(self, *args: Any, prefix: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.prefix = prefix

    def _summaries(self) -> Mapping[str, str]:
        return {
            name.removeprefix(self.prefix): summary
            for name, summary in COMMANDS.items()
            if name.startswith(self.prefix) and " " not in name.removeprefix(self.prefix)
        }

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._summaries())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._summaries():
            return None
        name = self.prefix + cmd_name
        if any(other.startswith(f"{name} ") for other in COMMANDS):
            return _LazyGroup(cmd_name, prefix=f"{name} ", help=COMMANDS[name])
        if name in ANALYSES:
            from olmcore.cli._analysis import analysis_command

            return analysis_command(name)
        return importlib.import_module(f"olmcore.cli._commands.{name.replace(' ', '_')}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if rows := list(self._summaries().items()):
            with formatter.section("Commands"):
                formatter.write_dl(rows)


def _abandon_output() -> None:
    """Drop what standard output will not take, or Python would fail on it again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Root(_LazyGroup):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        spare_the_collector()
        if sys.stdout is None:
            # It was closed. A stand-in that refuses every write fails as a full one does.
            sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
        try:
            try:
                return super().main(*args, **kwargs)
            finally:
                with suppress(BrokenPipeError):
                    sys.stdout.flush()
        except OSError as error:
            note(f"Error: cannot write to standard output: {describe(error)}")
            sys.exit(BAD_INPUT)
        finally:
            _abandon_output()

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with sigterm_interrupts(), warnings.catch_warnings(), arguments_spelt(as_flag):
                warnings.simplefilter("default", OlmcoreWarning)
                warnings.showwarning = show_warning
                return super().invoke(ctx)
        except KeyboardInterrupt as interrupt:
            note("Interrupted.")
            ctx.exit(exit_status(interrupt))
        except (click.exceptions.NoArgsIsHelpError, BrokenPipeError):
            raise
        except click.UsageError as error:
            note(f"Error: {error.format_message()}")
            note(f"See '{(error.ctx or ctx).command_path} --help'.")
        except InputError as error:
            note(f"Error: {error}")
        except OSError as error:
            _abandon_output()
            note(f"Error: {describe(error)}")
        except MemoryError:
            note("Error: not enough memory. Try a smaller size, or a larger machine.")
        ctx.exit(BAD_INPUT)


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "--version", message="olmcore %(version)s")
def main() -> None:
    """Measure the resolution and relevance of data and of learning machines."""
