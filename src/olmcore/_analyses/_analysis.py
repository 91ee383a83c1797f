"""What every analysis is: settings and files in, a report and its files out."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import click

from olmcore._analyses._console import note, notes_given
from olmcore._analyses._paths import check_outputs
from olmcore._analyses._report import Report
from olmcore._analyses._settings import REQUIRED, Settings, option, writes
from olmcore._errors import InputError, OlmcoreWarning, Spelling, suggest
from olmcore._native.threads import MAX_THREADS


class Threaded(Settings):
    """The setting of work that several cores can share."""

    threads: int | None = option(
        None,
        "Threads to use; all cores by default. The result does not depend on it.",
        maximum=MAX_THREADS,
    )


class Seeded(Threaded):
    """The settings of work that also draws random numbers."""

    seed: int = option(0, "Seed of the random numbers.", minimum=0)


class Analysis(Settings):
    """A subclass declares its settings and defines `run`. Its docstring is the command's help."""

    # What the help says below the options.
    notes: ClassVar[str | None] = None

    unit: Literal["nats", "bits"] = option(
        "nats", "Unit of entropies, information, ln Z and log-likelihoods."
    )
    # An analysis whose -o is a file of its own declares it again.
    output: Path | None = writes(
        "Also write the result, as .json or .csv.", ".json", ".csv", flags=("-o", "--output")
    )
    plot: Path | None = option(
        None, "Draw the result, as .png, .pdf or .svg.", suffixes=(".png", ".pdf", ".svg")
    )

    def check(self) -> None:
        """Refuse settings that do not go together. It reads no file, so a study asks at once."""

    def run(self) -> Report:
        """Read the files and do the work."""
        raise NotImplementedError

    @classmethod
    def keyed(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return `settings` under their fields' names, and refuse any that the analysis lacks."""
        known, found = cls.parameters(), {}
        for key, value in settings.items():
            if (name := str(key).replace("-", "_")) not in known:
                raise InputError(f"There is no setting {key}. {suggest(name, known)}")
            if name in found:
                raise InputError(f"The setting {name} is given twice.")
            found[name] = value
        return found

    @classmethod
    def speller(cls, spell: Spelling) -> Spelling:
        """Adapt `spell` to the library's arguments: `n_null` is null, `groups` may be group."""

        def spell_setting(name: str, value: object) -> str:
            forms = (name, name.removeprefix("n_"), name.removesuffix("s"))
            return spell(next(filter(cls.parameters().__contains__, forms), name), value)

        return spell_setting

    @classmethod
    def writes_result(cls) -> bool:
        """Whether -o takes the result, and not a file of the analysis's own."""
        return cls.__dataclass_fields__["output"] is Analysis.__dataclass_fields__["output"]

    @classmethod
    def words(cls, settings: Mapping[str, Any]) -> list[str]:
        """Return the command line that gives these settings."""
        known, settings = cls.parameters(), cls.keyed(settings)
        arguments: list[str] = []
        options: list[str] = []
        for name, each in known.items():
            if settings.get(name) is not None:
                (arguments if each.setting.positional else options).extend(
                    each.words(settings[name])
                )
            elif each.default is REQUIRED:
                raise InputError(f"The setting {name} is needed.")
        if any(word.startswith("-") for word in arguments):
            return [*options, "--", *arguments]
        return [*arguments, *options]

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """Return the analysis that a study or a program asks for, checked as its flags are."""
        command = click.Command(None, params=[p.for_click() for p in cls.parameters().values()])
        try:
            return cls(**command.make_context(None, cls.words(settings)).params)
        except click.BadParameter as error:
            raise InputError(f"{error.param and error.param.name}: {error.message}") from None

    def inputs(self) -> list[Path]:
        """Return the files that the settings name for reading."""
        values = (getattr(self, name) for name, each in self.parameters().items() if each.reads)
        named = (x for value in values for x in (value if isinstance(value, tuple) else [value]))
        return [Path(each) for each in named if isinstance(each, str | Path)]

    def perform(self) -> Report:
        """Check the settings and that the outputs can be written, and only then `run`."""
        outputs = [
            (each.flag, path, each.setting.suffixes)
            for name, each in self.parameters().items()
            if each.setting.suffixes and (path := getattr(self, name))
        ]
        check_outputs(outputs, self.inputs())
        self.check()
        with notes_given() as given:
            report = self.run()
        remarks = [text for text in given if text.startswith(("Read ", "Warning: "))]
        if not (report.converged or (report.reason and report.reason in " ".join(given))):
            message = f"The result has not converged. {report.reason}"
            warnings.warn(message, OlmcoreWarning, stacklevel=1)
        unit = None if "unit" in self.without else self.unit
        return replace(report, unit=unit, remarks=list(dict.fromkeys(remarks)))

    def write(self, report: Report) -> None:
        """Write the files that were asked for."""
        saved = {"output": report.save} if self.writes_result() else {}
        writers = {**saved, **report.files, "plot": report.plot if report.draw else None}
        for name, write in writers.items():
            if (path := getattr(self, name)) and write:
                write(path)
            elif path:
                note(f"{path} was not written, since the result has not converged.")

    def sets_budget(self) -> bool:
        """Whether the user limited the work or named its method."""
        known = self.parameters()
        return any(known[name].setting.budget and x != "auto" for name, x in self.given().items())
