"""Finding the data sets of resources/datasets.yaml: bundled, on this machine, or by download."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from olmcore._errors import InputError
from olmcore._storage.bundle import bundle_root

_FORMAT_VERSION = 1
_TABLE = bundle_root() / "resources" / "datasets.yaml"
_TIMEOUT_SECONDS = 30


class DatasetUnavailableError(InputError):
    """A data set is neither here nor downloaded. The message says where to put it.

    Examples
    --------
    >>> from olmcore.data import DatasetUnavailableError, locate
    >>> try:
    ...     votes = locate("ussc", download=False)
    ... except DatasetUnavailableError:
    ...     votes = None
    """


@dataclass(frozen=True)
class Dataset:
    """A row of the table of data sets."""

    file: str
    sha256: str
    credit: str
    terms: str
    bundled: str | None = None
    address: str | None = None


def datasets() -> dict[str, Dataset]:
    """Return the table of data sets, by name."""
    table = yaml.safe_load(_TABLE.read_text(encoding="utf-8"))
    if table.get("format_version") != _FORMAT_VERSION:
        raise InputError(f"{_TABLE} is from another version of olmcore. Install olmcore again.")
    return {name: Dataset(**row) for name, row in table["datasets"].items()}


def locate(name: str, *, download: bool = True) -> Path:
    """Find the file of one of the papers' data sets, and verify its checksum.

    It is the bundled file, else one in or below the folders of OLMCORE_DATA, else the cached one,
    else a download into the cache.

    Parameters
    ----------
    name : {"mnist_train_images", "mnist_train_labels", "ussc"}
        MNIST's digits or their labels, which are bundled, or the US Supreme Court's votes.
    download : bool
        Whether a download may be tried. None is if OLMCORE_OFFLINE is set.

    Returns
    -------
    pathlib.Path
        The file.

    Raises
    ------
    DatasetUnavailableError
        If there is no copy.
    InputError
        If the only copies have the wrong checksum.

    Examples
    --------
    >>> from olmcore.data import locate
    >>> locate("mnist_train_labels").is_file()
    True
    """
    known = datasets()
    if name not in known:
        raise InputError(f"There is no data set {name!r}. Choose from {', '.join(known)}.")
    dataset = known[name]
    damaged = []
    for path in _copies(dataset):
        if _sha256(path) == dataset.sha256:
            return path
        damaged.append(path)
    if damaged:
        raise InputError(
            f"{damaged[0]} has the wrong checksum: its sha256 is {_sha256(damaged[0])}, not "
            f"{dataset.sha256}. Delete it, or replace it with an unchanged copy."
        )
    if dataset.address is None:
        raise DatasetUnavailableError(
            f"{dataset.file} is missing from {bundle_root() / 'resources'}. Install olmcore again."
        )
    if is_offline():
        raise _unavailable(dataset, "OLMCORE_OFFLINE forbids downloads")
    if not download:
        raise _unavailable(dataset, "no download was tried")
    return _download(dataset)


def is_offline() -> bool:
    """Tell whether OLMCORE_OFFLINE forbids downloads."""
    return os.environ.get("OLMCORE_OFFLINE", "").strip().lower() not in ("", "0", "false", "no")


def cache_folder() -> Path:
    """Return where downloads are kept: olmcore/ in XDG_CACHE_HOME, by default ~/.cache."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "olmcore"


def _copies(dataset: Dataset) -> Iterator[Path]:
    if dataset.bundled and (path := bundle_root() / "resources" / dataset.bundled).is_file():
        yield path
    for folder in filter(None, os.environ.get("OLMCORE_DATA", "").split(os.pathsep)):
        found = Path(folder).expanduser().absolute().rglob(dataset.file)
        yield from sorted(path for path in found if path.is_file())
    if (path := cache_folder() / dataset.file).is_file():
        yield path


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _download(dataset: Dataset) -> Path:
    import pooch

    try:
        # pooch writes to a temporary file, which it renames only once the checksum is right.
        path = pooch.retrieve(
            dataset.address,
            f"sha256:{dataset.sha256}",
            fname=dataset.file,
            path=cache_folder(),
            downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS),
        )
    except OSError as error:
        cause = error.strerror or type(error).__name__
        if (response := getattr(error, "response", None)) is not None:
            cause = f"HTTP status {response.status_code}"
        raise _unavailable(dataset, f"its download failed ({cause})") from error
    except ValueError as error:
        # A sign-in page, or an empty or cut body.
        cause = "what came has the wrong checksum, and was discarded"
        raise _unavailable(dataset, f"its download failed ({cause})") from error
    return Path(path)


def _unavailable(dataset: Dataset, reason: str) -> DatasetUnavailableError:
    return DatasetUnavailableError(
        f"{dataset.file} was not found, and {reason}. Fetch {dataset.address} and put it in a "
        "folder named by OLMCORE_DATA."
    )
