"""The workflow's settings: config.yaml, then a preset, then the user's, checked by the schemas."""

import copy
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from olmcore._errors import InputError, suggest

Schema = Mapping[str, Any]

STUDY_FILE = Path("study.yaml")

_PADDED = re.compile(r"[+-]?0[0-9_]+")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NULLS = ("null", "none", "~", "")


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Reads 020 as twenty, and not as an octal number."""

    def whole_number(self, node: yaml.ScalarNode) -> int:
        is_padded = _PADDED.fullmatch(node.value)
        return int(node.value.replace("_", "")) if is_padded else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.whole_number)


def as_written(overrides: Mapping[str, Any], files: Iterable[Path]) -> dict[str, Any]:
    """Return the `overrides` that Snakemake has read from `files`, with no number as octal."""
    found = dict(overrides)
    for path in files:
        # Snakemake also takes JSON that is not YAML, such as JSON indented with tabs.
        with suppress(OSError, yaml.YAMLError):
            theirs, ours = (
                yaml.load(path.read_bytes(), each) for each in (yaml.SafeLoader, _Loader)
            )
            found = _corrected(found, theirs, ours)
    return _with_null_as_word(found)


def _with_null_as_word(config: Any) -> Any:
    """The flag --null is the key `null`, which YAML reads as nothing."""
    if not isinstance(config, Mapping):
        return config
    return {"null" if key is None else key: _with_null_as_word(x) for key, x in config.items()}


def _corrected(value: Any, theirs: Any, ours: Any) -> Any:
    if not all(isinstance(each, Mapping) for each in (value, theirs, ours)):
        return ours if value == theirs else value
    return {
        key: _corrected(each, theirs[key], ours[key]) if key in theirs and key in ours else each
        for key, each in value.items()
    }


def with_study(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `overrides` on top of the study in the working folder, if there is one."""
    if not STUDY_FILE.is_file():
        return dict(overrides)
    study = _without_removed(_merge({"preset": "study", **_read_yaml(STUDY_FILE)}, overrides))
    if study["preset"] != "study":
        raise refusal(
            ["preset"],
            f"this folder holds {STUDY_FILE}, so it runs that study. Run the papers in another.",
        )
    return study


def load_config(
    root: Path, overrides: Mapping[str, Any], files: Iterable[Path] = ()
) -> dict[str, Any]:
    """Return the full, checked config of the workflow in `root`, with `overrides` on top.

    `files` are those from which Snakemake has read the overrides.
    """
    for path in files:
        # Snakemake also takes JSON that is not YAML, such as JSON indented with tabs.
        with suppress(OSError, yaml.YAMLError):
            _refuse_repeated_keys(Path(path))
    schema = load_schema(root)
    config = _read_yaml(root / "config/config.yaml")
    preset = overrides.get("preset", config.get("preset"))
    if preset == "study":
        config["rbm"]["experiments"] = {}
        schema = _study_schema(schema)
    if preset == "quick":
        config = _merge(config, _read_yaml(root / "config/quick.yaml"))
    config = _conform(_merge(config, overrides), schema, ())
    errors = jsonschema.Draft202012Validator(_with_sweeps(schema)).iter_errors(config)
    if error := jsonschema.exceptions.best_match(errors):
        meaning = error.schema.get("description", "") if isinstance(error.schema, dict) else ""
        raise refusal(error.absolute_path, f"{error.message}. {meaning}".strip())
    return config


def at_paper_settings(root: Path, config: Mapping[str, Any], *sections: str) -> bool:
    """Tell whether these sections hold the papers' settings, which are the schemas' defaults."""
    paper = _conform({}, load_schema(root), ())
    return all(config[section] == paper[section] for section in sections)


@cache
def load_schema(root: Path) -> Schema:
    """Return the schema of the whole config: each top-level key has a file of its own."""
    files = sorted((root / "workflow/schemas").glob("*.schema.yaml"))
    sections = {path.name.partition(".")[0]: _read_yaml(path) for path in files}
    return {"type": "object", "additionalProperties": False, "properties": sections}


def refusal(place: Iterable[object], reason: str) -> InputError:
    """Return the error for the setting at `place`, a path of keys."""
    return InputError(f"config key {'.'.join(map(str, place))}: {reason}")


def _study_schema(schema: Schema) -> Schema:
    """Have each experiment name its data, or it would quietly train on MNIST."""
    schema = copy.deepcopy(schema)
    experiments = schema["properties"]["rbm"]["properties"]["experiments"]
    experiments["additionalProperties"]["required"].append("dataset")
    return schema


def _with_sweeps(schema: Any) -> Any:
    """Let each setting that is marked `sweep: true` also be a list of its values."""
    if not isinstance(schema, Mapping):
        return schema
    if schema.get("sweep") is True:
        values = {"items": schema, "minItems": 1, "uniqueItems": True}
        return {"if": {"type": "array"}, "then": values, "else": schema}
    return {key: _with_sweeps(part) for key, part in schema.items()}


def _refuse_repeated_keys(path: Path) -> None:
    """Refuse a file that gives a key twice, where YAML would silently forget the first."""
    pending, seen = [yaml.compose(path.read_bytes(), _Loader)], set()
    while pending:
        node = pending.pop()
        if not isinstance(node, yaml.MappingNode) or node in seen:
            continue
        seen.add(node)
        lines: dict[str, int] = {}
        for key, value in node.value:
            if (name := str(key.value)) in lines:
                raise InputError(
                    f"{path}: the key {name} is given on line {lines[name]} and again on line "
                    f"{key.start_mark.line + 1}. Join the two."
                )
            lines[name] = key.start_mark.line + 1
            pending.append(value)


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        _refuse_repeated_keys(path)
        content = yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path}: cannot be read as YAML. {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: must hold lines of the form `key: value`.")
    return _with_null_as_word(content)


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Merge mappings key by key. Anything else, a list too, is replaced whole."""
    merged = dict(base)
    for key, value in changes.items():
        old = base.get(key)
        if isinstance(old, Mapping) and isinstance(value, Mapping):
            merged[key] = _merge(old, value)
        else:
            merged[key] = _Removed() if isinstance(old, Mapping) and _is_null(value) else value
    return merged


class _Removed:
    """Stands for a mapping that a later layer has set to null."""

    def __repr__(self) -> str:
        return "null"


def _without_removed(config: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _without_removed(value) if isinstance(value, Mapping) else value
        for key, value in config.items()
        if not isinstance(value, _Removed)
    }


def _is_null(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in _NULLS)


def _conform(value: Any, schema: Schema, place: tuple[object, ...]) -> Any:
    """Fill in defaults, refuse unknown keys, and give values the types that the schema asks for.

    YAML reads `1e-3` as text, and so does --config with everything nested.
    """
    if schema.get("sweep") and isinstance(value, list):
        return [_conform(item, schema, place) for item in value]
    declared = schema.get("type", [])
    types = [declared] if isinstance(declared, str) else declared
    if "null" in types and _is_null(value):
        return None
    if "object" in types and isinstance(value, Mapping):
        return _conform_mapping(value, schema, place)
    if "array" in types:
        items = value if isinstance(value, list) else [value]
        return [_conform(item, schema.get("items", {}), place) for item in items]
    if "boolean" in types and isinstance(value, str):
        return _BOOLEANS.get(value.strip().lower(), value)
    if "integer" in types or "number" in types:
        return _number(value, "number" not in types, place)
    return value


def _number(value: Any, whole: bool, place: tuple[object, ...]) -> Any:
    if isinstance(value, str):
        with suppress(ValueError):
            value = int(value) if re.fullmatch(r"\s*[+-]?\d+\s*", value) else float(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise refusal(place, f"must be a finite number, not {value}.")
        return int(value) if whole and value.is_integer() else value
    # 1 and 1.0 must give the same params, or retyping one would rerun its jobs.
    return float(value) if type(value) is int and not whole and abs(value) < 2**63 else value


def _conform_mapping(
    value: Mapping[str, Any], schema: Schema, place: tuple[object, ...]
) -> dict[str, Any]:
    fixed = schema.get("properties", {})
    named = schema.get("additionalProperties", {})
    result = {}
    for key, entry in value.items():
        if key in fixed:
            result[key] = _conform(entry, fixed[key], (*place, key))
        elif named is False:
            raise refusal((*place, key), f"there is no such key. {suggest(key, fixed)}")
        elif not isinstance(entry, _Removed):
            _require_keys(entry, named, (*place, key), [name for name in value if name != key])
            result[key] = _conform(entry, named, (*place, key))
    for key, part in fixed.items():
        if key not in result and ("default" in part or "properties" in part):
            default = copy.deepcopy(part.get("default", {}))
            result[key] = _conform(default, part, (*place, key))
    return result


def _require_keys(entry: Any, schema: Schema, place: tuple[object, ...], others: list[str]) -> None:
    """Refuse a new entry that is incomplete, since it is usually an old one misspelt."""
    given = entry if isinstance(entry, Mapping) else {}
    missing = [key for key in schema.get("required", []) if key not in given]
    is_open = schema.get("additionalProperties") is not False
    if missing and (is_open or all(key in schema["properties"] for key in given)):
        hint = suggest(place[-1], map(str, others)) if others else ""
        raise refusal(place, f"a new entry needs the key {missing[0]}. {hint}".strip())
