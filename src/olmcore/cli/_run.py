"""`olmcore run`."""

import os
import sys

import click

from olmcore._storage.bundle import bundle_root


class _PassThrough(click.Command):
    """A command whose arguments, `--` included, are another program's."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if len(args) == 1 and args[0] in ctx.help_option_names:
            return super().parse_args(ctx, args)
        ctx.args = args
        return args


@click.command("run", cls=_PassThrough, options_metavar="[SNAKEMAKE ARGS]")
@click.pass_context
def command(ctx: click.Context) -> None:
    """Run the packaged workflow in the current folder, writing to results/.

    In a folder made by `olmcore init`, which holds a study.yaml, this runs that study alone.
    Anywhere else it rebuilds the papers. Every argument goes to Snakemake; see `snakemake --help`.

    \b
    olmcore run --cores 2
    olmcore run --cores 2 --config preset=quick
    olmcore run relevance_fig10 --cores 2 --configfile mine.yaml
    """
    snakefile = str(bundle_root() / "Snakefile")
    # Becoming Snakemake, rather than starting it, hands it the signals and the exit status.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", "-s", snakefile, *ctx.args])
