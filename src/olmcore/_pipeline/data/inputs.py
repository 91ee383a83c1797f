"""Users' files as inputs of rules. The Snakefile imports this."""

import os
from collections.abc import Sequence
from pathlib import Path

from olmcore._engine.config import refusal


def input_file(path: str, key: Sequence[str], links: Path) -> Path:
    """Return the file that the config names under `key`, in a form that Snakemake can take.

    Snakemake reads braces as wildcards and has no escape for them in an input, so a link in the
    folder `links` stands in for such a path.
    """
    # Path.expanduser would also expand ./~name.
    file = Path(os.path.expanduser(path))  # noqa: PTH111
    if not os.path.isfile(file):  # noqa: PTH113 - never raises
        raise refusal(key, f"there is no file {file.absolute()}. Check the path.")
    if not {"{", "}"} & set(str(file)):
        return file
    link = links / f"{'.'.join(key)}.link"
    target = file if file.is_absolute() else Path(os.path.relpath(file.resolve(), links.resolve()))
    if not link.is_symlink() or link.readlink() != target:
        try:
            links.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(target)
        except OSError as error:
            raise refusal(
                key, f"a path with braces needs the link {link} ({error.strerror}). Rename {file}."
            ) from error
    return link
