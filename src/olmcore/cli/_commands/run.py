"""Rebuild the papers in the current folder, or run the study that it holds."""

import os
import sys
from importlib.util import find_spec

import click

from olmcore._errors import InputError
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
    olmcore run --profile slurm
    """
    snakefile = str(bundle_root() / "Snakefile")
    args = _with_packaged_profile(ctx.args)
    # Becoming Snakemake, rather than starting it, hands it the signals and the exit status.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", "-s", snakefile, *args])


def _with_packaged_profile(args: list[str]) -> list[str]:
    """Let `--profile slurm` name the packaged profile, which Snakemake would not look for."""
    return [
        arg.removesuffix("slurm") + _slurm_profile()
        if (before, arg) == ("--profile", "slurm") or arg == "--profile=slurm"
        else arg
        for before, arg in zip(["", *args], args, strict=False)
    ]


def _slurm_profile() -> str:
    from snakemake.cli import get_profile_dir

    if get_profile_dir("slurm") is not None:  # The user's or the site's own comes first.
        return "slurm"
    if find_spec("snakemake_executor_plugin_slurm") is None:
        raise InputError(
            "--profile slurm needs olmcore's extra `slurm`. "
            "To add it, run: pip install snakemake-executor-plugin-slurm"
        )
    return str(bundle_root() / "profiles/slurm")
