"""The results of a large census, from its shards."""

from olmcore._engine.job import Job
from olmcore._engine.tables import read_rows
from olmcore._pipeline.census.rows import COUNTS, describe
from olmcore._pipeline.census.size_claims import size_claims
from olmcore._pipeline.claim import write_claims
from olmcore.ising._census.optimal import join_shards
from olmcore.ising._census.table import Census


def run(job: Job) -> None:
    """Add up the counts, which is exact since shards share no spectrum, and find the optimum."""
    shards = read_rows(*job.inputs["counts"])
    counts = {name: sum(int(shard[name]) for shard in shards) for name in COUNTS}
    size, machines = describe(join_shards(map(Census.load, job.inputs["contenders"])), counts)
    job.write_table("sizes", [size])
    job.write_table("optimal", machines)
    write_claims(job.output("claims"), size_claims(size, machines))
