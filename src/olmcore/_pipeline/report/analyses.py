"""A study's analyses, as its page shows them."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from PIL import Image

# At this scale the text of a figure is as large as that of the page.
_SCALE = 0.62


def shown_analyses(
    cases: Sequence[Mapping[str, Any]], files: Sequence[Path]
) -> list[dict[str, Any]]:
    """Gather the `files` of each of the `cases`, which come in the same order, under its entry."""
    folders = (list(own) for _, own in groupby(files, lambda path: path.parent))
    entries: dict[str, dict[str, Any]] = {}
    for number, (case, own) in enumerate(zip(cases, folders, strict=True), 1):
        name = case["analysis"]
        entries.setdefault(name, {"name": name, "command": case["command"], "cases": []})
        entries[name]["cases"].append(_case(number, case, own))
    return list(entries.values())


def _case(number: int, case: Mapping[str, Any], files: list[Path]) -> dict[str, Any]:
    """Describe one case. `shown` is what its job wrote for the page."""
    named = {path.name: path for path in files}
    shown, figure = json.loads(named.pop("shown.json").read_bytes()), named.get("figure.png")
    png = figure.read_bytes() if figure else b""
    return {
        "label": ", ".join(f"{key} = {value}" for key, value in case["swept"]),
        "anchor": f"case-{number}",
        "shown": shown,
        "image": base64.b64encode(png).decode(),
        "width": round(_SCALE * Image.open(io.BytesIO(png)).width) if png else 0,
        # An empty one stands for samples that could not be trusted.
        "files": [path for path in named.values() if path.stat().st_size],
    }
