"""Versioned .npz files: the same arrays give the same bytes, and nothing is pickled."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError
from olmcore._storage.atomic import StrPath, atomic_write

MAX_BYTES = 16 * 2**30


def save_arrays(path: StrPath, arrays: Mapping[str, ArrayLike], *, version: int) -> None:
    """Write `arrays` and `format_version` atomically, in a file that `numpy.load` opens."""
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in {"format_version": version, **arrays}.items():
            # A bare ZipInfo has a fixed date, where numpy.savez may stamp the time.
            member = zipfile.ZipInfo(f"{name}.npy")
            with archive.open(member, "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, np.asarray(array), allow_pickle=False)


def save_array(path: StrPath, array: NDArray[Any]) -> None:
    """Write one array of numbers atomically, as .npy."""
    with atomic_write(path) as file:
        # numpy.save's own write to a real file would hide why it failed, a full disk for one.
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
        file.write(array.tobytes("A"))


def load_arrays(
    path: StrPath, *, kind: str, version: int, required: tuple[str, ...] = ()
) -> dict[str, NDArray[Any]]:
    """Read every array of a file of at most this format `version`, or of a plain .npz.

    `kind` says in errors what the file should be, such as "an RBM".
    """
    try:
        file = Path(path).open("rb")  # noqa: SIM115 - opening and reading fail differently
    except OSError as error:
        raise InputError(f"{path}: cannot be opened ({error.strerror}).") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            arrays = _read_members(archive, path)
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy share no type of error.
        raise InputError(
            f"{path}: not {kind} in .npz form, or damaged ({error}). "
            "It must hold plain arrays; pickles are never opened."
        ) from error

    found = arrays.get("format_version", np.array(version))
    if found.shape != () or found.dtype.kind not in "iu" or found < 1:
        raise InputError(f"{path}: format_version must be one positive whole number.")
    missing = [name for name in required if name not in arrays]
    # Each kind of file counts its own versions, so that of another kind says nothing.
    if found > version and not (required and len(missing) == len(required)):
        raise InputError(
            f"{path}: has format version {found}, but this olmcore reads up to {version}. "
            "Upgrade olmcore."
        )
    if missing:
        raise InputError(
            f"{path}: not {kind}, since it lacks {', '.join(missing)}. "
            f"It holds: {', '.join(arrays) or 'nothing'}."
        )
    return arrays


def _read_members(archive: zipfile.ZipFile, path: StrPath) -> dict[str, NDArray[Any]]:
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    if sum(member.file_size for member in members) > MAX_BYTES:
        raise InputError(f"{path}: unpacks to more than the limit of {MAX_BYTES >> 30} GiB.")
    arrays = {}
    for member in members:
        with archive.open(member) as stream:
            name = member.filename.removesuffix(".npy")
            arrays[name] = np.lib.format.read_array(stream, allow_pickle=False)
    return arrays
