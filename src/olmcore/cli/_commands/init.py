"""Start a study of your own table, alignment or recording."""

import os
import shlex
from pathlib import Path
from typing import Any

import click

from olmcore._analyses._console import printable
from olmcore._analyses._paths import check_output
from olmcore._engine.config import STUDY_FILE
from olmcore._errors import InputError
from olmcore._pipeline.study.start import Start
from olmcore._storage.atomic import write_text

_NOTES = """\
A table or an alignment gets a comparison of models, other analyses that suit its size, and RBMs
that are followed through training. A recording gets its cells' multi-scale relevance and a raster,
with the comparison and the specific heat of that. A DIR that has a study.yaml, results or a
Snakefile is refused.
"""


@click.command("init", params=[p.for_click() for p in Start.parameters().values()], epilog=_NOTES)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, file_okay=False))
@click.argument("more", metavar="", nargs=-1, type=click.Path(path_type=Path, readable=False))
def command(folder: Path, more: tuple[Path, ...], data: tuple[Path, ...], **settings: Any) -> None:
    """Look at your data, and write a study that suits them to DIR/study.yaml.

    The data are read at once, and the options that read them are kept in the study. Edit the file
    if you like, and then give `olmcore run --cores N` in DIR. Nothing is ever overwritten.
    """
    config = folder / STUDY_FILE
    for path in (config, folder / "results", folder / "Snakefile"):
        if os.path.lexists(path):
            remedy = "Edit it, or choose" if path == config else "Choose"
            raise InputError(f"{path}: exists already. {remedy} another folder for the study.")
    check_output(config, [*data, *more])
    write_text(config, Start(data=(*data, *more), **settings).study(folder))
    click.echo(printable(f"Wrote {config}. Edit it if you like, and then run the study:"))
    click.echo(printable(f"cd {shlex.quote(str(folder))} && olmcore run --cores 2"))
