"""The reference of config keys, from the schemas."""

import json
from pathlib import Path

import yaml

from olmcore._engine.config import load_schema

from .markup import prose, table

_BOUNDS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "below {}",
    "multipleOf": "a multiple of {}",
    "minItems": "{} or more values",
    "maxItems": "up to {} values",
}


def _code(value):
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _allowed(schema):
    words = [text.format(schema[key]) for key, text in _BOUNDS.items() if key in schema]
    if "enum" in schema:
        words.append(" or ".join(map(_code, schema["enum"])))
    if each := "items" in schema and _allowed(schema["items"]):
        words.append(f"each {each}")
    if schema.get("sweep"):
        words.append("a study may give a list")
    return ", ".join(words)


def _rows(key, schema, required=False):
    """Yield a row for `key`, unless it only groups others, and for each key below it."""
    rules = [schema, schema.get("propertyNames", {}), *schema.get("allOf", ())]
    meaning = prose(" ".join(rule.get("description", "") for rule in rules))
    if isinstance(entry := schema.get("additionalProperties"), dict):
        yield [f"`{key}`", "see below" if schema["default"] else "none", meaning, ""]
        yield from _rows(f"{key}.NAME", entry)
    elif "properties" in schema:
        for name, child in schema["properties"].items():
            yield from _rows(f"{key}.{name}", child, name in schema.get("required", ()))
    else:
        yield [
            f"`{key}`",
            "required" if required else _code(schema["default"]),
            meaning,
            _allowed(schema),
        ]


def markdown():
    parts = []
    for name, schema in load_schema(Path(__file__).parents[2])["properties"].items():
        parts.append(f"## {name}")
        if "properties" in schema:
            parts.append(prose(schema["description"]))
        parts.append(table(["key", "default", "meaning", "allowed"], _rows(name, schema)))
        for key, child in schema.get("properties", {}).items():
            if isinstance(child.get("default"), dict):
                # Through JSON, so that YAML writes shared values out and not as aliases.
                default = json.loads(json.dumps(child["default"]))
                text = yaml.safe_dump(default, sort_keys=False, default_flow_style=None)
                parts += [f"The default of `{name}.{key}`:", f"```yaml\n{text}```"]
    return "\n\n".join(parts)
