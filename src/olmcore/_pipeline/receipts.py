"""Making Snakemake run a job again after it has failed.

Outputs are flagged `update`, so a failed job leaves the earlier files in place. But Snakemake then
records those old files as made with the new params, and would call them up to date. So each job has
one more param, a token. A job that succeeds leaves a receipt with its token. While the receipt fits
the request and the files, the job keeps that token; otherwise it gets one that no earlier run had.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from olmcore._pipeline.hashing import file_sha256, value_sha256
from olmcore._storage.atomic import write_text

# Receipts only correct Snakemake's own records, so the two are kept and deleted together.
STATE = Path(".snakemake/olmcore")


def receipt_path(results: Path, step: str, wildcards: Mapping[str, str]) -> Path:
    """Return where the job of this step and these wildcards leaves its receipt."""
    return STATE / "receipts" / f"{step}.{value_sha256([results.as_posix(), wildcards])[:16]}.json"


def error_folder(run_id: str) -> Path:
    """Return where the failed jobs of a run leave their messages, for its closing summary."""
    return STATE / "errors" / run_id


def write_receipt(
    path: Path, request: Mapping[str, Any], token: str, files: Mapping[Path, str]
) -> None:
    """Record that `request` succeeded under `token`, with `files` of these sha256."""
    hashes = {str(file): sha256 for file, sha256 in files.items()}
    write_text(path, json.dumps({"request": request, "token": token, "files": hashes}))


def valid_token(path: Path, request: Mapping[str, Any]) -> str | None:
    """Return the token of the receipt at `path`, if it is for `request` and no file has changed."""
    with suppress(OSError, ValueError, KeyError):
        receipt = json.loads(path.read_bytes())
        if value_sha256(receipt["request"]) == value_sha256(request) and all(
            file_sha256(Path(file)) == sha256 for file, sha256 in receipt["files"].items()
        ):
            return receipt["token"]
    return None
