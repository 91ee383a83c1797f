"""The reference of commands, from their help texts."""

import inspect
import json
from collections import Counter
from pathlib import Path

import click

from olmcore.cli import main

from .markup import prose, table

_DOCUMENTED = Path(__file__).parents[1] / "documented.json"
# An option that so many commands word alike is explained once.
_SHARED_BY = 6


def _contexts(context):
    """Yield a context for each command that does something, which a group does not."""
    group = context.command
    if not isinstance(group, click.Group):
        yield context
        return
    for name in group.list_commands(context):
        yield from _contexts(click.Context(group.get_command(context, name), context, name))


def _options(context):
    options = (p for p in context.command.params if isinstance(p, click.Option))
    return [record for option in options if (record := option.get_help_record(context))]


def _option_table(options):
    return table(["option", "effect"], [[f"`{flags}`", prose(text)] for flags, text in options])


def _paragraphs(text):
    for paragraph in inspect.cleandoc(text or "").split("\n\n"):
        # Click's mark for lines that must not be wrapped.
        if paragraph.startswith("\b\n"):
            yield f"```text\n{paragraph[2:]}\n```"
        else:
            yield prose(paragraph)


def markdown():
    contexts = list(_contexts(click.Context(main, info_name="olmcore")))
    uses = Counter(option for context in contexts for option in _options(context))
    shared = [option for option, count in uses.items() if count >= _SHARED_BY]
    documented = json.loads(_DOCUMENTED.read_text("utf-8"))
    parts = ["## Shared options", _option_table(shared)]
    for context in contexts:
        command, path, options = context.command, context.command_path, _options(context)
        usage = " ".join([path, *command.collect_usage_pieces(context)]).replace(" [OPTIONS]", "")
        parts += [f"## {prose(usage)}", *_paragraphs(command.help)]
        if own := [option for option in options if option not in shared]:
            parts.append(_option_table(own))
        if common := [f"`{flags}`" for flags, text in options if (flags, text) in shared]:
            parts.append(f"[Shared options](#shared-options): {', '.join(common)}.")
        parts += _paragraphs(command.epilog)
        if keys := [f"`{key}`" for key in documented.get(f"{path} --json", ())]:
            parts.append(f"JSON keys, of which some need an option: {', '.join(keys)}.")
    return "\n\n".join(parts)
