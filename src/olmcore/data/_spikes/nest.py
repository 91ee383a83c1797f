"""What NEST's recorders write: `senders` and times in ms, or in steps of the simulation."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from olmcore._errors import InputError, argument
from olmcore.data._spikes import names
from olmcore.data._spikes.trains import Clock, Reading
from olmcore.data._tables.cells import quote
from olmcore.data._tables.coding import as_numbers
from olmcore.data._tables.grid import Grid

_RECORDABLES = ("V_", "g_", "I_", "U_")


def is_sender(column: Grid) -> bool:
    """Whether a column has NEST's name for the cells."""
    return column.heading.casefold() in ("sender", "senders")


def is_offset(column: Grid) -> bool:
    """Whether it says by how many ms each spike came before the end of its step."""
    return column.heading in ("offsets", "time_offset")


def refuse_multimeter(others: Sequence[Grid]) -> None:
    """Refuse a record whose other columns are a neuron's state, sampled at fixed times."""
    for column in others:
        if column.heading.startswith(_RECORDABLES):
            raise InputError(
                f"{column.name}: with {quote(column.heading)}, this is the output of NEST's "
                "multimeter. Give that of a spike recorder."
            )


def read_times(
    column: Grid, heading: str, offsets: Sequence[Grid], clock: Clock
) -> tuple[NDArray[Any], float, str]:
    """Return the times, their units in a second, and words for that. Only steps have `offsets`."""
    values, stated = column.numbers.reshape(-1), names.unit_in(heading)
    # NEST keeps times in ms as floats, and steps as integers.
    may_be_steps = not (stated or clock.unit or column.is_text) and values.dtype.kind in "iu"
    if (offsets or stated == "samples" or may_be_steps) and clock.sample_rate is None:
        raise _ask_for_rate(column.name, is_sure=not may_be_steps or bool(offsets))
    clock = clock if clock.unit or stated else Clock("ms")
    rate, note = clock.per_second(column.name, values, heading)
    for offset in offsets:
        as_numbers(offset)
        values = values - offset.numbers.reshape(-1) * (rate / 1000)
    return values, rate, note


def name_gdf(grid: Grid, text: str, reading: Reading) -> Reading:
    """Give NEST 2's table the header that it lacks, and return how to read its times."""
    if grid.names is None and not reading.request.chooses and len(grid.columns) in (2, 3):
        grid.names = ("sender", "time", "offsets")[: len(grid.columns)]
        if not reading.clock.unit and not re.search(r"^[^#\n]*[.,]", text, re.MULTILINE):
            raise _ask_for_rate(grid.name, is_sure=False)
        return reading
    return reading if reading.clock.unit else replace(reading, clock=Clock("ms"))


def _ask_for_rate(name: str, is_sure: bool) -> InputError:
    return InputError(
        f"{name}: its times {'count' if is_sure else 'may count'} steps of NEST's simulation. Give "
        f"{argument('sample_rate', 10000)} for steps of 0.1 ms"
        + ("." if is_sure else f", or {argument('time_unit', 'ms')}.")
    )
