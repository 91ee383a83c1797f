"""Step: a row for each case of each analysis, with its swept settings and its single values."""

import json

from olmcore._analyses._report import scalars
from olmcore._engine.job import Job


def run(job: Job) -> None:
    rows = []
    for case, path in zip(job.params["cases"], job.inputs["results"], strict=True):
        about = {key: case[key] for key in ("analysis", "command", "folder")} | dict(case["swept"])
        values = scalars(json.loads(path.read_bytes()))
        rows.append(about | {k: x for k, x in values if k not in about and not isinstance(x, list)})
    job.write_table("table", rows)
