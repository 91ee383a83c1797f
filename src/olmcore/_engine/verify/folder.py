"""A results folder as it lies on disk, which may have been moved or renamed since it was made."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from olmcore._engine.provenance import SUFFIX, Provenance, ProvenanceError, read_provenance
from olmcore._errors import InputError

_RESULTS = Path("results")
_QUICK = _RESULTS / "quick"
_NOT_RESULTS = ("logs", "quick", "README.md")


@dataclass(frozen=True)
class ResultsFolder:
    """The folder at `path`, which the rules call `name`. Its files go by the rules' names too.

    `files` are those that are there or have left a provenance, and `records` is newest first.
    """

    path: Path
    name: Path
    files: frozenset[Path]
    records: dict[Path, Provenance]

    @property
    def working_folder(self) -> Path:
        """The folder in which the workflow ran, or which stands in for it."""
        return self.path.parents[1] if self.path.match(str(_QUICK)) else self.path.parent

    def place(self, file: Path) -> Path:
        """Return where the file that the rules call `file` lies."""
        if file.is_relative_to(self.name):
            return self.path / file.relative_to(self.name)
        return self.working_folder / file


def open_results(given: Path) -> ResultsFolder:
    """Read the provenance in a results folder, or in that of a working folder."""
    if not given.is_dir():
        fault = "is not a folder" if given.exists() else "there is no such folder"
        raise InputError(f"{given}: {fault}. Name a folder of results, such as results/quick.")
    if (given / _RESULTS).is_dir() and not (given / "logs").is_dir():
        given /= _RESULTS
    # Not resolved, since results/ may be a link to a larger disk.
    path = Path(os.path.normpath(given.absolute()))
    found = list(_walk(path))
    sides = [file for file in found if file.name.endswith(SUFFIX)]
    if not sides:
        hint = f"Did you mean {given / 'quick'}?" if (path / "quick").is_dir() else ""
        raise InputError(
            f"{given}: holds no results with provenance. {hint or 'Make them with `olmcore run`.'}"
        )

    records = {}
    for side in sorted(sides, key=lambda side: -(path / side).lstat().st_mtime_ns):
        with suppress(ProvenanceError):
            records[_output(side)] = read_provenance(path / _output(side))
    votes = Counter(
        name
        for name in (_RESULTS, _QUICK)
        for file, record in records.items()
        if Path(record.path) == name / file
    )
    if records and not votes:
        raise InputError(
            f"{given}: is not the top of a results folder. Name that, such as results."
        )
    name = max(votes, key=votes.__getitem__, default=_QUICK if path.name == "quick" else _RESULTS)
    files = frozenset(name / _output(file) for file in found)
    own = {name / f: record for f, record in records.items() if Path(record.path) == name / f}
    return ResultsFolder(path, name, files, own)


def _output(file: Path) -> Path:
    return file.with_name(file.name.removesuffix(SUFFIX))


def _walk(folder: Path) -> Iterator[Path]:
    """Yield the files, but for hidden ones, such as checkpoints, and links to users' data."""
    for parent, folders, files in os.walk(folder):
        skipped = _NOT_RESULTS if Path(parent) == folder else ()
        folders[:] = [name for name in folders if name not in skipped and name[0] != "."]
        for name in files:
            file = Path(parent, name)
            is_data_link = file.suffix == ".link" and file.is_symlink()
            if name not in skipped and name[0] != "." and not is_data_link:
                yield file.relative_to(folder)
