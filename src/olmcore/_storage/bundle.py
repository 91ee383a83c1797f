"""Where the Snakefile, workflow/, config/, profiles/ and resources/ are."""

from pathlib import Path


def bundle_root() -> Path:
    """Return their folder: inside the package once installed, or else the checkout."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "_bundle"
    return installed if installed.is_dir() else package.parents[1]
