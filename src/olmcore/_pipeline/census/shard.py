"""One range of frustration of a large census."""

from olmcore._engine.job import Job
from olmcore._pipeline.census.rows import counts_of
from olmcore.ising._census.optimal import contenders
from olmcore.ising._census.take import take_census


def run(job: Job) -> None:
    """Save the shard, and beside it the little that the merge needs."""
    n_spins, low, high = (int(job.wildcards[name]) for name in ("n", "low", "high"))
    census = take_census(n_spins, frustrated=(low, high), threads=job.threads)
    census.save(job.output("census"))
    contenders(census).save(job.output("contenders"))
    job.write_table("counts", [counts_of(census)])
