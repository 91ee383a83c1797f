"""A point of a relevance curve, as a command reports it."""

from olmcore.cli._report import Nats, Row
from olmcore.measures._spectrum import CurvePoint


def point_row(point: CurvePoint) -> Row:
    """Return the coupling J, with H[s] and H[E] in the unit that was asked for."""
    return {
        "coupling": point.coupling,
        "resolution": Nats(point.resolution),
        "relevance": Nats(point.relevance),
    }
