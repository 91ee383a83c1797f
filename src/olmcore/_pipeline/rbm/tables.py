"""Step: join the rows of every machine into the tidy tables."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path

from olmcore._engine.job import Job
from olmcore._pipeline.data.prepared import load_prepared
from olmcore._pipeline.rbm.columns import COLUMNS, pixel_text
from olmcore._storage.tables import write_csv


def run(job: Job) -> None:
    for name, columns in COLUMNS.items():
        rows = [row for path in job.inputs.get(name, []) for row in read_rows(path)]
        if name == "digits":
            rows += _originals(job)
        write_csv(job.output(name), rows, columns)


def read_rows(path: Path) -> Iterator[Mapping[str, object]]:
    """Yield the rows of a machine's file, as text."""
    with path.open(newline="", encoding="utf-8") as file:
        yield from csv.DictReader(file)


def _originals(job: Job) -> Iterator[Mapping[str, object]]:
    """Yield each data set's first rows, to set beside the generated images."""
    for path in job.inputs.get("originals", []):
        for index, image in enumerate(load_prepared(path)[: job.params["digits"]]):
            keys = {"experiment": "data", "dataset": path.stem, "index": index, "converged": True}
            yield keys | {"pixels": pixel_text(image)}
