"""The way from an output back to the raw data, as its provenance tells it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from olmcore._engine.hashing import file_sha256
from olmcore._engine.provenance import Provenance
from olmcore._engine.verify.folder import ResultsFolder
from olmcore._errors import InputError, suggest
from olmcore.data._datasets.registry import DatasetUnavailableError, datasets, locate

Downloads = Callable[[Provenance, Path], dict[Path, str]]
"""From an output's provenance and place to the downloads that it read, with their checksums."""


@dataclass(frozen=True)
class Link:
    """A file in a chain, `depth` steps from its start. Raw data have no `step`.

    `sha256` is what the file held when the next one was made from it.
    """

    file: Path
    depth: int
    step: str | None
    sha256: str
    inputs: list[Path]


def find_output(folder: ResultsFolder, given: str) -> Path:
    """Return the output that a user means by a path, or by a name such as relevance_fig10."""
    places = [Path(given).resolve(), (folder.path / given).resolve()]
    for file in sorted(folder.files):
        if folder.place(file).resolve() in places or file == Path(given):
            return file
    named = [file for file in sorted(folder.files) if given in (file.name, file.stem)]
    named = [file for file in named if file.suffix == ".png"] or named
    if len(named) == 1:
        return named[0]
    if named:
        raise InputError(f"{given}: fits {', '.join(map(str, named))}. Give one of these paths.")
    figures = sorted(file.stem for file in folder.files if file.suffix == ".png")
    hint = suggest(Path(given).stem, figures) if figures else "Give the path of an output."
    raise InputError(f"{given}: there is no such output in {folder.path}. {hint}")


def trace(folder: ResultsFolder, output: Path, downloads: Downloads) -> list[Link]:
    """Return `output` and all that it was made from, each file once and after all that read it."""
    own = folder.records.get(output)
    depths, hashes = {output: 0}, {output: own.sha256 if own else ""}
    pending = deque([output])
    while pending:
        file = pending.popleft()
        for source, sha256 in _sources(folder, file, downloads).items():
            hashes.setdefault(source, sha256)
            if depths.get(source, 0) <= depths[file] < len(folder.files):
                depths[source] = depths[file] + 1
                pending.append(source)

    links = []
    for file in sorted(depths, key=depths.__getitem__):
        record = folder.records.get(file)
        inputs = list(_sources(folder, file, downloads))
        links.append(
            Link(file, depths[file], record.step if record else None, hashes[file], inputs)
        )
    return links


def raw_status(folder: ResultsFolder, link: Link) -> str:
    """Tell whether a file that the workflow did not make still holds what was read from it."""
    try:
        named = [name for name, data in datasets().items() if Path(data.file) == link.file]
        place = folder.place(link.file)
        if named and not place.exists():
            place = locate(named[0], download=False)
        return "ok" if file_sha256(place) == link.sha256 else "changed"
    except (OSError, DatasetUnavailableError):
        return "missing"
    except InputError:
        return "changed"


def _sources(folder: ResultsFolder, file: Path, downloads: Downloads) -> dict[Path, str]:
    """Return the files that `file` was made from, with their checksums at the time."""
    if (record := folder.records.get(file)) is None:
        return {}
    sources = {source.file: source.sha256 for source in record.inputs}
    return sources | downloads(record, folder.place(file))
