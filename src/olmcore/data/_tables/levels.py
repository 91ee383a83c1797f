"""Which values of each column were read as 0 and 1, and that record in a model's file.

The models know only bits. So the record is an array of its own, the same in every family's file.
"""

import json
import shutil
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from olmcore._errors import InputError
from olmcore._storage.atomic import atomic_write

Value = float | str
# For each column its name, its 0 and its 1. Empty if all are plain: 0/1, +-1, y/n or true/false.
Levels = tuple[tuple[str | None, Value, Value], ...]

PLAIN = (0, 1)
_MEMBER = "levels.npy"


def as_levels(listed: Any) -> Levels:
    """Return the levels that were stored as JSON."""
    return tuple((name, zero, one) for name, zero, one in listed)


def record_levels(path: Path, levels: Levels | None) -> None:
    """Add the levels of its training data to a model that was just saved, unless they are plain."""
    if not levels or not path.is_file():
        return
    with (
        atomic_write(path) as file,
        zipfile.ZipFile(path) as old,
        zipfile.ZipFile(file, "w") as new,
    ):
        for name in old.namelist():
            with old.open(name) as source, _member(new, name) as target:
                shutil.copyfileobj(source, target)
        with _member(new, _MEMBER) as target:
            np.lib.format.write_array(target, np.array(json.dumps(levels)))


def recorded_levels(path: Path) -> Levels:
    """Return what `record_levels` added. Any other model takes plain bits."""
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return ()
    try:
        with zipfile.ZipFile(path) as archive:
            # Another tool's file may use the name for something else.
            if not {_MEMBER, "format_version.npy"} <= set(archive.namelist()):
                return ()
            with archive.open(_MEMBER) as source:
                return as_levels(json.loads(str(np.lib.format.read_array(source))))
    except (TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: its levels are damaged ({error}).") from error


def _member(archive: zipfile.ZipFile, name: str) -> Any:
    # A bare ZipInfo has a fixed date, so that the same model gives the same bytes.
    return archive.open(zipfile.ZipInfo(name), "w", force_zip64=True)
