"""The note of whether a run had the Supreme Court's votes, and whether it still holds."""

import json
from pathlib import Path

from olmcore._errors import InputError
from olmcore._storage.atomic import write_text
from olmcore.data._datasets.registry import DatasetUnavailableError, is_offline, locate

FORMAT_VERSION = 1


def write_state(path: Path, remedy: str | None) -> None:
    """Note that the votes were read or, with a `remedy`, that they could not be had."""
    untried = remedy is not None and is_offline()
    state = {"format_version": FORMAT_VERSION, "remedy": remedy, "download_untried": untried}
    write_text(path, json.dumps(state, indent=2) + "\n")


def read_remedy(path: Path) -> str | None:
    """Return how to supply the votes, or None if they were read."""
    return json.loads(path.read_bytes())["remedy"]


def worth_another_look(path: Path) -> bool:
    """Tell, without the network, whether looking for the votes again could end differently.

    A failed download is not tried again, or every run without a network would wait for it.
    """
    try:
        state = json.loads(path.read_bytes())
        missing, untried = state["remedy"] is not None, state["download_untried"]
    except (OSError, ValueError, KeyError, TypeError):
        return True
    try:
        locate("ussc", download=False)
    except DatasetUnavailableError:
        return untried and not is_offline()
    except InputError:
        # A wrong checksum, which the job will report.
        return True
    return missing
