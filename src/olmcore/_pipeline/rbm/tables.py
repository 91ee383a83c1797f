"""Step: join the rows of every machine into the tidy tables."""

from collections.abc import Iterator

from olmcore._engine.job import Job
from olmcore._engine.tables import Row, read_rows
from olmcore._pipeline.data.prepared import load_prepared
from olmcore._pipeline.rbm.columns import COLUMNS, pixel_text


def run(job: Job) -> None:
    for name, columns in COLUMNS.items():
        rows = read_rows(*job.inputs.get(name, []))
        if name == "digits":
            rows += _originals(job)
        job.write_table(name, rows, columns)


def _originals(job: Job) -> Iterator[Row]:
    """Yield each data set's first rows, to set beside the generated images."""
    for path in job.inputs.get("originals", []):
        for index, image in enumerate(load_prepared(path)[: job.params["digits"]]):
            keys = {"experiment": "data", "dataset": path.stem, "index": index, "converged": True}
            yield keys | {"pixels": pixel_text(image)}
