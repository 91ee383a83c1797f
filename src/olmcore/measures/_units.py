"""The units in which entropies are shown. The library itself works in nats."""

import math

from olmcore._errors import InputError

NATS_PER_UNIT = {"nats": 1.0, "bits": math.log(2)}


def nats_per(unit: str) -> float:
    """Return the number of nats in one `unit`."""
    if unit not in NATS_PER_UNIT:
        raise InputError(f"unit must be nats or bits, not {unit!r}.")
    return NATS_PER_UNIT[unit]
