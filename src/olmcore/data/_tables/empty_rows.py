"""Telling samples whose cells are all empty from lines that only space a table out."""

import math
from collections.abc import Sequence

from olmcore.data._tables.text import CHARACTERS, line_blocks

_LIKELY = 0.02


def may_have_empty_rows(columns: Sequence[Sequence[str]]) -> bool:
    """Tell a table of ticks, or one so sparse that chance leaves some rows empty."""
    if len(columns) < 2 or any(map(all, columns)):
        return False
    chance = math.prod(column.count("") / len(column) for column in columns)
    return chance > _LIKELY or all(len(set(column)) <= 2 for column in columns)


def find_empty_rows(
    name: str, text: str, separator: str, width: int, start: int, has_header: bool
) -> set[int]:
    """Return the lines of such a table's empty samples. `start` is that of its first filled one.

    Empty rows at either end may only frame the table. They count if it has such runs inside.
    """
    if (mark := CHARACTERS.get(separator, " ")) == " ":
        return set()
    runs: list[list[int]] = [[]]
    for first, lines in line_blocks(name, text):
        for number, line in enumerate(lines, first):
            if line.count(mark) >= width - 1 and not line.strip(f'{mark}" '):
                runs[-1] += [number] * (has_header or number >= start)
            elif number < start:
                runs[-1].clear()
            elif line.strip():
                runs.append([])
    most = 2 * max(map(len, runs[1:-1]), default=0)
    return {number for run in runs if len(run) <= most for number in run}
