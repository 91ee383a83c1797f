"""A setting is declared once, as a typed field. Its flag and its key in a study follow from that.

| annotation | on the command line |
| --- | --- |
| `int`, `float`, `str`, `Path` | one value; a whole number is at least 1 unless `minimum` says |
| `Literal["a", "b"]` | a choice |
| `bool` | a flag, with a `--no-` form unless its default is False |
| `tuple[float, float]`, `tuple[str, ...]` | two values; a flag that can be repeated |
| anything, with `parse` | text; a `list[int]` has commas, so that a study can give it as a list |
"""

from collections.abc import Callable, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Union, dataclass_transform, get_args, get_origin

import click

from olmcore._errors import InputError

REQUIRED: Any = MISSING


@dataclass(frozen=True)
class Setting:
    """What `option`, `positional` and `writes` take, beside the default and the help."""

    help: str = ""
    metavar: str | None = None
    minimum: float | None = None
    maximum: float | None = None
    choices: Sequence[str] = ()
    parse: Callable[[str], object] | None = None  # raises InputError
    flags: Sequence[str] = ()  # in place of the one that the name gives
    budget: bool = False  # whoever sets it accepts a result that has not converged
    or_file: bool = False  # text that may name a file to read
    positional: bool = False
    suffixes: Sequence[str] = ()  # of a file to write
    product: bool = False  # the file that a study always keeps, and hands to later analyses


def option(default: object, help: str, **details: Any) -> Any:
    """Declare a flag. Its `default` may be REQUIRED, and `details` are fields of `Setting`."""
    return field(default=default, metadata={"setting": Setting(help, **details)})


def positional(**details: Any) -> Any:
    """Declare a positional argument."""
    return option(REQUIRED, "", positional=True, **details)


def writes(help: str, *suffixes: str, default: object = None, **details: Any) -> Any:
    """Declare a flag that names a file to write. A study writes the first of `suffixes`."""
    return option(default, help, suffixes=suffixes, **details)


@dataclass_transform(kw_only_default=True)
class Settings:
    """A group of settings. An analysis inherits from the groups that it takes."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    # Inherited settings that do not apply, and so keep their defaults.
    without: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False)(cls)

    @classmethod
    def parameters(cls) -> dict[str, "Parameter"]:
        """Return the settings by name: a class's own, and then those of its groups in order."""
        names = (name for each in cls.__mro__ for name in vars(each).get("__annotations__", ()))
        declared = {each.name: each for each in fields(cls) if each.name not in cls.without}
        return {name: Parameter(declared[name]) for name in names if name in declared}

    def pick(self, *names: str) -> dict[str, Any]:
        """Return these settings, for a function that takes them under the same names."""
        return {name: getattr(self, name) for name in names}

    def given(self, *names: str) -> dict[str, Any]:
        """Return those of the named settings, or else of all, that are not at their defaults."""
        defaults = {each.name: each.default for each in fields(self)}
        values = self.pick(*names or defaults)
        return {name: value for name, value in values.items() if value != defaults[name]}


class Parameter:
    """A declared setting, with what its annotation implies."""

    def __init__(self, declared: Field[Any]) -> None:
        self.name, self.default = declared.name, declared.default
        self.setting: Setting = declared.metadata["setting"]
        self.flag = "--" + self.name.replace("_", "-")
        kind: Any = declared.type
        if get_origin(kind) in (Union, UnionType):
            kind = next(each for each in get_args(kind) if each is not NoneType)
        parts = get_args(kind) if get_origin(kind) is tuple else ()
        self.repeated = ... in parts
        self.n_values = 1 if self.repeated else len(parts) or 1
        self.takes_list = bool(parts) or get_origin(kind) is list
        self.kind = parts[0] if parts else kind
        self.reads = self.setting.or_file or (self.kind is Path and not self.setting.suffixes)

    def for_click(self) -> click.Parameter:
        """Return the argument or option."""
        setting, required = self.setting, self.default is REQUIRED
        shared: dict[str, Any] = {"type": self._type(), "metavar": setting.metavar}
        if setting.positional:
            nargs = -1 if self.repeated else 1
            return click.Argument([self.name], nargs=nargs, required=True, **shared)
        flags = list(setting.flags or [self.flag])
        if self.kind is bool:
            shared = {"is_flag": True}
            if self.default is not False and not setting.flags:
                flags = [f"{self.flag}/--no-{self.flag[2:]}"]
        else:
            shared |= {"multiple": self.repeated, "nargs": self.n_values}
            if self.kind is int and not setting.parse:
                shared["metavar"] = setting.metavar or "N"
        if not required:
            shared |= {"default": self.default, "show_default": self.default != ()}
        return click.Option([*flags, self.name], required=required, help=setting.help, **shared)

    def words(self, value: object) -> list[str]:
        """Spell a value from Python or YAML as the command line would have it."""
        option = self.for_click()
        if self.kind is bool:
            return (option.opts if self.is_on(value) else option.secondary_opts)[:1]
        several = isinstance(value, list | tuple | range)
        values = list(value) if several else [value]  # type: ignore[call-overload]
        if any(isinstance(each, bool | dict | list | NoneType) for each in values):
            raise InputError(
                f"{self.name} cannot be {value!r}. Put quotes around a word such as no."
            )
        texts, flag = list(map(str, values)), option.opts[-1 if option.opts[0] == "-o" else 0]
        if self.setting.positional and (self.repeated or not several):
            return texts
        if self.repeated:
            return [word for text in texts for word in (flag, text)]
        if self.setting.parse:
            return [flag, ",".join(texts)]
        if len(texts) != self.n_values:
            wanted = "one value" if self.n_values == 1 else f"a list of {self.n_values} values"
            raise InputError(f"{self.name} takes {wanted}, not {value!r}.")
        return [flag, *texts]

    def is_on(self, value: object) -> bool:
        """Return a value that must be true or false. --config gives those as text."""
        try:
            return bool(click.BOOL.convert(str(value), None, None))
        except click.BadParameter:
            raise InputError(f"{self.name} must be true or false, not {value!r}.") from None

    def _type(self) -> Any:
        setting = self.setting
        low, high = setting.minimum, setting.maximum
        if setting.parse:
            return _Parsed(setting.parse)
        if choices := setting.choices or (get_origin(self.kind) is Literal and get_args(self.kind)):
            return click.Choice(list(choices), case_sensitive=False)
        if self.kind is Path:
            # Its reader says what is wrong with an input.
            return click.Path(path_type=Path, dir_okay=self.reads, readable=False)
        if self.kind is int:
            whole = click.IntRange(
                1 if low is None else int(low), None if high is None else int(high)
            )
            whole.name = "whole number"
            return whole
        return self.kind if low is None and high is None else click.FloatRange(low, high)


class _Parsed(click.ParamType):  # type: ignore[type-arg]
    name = "text"

    def __init__(self, parse: Callable[[str], object]) -> None:
        self.parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.parse(value) if isinstance(value, str) else value
        except InputError as error:
            self.fail(str(error), param, ctx)
