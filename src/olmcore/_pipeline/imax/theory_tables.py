"""Step: the tidy tables of the replica theory."""

import json

from olmcore._engine.job import Job


def run(job: Job) -> None:
    parts = [json.loads(path.read_text(encoding="utf-8")) for path in job.inputs["rows"]]
    for name in ("curves", "transitions"):
        rows = sorted((row for part in parts for row in part[name]), key=lambda row: row["curve"])
        job.write_table(name, rows)
