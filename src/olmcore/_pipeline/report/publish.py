"""Refresh the copies of the figures and claims that the docs show."""

from pathlib import Path

from PIL import Image

from olmcore._engine.job import Job
from olmcore._errors import InputError
from olmcore._pipeline.claim import read_claims, write_claims
from olmcore._pipeline.report.numbers import of_tables, write_numbers
from olmcore._storage.atomic import atomic_write

# Enough for a page of docs, and small enough to commit.
_MAX_WIDTH = 1300


def run(job: Job) -> None:
    """Write a small copy of each figure, the claims in full, and a summary of the tables."""
    if not job.params["at_paper_settings"]:
        raise InputError(
            "docs/ shows results at the papers' settings only. "
            "Build the docs target without a preset or other changes to the config."
        )
    for source, copy in zip(job.inputs["figures"], job.outputs["figures"], strict=True):
        _shrink(source, copy)
    write_claims(job.output("claims"), read_claims(job.inputs["claims"]))
    write_numbers(job.output("numbers"), of_tables(job.inputs["tables"]))


def _shrink(source: Path, copy: Path) -> None:
    with Image.open(source) as original:
        image = original.convert("RGB")
    image.thumbnail((_MAX_WIDTH, image.height), Image.Resampling.LANCZOS)
    with atomic_write(copy) as file:
        image.save(file, "PNG", optimize=True)
