"""Rebuild the papers in the current folder, or run the study that it holds."""

import os
import sys
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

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
    A run prints a line for each job, and --verbose prints Snakemake's full account.

    \b
    olmcore run --cores 2
    olmcore run --cores 2 --config preset=quick
    olmcore run relevance_fig10 --cores 2 --configfile mine.yaml
    olmcore run --profile slurm
    """
    snakefile = str(bundle_root() / "Snakefile")
    args = _over_our_defaults(_with_packaged_profile(ctx.args))
    # Becoming Snakemake, rather than starting it, hands it the signals and the exit status.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", "-s", snakefile, *args])


def _over_our_defaults(args: list[str]) -> list[str]:
    """Put our profile first, so that the user's profiles change only the keys that they set.

    Left to itself, Snakemake takes profiles/default in the working folder, or any file or folder
    named `default`, in place of ours.
    """
    flags = [arg.partition("=")[0] for arg in args]
    profiles = [str(bundle_root() / "profiles/default")]
    if "--profile" not in flags:
        # Any --profile hides this variable from Snakemake.
        profiles += filter(None, [os.environ.get("SNAKEMAKE_PROFILE")])
    first = [f"--profile={name}" for name in profiles if name != "none"]
    if "--profile=none" in args or ("--profile", "none") in pairwise(args):
        # Snakemake allows no other beside `none`.
        first = [f"--workflow-profile={profiles[0]}"]
    elif "--workflow-profile" not in flags:
        own = Path("profiles/default")
        first.append(f"--workflow-profile={own if any(own.glob('*.yaml')) else 'none'}")
    return first + args


def _with_packaged_profile(args: list[str]) -> list[str]:
    """Let `--profile slurm` name the packaged profile, which Snakemake would not look for."""
    return [
        arg.removesuffix("slurm") + _slurm_profile()
        if (before, arg) == ("--profile", "slurm") or arg == "--profile=slurm"
        else arg
        for before, arg in zip(["", *args], args, strict=False)
    ]


def _slurm_profile() -> str:
    from olmcore._engine.snakemake_bridge import has_profile

    if has_profile("slurm"):  # The user's or the site's own comes first.
        return "slurm"
    if find_spec("snakemake_executor_plugin_slurm") is None:
        raise InputError(
            "--profile slurm needs olmcore's extra `slurm`. "
            "To add it, run: pip install snakemake-executor-plugin-slurm"
        )
    return str(bundle_root() / "profiles/slurm")
