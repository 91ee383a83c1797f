"""The file `X.provenance.json` beside every output `X`."""

import json
import platform
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from olmcore._errors import InputError
from olmcore._pipeline.hashing import file_sha256
from olmcore._storage.atomic import write_text
from olmcore._storage.bundle import bundle_root

FORMAT_VERSION = 1
SUFFIX = ".provenance.json"

_PACKAGES = ("olmcore", "numpy", "scipy", "pandas", "matplotlib", "jinja2", "h5py", "openpyxl")


@dataclass(frozen=True)
class InputRecord:
    """An input. `path` starts at the working folder or, if `bundled`, at the Snakefile's."""

    name: str
    path: str
    bundled: bool
    sha256: str


@dataclass(frozen=True)
class Provenance:
    """How an output was made. It holds no time and no host, so equal runs write equal bytes.

    `params` are all the settings that the step saw. `config_overrides` is what the run was given
    on top of the packaged config, from which today's params can be worked out again.
    """

    path: str
    sha256: str
    step: str
    wildcards: Mapping[str, str]
    params: Mapping[str, Any]
    seed: int | None
    inputs: tuple[InputRecord, ...]
    code_digest: str
    config_overrides: Mapping[str, Any]
    git_commit: str | None
    versions: Mapping[str, str]
    cpu_path: str


def provenance_path(output: Path) -> Path:
    """Return where the provenance of `output` lies."""
    return output.with_name(output.name + SUFFIX)


def record_input(name: str, path: Path) -> InputRecord:
    """Describe the input `path` as it is now."""
    bundled = path.is_absolute() and path.is_relative_to(bundle_root())
    place = path.relative_to(bundle_root()) if bundled else path
    return InputRecord(name, place.as_posix(), bundled, file_sha256(path))


def loaded_versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that this process has used."""
    loaded = {name: sys.modules[name].__version__ for name in _PACKAGES if name in sys.modules}
    return {"python": platform.python_version(), **loaded}


def write_provenance(record: Provenance) -> None:
    """Write `record` beside its output, atomically."""
    text = json.dumps({"format_version": FORMAT_VERSION, **asdict(record)}, indent=2)
    write_text(provenance_path(Path(record.path)), text + "\n")


def read_provenance(output: Path) -> Provenance:
    """Read the provenance of `output`."""
    path = provenance_path(output)
    try:
        fields = json.loads(path.read_bytes())
        version = fields.pop("format_version")
        if version <= FORMAT_VERSION:
            inputs = tuple(InputRecord(**entry) for entry in fields.pop("inputs"))
            return Provenance(**fields, inputs=inputs)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: missing or damaged ({error}). Run the workflow to make {output.name} again."
        ) from error
    raise InputError(
        f"{path}: has format version {version}, but this olmcore reads up to {FORMAT_VERSION}. "
        "Upgrade olmcore."
    )
