"""Users' files as inputs of rules. The Snakefile imports this."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from olmcore._engine.config import refusal
from olmcore._engine.hashing import value_sha256
from olmcore._errors import InputError

# A sorter's folder also holds the recorded voltages, which are huge and which no reader opens.
_VOLTAGES = (".dat", ".bin", ".raw")


def files_named(path: str, key: Sequence[str]) -> list[str]:
    """Return the file or folder that the config names under `key`, or those that fit a pattern."""
    # Path.expanduser would also expand ./~name.
    path = os.path.expanduser(path)  # noqa: PTH111
    found = [path] if os.path.exists(path) else sorted(glob.glob(path))  # noqa: PTH110, PTH207
    if not found:
        raise refusal(key, f"there is no file {Path(path).absolute()}. Check the path.")
    return found


def input_file(path: str, key: Sequence[str], links: Path) -> Path:
    """Return the one file that the config names under `key`, in a form that Snakemake can take."""
    file, *others = map(Path, files_named(path, key))
    if others or not file.is_file():
        raise refusal(key, f"{path} is not a single file. Name one.")
    return _for_snakemake(file, links)


def files_read(path: Path, links: Path) -> list[Path]:
    """Return the files that a reader opens when it is given `path`, as `input_file` would."""
    # It loads NumPy, for which a run of the papers need not wait.
    from olmcore.data._spikes.pairs import find_pair

    if path.is_dir():
        inside = (file for file in sorted(path.rglob("[!.]*")) if file.is_file())
        files = [file for file in inside if file.suffix not in _VOLTAGES]
    elif pair := find_pair(path):
        files = [*pair, *sorted(path.parent.glob("*.xml"))]
    else:
        files = [path]
    return [_for_snakemake(file, links) for file in files]


def _for_snakemake(file: Path, links: Path) -> Path:
    """Snakemake has no escape for {wildcards} and <variables>, so a link stands in for those."""
    if not re.search("[{}<]", str(file)):
        return file
    link = links / f"{value_sha256(str(file))[:16]}.link"
    target = file if file.is_absolute() else Path(os.path.relpath(file.resolve(), links.resolve()))
    if not link.is_symlink() or link.readlink() != target:
        try:
            links.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(target)
        except OSError as error:
            raise InputError(
                f"{file}: a path with {{, }} or < needs the link {link} ({error.strerror}). "
                "Rename it."
            ) from error
    return link
