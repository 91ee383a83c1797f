"""The jobs that the entries under `analyses` ask for. The Snakefile imports this.

An entry has a *case* for each choice of one value from every list, and of one case from every entry
whose output it reads. Each case is checked as its command would check it, before anything runs.
"""

import itertools
import json
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from olmcore._analyses._analysis import Analysis
from olmcore._analyses._catalogue import find_analysis, module_of
from olmcore._analyses._console import as_key
from olmcore._analyses._settings import Parameter
from olmcore._engine.config import load_schema, refusal
from olmcore._engine.hashing import value_sha256
from olmcore._engine.provenance import ProvenanceError, read_provenance
from olmcore._errors import InputError, arguments_spelt, suggest
from olmcore._pipeline.data.inputs import files_named, files_read
from olmcore._storage.bundle import bundle_root

MOST_CASES = 256
_RESULT = "result.json"
_ALWAYS = {"result": _RESULT, "table": "result.csv", "shown": "shown.json"}
_FIGURE = {"png": "figure.png", "pdf": "figure.pdf"}
_PLAIN_NAME = re.compile(r"\w[\w.+-]{0,79}", re.ASCII)

# The value that was chosen from each list, by entry and key.
Choices = Mapping[tuple[str, str], Any]


@dataclass(frozen=True)
class Case:
    """One job. Its `settings` name files by their paths, and leave out those that it writes."""

    settings: Mapping[str, Any]
    inputs: Sequence[Path]
    choices: Choices
    folder: str = ""


@dataclass
class Entry:
    """An entry of a study, with its cases by folder, and the names of the files in each."""

    name: str
    command: str
    home: Path
    threads: int | None = None
    is_listed: bool = False
    """Whether it, or an entry that it reads, sweeps a list, even of one value."""
    outputs: dict[str, str] = field(default_factory=_ALWAYS.copy)
    cases: dict[str, Case] = field(default_factory=dict)

    @property
    def module(self) -> str:
        """The module whose code decides the results."""
        return module_of(self.command)

    def files(self, case: Case) -> dict[str, Path]:
        """Return the outputs of a case."""
        return {key: self.home / case.folder / name for key, name in self.outputs.items()}

    def described(self) -> list[dict[str, Any]]:
        """Return each case as the page and the table of analyses name it."""
        return [
            {"analysis": self.name, "command": self.command, "folder": case.folder}
            | {"swept": list(self.swept(case).items())}
            for case in self.cases.values()
        ]

    def swept(self, case: Case) -> dict[str, Any]:
        """Return the values that set a case apart."""
        return {
            key if name == self.name else f"{name}.{key}": value
            for (name, key), value in case.choices.items()
        }

    def keep(self, each: Parameter, file: object = True) -> str:
        """Have the cases write the file of a setting, under a name of their own if it is True."""
        if file is True:
            stem = self.name if each.setting.product else each.name
            file = self.outputs.get(each.name, stem + each.setting.suffixes[0])
        if not isinstance(file, str) or not _PLAIN_NAME.fullmatch(file):
            raise InputError(
                f"{each.name} must be true, false, or a plain name such as "
                f"mine{each.setting.suffixes[0]}. The file goes into {self.home / self.name}."
            )
        if not file.lower().endswith(tuple(each.setting.suffixes)):
            raise InputError(f"{each.name} must end in {' or '.join(each.setting.suffixes)}.")
        if file in {name for key, name in (self.outputs | _FIGURE).items() if key != each.name}:
            raise InputError(f"two of its files would be called {file}. Give {each.name} a name.")
        self.outputs[each.name] = file
        return file


def plan_entries(
    config: Mapping[str, Any], results: Path, made: Collection[str] = ()
) -> list[Entry]:
    """Return the entries, each after those that it reads. Other rules make the files `made`."""
    planner = _Planner(config, results, made)
    with arguments_spelt(as_key):
        for name in config["analyses"]:
            planner.entry(name)
    return list(planner.planned.values())


class _Refused(InputError):
    """Its message names the entry already."""


@dataclass(frozen=True)
class _Source:
    """One meaning of a name of files: its paths, how to read them, and what was chosen for it."""

    paths: Sequence[str]
    reading: Mapping[str, Any] | None = None  # only a data set has one
    choices: Choices = field(default_factory=dict)
    is_made: bool = False


class _Planner:
    def __init__(self, config: Mapping[str, Any], results: Path, made: Collection[str]) -> None:
        self.config, self.results, self.made = config, results, made
        self.planned: dict[str, Entry] = {}
        self._begun: list[str] = []

    def entry(self, name: str) -> Entry:
        if name not in self.planned:
            if name in self._begun:
                circle = " reads ".join([*self._begun[self._begun.index(name) :], name])
                raise InputError(f"{circle}, so none of them can start.")
            self._begun.append(name)
            try:
                self.planned[name] = self._plan(name)
            except _Refused:
                raise
            except InputError as error:
                raise _Refused(refusal(("analyses", name), str(error))) from error
            self._begun.pop()
        return self.planned[name]

    def _plan(self, name: str) -> Entry:
        if name in self.config["datasets"]:
            raise InputError("a data set has this name too. Rename one of them.")
        given = dict(self.config["analyses"][name])
        entry = Entry(name, " ".join(given.pop("command").split()), self.results / "analyses")
        kind = find_analysis(entry.command)
        known, given = kind.parameters(), kind.keyed(given)
        draws = "plot" in known and known["plot"].is_on(given.pop("plot", True))
        for key, each in known.items():
            if each.setting.suffixes and key != "plot":
                if key == "output" and kind.writes_result() and key in given:
                    raise InputError(f"output is not needed: every analysis writes {_RESULT}.")
                file = given.pop(key, each.setting.product)
                is_named = isinstance(file, str) and "." in file
                if is_named or each.is_on(file) or each.setting.product:
                    entry.keep(each, file if is_named else True)
        if folders := [key for key in given if known[key].setting.metavar == "FOLDER"]:
            raise InputError(f"{folders[0]} would write files without provenance. Leave it out.")
        if "seed" in known:
            given.setdefault("seed", self.config["seed"])
        threads = given.pop("threads", None)

        cases = list(itertools.islice(self._cases(name, known, given), MOST_CASES + 1))
        if len(cases) > MOST_CASES:
            raise InputError(f"its lists make more than {MOST_CASES} combinations.")
        written = {key: file for key, file in entry.outputs.items() if key in known}
        for index, case in enumerate(cases):
            analysis = kind.from_settings(
                {**case.settings, **written} | ({"threads": threads} if threads is not None else {})
            )
            analysis.check()
            draws = draws and _can_draw(analysis)
            cases[index] = replace(case, settings=_normal(case.settings, analysis))
        entry.threads = getattr(analysis, "threads", 1)
        entry.outputs |= _FIGURE if draws else {}
        entry.is_listed = any(_is_swept(known[key], value) for key, value in given.items()) or any(
            other.is_listed and path.is_relative_to(other.home / other.name)
            for other in self.planned.values()
            for path in cases[0].inputs
        )
        entry.cases = _in_folders(entry, cases)
        return entry

    def _cases(
        self, name: str, known: Mapping[str, Parameter], given: Mapping[str, Any]
    ) -> Iterator[Case]:
        lists = {key: value for key, value in given.items() if _is_swept(known[key], value)}
        if empty := [key for key, values in lists.items() if not values]:
            raise InputError(f"{empty[0]} is an empty list. Give it a value, or leave it out.")
        if (count := math.prod(map(len, lists.values()))) > MOST_CASES:
            raise InputError(
                f"its lists make {count:,} combinations, past the limit of {MOST_CASES}."
            )
        for values in itertools.product(*lists.values()):
            chosen = {**given, **dict(zip(lists, values, strict=True))}
            own = {(name, key): chosen[key] for key in lists if len(lists[key]) > 1}
            named = [
                (key, word)
                for key, value in chosen.items()
                if known[key].reads and value is not None
                for word in (value if isinstance(value, list) else [value])
            ]
            meanings = [self._sources(known[key], word) for key, word in named]
            for sources, choices in _agreeing(meanings, own):
                pairs = [(known[key], each) for (key, _), each in zip(named, sources, strict=True)]
                yield self._case(known, chosen, [pair for pair in pairs if pair[1].paths], choices)

    def _case(
        self,
        known: Mapping[str, Parameter],
        chosen: Mapping[str, Any],
        sources: Sequence[tuple[Parameter, _Source]],
        choices: Choices,
    ) -> Case:
        paths: dict[str, list[str]] = {}
        reading: dict[str, Any] = {}
        inputs: list[Path] = []
        for each, source in sources:
            paths.setdefault(each.name, []).extend(source.paths)
            for path in map(Path, source.paths):
                inputs += [path] if source.is_made else files_read(path, self.results / "data")
            for key, value in (source.reading or {}).items():
                # The views of `imax fit` have settings of their own, as columns1 is for view1.
                key = own if (own := key + each.name[-1]) in known else key
                if key not in known and key != "units":
                    raise InputError(
                        f"the data set under {each.name} sets {key}, which this command does not "
                        "take. Give this entry a data set without it, which may drop a column."
                    )
                if key in known and key not in chosen:
                    reading[key] = value
        sets = [source.reading for _, source in sources if source.reading is not None]
        for key in reading:
            if len({repr(each.get(key)) for each in sets}) > 1:
                raise InputError(f"its data sets differ in {key}, but it reads all alike.")
        if Path(groups := reading.get("groups", "")).is_file():
            inputs += files_read(Path(groups), self.results / "data")
        for key, found in paths.items():
            if len(found) > 1 and not known[key].repeated:
                raise InputError(f"{key} takes one file, but names {len(found):,}.")
        files = {key: found if known[key].repeated else found[0] for key, found in paths.items()}
        return Case({**reading, **chosen, **files}, list(dict.fromkeys(inputs)), choices)

    def _sources(self, each: Parameter, word: object) -> list[_Source]:
        """Return the files that a word may mean: one meaning, or one for each case of an entry."""
        analyses, datasets = self.config["analyses"], self.config["datasets"]
        text = str(word)
        name, _, output = text.partition(".")
        if text in datasets:
            paths = files_named(datasets[text]["path"], ("datasets", text, "path"))
            return [_Source(paths, _reading(datasets[text]))]
        if text in self.made:
            return [_Source([text], is_made=True)]
        if name in analyses and not (output and Path(text).exists()):
            entry = self.entry(name)
            file = entry.keep(_output_of(entry, output))
            return [
                _Source([str(entry.home / case.folder / file)], None, case.choices, is_made=True)
                for case in entry.cases.values()
            ]
        if each.setting.or_file:
            return [_Source([text] if Path(text).is_file() else [])]
        with suppress(InputError):
            return [_Source(files_named(text, ()))]
        names = [*datasets, *(other for other in analyses if other != self._begun[-1])]
        hint = suggest(text, names) if names and "/" not in text else "Check the path."
        raise InputError(f"{each.name}: there is no file, data set or analysis {text}. {hint}")


def _output_of(entry: Entry, name: str) -> Parameter:
    kind = find_analysis(entry.command)
    own = ("plot", *["output"] * kind.writes_result())
    files = {
        k: each for k, each in kind.parameters().items() if each.setting.suffixes and k not in own
    }
    for key, each in files.items():
        if key == name or (not name and each.setting.product):
            return each
    hint = (
        suggest(f"{entry.name}.{name}", [f"{entry.name}.{key}" for key in files]) if files else ""
    )
    raise InputError(f"{entry.name} ({entry.command}) has no such file to hand on. {hint}".strip())


def _agreeing(
    meanings: Sequence[Sequence[_Source]], choices: Choices
) -> Iterator[tuple[list[_Source], Choices]]:
    """Yield a source from each list, such that no two of them come from different choices."""
    if not meanings:
        yield [], choices
    for source in meanings[0] if meanings else ():
        if all(choices.get(key, value) == value for key, value in source.choices.items()):
            for rest, merged in _agreeing(meanings[1:], {**choices, **source.choices}):
                yield [source, *rest], merged


def _is_swept(each: Parameter, value: object) -> bool:
    """A setting that takes a list of its own is swept by a list of such lists."""
    if not isinstance(value, list):
        return False
    return not each.takes_list or any(isinstance(item, list) for item in value)


def _reading(dataset: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options of a data set that are not at their defaults."""
    keys = load_schema(bundle_root())["properties"]["datasets"]["additionalProperties"][
        "properties"
    ]
    return {key: x for key, x in dataset.items() if x != keys[key].get("default", x)}


def _can_draw(analysis: Analysis) -> bool:
    try:
        replace(analysis, plot=Path(_FIGURE["png"])).check()
    except InputError:
        return False
    return True


def _normal(settings: Mapping[str, Any], analysis: Analysis) -> dict[str, Any]:
    """Return settings that are equal if they mean the same, so that retyping one reruns nothing."""
    given = analysis.given()
    return {
        key: given[key] if isinstance(given[key], int | float | str) else value
        for key, value in settings.items()
        if key in given
    }


def _in_folders(entry: Entry, cases: Sequence[Case]) -> dict[str, Case]:
    """Give each case a folder such as `pairs/l2=0.1`, unless its results lie in another already.

    They do when a single value has become a list, or a second setting has, or a list has shrunk.
    """
    own, earlier = entry.home / entry.name, {}
    for result in sorted([*own.glob(_RESULT), *own.glob(f"*/{_RESULT}")]):
        with suppress(ProvenanceError):
            settings = read_provenance(result).params.get("settings")
            earlier[value_sha256(settings)] = result.parent.relative_to(entry.home).as_posix()
    placed: dict[str, Case] = {}
    for case in cases:
        label = "@".join(f"{key}={_text(value)}" for key, value in entry.swept(case).items())
        label = label if len(label) <= 120 else f"{label[:100]}@{value_sha256(label)[:12]}"
        folder = f"{entry.name}/{label}" if label else entry.name
        # Without a list, a program may count on finding the result in the entry's own folder.
        if label or entry.is_listed:
            folder = earlier.get(value_sha256(case.settings), folder)
        if folder in placed or any(case.settings == other.settings for other in placed.values()):
            raise InputError(f"its lists give the same settings twice ({label}). Leave one out.")
        placed[folder] = replace(case, folder=folder)
    return placed


def _text(value: object) -> str:
    """Spell a value for a folder's name. One that had to be changed gets a part of its hash."""
    if isinstance(value, list):
        return "_".join(map(_text, value))
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    safe = re.sub(r"[^A-Za-z0-9_.+-]", "_", text)
    return text if safe == text else f"{safe[-24:]}-{value_sha256(text)[:6]}"
