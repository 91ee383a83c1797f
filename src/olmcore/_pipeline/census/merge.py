"""The results of a large census, from its shards."""

import csv

from olmcore._engine.job import Job
from olmcore._pipeline.census.rows import COUNTS, describe
from olmcore._pipeline.census.size_claims import size_claims
from olmcore._pipeline.claim import write_claims
from olmcore._storage.tables import write_csv
from olmcore.ising._census.optimal import join_shards
from olmcore.ising._census.table import Census


def run(job: Job) -> None:
    """Add up the counts, which is exact since shards share no spectrum, and find the optimum."""
    shards = [
        next(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
        for path in job.inputs["counts"]
    ]
    counts = {name: sum(int(shard[name]) for shard in shards) for name in COUNTS}
    size, machines = describe(join_shards(map(Census.load, job.inputs["contenders"])), counts)
    write_csv(job.output("sizes"), [size])
    write_csv(job.output("optimal"), machines)
    write_claims(job.output("claims"), size_claims(size, machines))
