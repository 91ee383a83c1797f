"""A study's analyses, as its page shows them."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from PIL import Image

# At this scale the text of a figure is as large as that of the page.
_SCALE = 0.62


@dataclass(frozen=True)
class ShownCase:
    """One case of an analysis. `shown` is what its job wrote for the page."""

    label: str
    anchor: str
    shown: Mapping[str, Any]
    image: str
    width: int
    files: list[Path]


@dataclass(frozen=True)
class ShownAnalysis:
    """An entry of a study."""

    name: str
    command: str
    cases: list[ShownCase]


def shown_analyses(
    cases: Sequence[Mapping[str, Any]], files: Sequence[Path]
) -> list[ShownAnalysis]:
    """Gather the `files` of each of the `cases`, which come in the same order."""
    folders = (list(own) for _, own in groupby(files, lambda path: path.parent))
    pairs = enumerate(zip(cases, folders, strict=True))
    return [
        ShownAnalysis(name, command, [_case(number, *pair) for number, pair in own])
        for (name, command), own in groupby(
            pairs, lambda x: (x[1][0]["analysis"], x[1][0]["command"])
        )
    ]


def _case(number: int, case: Mapping[str, Any], files: list[Path]) -> ShownCase:
    named = {path.name: path for path in files}
    shown, figure = json.loads(named.pop("shown.json").read_bytes()), named.get("figure.png")
    png = figure.read_bytes() if figure else b""
    return ShownCase(
        label=", ".join(f"{key} = {value}" for key, value in case["swept"]),
        anchor=f"case-{number + 1}",
        shown=shown,
        image=base64.b64encode(png).decode(),
        width=round(_SCALE * Image.open(io.BytesIO(png)).width) if png else 0,
        # An empty one stands for samples that could not be trusted.
        files=[path for path in named.values() if path.stat().st_size],
    )
