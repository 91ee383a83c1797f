"""The way from an output back to the raw data, as its provenance tells it."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from olmcore._errors import InputError
from olmcore._pipeline.config import suggest
from olmcore._pipeline.data.votes_state import read_remedy
from olmcore._pipeline.hashing import file_sha256
from olmcore._pipeline.verify.folder import ResultsFolder
from olmcore.data._datasets import DatasetUnavailableError, datasets, locate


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


def trace(folder: ResultsFolder, output: Path) -> list[Link]:
    """Return `output` and all that it was made from, each file once and after all that read it."""
    own = folder.records.get(output)
    depths, hashes = {output: 0}, {output: own.sha256 if own else ""}
    pending = deque([output])
    while pending:
        file = pending.popleft()
        for source, sha256 in _sources(folder, file).items():
            hashes.setdefault(source, sha256)
            if depths.get(source, 0) <= depths[file] < len(folder.files):
                depths[source] = depths[file] + 1
                pending.append(source)

    links = []
    for file in sorted(depths, key=depths.__getitem__):
        record = folder.records.get(file)
        inputs = list(_sources(folder, file))
        links.append(
            Link(file, depths[file], record.step if record else None, hashes[file], inputs)
        )
    return links


def raw_status(folder: ResultsFolder, link: Link) -> str:
    """Tell whether a file that the workflow did not make still holds what was read from it."""
    try:
        is_votes = link.file == Path(datasets()["ussc"].file)
        place = locate("ussc", download=False) if is_votes else folder.place(link.file)
        return "ok" if file_sha256(place) == link.sha256 else "changed"
    except (OSError, DatasetUnavailableError):
        return "missing"
    except InputError:
        return "changed"


def _sources(folder: ResultsFolder, file: Path) -> dict[Path, str]:
    """Return the files that `file` was made from, with their checksums at the time."""
    if (record := folder.records.get(file)) is None:
        return {}
    sources = {source.file: source.sha256 for source in record.inputs}
    # The votes may be absent, so they are no input of their rule: its params name them.
    if record.step == "data.votes":
        with suppress(OSError, ValueError, KeyError, TypeError):
            if read_remedy(folder.place(file.with_suffix(".json"))) is None:
                sources[Path(record.params["file"])] = record.params["sha256"]
    return sources
