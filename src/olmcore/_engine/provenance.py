"""The file `X.provenance.json` beside every output `X`."""

import json
import platform
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from olmcore._engine.hashing import file_sha256, value_sha256
from olmcore._errors import InputError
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

    @property
    def file(self) -> Path:
        """Where the input lies, from the working folder."""
        return bundle_root() / self.path if self.bundled else Path(self.path)


@dataclass(frozen=True)
class Provenance:
    """How an output was made. It holds no time and no host, so equal runs write equal bytes.

    `params` are all the settings that the step saw, and `code` has a short hash of each file behind
    `code_digest`. `config_overrides` is what the run had on top of the packaged config, and
    `config_arguments` is how it came: the `files` of --configfile, the `values` of --config.
    """

    path: str
    sha256: str
    step: str
    wildcards: Mapping[str, str]
    params: Mapping[str, Any]
    seed: int | None
    inputs: tuple[InputRecord, ...]
    code_digest: str
    code: Mapping[str, str]
    config_overrides: Mapping[str, Any]
    config_arguments: Mapping[str, Any]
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
    """Write `record` beside its output, atomically, with a checksum that shows later damage."""
    fields = asdict(record)
    whole = {"format_version": FORMAT_VERSION, **fields, "checksum": value_sha256(fields)}
    write_text(provenance_path(Path(record.path)), json.dumps(whole, indent=2) + "\n")


class ProvenanceError(InputError):
    """A provenance file that cannot be used. `fault` says why, in a few words."""

    def __init__(self, path: Path, fault: str, remedy: str) -> None:
        super().__init__(f"{path}: {fault}. {remedy}")
        self.fault = fault


def read_provenance(output: Path) -> Provenance:
    """Read the provenance of `output`."""
    path = provenance_path(output)
    remedy = f"Run the workflow to make {output.name} again."
    try:
        fields = json.loads(path.read_bytes())
        version = fields.pop("format_version")
        if version > FORMAT_VERSION:
            fault = f"has format version {version}, but this olmcore reads up to {FORMAT_VERSION}"
            remedy = "Upgrade olmcore."
        elif fields.pop("checksum") != value_sha256(fields):
            fault = "is damaged: it does not match its own checksum"
        else:
            inputs = tuple(InputRecord(**entry) for entry in fields.pop("inputs"))
            return Provenance(**fields, inputs=inputs)
    except FileNotFoundError:
        fault = "is missing"
    except OSError as error:
        fault = f"cannot be read ({error.strerror})"
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        fault = "is damaged"
    raise ProvenanceError(path, fault, remedy)
