"""The downloads behind an output. They may be absent, so they are no inputs of its rule."""

from contextlib import suppress
from pathlib import Path

from olmcore._engine.provenance import Provenance
from olmcore._pipeline.data.votes_state import read_remedy


def downloads_of(record: Provenance, output: Path) -> dict[Path, str]:
    """Return the downloaded files that were read to make `output`, with their checksums."""
    if record.step == "data.votes":
        with suppress(OSError, ValueError, KeyError, TypeError):
            if read_remedy(output.with_suffix(".json")) is None:
                return {Path(record.params["file"]): record.params["sha256"]}
    return {}
