"""How large a file may be. Each limit is checked before the memory is taken."""

from olmcore._errors import InputError

GIB = 2**30

MAX_BYTES = 2 * GIB
"""A text file, or whatever a compressed or sparse file unpacks to."""

MAX_MAPPED_BYTES = 64 * GIB
"""An uncompressed .npy or IDX file, which is mapped rather than read."""

MAX_LINE_LENGTH = 2**26
MAX_SHEET_CELLS = 50_000_000


def require_size(name: str, size: int, *, mapped: bool = False) -> None:
    """Refuse a file that holds, or claims to hold, more than the limit."""
    limit = MAX_MAPPED_BYTES if mapped else MAX_BYTES
    if size > limit:
        remedy = "Split it." if mapped else "Split it, or save it as an uncompressed .npy."
        raise InputError(
            f"{name}: its contents take more than the limit of {limit / GIB:g} GiB. {remedy}"
        )
