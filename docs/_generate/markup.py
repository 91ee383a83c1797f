"""Markdown from the plain text of help and schemas."""

import re


def prose(text):
    """Return `text` on one line, with all that is outside backticks taken literally."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [re.sub(r"([\\*_<\[\]])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)
