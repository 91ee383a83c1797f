"""Show the versions, the CPU path and the data folders."""

import os
import platform
from importlib import metadata

import click

from olmcore import __version__
from olmcore._analyses._report import Report
from olmcore._native.cpu import available_paths, cpu_path
from olmcore._native.threads import resolve_threads
from olmcore._storage.bundle import bundle_root
from olmcore.cli._analysis import json_option, show

_PACKAGES = ("numpy", "scipy", "pandas", "matplotlib", "snakemake")


@click.command("info")
@json_option
def command(as_json: bool) -> None:
    """Show the versions, the CPU path and the data folders."""
    values = {
        "version": __version__,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "cpu_path": cpu_path(),
        "available_cpu_paths": available_paths(),
        "threads": resolve_threads(None),
        "resources": bundle_root() / "resources",
        "data_folders": list(filter(None, os.getenv("OLMCORE_DATA", "").split(os.pathsep))),
        "packages": [{"name": name, "version": _version(name)} for name in _PACKAGES],
    }
    show(Report(values), as_json)


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
